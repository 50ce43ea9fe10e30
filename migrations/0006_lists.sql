-- +goose Up
-- No index here covers a column that a success changes, so recording one still touches none.

DROP INDEX schedule_states_inactive;
CREATE INDEX schedule_states_inactive ON schedule_states (tenant_id, status) WHERE status <> 'ACTIVE' AND NOT deleted;
CREATE INDEX schedule_states_failing ON schedule_states (tenant_id, consecutive_failures)
    WHERE (auto_disabled OR status = 'ACTIVE' AND consecutive_failures > 0);
CREATE INDEX schedule_states_soonest ON schedule_states (tenant_id, due_at) WHERE due_at IS NOT NULL;

-- The end of an id is random, so the first entries of a tenant are a fair sample of its schedules.
CREATE INDEX schedules_at_random ON schedules (tenant_id, substr(CAST(id AS text), 29));

-- Copies of what lists pick by. A setback is any status but QUEUED, RUNNING and SUCCESS.
-- A displaced execution was made far from its slot, so its id says nothing of when that was.
ALTER TABLE schedules ADD COLUMN status text NOT NULL DEFAULT 'ACTIVE';
ALTER TABLE schedules ADD COLUMN failing boolean NOT NULL DEFAULT FALSE;
ALTER TABLE executions ADD COLUMN setback text;
ALTER TABLE executions ADD COLUMN displaced boolean NOT NULL DEFAULT TRUE;
