package repository

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type scheduleRow = schedule.Schedule

// stateTallies are the key, the version, and all that a success changes.
var stateTallies = columns[scheduleRow]{
	identifier("id", func(s *scheduleRow) *uuid.UUID { return &s.ID }),
	integer("version", func(s *scheduleRow) *int64 { return &s.Version }),
	identifier("prepared", func(s *scheduleRow) *uuid.UUID { return &s.Prepared }),
	instant("slot_before_prepared", func(s *scheduleRow) *time.Time { return &s.SlotBeforePrepared }),
	integer("serial_runs", func(s *scheduleRow) *int { return &s.Unfinished[schedule.SerialLane] }),
	integer("parallel_runs", func(s *scheduleRow) *int { return &s.Unfinished[schedule.ParallelLane] }),
	integer("success_count", func(s *scheduleRow) *int64 { return &s.SuccessCount }),
	instant("last_success", func(s *scheduleRow) *time.Time { return &s.LastSuccess }),
	instant("last_executed_at", func(s *scheduleRow) *time.Time { return &s.LastExecutedAt }),
	identifier("last_execution_id", func(s *scheduleRow) *uuid.UUID { return &s.LastExecutionID }),
	label("last_status", func(s *scheduleRow) *schedule.ExecutionStatus { return &s.LastExecutionStatus }),
}

// stateProgress adds what passing a slot changes.
var stateProgress = slices.Concat(stateTallies, columns[scheduleRow]{
	identifier("reserved_by", func(s *scheduleRow) *uuid.UUID { return &s.ReservedBy }),
	instant("next_slot", func(s *scheduleRow) *time.Time { return &s.NextSlot }),
	instant("last_slot", func(s *scheduleRow) *time.Time { return &s.LastSlot }),
	instant("due_at", func(s *scheduleRow) *time.Time { return &s.DueAt }),
	integer("ticks", func(s *scheduleRow) *int64 { return &s.Ticks }),
	integer("scheduled_runs", func(s *scheduleRow) *int64 { return &s.ScheduledRuns }),
	integer("history_length", func(s *scheduleRow) *int64 { return &s.HistoryLength }),
})

// changingState adds all else that can change.
var changingState = slices.Concat(stateProgress, columns[scheduleRow]{
	integer("revision", func(s *scheduleRow) *int { return &s.Revision }),
	label("status", func(s *scheduleRow) *schedule.Status { return &s.Status }),
	text("status_reason", func(s *scheduleRow) *string { return &s.StatusReason }),
	boolean("auto_disabled", func(s *scheduleRow) *bool { return &s.AutoDisabled }),
	optionalText("awaited_source", func(s *scheduleRow) *schedule.SourceName { return &s.AwaitedSource }),
	boolean("deleted", func(s *scheduleRow) *bool { return &s.Deleted }),
	instant("updated_at", func(s *scheduleRow) *time.Time { return &s.UpdatedAt }),
	integer("backfill_runs", func(s *scheduleRow) *int { return &s.Unfinished[schedule.BackfillLane] }),
	integer("failure_count", func(s *scheduleRow) *int64 { return &s.FailureCount }),
	integer("consecutive_failures", func(s *scheduleRow) *int { return &s.ConsecutiveFailures }),
	integer("outage_failures", func(s *scheduleRow) *int { return &s.OutageFailures }),
	boolean("failure_notified", func(s *scheduleRow) *bool { return &s.FailureNotified }),
	document("alert_memory", func(s *scheduleRow) *schedule.AlertMemory { return &s.AlertMemory }),
	boolean("skip_notified", func(s *scheduleRow) *bool { return &s.SkipNotified }),
})

var (
	stateColumns = slices.Concat(changingState, columns[scheduleRow]{
		label("tenant_id", func(s *scheduleRow) *schedule.TenantID { return &s.Tenant }),
		instant("created_at", func(s *scheduleRow) *time.Time { return &s.CreatedAt }),
	})
	selectStates = `SELECT ` + stateColumns.list("st.") + ` FROM schedule_states st`
)

// fold makes text compare without regard to letter case, alike on both databases.
func fold(text string) string { return strings.ToLower(text) }

