-- +goose Up

ALTER TABLE executions ADD COLUMN trace text;
