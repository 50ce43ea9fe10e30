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
// It compares due times by subtracting, so that their index is not taken for the way in.
func (s *Store) writeDeadlines(ctx context.Context, w *schedule.Writes) error {
	for met := range slices.Chunk(w.Met, rowsPerStatement) {
		schedules, ids := deadlineColumns[:1].among(s, "schedule_id", met)
		relation, args := deadlineColumns[:3].relation(s, pointers(met))
		if _, err := s.exec(ctx, `DELETE FROM deadlines WHERE `+schedules+` AND ((schedule_id, scheduled_at) IN (
			SELECT d.schedule_id, d.scheduled_at FROM `+relation+` CROSS JOIN deadlines d WHERE `+s.at("d.schedule_id", "u.schedule_id")+`
			AND `+s.at("d.scheduled_at", "u.scheduled_at")+` AND d.due_at - u.due_at >= 0)) IS TRUE`, append(ids, args...)...); err != nil {
			return err
		}
	}
	return deadlineColumns.insert(ctx, s, "deadlines", pointers(w.Deadlines), "")
}

// DueDeadlines implements [schedule.HistoryStore].
func (s *Store) DueDeadlines(ctx context.Context, now time.Time, limit int) ([]schedule.Deadline, error) {
	return values(deadlineColumns.read(ctx, s, `SELECT `+deadlineColumns.list("")+` FROM deadlines WHERE due_at <= ? ORDER BY due_at LIMIT ?`, now.UnixMicro(), limit))
}

// TakeDeadlines implements [schedule.HistoryStore].
func (s *Store) TakeDeadlines(ctx context.Context, deadlines []schedule.Deadline) (map[uuid.UUID][]schedule.Deadline, error) {
	among, args := deadlineColumns[:2].amongBy(s, 1, "schedule_id, scheduled_at", deadlines)
	taken, err := values(deadlineColumns.read(ctx, s, `DELETE FROM deadlines WHERE `+among+` RETURNING `+deadlineColumns.list(""), args...))
	slices.SortFunc(taken, func(a, b schedule.Deadline) int { return a.At.Compare(b.At) })
	bySchedule := map[uuid.UUID][]schedule.Deadline{}
	for _, deadline := range taken {
		bySchedule[deadline.Schedule] = append(bySchedule[deadline.Schedule], deadline)
	}
	return bySchedule, err
}
