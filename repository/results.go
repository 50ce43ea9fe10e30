package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

var (
	resultAddress = columns[schedule.Result]{
		identifier("execution_id", func(r *schedule.Result) *uuid.UUID { return &r.Execution }),
		identifier("schedule_id", func(r *schedule.Result) *uuid.UUID { return &r.Schedule }),
		text("tenant_id", func(r *schedule.Result) *schedule.TenantID { return &r.Tenant }),
		instant("scheduled_at", func(r *schedule.Result) *time.Time { return &r.ScheduledAt }),
		instant("expires_at", func(r *schedule.Result) *time.Time { return &r.ExpiresAt }),
		integer("size", func(r *schedule.Result) *int64 { return &r.Size }),
		optionalText("file_key", func(r *schedule.Result) *string { return &r.Key }),
	}
	resultColumns = slices.Concat(resultAddress, columns[schedule.Result]{
		blob("inline_data", func(r *schedule.Result) *[]byte { return &r.Inline }),
	})
	selectResults = `SELECT ` + resultColumns.list("") + ` FROM results`
)

// Result implements [schedule.HistoryStore].
func (s *Store) Result(ctx context.Context, tenant schedule.TenantID, execution uuid.UUID) (*schedule.Result, error) {
	found, err := resultColumns.read(ctx, s, selectResults+` WHERE execution_id = ? AND tenant_id = ?`, execution, tenant)
	return one(found, err, "execution %s has no stored result", execution)
}

// LatestResult implements [schedule.HistoryStore].
func (s *Store) LatestResult(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (uuid.UUID, error) {
	found, err := idColumn.read(ctx, s, `SELECT execution_id FROM results WHERE schedule_id = ? AND tenant_id = ?
		ORDER BY scheduled_at DESC, execution_id DESC LIMIT 1`, id, tenant)
	execution, err := one(found, err, "the schedule has no stored result: it has not succeeded with storeResults on, or its results have expired")
	if err != nil {
		return uuid.Nil, err
	}
	return *execution, nil
}

func (s *Store) writeResults(ctx context.Context, w *schedule.Writes) error {
	return resultColumns.insert(ctx, s, "results", pointers(w.Results), "")
}

// UnwantedResults implements [schedule.UpkeepStore].
func (s *Store) UnwantedResults(ctx context.Context, now time.Time, limit int) (unwanted []schedule.Result, err error) {
	selectAddresses := `SELECT ` + resultAddress.list("") + ` FROM results WHERE `
	err = s.transact(ctx, func(tx *Store) (err error) {
		unwanted, err = values(resultAddress.read(ctx, tx, selectAddresses+`schedule_id IN (SELECT id FROM schedule_states WHERE deleted) LIMIT ?`, limit))
		if err == nil && len(unwanted) == 0 {
			unwanted, err = values(resultAddress.read(ctx, tx, selectAddresses+`expires_at <= ? ORDER BY expires_at LIMIT ?`, now.UnixMicro(), limit))
		}
		return err
	})
	return unwanted, err
}

// DeleteResults implements [schedule.UpkeepStore].
func (s *Store) DeleteResults(ctx context.Context, executions []uuid.UUID) error {
	return s.transact(ctx, func(tx *Store) error {
		among, args := idColumn.among(tx, "execution_id", sortedIDs(executions))
		deleted, err := resultAddress.read(ctx, tx, `DELETE FROM results WHERE `+among+` RETURNING `+resultAddress.list(""), args...)
		if err != nil {
			return err
		}
		var freed schedule.Writes
		for _, result := range deleted {
			freed.UsageOf(result.Tenant).ResultBytes -= result.Size
		}
		return tx.writeUsage(ctx, &freed)
	})
}

var fileColumns = columns[schedule.ResultFile]{
	text("file_key", func(f *schedule.ResultFile) *string { return &f.Key }),
	identifier("execution_id", func(f *schedule.ResultFile) *uuid.UUID { return &f.Execution }),
	identifier("token", func(f *schedule.ResultFile) *uuid.UUID { return &f.Token }),
}

// OrphanedFiles implements [schedule.UpkeepStore]. It is one statement, so it sees a claim or the result that replaces it.
func (s *Store) OrphanedFiles(ctx context.Context, files []schedule.ResultFile) ([]schedule.ResultFile, error) {
	relation, args := fileColumns.relation(s, pointers(files))
	return values(fileColumns.read(ctx, s, `SELECT * FROM `+relation+`
		WHERE NOT EXISTS (SELECT 1 FROM executions e WHERE e.id = u.execution_id AND e.finished_at IS NULL)
		AND NOT EXISTS (SELECT 1 FROM results r WHERE r.execution_id = u.execution_id AND r.file_key = u.file_key)`, args...))
}
