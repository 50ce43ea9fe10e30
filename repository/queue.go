package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

type runRow = schedule.Run

var (
	// queuePlace is what the queue adds to an execution. A lease is kept apart, as only the database reads it.
	queuePlace = columns[runRow]{
		line("line", func(r *runRow) *schedule.Line { return &r.Line }),
		integer("lane", func(r *runRow) *schedule.Lane { return &r.Lane }),
		integer("stage", func(r *runRow) *schedule.Stage { return &r.Stage }),
		instant("ready_at", func(r *runRow) *time.Time { return &r.ReadyAt }),
		identifier("token", func(r *runRow) *uuid.UUID { return &r.Token }),
		boolean("catching_up", func(r *runRow) *bool { return &r.CatchingUp }),
		integer("crashes", func(r *runRow) *int { return &r.Crashes }),
		text("stop_reason", func(r *runRow) *string { return &r.StopReason }),
	}
	queueChanges = slices.Concat(columns[runRow]{
		identifier("execution_id", func(r *runRow) *uuid.UUID { return &r.ID }),
	}, queuePlace)
	queueColumns = slices.Concat(queueChanges, columns[runRow]{
		identifier("schedule_id", func(r *runRow) *uuid.UUID { return &r.Schedule }),
		integer("priority", func(r *runRow) *int { return new(r.Priority()) }),
		instant("scheduled_at", func(r *runRow) *time.Time { return &r.ScheduledAt }),
	})

	runColumns = slices.Concat(within(executionOf, executionColumns), queuePlace)
	runList    = executionColumns.list("e.") + `, ` + queuePlace.list("q.")

	laneColumns = columns[schedule.LaneKey]{
		identifier("schedule_id", func(l *schedule.LaneKey) *uuid.UUID { return &l.Schedule }),
		integer("lane", func(l *schedule.LaneKey) *schedule.Lane { return &l.Lane }),
	}
)

func (s *Store) runsWhere(ctx context.Context, where string, args ...any) ([]*schedule.Run, error) {
	runs, err := runColumns.read(ctx, s, `SELECT `+runList+` FROM queue q CROSS JOIN executions e WHERE `+s.at("e.id", "q.execution_id")+` AND `+where, args...)
	if err != nil {
		return nil, err
	}
	return runs, attachDefinitions(ctx, s, runs, func(run *runRow) (revisionKey, **schedule.Definition) {
		return revisionKey{run.Schedule, run.Revision}, &run.Definition
	})
}

// Runs implements [schedule.QueueStore].
func (s *Store) Runs(ctx context.Context, executions []uuid.UUID) ([]*schedule.Run, error) {
	if len(executions) == 0 {
		return nil, nil
	}
	among, args := idColumn.among(s, "q.execution_id", executions)
	return s.runsWhere(ctx, among, args...)
}

// LockRun implements [schedule.QueueStore].
func (s *Store) LockRun(ctx context.Context, execution uuid.UUID) (*schedule.Run, error) {
	runs, err := s.runsWhere(ctx, `q.execution_id = ?`+s.locking("FOR UPDATE OF q"), execution)
	if err == nil && len(runs) == 0 {
		var holders []*schedule.Schedule
		holders, err = s.readSchedules(ctx, selectStates+` WHERE st.id = (SELECT schedule_id FROM executions WHERE id = ?) AND st.prepared = ?`, execution, execution)
		runs = slice.Map(holders, (*schedule.Schedule).PreparedRun)
	}
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	return runs[0], nil
}

// LockRuns implements [schedule.QueueStore].
func (s *Store) LockRuns(ctx context.Context, lanes []schedule.LaneKey) ([]*schedule.Run, error) {
	among, args := laneColumns.amongBy(s, 2, "q.schedule_id, q.lane", lanes)
	return s.runsWhere(ctx, among+` ORDER BY q.scheduled_at`+s.locking("FOR UPDATE OF q"), args...)
}

// FirstHeldRuns implements [schedule.QueueStore].
func (s *Store) FirstHeldRuns(ctx context.Context, lanes []schedule.LaneKey) ([]*schedule.Run, error) {
	relation, args := laneColumns.relation(s, pointers(lanes))
	const held = ` FROM queue WHERE schedule_id = u.schedule_id AND lane = u.lane AND stage = 0`
	// The index gives the first slot alone. Asked for a tie's winner too, PostgreSQL may sort the whole lane.
	firstSlot := `scheduled_at <= (SELECT scheduled_at` + held + ` ORDER BY scheduled_at LIMIT 1)`
	return s.runsWhere(ctx, s.in("q.execution_id", `SELECT (SELECT execution_id`+held+` AND `+firstSlot+`
		ORDER BY scheduled_at, execution_id LIMIT 1) FROM `+relation), args...)
}

// ReadyDelayedRuns implements [schedule.QueueStore].
func (s *Store) ReadyDelayedRuns(ctx context.Context, now time.Time) (bool, error) {
	readied, err := s.execAlone(ctx, `UPDATE queue SET stage = 2, ready_at = NULL WHERE `+
		s.in("execution_id", `SELECT execution_id FROM queue WHERE stage = 1 AND ready_at <= ?`+s.locking("FOR UPDATE SKIP LOCKED")), now.UnixMicro())
	return readied > 0, err
}

// AtRest implements [schedule.QueueStore].
func (s *Store) AtRest(ctx context.Context, dueBy time.Time) (bool, error) {
	atRest, err := selectValues[bool](ctx, s, `SELECT (SELECT execution_id FROM queue ORDER BY execution_id DESC LIMIT 1) IS NULL
		AND (SELECT first_id FROM reserved_spans ORDER BY first_id DESC LIMIT 1) IS NULL
		AND NOT EXISTS (SELECT 1 FROM permits)
		AND coalesce((SELECT min(due_at) FROM schedule_states WHERE due_at IS NOT NULL) > ?, TRUE)`, dueBy.UnixMicro())
	return err == nil && atRest[0], err
}

// execAlone gives one statement the planner settings of a transaction.
func (s *Store) execAlone(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = s.transact(ctx, func(tx *Store) (err error) {
		changed, err = tx.exec(ctx, query, args...)
		return err
	})
	return changed, err
}

func (s *Store) writeQueue(ctx context.Context, w *schedule.Writes) error {
	var added, changed []*runRow
	var ended []uuid.UUID
	for _, run := range w.Added {
		if !run.Status.Ended() && run.Stage != schedule.Reserved {
			added = append(added, run)
		}
	}
	hadNoRow := make(map[*runRow]bool, len(w.Committed))
	for _, run := range w.Committed {
		if hadNoRow[run] = true; !run.Status.Ended() {
			added = append(added, run)
		}
	}
	for _, run := range w.Updated {
		switch {
		case hadNoRow[run]:
		case run.Status.Ended():
			ended = append(ended, run.ID)
		default:
			changed = append(changed, run)
		}
	}
	if err := queueColumns.insert(ctx, s, "queue", added, ""); err != nil {
		return err
	}
	if err := queueChanges.update(ctx, s, "queue", changed); err != nil {
		return err
	}
	if _, err := s.renew(ctx, w.Claimed, w.Lease, "FOR UPDATE"); err != nil {
		return err
	}
	return s.deleteByID(ctx, "queue", "execution_id", ended)
}
