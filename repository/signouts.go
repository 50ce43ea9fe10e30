package repository

import (
	"context"
	"time"
)

// SignOut remembers, until a time, that a console session was ended. It also forgets those whose time has passed.
func (s *Store) SignOut(ctx context.Context, session string, until time.Time) error {
	return s.transact(ctx, func(tx *Store) error {
		if _, err := tx.deleteSome(ctx, "sign_outs", "session", `expires_at < ?`, rowsPerStatement, time.Now().UnixMicro()); err != nil {
			return err
		}
		_, err := tx.exec(ctx, `INSERT INTO sign_outs (session, expires_at) VALUES (?, ?) ON CONFLICT DO NOTHING`, session, until.UnixMicro())
		return err
	})
}

// IsSignedOut reports whether a console session was ended.
func (s *Store) IsSignedOut(ctx context.Context, session string) (bool, error) {
	found, err := selectValues[int](ctx, s, `SELECT 1 FROM sign_outs WHERE session = ?`, session)
	return len(found) > 0, err
}
