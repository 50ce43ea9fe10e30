package repository

import (
	"context"
	"database/sql"
)

// Setting implements [schedule.TenantStore].
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	found, err := selectValues[string](ctx, s, `SELECT value FROM settings WHERE name = ?`, name)
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0], nil
}

// SaveSetting implements [schedule.TenantStore].
func (s *Store) SaveSetting(ctx context.Context, name, value string) error {
	_, err := s.exec(ctx, `INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
	return err
}

// AgreeSetting returns the value that the first node to offer one gave.
func (s *Store) AgreeSetting(ctx context.Context, name, offer string) (string, error) {
	if _, err := s.exec(ctx, `INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO NOTHING`, name, offer); err != nil {
		return "", err
	}
	return s.Setting(ctx, name)
}

// Settings returns all of them, by name, as they are at one moment.
func (s *Store) Settings(ctx context.Context) (map[string]string, error) {
	all := map[string]string{}
	return all, s.query(ctx, `SELECT name, value FROM settings`, nil, func(rows *sql.Rows) error {
		var name, value string
		err := rows.Scan(&name, &value)
		all[name] = value
		return err
	})
}
