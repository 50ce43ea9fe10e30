package repository

import (
	"context"
	"time"

	"qsched/service/schedule"
)

var requestColumns = columns[schedule.Request]{
	text("digest", func(r *schedule.Request) *string { return &r.Digest }),
	blob("reply", func(r *schedule.Request) *[]byte { return &r.Reply }),
}

// ReserveRequest implements [schedule.RequestStore].
func (s *Store) ReserveRequest(ctx context.Context, request schedule.Request, now time.Time) (*schedule.Request, error) {
	reserved, err := s.exec(ctx, `INSERT INTO requests (key, digest, expires_at) VALUES (?, ?, ?)
		ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, expires_at = excluded.expires_at WHERE requests.expires_at <= ?`,
		request.Key, request.Digest, request.ExpiresAt.UnixMicro(), now.UnixMicro())
	if err != nil || reserved > 0 {
		return nil, err
	}
	found, err := requestColumns.read(ctx, s, `SELECT digest, reply FROM requests WHERE key = ?`, request.Key)
	return one(found, err, "the request has been forgotten")
}

// SaveReply implements [schedule.RequestStore].
func (s *Store) SaveReply(ctx context.Context, key string, reply []byte) error {
	_, err := s.exec(ctx, `UPDATE requests SET reply = ? WHERE key = ?`, reply, key)
	return err
}
