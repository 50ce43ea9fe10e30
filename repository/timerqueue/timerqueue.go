// Package timerqueue tells nodes when to look at the database: it keeps timers and carries signals,
// in Redis for a cluster or in memory for one process. Times are kept to the microsecond.
package timerqueue

import (
	"context"
	"time"

	"qsched/service/schedule"
)

// earlierTimer is the queue's own signal: the earliest timer has changed, so sleepers must look again.
const earlierTimer schedule.Signal = 0

// longestSleep bounds the harm of a lost wake-up, or of a step in the wall clock.
const longestSleep = time.Second

// popFunc removes at most limit timers that are due at now.
// If there are none, next is when one will be, or zero for an empty queue.
type popFunc func(ctx context.Context, now time.Time, limit int) (due []schedule.Timer, next time.Time, err error)

// awaitDue pops until it gets something, and sleeps in between until the earliest timer.
func awaitDue(ctx context.Context, signals schedule.Signals, pop popFunc, limit int) ([]schedule.Timer, error) {
	// Listening starts before the first look, so a timer added just after it is not missed.
	woken, stop := signals.Listen(earlierTimer)
	defer stop()
	for ctx.Err() == nil {
		due, next, err := pop(ctx, time.Now(), limit)
		if err != nil || len(due) > 0 {
			return due, err
		}
		sleep := longestSleep
		if !next.IsZero() {
			sleep = min(sleep, time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-time.After(sleep):
		}
	}
	return nil, ctx.Err()
}

// dueMicros rounds up, so that no timer is early. Times before 1970 are simply overdue.
func dueMicros(at time.Time) int64 {
	return max(0, at.Add(time.Microsecond-1).UnixMicro())
}

func fromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// fedMicros and fedTime store the fed mark, with 0 for the zero time.
func fedMicros(until time.Time) int64 { return max(0, until.UnixMicro()) }

func fedTime(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return fromMicros(micros)
}
