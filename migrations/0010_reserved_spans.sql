-- +goose Up

-- A prepared run has no row in the queue: its schedule's state holds it.
ALTER TABLE schedule_states ADD COLUMN reserved_by uuid;

-- The ids of the runs that one transaction prepared lie in a span, by which they are found if their node goes.
CREATE TABLE reserved_spans (
    first_id  uuid PRIMARY KEY,
    last_id   uuid NOT NULL,
    token     uuid NOT NULL,
    last_slot bigint NOT NULL
);
CREATE INDEX reserved_spans_by_token ON reserved_spans (token, first_id);

UPDATE schedule_states SET reserved_by = (SELECT token FROM queue WHERE execution_id = prepared) WHERE prepared IS NOT NULL;
INSERT INTO reserved_spans SELECT prepared, prepared, reserved_by, last_slot FROM schedule_states WHERE prepared IS NOT NULL;
DELETE FROM queue WHERE execution_id IN (SELECT first_id FROM reserved_spans);
