package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

type executionRow = schedule.Execution

// executionProgress is the key, and what an update writes.
var executionProgress = columns[executionRow]{
	identifier("id", func(e *executionRow) *uuid.UUID { return &e.ID }),
	text("status", func(e *executionRow) *schedule.ExecutionStatus { return &e.Status }),
	text("reason", func(e *executionRow) *string { return &e.Reason }),
	instant("last_success", func(e *executionRow) *time.Time { return &e.LastSuccess }),
	instant("started_at", func(e *executionRow) *time.Time { return &e.StartedAt }),
	instant("finished_at", func(e *executionRow) *time.Time { return &e.FinishedAt }),
	attemptsColumn,
	integer("row_count", func(e *executionRow) *int64 { return &e.RowCount }),
	instant("result_expires_at", func(e *executionRow) *time.Time { return &e.ResultExpiresAt }),
}

var executionColumns = slices.Concat(executionProgress, columns[executionRow]{
	identifier("schedule_id", func(e *executionRow) *uuid.UUID { return &e.Schedule }),
	text("tenant_id", func(e *executionRow) *schedule.TenantID { return &e.Tenant }),
	integer("revision", func(e *executionRow) *int { return &e.Revision }),
	text("triggered_by", func(e *executionRow) *schedule.Trigger { return &e.Trigger }),
	text("run_as", func(e *executionRow) *schedule.UserID { return &e.RunAs }),
	integer("tick", func(e *executionRow) *int64 { return &e.Tick }),
	identifier("backfill_id", func(e *executionRow) *uuid.UUID { return &e.Backfill }),
	identifier("retry_of", func(e *executionRow) *uuid.UUID { return &e.RetryOf }),
	instant("scheduled_at", func(e *executionRow) *time.Time { return &e.ScheduledAt }),
	optionalText("trace", func(e *executionRow) *string { return &e.Trace }),
	instant("skipped_through", func(e *executionRow) *time.Time { return &e.SkippedThrough }),
})

var (
	insertedExecution = slices.Concat(executionColumns, columns[executionRow]{setbackColumn, displacedColumn})
	updatedExecution  = slices.Concat(executionProgress, columns[executionRow]{setbackColumn})
)

// The join hides the executions of deleted schedules until they are removed.
var selectExecutions = `SELECT ` + executionColumns.list("e.") + ` FROM executions e JOIN schedules s ON s.id = e.schedule_id`

// isVisible hides a prepared run until its slot. It takes the time.
const isVisible = `(e.scheduled_at <= ? OR e.status <> 'QUEUED' OR e.triggered_by <> 'SCHEDULE')`

// Execution implements [schedule.HistoryStore].
func (s *Store) Execution(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.Execution, error) {
	found, err := executionColumns.read(ctx, s, selectExecutions+` WHERE e.id = ? AND e.tenant_id = ? AND `+isVisible, id, tenant, time.Now().UnixMicro())
	return one(found, err, "there is no execution %s", id)
}

// SlotsWithStatus implements [schedule.HistoryStore].
func (s *Store) SlotsWithStatus(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, from, to time.Time, statuses []schedule.ExecutionStatus) (map[time.Time]bool, error) {
	found, err := selectValues[int64](ctx, s, `SELECT e.scheduled_at FROM executions e JOIN schedules s ON s.id = e.schedule_id
		WHERE e.schedule_id = ? AND s.tenant_id = ? AND e.scheduled_at BETWEEN ? AND ? AND `+oneOf("e.status", statuses),
		id, tenant, from.UnixMicro(), to.UnixMicro())
	slots := make(map[time.Time]bool, len(found))
	for _, micros := range found {
		slots[time.UnixMicro(micros).UTC()] = true
	}
	return slots, err
}

func (s *Store) writeExecutions(ctx context.Context, w *schedule.Writes) error {
	if err := s.deleteByID(ctx, "executions", "id", w.Unprepared); err != nil {
		return err
	}
	if err := insertedExecution.insert(ctx, s, "executions", slice.Map(w.Added, executionOf), ""); err != nil {
		return err
	}
	changed := slice.Map(slices.Concat(w.Updated, w.Begun), executionOf)
	slices.SortFunc(changed, func(a, b *executionRow) int { return schedule.CompareIDs(a.ID, b.ID) }) // a page's rows go together
	return updatedExecution.update(ctx, s, "executions", changed)
}

func executionOf(run *schedule.Run) *schedule.Execution { return &run.Execution }
