-- +goose Up
-- Every time is a count of microseconds since 1970, UTC.

CREATE TABLE settings (
    name  text PRIMARY KEY,
    value text NOT NULL
);

-- A quota of 0 means the instance's default.
CREATE TABLE tenants (
    id                  text PRIMARY KEY,
    share               bigint NOT NULL DEFAULT 0,
    suspended           boolean NOT NULL DEFAULT FALSE,
    mail_domains        text,
    max_schedules       bigint NOT NULL DEFAULT 0,
    max_unfinished_runs bigint NOT NULL DEFAULT 0,
    max_result_bytes    bigint NOT NULL DEFAULT 0,
    schedules           bigint NOT NULL DEFAULT 0,
    unfinished_runs     bigint NOT NULL DEFAULT 0,
    result_bytes        bigint NOT NULL DEFAULT 0
);

-- People as their tokens last described them, so that a schedule can be handed to one.
CREATE TABLE users (
    tenant_id text NOT NULL,
    id        text NOT NULL,
    profile   text NOT NULL,
    PRIMARY KEY (tenant_id, id)
);

CREATE TABLE data_sources (
    tenant_id       text NOT NULL,
    name            text NOT NULL,
    engine          text NOT NULL,
    sealed_url      text NOT NULL,
    shown_url       text NOT NULL,
    trusted         boolean NOT NULL,
    max_concurrency bigint NOT NULL,
    created_at      bigint NOT NULL,
    updated_at      bigint NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

CREATE TABLE saved_queries (
    id        uuid PRIMARY KEY,
    tenant_id text NOT NULL,
    name_key  text NOT NULL,
    revision  bigint NOT NULL,
    UNIQUE (tenant_id, name_key)
);

CREATE TABLE saved_query_revisions (
    id       uuid NOT NULL REFERENCES saved_queries (id) ON DELETE CASCADE,
    revision bigint NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (id, revision)
);

CREATE TABLE calendars (
    tenant_id   text NOT NULL,
    name        text NOT NULL,
    description text NOT NULL,
    dates       text,
    owner_id    text NOT NULL,
    created_at  bigint NOT NULL,
    updated_at  bigint NOT NULL,
    PRIMARY KEY (tenant_id, name)
);

-- A schedule is three things: what it is found by, what people said of it, and what its runs change.
-- The last is kept narrow and lightly indexed, as every run writes it twice.
CREATE TABLE schedules (
    id          uuid PRIMARY KEY,
    tenant_id   text NOT NULL,
    name_key    text NOT NULL,
    search_text text NOT NULL,
    owner_id    text NOT NULL,
    data_source text,
    calendar    text,
    saved_query uuid REFERENCES saved_queries (id),
    UNIQUE (tenant_id, name_key),
    FOREIGN KEY (tenant_id, data_source) REFERENCES data_sources (tenant_id, name),
    FOREIGN KEY (tenant_id, calendar) REFERENCES calendars (tenant_id, name)
);
CREATE INDEX schedules_by_owner ON schedules (tenant_id, owner_id, name_key);
CREATE INDEX schedules_by_source ON schedules (tenant_id, data_source) WHERE data_source IS NOT NULL;
CREATE INDEX schedules_by_calendar ON schedules (tenant_id, calendar) WHERE calendar IS NOT NULL;
CREATE INDEX schedules_by_saved_query ON schedules (saved_query) WHERE saved_query IS NOT NULL;

CREATE TABLE schedule_revisions (
    schedule_id uuid NOT NULL,
    revision    bigint NOT NULL,
    changed_at  bigint NOT NULL,
    changed_by  text NOT NULL,
    definition  text NOT NULL,
    PRIMARY KEY (schedule_id, revision)
);

CREATE TABLE schedule_states (
    id                   uuid PRIMARY KEY,
    version              bigint NOT NULL,
    revision             bigint NOT NULL,
    created_at           bigint NOT NULL,
    updated_at           bigint NOT NULL,
    next_slot            bigint,
    last_slot            bigint,
    due_at               bigint,
    ticks                bigint NOT NULL,
    scheduled_runs       bigint NOT NULL,
    serial_runs          bigint NOT NULL,
    parallel_runs        bigint NOT NULL,
    backfill_runs        bigint NOT NULL,
    history_length       bigint NOT NULL,
    success_count        bigint NOT NULL,
    failure_count        bigint NOT NULL,
    consecutive_failures bigint NOT NULL,
    outage_failures      bigint NOT NULL,
    last_success         bigint,
    last_executed_at     bigint,
    slot_before_prepared bigint,
    prepared             uuid,
    last_execution_id    uuid,
    last_status          text NOT NULL,
    tenant_id            text NOT NULL,
    status               text NOT NULL,
    status_reason        text NOT NULL,
    awaited_source       text,
    alert_memory         text,
    auto_disabled        boolean NOT NULL,
    deleted              boolean NOT NULL,
    failure_notified     boolean NOT NULL,
    skip_notified        boolean NOT NULL
);
CREATE INDEX schedule_states_due ON schedule_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX schedule_states_inactive ON schedule_states (tenant_id, status) WHERE status <> 'ACTIVE';
CREATE INDEX schedule_states_awaiting ON schedule_states (tenant_id, awaited_source) WHERE awaited_source IS NOT NULL;
CREATE INDEX schedule_states_deleted ON schedule_states (id) WHERE deleted;

-- No index covers a column that changes, so recording an outcome touches none.
CREATE TABLE executions (
    id                uuid PRIMARY KEY,
    schedule_id       uuid NOT NULL,
    revision          bigint NOT NULL,
    tick              bigint NOT NULL,
    scheduled_at      bigint NOT NULL,
    skipped_through   bigint,
    last_success      bigint,
    started_at        bigint,
    finished_at       bigint,
    result_expires_at bigint,
    row_count         bigint NOT NULL,
    backfill_id       uuid,
    retry_of          uuid,
    tenant_id         text NOT NULL,
    run_as            text NOT NULL,
    triggered_by      text NOT NULL,
    status            text NOT NULL,
    reason            text NOT NULL,
    attempts          text
);
-- This makes a doubled slot impossible.
CREATE UNIQUE INDEX executions_one_per_slot ON executions (schedule_id, scheduled_at) WHERE triggered_by = 'SCHEDULE';
CREATE INDEX executions_by_schedule ON executions (schedule_id, id);
CREATE INDEX executions_by_tenant ON executions (tenant_id, id);

-- A row for each unfinished execution. Stages: 0 held, 1 delayed, 2 ready, 3 claimed, 4 reserved.
CREATE TABLE queue (
    execution_id uuid PRIMARY KEY,
    schedule_id  uuid NOT NULL,
    lane         bigint NOT NULL,
    stage        bigint NOT NULL,
    priority     bigint NOT NULL,
    scheduled_at bigint NOT NULL,
    ready_at     bigint,
    lease_until  bigint,
    crashes      bigint NOT NULL,
    token        uuid,
    catching_up  boolean NOT NULL,
    line         text NOT NULL,
    stop_reason  text NOT NULL
);
CREATE INDEX queue_by_lane ON queue (schedule_id, lane, scheduled_at);
CREATE INDEX queue_delayed ON queue (ready_at) WHERE stage = 1;
CREATE INDEX queue_ready ON queue (line, priority, scheduled_at) WHERE stage = 2;
CREATE INDEX queue_claimed ON queue (lease_until) WHERE stage = 3;
CREATE INDEX queue_reserved ON queue (token) WHERE stage = 4;

-- One lease for all the runs that a node has reserved. It has started none that are later than starts_through.
CREATE TABLE reservations (
    token          uuid PRIMARY KEY,
    lease_until    bigint NOT NULL,
    starts_through bigint NOT NULL
);

-- The part of a source's concurrency that each node holds. A shared source has the empty tenant.
CREATE TABLE permits (
    node        uuid NOT NULL,
    tenant_id   text NOT NULL,
    source      text NOT NULL,
    count       bigint NOT NULL,
    lease_until bigint NOT NULL,
    PRIMARY KEY (node, tenant_id, source)
);

CREATE TABLE backfills (
    id          uuid PRIMARY KEY,
    tenant_id   text NOT NULL,
    schedule_id uuid NOT NULL,
    from_time   bigint NOT NULL,
    to_time     bigint NOT NULL,
    count       bigint NOT NULL,
    succeeded   bigint NOT NULL,
    failed      bigint NOT NULL,
    cancelled   bigint NOT NULL
);
CREATE INDEX backfills_by_schedule ON backfills (schedule_id);

-- Slots that have no success yet, and whose schedules want to know if they are late.
CREATE TABLE deadlines (
    schedule_id  uuid NOT NULL,
    scheduled_at bigint NOT NULL,
    due_at       bigint NOT NULL,
    execution_id uuid NOT NULL,
    PRIMARY KEY (schedule_id, scheduled_at)
);
CREATE INDEX deadlines_due ON deadlines (due_at);

CREATE TABLE results (
    execution_id uuid PRIMARY KEY,
    schedule_id  uuid NOT NULL,
    scheduled_at bigint NOT NULL,
    expires_at   bigint NOT NULL,
    size         bigint NOT NULL,
    tenant_id    text NOT NULL,
    file_key     text,
    inline_data  bytea
);
CREATE INDEX results_by_schedule ON results (schedule_id, scheduled_at);
CREATE INDEX results_by_expiry ON results (expires_at);

CREATE TABLE deliveries (
    id              uuid PRIMARY KEY,
    tenant_id       text NOT NULL,
    schedule_id     uuid NOT NULL,
    execution_id    uuid,
    recipient       text NOT NULL,
    webhook         text,
    outage          text,
    notice          text NOT NULL,
    status          text NOT NULL,
    attempts        bigint NOT NULL,
    last_error      text NOT NULL,
    created_at      bigint NOT NULL,
    next_attempt_at bigint,
    delivered_at    bigint
);
CREATE INDEX deliveries_by_execution ON deliveries (schedule_id, execution_id);
CREATE INDEX deliveries_due ON deliveries (next_attempt_at) WHERE next_attempt_at IS NOT NULL;
-- This is what makes an outage send each recipient one notice.
CREATE UNIQUE INDEX deliveries_one_per_outage ON deliveries (tenant_id, outage, recipient) WHERE outage IS NOT NULL;

-- Requests that carried an Idempotency-Key.
CREATE TABLE requests (
    key        text PRIMARY KEY,
    digest     text NOT NULL,
    reply      bytea,
    expires_at bigint NOT NULL
);
CREATE INDEX requests_by_expiry ON requests (expires_at);
