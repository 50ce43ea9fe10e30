package repository

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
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
	stepKeys = columns[string]{text("name", self[string])}
)

func (s *Store) readSteps(ctx context.Context, execution uuid.UUID, rest string, args ...any) ([]schedule.Step, error) {
	rows, err := stepContent.read(ctx, s, `SELECT `+stepContent.list("")+` FROM steps WHERE execution_id = ? `+rest, append([]any{execution}, args...)...)
	return slice.Map(rows, func(r *stepRow) schedule.Step {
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
		return s.readSteps(ctx, execution, `AND key <> ? ORDER BY ordinal LIMIT ?`, schedule.BookmarkKey, limit)
	}
	return s.readSteps(ctx, execution, `AND ordinal > (SELECT ordinal FROM steps WHERE execution_id = ? AND key = ?)
		AND key <> ? ORDER BY ordinal LIMIT ?`, execution, key, schedule.BookmarkKey, limit)
}

// StepsByKey implements [schedule.WorkflowStore].
func (s *Store) StepsByKey(ctx context.Context, execution uuid.UUID, keys ...string) ([]schedule.Step, error) {
	among, args := stepKeys.among(s, "key", keys)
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
