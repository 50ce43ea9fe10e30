-- +goose Up
-- Lists pick by copies that a success leaves as they are, so recording one still touches no index.

ALTER TABLE schedules ADD COLUMN status text NOT NULL DEFAULT 'ACTIVE';
ALTER TABLE schedules ADD COLUMN failing boolean NOT NULL DEFAULT FALSE;
UPDATE schedules SET status = st.status, failing = (st.auto_disabled OR st.status = 'ACTIVE')
    FROM schedule_states st WHERE st.id = schedules.id AND (st.status <> 'ACTIVE' OR st.consecutive_failures > 0);
CREATE INDEX schedules_inactive ON schedules (tenant_id, status, name_key) WHERE status <> 'ACTIVE';
CREATE INDEX schedules_failing ON schedules (tenant_id, name_key) WHERE failing;
DROP INDEX schedule_states_inactive;

-- The end of an id is random, so a tenant's first entries here are a fair sample of its schedules.
CREATE INDEX schedules_at_random ON schedules (tenant_id, substr(CAST(id AS text), 29));
CREATE INDEX schedule_states_soonest ON schedule_states (tenant_id, due_at) WHERE due_at IS NOT NULL;

-- A setback is any status but QUEUED, RUNNING and SUCCESS.
ALTER TABLE executions ADD COLUMN setback text;
UPDATE executions SET setback = status WHERE status NOT IN ('QUEUED', 'RUNNING', 'SUCCESS');
CREATE INDEX executions_setbacks_by_tenant ON executions (tenant_id, setback, id) WHERE setback IS NOT NULL;
CREATE INDEX executions_setbacks_by_schedule ON executions (schedule_id, setback, id) WHERE setback IS NOT NULL;

-- An id holds the time of its making, so it finds an execution by its slot, unless that is displaced, as a backfill's are.
ALTER TABLE executions ADD COLUMN displaced boolean NOT NULL DEFAULT TRUE;
CREATE INDEX executions_displaced_by_tenant ON executions (tenant_id, id, scheduled_at) WHERE displaced;
CREATE INDEX executions_displaced_by_schedule ON executions (schedule_id, id, scheduled_at) WHERE displaced;
