package repository

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

var timerColumns = columns[schedule.Timer]{
	identifier("id", func(t *schedule.Timer) *uuid.UUID { return &t.ID }),
	instant("at", func(t *schedule.Timer) *time.Time { return &t.At }),
}

// TimersBetween implements [schedule.QueueStore].
func (s *Store) TimersBetween(ctx context.Context, from, to time.Time) ([]schedule.Timer, error) {
	var timers []schedule.Timer
	for kind, query := range map[schedule.TimerKind]string{
		schedule.SlotTimer:  `SELECT id, due_at FROM schedule_states WHERE due_at > ? AND due_at <= ?`,
		schedule.RetryTimer: `SELECT execution_id, ready_at FROM queue WHERE stage = 1 AND ready_at > ? AND ready_at <= ?`,
	} {
		found, err := timerColumns.read(ctx, s, query, from.UnixMicro(), to.UnixMicro())
		if err != nil {
			return nil, err
		}
		for _, timer := range found {
			timer.Kind = kind
			timers = append(timers, *timer)
		}
	}
	return timers, nil
}
