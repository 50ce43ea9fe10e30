-- +goose Up

-- Byte order is quicker than a locale's, the same as SQLite's, and safe from changes to the C library.
ALTER TABLE tenants ALTER id TYPE text COLLATE "C";
ALTER TABLE users ALTER tenant_id TYPE text COLLATE "C", ALTER id TYPE text COLLATE "C";
ALTER TABLE data_sources ALTER tenant_id TYPE text COLLATE "C", ALTER name TYPE text COLLATE "C";
ALTER TABLE saved_queries ALTER tenant_id TYPE text COLLATE "C", ALTER name_key TYPE text COLLATE "C";
ALTER TABLE calendars ALTER tenant_id TYPE text COLLATE "C", ALTER name TYPE text COLLATE "C";
ALTER TABLE schedules ALTER tenant_id TYPE text COLLATE "C", ALTER name_key TYPE text COLLATE "C",
    ALTER owner_id TYPE text COLLATE "C", ALTER data_source TYPE text COLLATE "C", ALTER calendar TYPE text COLLATE "C";
ALTER TABLE schedule_states ALTER tenant_id TYPE text COLLATE "C";
ALTER TABLE executions ALTER tenant_id TYPE text COLLATE "C";
ALTER TABLE queue ALTER line TYPE text COLLATE "C";

-- Room on each page lets a row's next version stay there, so that no index is written.
ALTER TABLE schedule_states SET (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE executions SET (fillfactor = 40);
ALTER TABLE tenants SET (fillfactor = 20);

-- The queue turns over wholly many times a day. Truncating it would take a lock that stalls dispatch.
ALTER TABLE queue SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
ALTER TABLE permits SET (vacuum_truncate = false);

-- Results are compressed already.
ALTER TABLE results ALTER inline_data SET STORAGE EXTERNAL;
