-- +goose Up

-- What each named import made. Nothing refers to it, so runs and edits never touch it.
-- The row of a thing that was deleted by hand stays until its set is next pruned.
-- No index starts with the tenant, which stale statistics would have the planner scan for each batch.
CREATE TABLE import_sets (
    tenant_id text NOT NULL,
    member    text NOT NULL,
    set_name  text NOT NULL,
    PRIMARY KEY (member, tenant_id)
);
CREATE INDEX import_sets_by_name ON import_sets (set_name, tenant_id);
