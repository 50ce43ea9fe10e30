package repository

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// firstIDAt returns a bound between the ids made before a time and those made after.
func firstIDAt(t time.Time) uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(max(t.UnixMilli(), 0))<<16)
	return id
}

type historyEntry struct {
	execution, schedule uuid.UUID
	removable           bool
}

var historyColumns = columns[historyEntry]{
	identifier("id", func(h *historyEntry) *uuid.UUID { return &h.execution }),
	identifier("schedule_id", func(h *historyEntry) *uuid.UUID { return &h.schedule }),
	boolean("removable", func(h *historyEntry) *bool { return &h.removable }),
}

// DeleteOldHistory implements [schedule.UpkeepStore].
func (s *Store) DeleteOldHistory(ctx context.Context, before time.Time, cursor uuid.UUID, limit int) (next uuid.UUID, err error) {
	err = s.transact(ctx, func(tx *Store) error {
		entries, err := historyColumns.read(ctx, tx, `SELECT id, schedule_id,
				finished_at IS NOT NULL AND (SELECT size FROM results WHERE execution_id = e.id) IS NULL
			FROM executions e WHERE id > ? AND id < ? ORDER BY id LIMIT ?`, cursor, firstIDAt(before), limit)
		if len(entries) == limit {
			next = entries[limit-1].execution
		}
		if err != nil {
			return err
		}
		return tx.deleteHistory(ctx, entries)
	})
	return next, err
}

// TrimLongHistory implements [schedule.UpkeepStore].
func (s *Store) TrimLongHistory(ctx context.Context, keep int64, limit int) (trimmed bool, err error) {
	const excess = `history_length - serial_runs - parallel_runs - backfill_runs - ?`
	long, err := selectValues[uuid.UUID](ctx, s, `SELECT id FROM schedule_states WHERE NOT deleted AND `+excess+` > 0 LIMIT 1`, keep)
	if err != nil || len(long) == 0 {
		return false, err
	}
	err = s.transact(ctx, func(tx *Store) error {
		locked, err := tx.LockSchedules(ctx, long)
		if err != nil || len(locked) == 0 {
			return err
		}
		over := locked[0].HistoryLength - int64(locked[0].UnfinishedRuns()) - keep
		entries, err := historyColumns.read(ctx, tx, `SELECT id, schedule_id, TRUE FROM executions
			WHERE schedule_id = ? AND finished_at IS NOT NULL ORDER BY id LIMIT ?`, long[0], max(0, min(over, int64(limit))))
		if trimmed = len(entries) > 0; err != nil || !trimmed {
			return err
		}
		among, args := idColumn.among(tx, "execution_id", slice.Map(entries, func(h *historyEntry) uuid.UUID { return h.execution }))
		if _, err := tx.exec(ctx, `UPDATE results SET expires_at = 0 WHERE `+among, args...); err != nil {
			return err
		}
		return tx.deleteHistory(ctx, entries)
	})
	return trimmed, err
}

// deleteHistory removes the removable entries, and shortens their schedules' histories to match.
func (s *Store) deleteHistory(ctx context.Context, entries []*historyEntry) error {
	var executions, schedules []uuid.UUID
	for _, entry := range entries {
		if entry.removable {
			executions, schedules = append(executions, entry.execution), append(schedules, entry.schedule)
		}
	}
	locked, err := s.LockSchedules(ctx, schedules)
	if err != nil || len(executions) == 0 {
		return err
	}
	deleted, err := s.deleteExecutions(ctx, executions)
	if err != nil {
		return err
	}
	counts := map[uuid.UUID]int64{}
	for _, id := range deleted {
		counts[id]++
	}
	for _, row := range locked {
		row.HistoryLength -= counts[row.ID]
	}
	return s.writeSchedules(ctx, &schedule.Writes{Touched: locked})
}

// PurgeDeleted implements [schedule.UpkeepStore].
func (s *Store) PurgeDeleted(ctx context.Context, limit int) (purged bool, err error) {
	err = s.transact(ctx, func(tx *Store) error {
		ids, err := selectValues[uuid.UUID](ctx, tx, `SELECT id FROM schedule_states st
			WHERE deleted AND serial_runs + parallel_runs + backfill_runs = 0
			AND NOT EXISTS (SELECT 1 FROM results WHERE schedule_id = st.id)
			LIMIT ?`+tx.locking("FOR UPDATE SKIP LOCKED"), limit)
		if purged = len(ids) > 0; err != nil || !purged {
			return err
		}
		return tx.purge(ctx, ids, limit)
	})
	return purged, err
}

// purge removes schedules once nothing else is left of them, which may take several calls.
func (s *Store) purge(ctx context.Context, ids []uuid.UUID, limit int) error {
	among, args := idColumn.among(s, "schedule_id", ids)
	executions, err := selectValues[uuid.UUID](ctx, s, `SELECT id FROM executions WHERE `+among+` LIMIT ?`, append(args, limit)...)
	if err != nil {
		return err
	}
	if _, err := s.deleteExecutions(ctx, executions); err != nil || len(executions) == limit {
		return err
	}
	for _, table := range []string{"deliveries", "backfills"} {
		if more, err := s.deleteSome(ctx, table, "id", among, limit, args...); err != nil || more {
			return err
		}
	}
	for _, table := range []string{"deadlines", "schedule_revisions"} {
		if err := s.deleteByID(ctx, table, "schedule_id", ids); err != nil {
			return err
		}
	}
	return s.deleteByID(ctx, "schedule_states", "id", ids)
}

// DeleteExpiredRecords implements [schedule.UpkeepStore].
func (s *Store) DeleteExpiredRecords(ctx context.Context, now, deliveredBefore time.Time, limit int) (bool, error) {
	if err := s.deleteExpiredReservations(ctx, now); err != nil {
		return false, err
	}
	if more, err := s.deleteSome(ctx, "requests", "key", `expires_at < ?`, limit, now.UnixMicro()); err != nil || more {
		return more, err
	}
	if more, err := s.deleteForgottenVersions(ctx, limit); err != nil || more {
		return more, err
	}
	return s.deleteSome(ctx, "deliveries", "id", `id < ? AND next_attempt_at IS NULL AND outage IS NULL`, limit, firstIDAt(deliveredBefore))
}

// deleteSome removes up to limit rows that meet a condition, and reports whether there may be more.
func (s *Store) deleteSome(ctx context.Context, table, key, condition string, limit int, args ...any) (bool, error) {
	deleted, err := s.execAlone(ctx, `DELETE FROM `+table+` WHERE `+key+` IN (
		SELECT `+key+` FROM `+table+` WHERE `+condition+` LIMIT ?`+s.locking("FOR UPDATE SKIP LOCKED")+`)`, append(args, limit)...)
	return deleted == int64(limit), err
}