func (s *Store) readSchedules(ctx context.Context, query string, args ...any) ([]*schedule.Schedule, error) {
	found, err := stateColumns.read(ctx, s, query, args...)
	if err != nil {
		return nil, err
	}
	err = attachDefinitions(ctx, s, found, func(row *scheduleRow) (revisionKey, **schedule.Definition) {
		return revisionKey{row.ID, row.Revision}, &row.Definition
	})
	if err != nil {
		return nil, err
	}
	return found, s.attachHolidays(ctx, found)
}

type stateWithDefinition struct {
	scheduleRow
	stored storedRevision
}

var (
	loneColumns = slices.Concat(
		within(func(r *stateWithDefinition) *scheduleRow { return &r.scheduleRow }, stateColumns),
		within(func(r *stateWithDefinition) *storedRevision { return &r.stored }, revisionColumns.only("definition")))
	selectLone = `SELECT ` + stateList + `, (SELECT definition FROM schedule_revisions r WHERE r.schedule_id = st.id AND r.revision = st.revision)
		FROM schedule_states st WHERE id = ? AND tenant_id = ? AND NOT deleted`
)

// Schedule implements [schedule.CatalogStore]. It takes one trip, and adds nothing to the cache, which is for schedules that run.
func (s *Store) Schedule(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.Schedule, error) {
	rows, err := loneColumns.read(ctx, s, selectLone, id, tenant)
	found, err := one(rows, err, "there is no schedule %s", id)
	if err != nil {
		return nil, err
	}
	if found.stored.text == "" {
		found.Definition = &lostDefinition
	} else if found.Definition = s.definitions.get(revisionKey{id, found.Revision}); found.Definition == nil {
		found.Definition = found.stored.decode()
	}
	return &found.scheduleRow, s.attachHolidays(ctx, []*schedule.Schedule{&found.scheduleRow})
}

// LockSchedules implements [schedule.CatalogStore].
func (s *Store) LockSchedules(ctx context.Context, ids []uuid.UUID) ([]*schedule.Schedule, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	among, args := idColumn.among(s, "id", sortedIDs(ids))
	return s.readSchedules(ctx, selectStates+` WHERE `+among+` ORDER BY id`+s.locking("FOR NO KEY UPDATE"), args...)
}

// LockOverdueSchedules implements [schedule.CatalogStore].
func (s *Store) LockOverdueSchedules(ctx context.Context, dueBy time.Time, limit int) ([]*schedule.Schedule, error) {
	return s.readSchedules(ctx, selectStates+` WHERE due_at <= ? ORDER BY due_at LIMIT ?`+s.locking("FOR NO KEY UPDATE SKIP LOCKED"), dueBy.UnixMicro(), limit)
}

func sortedIDs(ids []uuid.UUID) []uuid.UUID {
	return slices.Compact(slices.SortedFunc(slices.Values(ids), schedule.CompareIDs))
}

// writeSchedules saves changed states, deletions, new revisions and new schedules.
func (s *Store) writeSchedules(ctx context.Context, w *schedule.Writes) error {
	if err := s.updateStates(ctx, w); err != nil {
		return err
	}
	if err := s.deleteByID(ctx, "schedules", "id", w.Deleted); err != nil {
		return err
	}
	if err := s.writeRevisions(ctx, w); err != nil {
		return err
	}
	if err := standingColumns.update(ctx, s, "schedules", w.Restated); err != nil {
		return err
	}
	return stateColumns.insert(ctx, s, "schedule_states", w.Created, "")
}

func (s *Store) updateStates(ctx context.Context, w *schedule.Writes) error {
	written := [...]columns[scheduleRow]{
		schedule.Nothing: changingState, schedule.AllButProgress: stateProgress, schedule.AllButTallies: stateTallies,
	}[w.Unchanged]
	slices.SortFunc(w.Touched, func(a, b *scheduleRow) int { return schedule.CompareIDs(a.ID, b.ID) })
	for rows := range slices.Chunk(w.Touched, rowsPerStatement) {
		relation, args := written.values(s, rows)
		updated, err := s.exec(ctx, `UPDATE schedule_states SET version = u.version + 1, `+written[2:].assignments("u")+` FROM `+relation+`
			WHERE `+s.at("schedule_states.id", "u.id")+` AND `+s.at("schedule_states.version", "u.version"), args...)
		if err != nil {
			return err
		}
		if int(updated) != len(rows) {
			return schedule.Errorf(schedule.Stale, "a schedule has changed since it was read")
		}
	}
	for _, row := range w.Touched {
		row.Version++
	}
	return nil
}
