-- +goose Up

-- With the slot first, new entries go in at one end, and not on a page of each schedule's own.
DROP INDEX executions_one_per_slot;
CREATE UNIQUE INDEX executions_one_per_slot ON executions (scheduled_at, schedule_id) WHERE triggered_by = 'SCHEDULE';
