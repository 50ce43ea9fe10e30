package schedule

import (
	"context"
	"time"
)

// Monitor measures and traces the work. It never blocks or fails.
type Monitor interface {
	// Attempt is told that an attempt begins. It returns the attempt's context, and what to call with its outcome.
	Attempt(ctx context.Context, run *Run) (context.Context, func(Outcome))
	// Committed is shown what a transaction wrote.
	Committed(writes *Writes)
	// Trace returns the W3C traceparent of the request that ctx belongs to, if it is being traced.
	Trace(ctx context.Context) string
}

// DeliveryMonitor measures and traces the sending of notices. It never blocks or fails.
type DeliveryMonitor interface {
	// Sending is told that a send begins. It returns what to call with the delivery as that leaves it.
	Sending(delivery *Delivery) func(after *Delivery)
}

// MonitorStore counts what is waiting, across tenants.
type MonitorStore interface {
	Census(ctx context.Context) (Census, error)
}

// CensusLimit is where a count of rows stops, so that a census costs little however much is waiting.
const CensusLimit = 100_000

// Census is what is waiting in the whole cluster. Prepared runs are not. A time is zero if there is no such thing.
type Census struct {
	Schedules, Unfinished int64
	// These stop at CensusLimit.
	Delayed, Ready, Claimed, PendingDeliveries int64
	// WaitingSince is that of the oldest run that is ready and untried, backfills and suspended tenants aside.
	WaitingSince time.Time
	// FirstSlot and FirstDelivery are the earliest times at which a schedule is to be fired, and a notice sent.
	FirstSlot, FirstDelivery time.Time
}

// WaitingSince is the execution's slot or, if it was made for a slot that had passed, when it was made.
func (e *Execution) WaitingSince() time.Time {
	return Later(e.ScheduledAt, time.Unix(e.ID.Time().UnixTime()))
}

// RequestTrace is the trace that the execution is part of. Other executions start their own: a slot
// has nothing to do with the edit that happened to fire it, and a backfill is too large for one trace.
func (e *Execution) RequestTrace() string {
	if e.Trigger != ByHand {
		return ""
	}
	return e.Trace
}

// DueToStart is when a run's slot asks for it to start, jitter included. It is zero unless the run has a slot of its own and is untried.
func (r *Run) DueToStart() time.Time {
	if r.Trigger != BySchedule || len(r.Attempts) > 0 || !r.StartedAt.IsZero() {
		return time.Time{}
	}
	return r.ScheduledAt.Add(r.Definition.Timing.jitter(r.Schedule))
}
