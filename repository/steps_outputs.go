package repository

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// RecordSteps implements [schedule.WorkflowStore].
func (s *Store) RecordSteps(ctx context.Context, execution uuid.UUID, steps ...schedule.Step) (grown int64, err error) {
	if len(steps) == 0 {
		return 0, nil
	}
	sizes := make(map[string]int64, len(steps))
	for _, step := range steps {
		grown += int64(len(step.Output)) - sizes[step.Key]
		sizes[step.Key] = int64(len(step.Output))
	}
	among, args := stepKeys.among(s, "key", slice.Map(steps, func(step schedule.Step) string { return step.Key }))
	replaced, err := selectValues[int64](ctx, s, `SELECT coalesce(sum(length(output)), 0) FROM steps WHERE `+among+` AND execution_id = ?`, append(args, execution)...)
	if err != nil {
		return 0, err
	}
	return grown - replaced[0], s.SaveSteps(ctx, execution, steps...)
}

var stepExpiries = columns[schedule.Run]{
	identifier("execution_id", func(r *schedule.Run) *uuid.UUID { return &r.ID }),
	instant("expires_at", func(r *schedule.Run) *time.Time { return new(r.Definition.Results.OutputsExpireAt(r.FinishedAt)) }),
}

// writeStepExpiries starts the clock on the outputs of the workflow runs that have ended.
func (s *Store) writeStepExpiries(ctx context.Context, w *schedule.Writes) error {
	var ended []*schedule.Run
	for _, run := range w.Updated {
		if run.Status.Ended() && run.Definition.Statement.Workflow != nil {
			ended = append(ended, run)
		}
	}
	return stepExpiries.insert(ctx, s, "step_expiries", ended, `ON CONFLICT DO NOTHING`)
}

// DeleteExpiredOutputs implements [schedule.WorkflowStore].
func (s *Store) DeleteExpiredOutputs(ctx context.Context, now time.Time, limit int) (more bool, err error) {
	err = s.transact(ctx, func(tx *Store) error {
		expired, freed, err := tx.takeExpiries(ctx, `execution_id IN (
			SELECT execution_id FROM step_expiries WHERE expires_at <= ? ORDER BY expires_at LIMIT ?`+tx.locking("FOR UPDATE SKIP LOCKED")+`)`, now.UnixMicro(), limit)
		if more = len(expired) == limit; err != nil || len(expired) == 0 {
			return err
		}
		among, args := idColumn.among(tx, "execution_id", expired)
		if _, err = tx.exec(ctx, `UPDATE steps SET output = NULL, yield = NULL WHERE `+among+`
			AND key <> ? AND (output IS NOT NULL OR yield IS NOT NULL)`, append(args, schedule.InputKey)...); err != nil {
			return err
		}
		return tx.writeUsage(ctx, freed)
	})
	return more, err
}

// deleteExecutions removes ended executions, gives their outputs' bytes back, and returns the schedule of each.
func (s *Store) deleteExecutions(ctx context.Context, executions []uuid.UUID) (schedules []uuid.UUID, err error) {
	among, args := idColumn.among(s, "execution_id", executions)
	_, freed, err := s.takeExpiries(ctx, among, args...)
	if err != nil {
		return nil, err
	}
	among, args = idColumn.among(s, "id", executions)
	if schedules, err = selectValues[uuid.UUID](ctx, s, `DELETE FROM executions WHERE `+among+` RETURNING schedule_id`, args...); err != nil {
		return nil, err
	}
	return schedules, s.writeUsage(ctx, freed)
}

var outputUsage = columns[schedule.Tenant]{
	text("tenant_id", func(t *schedule.Tenant) *schedule.TenantID { return &t.ID }),
	integer("bytes", func(t *schedule.Tenant) *int64 { return &t.Used.ResultBytes }),
}

// takeExpiries is for a transaction that goes on to remove the outputs. Only the one that gets an execution's row gives its bytes back.
func (s *Store) takeExpiries(ctx context.Context, where string, args ...any) (executions []uuid.UUID, freed *schedule.Writes, err error) {
	freed = &schedule.Writes{}
	executions, err = selectValues[uuid.UUID](ctx, s, `DELETE FROM step_expiries WHERE `+where+` RETURNING execution_id`, args...)
	if err != nil || len(executions) == 0 {
		return nil, freed, err
	}
	among, args := idColumn.among(s, "e.id", executions)
	held, err := outputUsage.read(ctx, s, `SELECT e.tenant_id, (SELECT sum(length(output)) FROM steps WHERE execution_id = e.id AND key <> ?)
		FROM executions e WHERE `+among, append([]any{schedule.InputKey}, args...)...)
	for _, tenant := range held {
		freed.UsageOf(tenant.ID).ResultBytes -= tenant.Used.ResultBytes
	}
	return executions, freed, err
}
