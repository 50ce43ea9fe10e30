package repository

import (
	"context"

	"github.com/google/uuid"
)

// ScheduleIDs lists the schedules of all tenants, in id order.
func (s *Store) ScheduleIDs(ctx context.Context, after uuid.UUID, limit int) ([]uuid.UUID, error) {
	return selectValues[uuid.UUID](ctx, s, `SELECT id FROM schedule_states WHERE id > ? ORDER BY id LIMIT ?`, after, limit)
}

// The origin is a row that holds the id of the transaction that wrote it. Replication, vacuuming and
// pg_upgrade keep a row's xmin, but pg_restore writes the row in a transaction of its own.
const insertOrigin = `INSERT INTO settings (name, value) VALUES ('origin', pg_current_xact_id()::xid::text) ON CONFLICT (name) DO `

// IsFromDump reports whether a PostgreSQL database was loaded from a dump, and has not been adopted since.
func (s *Store) IsFromDump(ctx context.Context) (bool, error) {
	if _, err := s.exec(ctx, insertOrigin+`NOTHING`); err != nil {
		return false, err
	}
	copied, err := selectValues[int](ctx, s, `SELECT 1 FROM settings WHERE name = 'origin' AND value <> xmin::text`)
	return len(copied) > 0, err
}

// AdoptDump makes a PostgreSQL database that was loaded from a dump the original.
func (s *Store) AdoptDump(ctx context.Context) error {
	_, err := s.exec(ctx, insertOrigin+`UPDATE SET value = excluded.value`)
	return err
}
