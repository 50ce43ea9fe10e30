package repository

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// maxHeads bounds the lines and priorities in which the oldest waiting run is looked for.
const maxHeads = 10_000

var waitingColumns = columns[schedule.Execution]{
	identifier("id", func(e *schedule.Execution) *uuid.UUID { return &e.ID }),
	instant("scheduled_at", func(e *schedule.Execution) *time.Time { return &e.ScheduledAt }),
}

// Census implements [schedule.MonitorStore]. Every figure comes from a counter or from one end of an index.
func (s *Store) Census(ctx context.Context) (census schedule.Census, err error) {
	err = s.byIndex(ctx, func(s *Store) (err error) {
		if census, err = s.countWaiting(ctx); err == nil {
			census.WaitingSince, err = s.waitingSince(ctx)
		}
		return err
	})
	return census, err
}

func (s *Store) countWaiting(ctx context.Context) (census schedule.Census, err error) {
	count := func(rows, order string) string {
		return fmt.Sprintf(`(SELECT count(*) FROM (SELECT 1 FROM %s ORDER BY %s LIMIT %d) AS counted)`, rows, order, schedule.CensusLimit)
	}
	var firstSlot, firstDelivery sql.NullInt64
	err = s.query(ctx, `SELECT
		(SELECT CAST(coalesce(sum(schedules), 0) AS bigint) FROM tenants),
		(SELECT CAST(coalesce(sum(unfinished_runs), 0) AS bigint) FROM tenants),
		`+count(`queue WHERE stage = 1`, `ready_at`)+`,
		`+count(`queue WHERE stage = 2`, `line`)+`,
		`+count(`queue WHERE stage = 3`, `lease_until`)+`,
		`+count(`deliveries WHERE next_attempt_at IS NOT NULL`, `next_attempt_at`)+`,
		(SELECT min(at) FROM (SELECT min(due_at) AS at FROM schedule_states WHERE due_at IS NOT NULL UNION ALL
			SELECT next_slot FROM schedule_states WHERE id = (SELECT schedule_id FROM executions e WHERE `+isPrepared+` ORDER BY e.id LIMIT 1)) AS firsts),
		(SELECT min(next_attempt_at) FROM deliveries WHERE next_attempt_at IS NOT NULL)`, nil,
		func(rows *sql.Rows) error {
			return rows.Scan(&census.Schedules, &census.Unfinished, &census.Delayed, &census.Ready, &census.Claimed,
				&census.PendingDeliveries, &firstSlot, &firstDelivery)
		})
	if firstSlot.Valid {
		census.FirstSlot = time.UnixMicro(firstSlot.Int64)
	}
	if firstDelivery.Valid {
		census.FirstDelivery = time.UnixMicro(firstDelivery.Int64)
	}
	return census, err
}

// waitingSince hops to the first untried run of each line and priority, so their lengths cost nothing.
func (s *Store) waitingSince(ctx context.Context) (since time.Time, err error) {
	first := func(after string) string {
		return fmt.Sprintf(`(SELECT q.execution_id FROM queue q WHERE q.stage = 2 AND %s AND q.priority <= %d
			AND (SELECT started_at IS NULL AND status = 'QUEUED' FROM executions WHERE id = q.execution_id)
			ORDER BY q.line, q.priority, q.scheduled_at LIMIT 1)`, after, schedule.LastPriority)
	}
	heads, err := waitingColumns.read(ctx, s, `WITH RECURSIVE heads (id, n) AS (
			SELECT `+first(`TRUE`)+`, 1
			UNION ALL
			SELECT coalesce(`+first(`q.line = h.line AND q.priority > h.priority`)+`, `+first(`q.line > h.line`)+`), n + 1
			FROM heads JOIN queue h ON h.execution_id = heads.id WHERE n < ?)
		SELECT e.id, e.scheduled_at FROM heads JOIN executions e ON e.id = heads.id
		WHERE NOT EXISTS (SELECT 1 FROM tenants WHERE tenants.id = e.tenant_id AND suspended)`, maxHeads)
	for _, head := range heads {
		if waiting := head.WaitingSince(); since.IsZero() || waiting.Before(since) {
			since = waiting
		}
	}
	return since, err
}
