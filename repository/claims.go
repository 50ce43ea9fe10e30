package repository

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type lineCount struct {
	line  schedule.Line
	count int
}

var (
	lineCounts = columns[lineCount]{
		line("line", func(l *lineCount) *schedule.Line { return &l.line }),
		integer("count", func(l *lineCount) *int { return &l.count }),
	}
	backlogColumns = columns[schedule.Backlog]{
		line("line", func(b *schedule.Backlog) *schedule.Line { return &b.Line }),
		integer("priority", func(b *schedule.Backlog) *int { return &b.Priority }),
	}
	claimColumns = columns[schedule.Claim]{
		identifier("execution_id", func(c *schedule.Claim) *uuid.UUID { return &c.Execution }),
		identifier("token", func(c *schedule.Claim) *uuid.UUID { return &c.Token }),
		identifier("schedule_id", func(c *schedule.Claim) *uuid.UUID { return &c.Schedule }),
		text("stop_reason", func(c *schedule.Claim) *string { return &c.StopReason }),
	}
)

// Backlog implements [schedule.QueueStore]. It hops from line to line in the index, so their lengths cost nothing.
func (s *Store) Backlog(ctx context.Context, after *schedule.Line, limit int) ([]schedule.Backlog, error) {
	start := ""
	if after != nil {
		start = encodeLine(*after)
	}
	return values(backlogColumns.read(ctx, s, `WITH RECURSIVE lines (line, n) AS (
			SELECT (SELECT line FROM queue WHERE stage = 2 AND line > ? ORDER BY line LIMIT 1), 1
			UNION ALL
			SELECT (SELECT q.line FROM queue q WHERE q.stage = 2 AND q.line > lines.line ORDER BY q.line LIMIT 1), n + 1
			FROM lines WHERE line IS NOT NULL AND n < ?)
		SELECT line, (SELECT q.priority FROM queue q WHERE q.stage = 2 AND q.line = lines.line ORDER BY q.priority LIMIT 1)
		FROM lines WHERE line IS NOT NULL`, start, limit))
}

// claimAssignments gives a row to the holder of a lease. It takes claimArguments.
func (s *Store) claimAssignments() string {
	return `stage = 3, token = ?, lease_until = ` + s.now() + ` + ?`
}

func claimArguments(lease schedule.Lease) []any {
	return []any{lease.Token, lease.Length.Microseconds()}
}

// ClaimRuns implements [schedule.QueueStore].
func (s *Store) ClaimRuns(ctx context.Context, wanted map[schedule.Line]int, lease schedule.Lease) (map[schedule.Line][]*schedule.Run, error) {
	var counts []*lineCount
	for l, count := range wanted {
		counts = append(counts, &lineCount{l, count})
	}
	byLine := map[schedule.Line][]*schedule.Run{}
	if len(counts) == 0 {
		return byLine, nil
	}
	return byLine, s.transact(ctx, func(tx *Store) error {
		claimed, err := tx.claim(ctx, tx, counts, lease)
		if err != nil {
			return err
		}
		runs, err := tx.Runs(ctx, claimed)
		for _, run := range runs {
			byLine[run.Line] = append(byLine[run.Line], run)
		}
		return err
	})
}

// ChangedClaims implements [schedule.QueueStore].
func (s *Store) ChangedClaims(ctx context.Context, claims []schedule.Claim) (map[uuid.UUID]schedule.Claim, error) {
	changed := map[uuid.UUID]schedule.Claim{}
	if len(claims) == 0 {
		return changed, nil
	}
	return changed, s.transact(ctx, func(tx *Store) error {
		relation, args := claimColumns[:3].relation(tx, pointers(claims))
		found, err := claimColumns.read(ctx, tx, `SELECT u.execution_id, q.token, u.schedule_id, q.stop_reason
			FROM `+relation+` LEFT JOIN queue q ON `+tx.at("q.execution_id", "u.execution_id")+`
			WHERE q.stop_reason <> '' OR u.token IS DISTINCT FROM coalesce(q.token,
				(SELECT st.reserved_by FROM schedule_states st WHERE st.id = u.schedule_id AND st.prepared = u.execution_id))`, args...)
		for _, claim := range found {
			changed[claim.Execution] = *claim
		}
		return err
	})
}

// RenewClaims implements [schedule.QueueStore]. It locks no schedule, so it must not wait for a row.
func (s *Store) RenewClaims(ctx context.Context, claims []schedule.Claim, length time.Duration) ([]uuid.UUID, error) {
	return s.renew(ctx, claims, length, "FOR UPDATE SKIP LOCKED")
}

func (s *Store) renew(ctx context.Context, claims []schedule.Claim, length time.Duration, lock string) (renewed []uuid.UUID, err error) {
	if len(claims) == 0 {
		return nil, nil
	}
	err = s.transact(ctx, func(tx *Store) (err error) {
		among, args := claimColumns[:2].amongBy(tx, 1, "execution_id, token", claims)
		renewed, err = selectValues[uuid.UUID](ctx, tx, `UPDATE queue SET stage = 3, lease_until = `+tx.now()+` + ? WHERE `+
			tx.in("execution_id", `SELECT execution_id FROM queue WHERE `+among+tx.locking(lock))+` RETURNING execution_id`,
			append([]any{length.Microseconds()}, args...)...)
		return err
	})
	return renewed, err
}

// TakeOverRuns implements [schedule.QueueStore]. It locks the runs' schedules, since that is what fences a finish.
func (s *Store) TakeOverRuns(ctx context.Context, lease schedule.Lease, limit int) (runs []*schedule.Run, err error) {
	err = s.transact(ctx, func(tx *Store) error {
		if _, err := tx.exec(ctx, `DELETE FROM permits WHERE (node, tenant_id, source) IN (
			SELECT node, tenant_id, source FROM permits WHERE lease_until < `+tx.now()+tx.locking("FOR UPDATE SKIP LOCKED")+`)`); err != nil {
			return err
		}
		lapsed := `stage = 3 AND lease_until < ` + tx.now()
		schedules, err := selectValues[uuid.UUID](ctx, tx, `SELECT schedule_id FROM queue WHERE `+lapsed+` ORDER BY lease_until LIMIT ?`, limit)
		if err != nil || len(schedules) == 0 {
			return err
		}
		if _, err := tx.LockSchedules(ctx, schedules); err != nil {
			return err
		}
		among, args := idColumn.among(tx, "schedule_id", schedules)
		taken, err := selectValues[uuid.UUID](ctx, tx, `UPDATE queue SET `+tx.claimAssignments()+` WHERE `+lapsed+` AND `+among+` RETURNING execution_id`,
			append(claimArguments(lease), args...)...)
		if err == nil {
			runs, err = tx.Runs(ctx, taken)
		}
		return err
	})
	return runs, err
}

// ExpireLeases implements [schedule.QueueStore].
func (s *Store) ExpireLeases(ctx context.Context) error {
	if _, err := s.exec(ctx, `UPDATE queue SET lease_until = 0 WHERE stage = 3`); err != nil {
		return err
	}
	if _, err := s.exec(ctx, `UPDATE reservations SET lease_until = 0`); err != nil {
		return err
	}
	_, err := s.exec(ctx, `DELETE FROM permits`)
	return err
}
