package schedule

import "context"

// Monitor measures and traces the work. It never blocks or fails.
type Monitor interface {
	// Attempt is told that an attempt begins. It returns the attempt's context, and what to call with its outcome.
	Attempt(ctx context.Context, run *Run) (context.Context, func(Outcome))
	// Committed is shown what a transaction wrote.
	Committed(writes *Writes)
	// Trace returns the W3C traceparent of the request that ctx belongs to, if it is being traced.
	Trace(ctx context.Context) string
}

// MonitorStore counts what is waiting, across tenants.
type MonitorStore interface{}
