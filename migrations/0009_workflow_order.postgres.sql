-- +goose Up

-- Byte order, as the other tables have.
ALTER TABLE workflows ALTER tenant_id TYPE text COLLATE "C", ALTER name_key TYPE text COLLATE "C";
ALTER TABLE workflow_versions ALTER tenant_id TYPE text COLLATE "C";
ALTER TABLE workflow_sources ALTER tenant_id TYPE text COLLATE "C", ALTER source TYPE text COLLATE "C";
ALTER TABLE steps ALTER key TYPE text COLLATE "C";
ALTER TABLE import_sets ALTER tenant_id TYPE text COLLATE "C", ALTER member TYPE text COLLATE "C", ALTER set_name TYPE text COLLATE "C";
