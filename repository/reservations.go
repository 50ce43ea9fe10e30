package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// RenewReservation implements [schedule.QueueStore].
func (s *Store) RenewReservation(ctx context.Context, lease schedule.Lease, startsThrough time.Time) error {
	_, err := s.exec(ctx, `INSERT INTO reservations (token, lease_until, starts_through) VALUES (?, `+s.now()+` + ?, ?)
		ON CONFLICT (token) DO UPDATE SET lease_until = excluded.lease_until, starts_through = CASE
			WHEN excluded.starts_through > reservations.starts_through THEN excluded.starts_through ELSE reservations.starts_through END`,
		append(claimArguments(lease), startsThrough.UnixMicro())...)
	return err
}

// revokedGrain keeps the table to a few rows when a node's many slots are revoked together. It is read for every
// start, by a plan that may have been made while it was empty. A slot that is only near a revoked one costs a second read.
const revokedGrain = 100 * time.Millisecond

// AnyRevoked implements [schedule.QueueStore].
func (s *Store) AnyRevoked(ctx context.Context, from, to time.Time) (bool, error) {
	next, err := selectValues[int64](ctx, s, `SELECT scheduled_at FROM revoked_slots WHERE scheduled_at >= ? ORDER BY scheduled_at LIMIT 1`,
		from.Truncate(revokedGrain).UnixMicro())
	return len(next) > 0 && next[0] <= to.UnixMicro(), err
}

var slotColumn = columns[time.Time]{instant("scheduled_at", self[time.Time])}

// writeRevokedSlots has no unique key to keep, so that two transactions never wait for each other here.
func (s *Store) writeRevokedSlots(ctx context.Context, w *schedule.Writes) error {
	slots := slice.Map(w.RevokedSlots, func(slot time.Time) time.Time { return slot.Truncate(revokedGrain) })
	slices.SortFunc(slots, time.Time.Compare)
	return slotColumn.insert(ctx, s, "revoked_slots", pointers(slices.CompactFunc(slots, time.Time.Equal)), "")
}

// deleteExpiredReservations leaves a margin for nodes whose clocks differ.
func (s *Store) deleteExpiredReservations(ctx context.Context, now time.Time) error {
	if _, err := s.execAlone(ctx, `DELETE FROM revoked_slots WHERE scheduled_at < ?`, now.Add(-2*schedule.RevocationsKeptFor).UnixMicro()); err != nil {
		return err
	}
	_, err := s.execAlone(ctx, `DELETE FROM reservations WHERE lease_until < `+s.now()+`
		AND NOT EXISTS (SELECT 1 FROM queue q WHERE q.stage = 4 AND q.token = reservations.token)
		AND NOT EXISTS (SELECT 1 FROM reserved_spans r WHERE r.token = reservations.token)`)
	return err
}

type reservation struct {
	token         uuid.UUID
	startsThrough time.Time
}

var reservationColumns = columns[reservation]{
	identifier("token", func(r *reservation) *uuid.UUID { return &r.token }),
	instant("starts_through", func(r *reservation) *time.Time { return &r.startsThrough }),
}

// tokensIn is a recursive table of the tokens in some rows. It hops from one to the next in an index.
func tokensIn(name, rows string) string {
	return name + ` (token) AS (
		SELECT (SELECT token FROM ` + rows + ` ORDER BY token LIMIT 1)
		UNION ALL
		SELECT (SELECT token FROM ` + rows + ` AND token > ` + name + `.token ORDER BY token LIMIT 1) FROM ` + name + ` WHERE token IS NOT NULL)`
}

// LapsedReservation implements [schedule.QueueStore].
func (s *Store) LapsedReservation(ctx context.Context, own uuid.UUID, startedToo bool, limit int) (runs []*schedule.Run, startedThrough time.Time, err error) {
	err = s.transact(ctx, func(tx *Store) error {
		lapsed, err := reservationColumns.read(ctx, tx, `WITH RECURSIVE `+tokensIn("queued", `queue WHERE stage = 4`)+`, `+tokensIn("spanned", `reserved_spans WHERE TRUE`)+`
			SELECT t.token, r.starts_through FROM (SELECT token FROM queued UNION SELECT token FROM spanned) t LEFT JOIN reservations r ON r.token = t.token
			WHERE t.token <> ? AND coalesce(r.lease_until, 0) <= `+tx.now(), own)
		for i := 0; i < len(lapsed) && len(runs) == 0 && err == nil; i++ {
			var after time.Time
			if startedThrough = lapsed[i].startsThrough; !startedToo {
				after = startedThrough
			}
			runs, err = tx.reservedUnder(ctx, lapsed[i].token, after, limit)
		}
		return err
	})
	return runs, startedThrough, err
}

// reservedUnder lists runs for slots after the given one. Those that can no longer be taken back are in the queue.
func (s *Store) reservedUnder(ctx context.Context, token uuid.UUID, after time.Time, limit int) ([]*schedule.Run, error) {
	runs, err := s.runsWhere(ctx, `q.stage = 4 AND q.token = ? AND q.scheduled_at > ? LIMIT ?`, token, after.UnixMicro(), limit)
	if err != nil || len(runs) > 0 {
		return runs, err
	}
	return s.preparedUnder(ctx, token, after, limit)
}
