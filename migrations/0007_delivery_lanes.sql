-- +goose Up

-- A lane is a hash of a tenant and of whether the delivery is a mail or a webhook. Claims are shared between lanes.
ALTER TABLE deliveries ADD COLUMN lane bigint NOT NULL DEFAULT 0;
CREATE INDEX deliveries_by_lane ON deliveries (lane, next_attempt_at) WHERE next_attempt_at IS NOT NULL;
