-- +goose Up

-- Console sessions that were ended while their tokens were still good.
CREATE TABLE sign_outs (
    session    text PRIMARY KEY,
    expires_at bigint NOT NULL
);
CREATE INDEX sign_outs_by_expiry ON sign_outs (expires_at);

-- From here on, steps' outputs count as stored results.
UPDATE tenants SET result_bytes = result_bytes + held.bytes FROM (
    SELECT e.tenant_id, sum(length(s.output)) AS bytes FROM steps s JOIN executions e ON e.id = s.execution_id
    WHERE s.output IS NOT NULL AND s.key <> '$input' GROUP BY e.tenant_id
) AS held WHERE tenants.id = held.tenant_id;
