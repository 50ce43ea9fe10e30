package repository

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// span bounds the ids of the runs that one transaction prepared. Others' ids may lie between.
// It stands in for a queue row each, and is removed once none of them is still prepared.
type span struct {
	first, last, token uuid.UUID
	lastSlot           time.Time
}

var spanColumns = columns[span]{
	identifier("first_id", func(s *span) *uuid.UUID { return &s.first }),
	identifier("last_id", func(s *span) *uuid.UUID { return &s.last }),
	identifier("token", func(s *span) *uuid.UUID { return &s.token }),
	instant("last_slot", func(s *span) *time.Time { return &s.lastSlot }),
}

// preparedFrom is a condition that execution e has at least the id first, and is prepared. The rest is more that its state st must meet.
func preparedFrom(first string, rest ...string) string {
	return `e.id >= ` + first + ` AND e.status = 'QUEUED' AND (SELECT ` + strings.Join(append(rest, `st.prepared = e.id`), ` AND `) +
		` FROM schedule_states st WHERE st.id = e.schedule_id)`
}

var isPrepared = preparedFrom(`(SELECT first_id FROM reserved_spans ORDER BY first_id LIMIT 1)`)

func (s *Store) writeSpan(ctx context.Context, w *schedule.Writes) error {
	if len(w.Reserved) == 0 {
		return nil
	}
	ids := sortedIDs(slice.Map(w.Reserved, func(run *runRow) uuid.UUID { return run.ID }))
	made := span{first: ids[0], last: ids[len(ids)-1], token: w.Reserved[0].Token}
	for _, run := range w.Reserved {
		made.lastSlot = schedule.Later(made.lastSlot, run.ScheduledAt)
	}
	return spanColumns.insert(ctx, s, "reserved_spans", []*span{&made}, "")
}

// deleteSpentSpans removes those that meet a condition and have no run that is still prepared.
func (s *Store) deleteSpentSpans(ctx context.Context, condition string, args ...any) error {
	_, err := s.execAlone(ctx, `DELETE FROM reserved_spans WHERE `+s.in("first_id", `SELECT first_id FROM reserved_spans r
		WHERE `+condition+` AND (SELECT e.id FROM executions e WHERE `+preparedFrom(`r.first_id`, `st.reserved_by = r.token`)+` AND e.id <= r.last_id LIMIT 1) IS NULL`+
		s.locking("FOR UPDATE SKIP LOCKED")), args...)
	return err
}

// ForgetReservedRuns implements [schedule.QueueStore].
func (s *Store) ForgetReservedRuns(ctx context.Context, before time.Time) error {
	return s.deleteSpentSpans(ctx, `r.first_id < ? AND r.last_slot < ?`, firstIDAt(before), before.UnixMicro())
}

// preparedUnder lists some of the runs that were prepared under a token, for slots after the given one.
func (s *Store) preparedUnder(ctx context.Context, token uuid.UUID, after time.Time, limit int) ([]*schedule.Run, error) {
	if err := s.deleteSpentSpans(ctx, `r.token = ?`, token); err != nil {
		return nil, err
	}
	// Joined to the spans, the whole history might be read first.
	prepared := preparedFrom(`(SELECT first_id FROM reserved_spans WHERE token = ? AND last_slot > ? ORDER BY first_id LIMIT 1)`, `st.reserved_by = ?`)
	schedules, err := s.readSchedules(ctx, selectStates+` WHERE st.prepared IS NOT NULL AND `+
		s.in("st.id", `SELECT e.schedule_id FROM executions e WHERE `+prepared+` AND e.scheduled_at > ? ORDER BY e.id LIMIT ?`),
		token, after.UnixMicro(), token, after.UnixMicro(), limit)
	return slice.Map(schedules, (*schedule.Schedule).PreparedRun), err
}
