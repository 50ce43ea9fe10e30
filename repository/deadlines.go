package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

var deadlineColumns = columns[schedule.Deadline]{
	identifier("schedule_id", func(d *schedule.Deadline) *uuid.UUID { return &d.Schedule }),
	instant("scheduled_at", func(d *schedule.Deadline) *time.Time { return &d.ScheduledAt }),
	instant("due_at", func(d *schedule.Deadline) *time.Time { return &d.At }),
	identifier("execution_id", func(d *schedule.Deadline) *uuid.UUID { return &d.Execution }),
}

// writeDeadlines lifts first, as a slot that is unprepared may be fired again at once.
func (s *Store) writeDeadlines(ctx context.Context, w *schedule.Writes) error {
	err := deadlineColumns[:3].write(ctx, s, pointers(w.Met), func(relation string) string {
		return `DELETE FROM deadlines WHERE (schedule_id, scheduled_at) IN (SELECT d.schedule_id, d.scheduled_at FROM ` + relation + `
			JOIN deadlines d ON d.schedule_id = u.schedule_id AND d.scheduled_at = u.scheduled_at AND d.due_at >= u.due_at)`
	})
	if err != nil {
		return err
	}
	return deadlineColumns.insert(ctx, s, "deadlines", pointers(w.Deadlines), "")
}

// DueDeadlines implements [schedule.HistoryStore].
func (s *Store) DueDeadlines(ctx context.Context, now time.Time, limit int) ([]schedule.Deadline, error) {
	return values(deadlineColumns.read(ctx, s, `SELECT `+deadlineColumns.list("")+` FROM deadlines WHERE due_at <= ? ORDER BY due_at LIMIT ?`, now.UnixMicro(), limit))
}

// TakeDeadlines implements [schedule.HistoryStore].
func (s *Store) TakeDeadlines(ctx context.Context, deadlines []schedule.Deadline) (map[uuid.UUID][]schedule.Deadline, error) {
	among, args := deadlineColumns[:2].among(s, "schedule_id, scheduled_at", deadlines)
	taken, err := values(deadlineColumns.read(ctx, s, `DELETE FROM deadlines WHERE `+among+` RETURNING `+deadlineColumns.list(""), args...))
	slices.SortFunc(taken, func(a, b schedule.Deadline) int { return a.At.Compare(b.At) })
	bySchedule := map[uuid.UUID][]schedule.Deadline{}
	for _, deadline := range taken {
		bySchedule[deadline.Schedule] = append(bySchedule[deadline.Schedule], deadline)
	}
	return bySchedule, err
}
