package workflow

import (
	"context"
	"sync"
	"time"

	"qsched/service/schedule"
)

// crew is the branches of an execution. While any is at work, those that wait do so here, and so wake on time.
// Once all are waiting, or one has failed, the crew halts: steps that are under way end, and no other starts.
type crew struct {
	halted chan struct{}

	mu      sync.Mutex
	working int
	failure *schedule.Failure
	// resumeAt is the earliest end of the waits that the halt cut short.
	resumeAt time.Time
}

func newCrew() *crew { return &crew{halted: make(chan struct{}), working: 1} }

func (c *crew) isHalted() bool {
	select {
	case <-c.halted:
		return true
	default:
		return false
	}
}

// count adds to the branches that are at work.
func (c *crew) count(more int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working += more; c.working == 0 && !c.isHalted() {
		close(c.halted)
	}
}

// fail halts the crew, and keeps the gravest failure. It reports whether there was one.
func (c *crew) fail(failure *schedule.Failure) bool {
	if failure == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure == nil || gravity(failure) > gravity(c.failure) {
		c.failure = failure
	}
	if !c.isHalted() {
		close(c.halted)
	}
	return true
}

func gravity(failure *schedule.Failure) int {
	switch {
	case failure.Uncertain:
		return 3
	case failure.Kind == schedule.Permanent:
		return 2
	case failure.Kind != schedule.Interrupted:
		return 1
	default:
		return 0
	}
}

func (c *crew) hasFailed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure != nil
}

// mayGoOn reports whether another step may start.
func (c *crew) mayGoOn(ctx context.Context) bool {
	if ctx.Err() != nil {
		c.fail(stopped())
	}
	return !c.isHalted()
}

func stopped() *schedule.Failure {
	return schedule.Failuref(schedule.Interrupted, schedule.CodeStopped, "it was stopped")
}

// sleep reports whether the time came before the crew halted.
func (c *crew) sleep(ctx context.Context, until time.Time) bool {
	if !time.Now().Before(until) {
		return true
	}
	c.count(-1)
	select {
	case <-time.After(time.Until(until)):
	case <-c.halted:
	case <-ctx.Done():
	}
	c.count(1)
	if c.mayGoOn(ctx) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumeAt.IsZero() || until.Before(c.resumeAt) {
		c.resumeAt = until
	}
	return false
}

// fork runs branches side by side, and reports whether all were done.
// The caller's place among those at work passes to the branches, and back from the last of them to end.
func (c *crew) fork(branches int, run func(branch int) (done bool)) bool {
	c.count(branches - 1)
	results := make(chan bool)
	for branch := range branches {
		go func() { results <- run(branch) }()
	}
	allDone := <-results
	for range branches - 1 {
		c.count(-1)
		allDone = <-results && allDone
	}
	return allDone
}
