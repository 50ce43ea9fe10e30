-- +goose Up

CREATE TABLE workflows (
    id        uuid PRIMARY KEY,
    tenant_id text NOT NULL,
    name_key  text NOT NULL,
    version   bigint NOT NULL,
    UNIQUE (tenant_id, name_key)
);

-- Versions outlive their workflow for as long as a schedule's revision names it, so that its runs can end and be shown.
CREATE TABLE workflow_versions (
    id        uuid NOT NULL,
    version   bigint NOT NULL,
    tenant_id text NOT NULL,
    label     text NOT NULL,
    document  text NOT NULL,
    PRIMARY KEY (id, version)
);

CREATE TABLE workflow_sources (
    id        uuid NOT NULL REFERENCES workflows (id) ON DELETE CASCADE,
    version   bigint NOT NULL,
    tenant_id text NOT NULL,
    source    text NOT NULL,
    PRIMARY KEY (id, version, source)
);
CREATE INDEX workflow_sources_by_source ON workflow_sources (tenant_id, source);

ALTER TABLE schedules ADD COLUMN workflow uuid REFERENCES workflows (id);
ALTER TABLE schedules ADD COLUMN workflow_version bigint;
CREATE INDEX schedules_by_workflow ON schedules (workflow, workflow_version) WHERE workflow IS NOT NULL;

ALTER TABLE schedule_revisions ADD COLUMN workflow uuid;
CREATE INDEX schedule_revisions_by_workflow ON schedule_revisions (workflow) WHERE workflow IS NOT NULL;

-- A row for each workflow run that has ended, until its steps' outputs are removed.
CREATE TABLE step_expiries (
    execution_id uuid PRIMARY KEY REFERENCES executions (id) ON DELETE CASCADE,
    expires_at   bigint NOT NULL
);
CREATE INDEX step_expiries_due ON step_expiries (expires_at);

-- The check is deferred, as a trigger's parameters are written before its execution is.
CREATE TABLE steps (
    execution_id uuid NOT NULL REFERENCES executions (id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    key          text NOT NULL,
    ordinal      bigint NOT NULL,
    record       text NOT NULL,
    output       bytea,
    yield        text,
    PRIMARY KEY (execution_id, key)
);
CREATE INDEX steps_in_order ON steps (execution_id, ordinal);
