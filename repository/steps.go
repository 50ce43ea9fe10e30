package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// stepRow keeps what expires apart from the record, which lasts as long as the execution.
type stepRow struct {
	execution uuid.UUID
	ordinal   int
	record    schedule.Step
	output    []byte
	yield     *schedule.Yield
}

var (
	stepContent = columns[stepRow]{
		document("record", func(r *stepRow) *schedule.Step { return &r.record }),
		blob("output", func(r *stepRow) *[]byte { return &r.output }),
		document("yield", func(r *stepRow) **schedule.Yield { return &r.yield }),
	}
	stepColumns = slices.Concat(columns[stepRow]{
		identifier("execution_id", func(r *stepRow) *uuid.UUID { return &r.execution }),
		text("key", func(r *stepRow) *string { return &r.record.Key }),
		integer("ordinal", func(r *stepRow) *int { return &r.ordinal }),
	}, stepContent)
)

func (s *Store) readSteps(ctx context.Context, execution uuid.UUID, rest string, args ...any) ([]schedule.Step, error) {
	rows, err := stepContent.read(ctx, s, `SELECT `+stepContent.list("")+` FROM steps WHERE execution_id = ? `+rest, append([]any{execution}, args...)...)
	return mapped(rows, func(r *stepRow) schedule.Step {
		r.record.Output, r.record.Yield = r.output, r.yield
		return r.record
	}), err
}

// Steps implements [schedule.WorkflowStore].
func (s *Store) Steps(ctx context.Context, execution uuid.UUID) ([]schedule.Step, error) {
	return s.readSteps(ctx, execution, `ORDER BY ordinal`)
}

// StepsAfter implements [schedule.WorkflowStore].
func (s *Store) StepsAfter(ctx context.Context, execution uuid.UUID, key string, limit int) ([]schedule.Step, error) {
	if key == "" {
		return s.readSteps(ctx, execution, `ORDER BY ordinal LIMIT ?`, limit)
	}
	return s.readSteps(ctx, execution, `AND ordinal > (SELECT ordinal FROM steps WHERE execution_id = ? AND key = ?)
		ORDER BY ordinal LIMIT ?`, execution, key, limit)
}

// StepsByKey implements [schedule.WorkflowStore].
func (s *Store) StepsByKey(ctx context.Context, execution uuid.UUID, keys ...string) ([]schedule.Step, error) {
	among, args := columns[string]{text("name", self[string])}.among(s, "key", keys)
	return s.readSteps(ctx, execution, `AND `+among, args...)
}

// SaveSteps implements [schedule.WorkflowStore]. The lock on the run keeps two calls from taking the same ordinals.
func (s *Store) SaveSteps(ctx context.Context, execution uuid.UUID, steps ...schedule.Step) error {
	var rows []*stepRow
	byKey := make(map[string]*stepRow, len(steps)) // one statement cannot write a row twice
	for _, step := range steps {
		row := byKey[step.Key]
		if row == nil {
			row = &stepRow{execution: execution, ordinal: len(rows) + 1}
			byKey[step.Key], rows = row, append(rows, row)
		}
		row.record, row.output, row.yield = step, step.Output, step.Yield
		row.record.Output, row.record.Yield = nil, nil
	}
	return stepColumns.write(ctx, s, rows, func(relation string) string {
		return `INSERT INTO steps (` + stepColumns.list("") + `)
			SELECT u.execution_id, u.key, u.ordinal + coalesce((SELECT max(ordinal) FROM steps WHERE execution_id = u.execution_id), 0), ` + stepContent.list("u.") + `
			FROM ` + relation + ` WHERE TRUE ON CONFLICT (execution_id, key) DO UPDATE SET ` + stepContent.assignments("excluded")
	})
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
		expired, err := selectValues[uuid.UUID](ctx, tx, `DELETE FROM step_expiries WHERE execution_id IN (
			SELECT execution_id FROM step_expiries WHERE expires_at <= ? ORDER BY expires_at LIMIT ?`+tx.locking("FOR UPDATE SKIP LOCKED")+`)
			RETURNING execution_id`, now.UnixMicro(), limit)
		if more = len(expired) == limit; err != nil || len(expired) == 0 {
			return err
		}
		among, args := idColumn.among(tx, "execution_id", expired)
		_, err = tx.exec(ctx, `UPDATE steps SET output = NULL, yield = NULL WHERE `+among+`
			AND key <> ? AND (output IS NOT NULL OR yield IS NOT NULL)`, append(args, schedule.InputKey)...)
		return err
	})
	return more, err
}
