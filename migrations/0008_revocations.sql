-- +goose Up

-- Slots at which a reserved run was taken from its node. At any other, a node need not check its runs one by one.
CREATE TABLE revoked_slots (
    scheduled_at bigint NOT NULL
);
CREATE INDEX revoked_slots_by_time ON revoked_slots (scheduled_at);
