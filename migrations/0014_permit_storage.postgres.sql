-- +goose Up

-- Room on each page lets a node change its permits in place.
ALTER TABLE permits SET (fillfactor = 20);
