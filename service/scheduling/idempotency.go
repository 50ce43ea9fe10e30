package scheduling

import (
	"context"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

// idempotencyWindow is how long a key is honoured.
const idempotencyWindow = 24 * time.Hour

// Repeatable is a request that its sender may send again.
type Repeatable struct {
	// Key is the sender's own. It is scoped to the caller and the path.
	Key, Path string
	// Content is all else that the request says.
	Content []byte
}

// Once carries out a request, and commits its reply with its effect. The same request sent again gets that reply.
// A request that fails has no effect, and is not remembered.
func (s *Service) Once(ctx context.Context, caller schedule.Caller, request Repeatable, do func(*Service) ([]byte, error)) (reply []byte, replayed bool, err error) {
	const field = "Idempotency-Key"
	var bad schedule.FieldErrors
	if input.Line(&bad, field, request.Key, maxID); len(bad) > 0 {
		return nil, false, bad.As(schedule.Invalid)
	}
	now := schedule.Now()
	// Both are keyed digests, and the reply is sealed, as either may hold a secret.
	record := schedule.Request{
		Key:    s.Box.Digest("request key", string(caller.Tenant), string(caller.User.ID), request.Path, request.Key),
		Digest: s.Box.Digest("request", string(request.Content)), ExpiresAt: now.Add(idempotencyWindow),
	}
	err = s.atomically(ctx, caller.Tenant, func(tx schedule.Store) error {
		earlier, err := tx.ReserveRequest(ctx, record, now)
		switch {
		case err != nil:
			return err
		case earlier == nil:
			if reply, err = do(s.within(tx)); err != nil {
				return err
			}
			return tx.SaveReply(ctx, record.Key, []byte(s.Box.Seal(record.Key, string(reply))))
		case earlier.Digest != record.Digest:
			return schedule.FieldErrorf(schedule.Invalid, field, "it was used in the last 24 hours with a different body; use a new key for a new request")
		default:
			opened, err := s.Box.Open(record.Key, string(earlier.Reply))
			reply, replayed = []byte(opened), true
			return err
		}
	})
	return reply, replayed, err
}
