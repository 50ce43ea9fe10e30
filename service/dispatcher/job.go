package dispatcher

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"qsched/service/schedule"
)

// The causes with which a running attempt is stopped.
var (
	errTimeout  = errors.New("timeout")
	errShutdown = errors.New("the node is stopping")
	errStopped  = errors.New("asked to stop")
)

// job is a claimed run, from its claim until its outcome is recorded.
type job struct {
	// run stays as it was claimed.
	run    *schedule.Run
	source *schedule.Source
	// resultRoom is how many more result bytes the tenant may store.
	resultRoom int64
	// startBy leaves half of the first lease to run. A node that was frozen past it may have lost the claim.
	startBy time.Time
	// renewedAt and leased belong to the lease loop.
	renewedAt time.Time
	leased    bool
	// tried and lastReport belong to the record loop. tried is set once anything of the job may have been recorded.
	tried      bool
	lastReport int
	// cause is why the attempt was cancelled. It is kept apart, as a second context would cost every run a map.
	cause atomic.Pointer[error]

	// The rest is guarded by the pool's lock.
	line       *lineShare
	turn       turn
	bufferedAt time.Time
	// ctx is set once the job has started.
	ctx    context.Context
	cancel context.CancelFunc
}

func (j *job) start(now time.Time) {
	if attempt, resumed := j.run.OpenAttempt(); resumed {
		now = attempt.StartedAt
	}
	j.ctx, j.cancel = context.WithDeadline(context.Background(), j.deadline(now))
}

func (j *job) deadline(started time.Time) time.Time {
	return started.Add(j.run.Definition.Policy.Timeout())
}

func (j *job) isRunning() bool { return j.ctx != nil && j.ctx.Err() == nil }

// stop ends the job's attempt, if it has started.
func (j *job) stop(cause error) {
	if j.isRunning() {
		j.cause.Store(&cause)
		j.cancel()
	}
}

// stopped returns why the attempt was stopped, if it was.
func (j *job) stopped() error {
	if cause := j.cause.Load(); cause != nil {
		return *cause
	}
	if j.ctx.Err() != nil {
		return errTimeout
	}
	return nil
}
