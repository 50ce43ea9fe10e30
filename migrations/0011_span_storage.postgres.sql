-- +goose Up

-- Truncating it would take a lock that stalls dispatch.
ALTER TABLE reserved_spans SET (vacuum_truncate = false);
