package dispatcher

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"qsched/service/schedule"
)

// reportAfter is how long an attempt runs before it is recorded as under way.
// A quicker one costs a single write, that of its outcome.
const reportAfter = 25 * time.Millisecond

// attempt runs a job's statement once, or its workflow until that ends or waits.
func (d *Dispatcher) attempt(ctx context.Context, j *job) (outcome schedule.Outcome) {
	if d.Monitor != nil {
		var ended func(schedule.Outcome)
		ctx, ended = d.Monitor.Attempt(ctx, j.run)
		defer func() { ended(outcome) }()
	}
	var failure *schedule.Failure
	if j.run.Definition.Statement.Workflow != nil {
		outcome, failure = d.advance(ctx, j)
	} else {
		outcome, failure = d.execute(ctx, j)
	}
	if failure == nil {
		return outcome
	}
	failure = explain(*failure, j.stopped(), j.run.Definition.Policy)
	if failure.Kind == schedule.Interrupted && outcome.Attempt.StartedAt.IsZero() {
		return schedule.Outcome{}
	}
	d.Logger.Info("an attempt failed", "tenant", j.run.Tenant, "schedule", j.run.Schedule, "execution", j.run.ID, "code", failure.Code)
	outcome.Attempt.Error = failure
	return outcome
}

// explain gives the reason that an attempt was stopped, which the engine cannot know.
func explain(failure schedule.Failure, cause error, policy schedule.Policy) *schedule.Failure {
	explained := &failure
	switch {
	case errors.Is(cause, errTimeout):
		explained = schedule.Failuref(schedule.Transient, schedule.CodeTimeout, "the attempt was stopped after %s, the schedule's timeoutSeconds", policy.Timeout())
	case errors.Is(cause, errShutdown):
		explained = schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "the node that was running it shut down")
	case errors.Is(cause, errStopped):
		explained = schedule.Failuref(schedule.Interrupted, schedule.CodeStopped, "it was asked to stop")
	case failure.Kind == schedule.Interrupted:
		explained.Code = schedule.CodeInterrupted
	}
	explained.Uncertain, explained.Message = failure.Uncertain, schedule.Legible(explained.Message)
	return explained
}

func (d *Dispatcher) execute(ctx context.Context, j *job) (schedule.Outcome, *schedule.Failure) {
	w := &watcher{ctx: ctx, job: j, reports: d.reports, patience: d.patience(), attempt: schedule.Attempt{Node: d.Node}}
	var yield schedule.Yield
	failure := d.guarded(j.run, func() (failure *schedule.Failure) {
		query, err := j.run.Query(schedule.Now())
		if err != nil {
			return schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "the schedule's stored settings cannot be used (%v); edit it", err)
		}
		w.rows = d.newRows(ctx, j, query.Access)
		yield, failure = w.finish(d.Executor.Run(ctx, j.source, query, w))
		return failure
	})
	return schedule.Outcome{Attempt: w.end(), Yield: yield}, failure
}

// guarded keeps a panic to the one run.
func (d *Dispatcher) guarded(run *schedule.Run, work func() *schedule.Failure) (failure *schedule.Failure) {
	defer func() {
		if cause := recover(); cause != nil {
			d.Logger.Error("an attempt panicked", "execution", run.ID, "panic", cause, "stack", string(debug.Stack()))
			failure = schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "qsched failed while it ran the statement; its log has the cause")
			failure.Uncertain = run.Definition.Statement.Access == schedule.Write
		}
	}()
	return work()
}

// patience is how long the store's word that a claim is good may take, and still be trusted.
func (d *Dispatcher) patience() time.Duration { return d.Lease / 3 }

// watcher follows an attempt, and reports that it is under way.
type watcher struct {
	rows
	ctx      context.Context
	job      *job
	reports  *inbox[report]
	patience time.Duration

	mu      sync.Mutex
	attempt schedule.Attempt
	timer   *time.Timer
	// longRunning is set once the timer has fired.
	longRunning bool
}

// Sending implements [schedule.Observer].
func (w *watcher) Sending() *schedule.Failure {
	w.attempt.StartedAt = schedule.Now()
	if w.job.run.NeedsDurableStart() {
		if failure := w.recordStart(); failure != nil {
			return failure
		}
	}
	w.timer = time.AfterFunc(reportAfter, func() { w.progress(func() { w.longRunning = true }) })
	return nil
}

// recordStart returns once the store knows that the statement may have been sent.
// An answer that took long is not trusted: the node may have been frozen, and the run taken over since.
func (w *watcher) recordStart() *schedule.Failure {
	asked, recorded := time.Now(), make(chan bool, 1)
	w.reports.add(report{job: w.job, begun: new(w.attempt), recorded: recorded})
	select {
	case ok := <-recorded:
		if ok && time.Since(asked) < w.patience {
			return nil
		}
	case <-w.ctx.Done():
	}
	return schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "its start could not be recorded, so it was not sent")
}

// Identified implements [schedule.Observer].
func (w *watcher) Identified(engineQueryID string) {
	w.progress(func() { w.attempt.EngineQueryID = engineQueryID })
}

func (w *watcher) progress(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(); w.longRunning && w.attempt.FinishedAt.IsZero() {
		w.reports.add(report{job: w.job, begun: new(w.attempt)})
	}
}

func (w *watcher) end() schedule.Attempt {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	w.attempt.FinishedAt = schedule.Now()
	return w.attempt
}
