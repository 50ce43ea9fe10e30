package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"qsched/service/schedule"
)

// advance takes a workflow as far as it can go. Its attempt stays open across waits, and so its timeout covers them.
func (d *Dispatcher) advance(ctx context.Context, j *job) (schedule.Outcome, *schedule.Failure) {
	attempt, resumed := j.run.OpenAttempt()
	if attempt.Node = d.Node; !resumed {
		attempt.StartedAt = schedule.Now()
	}
	host := &stepHost{Dispatcher: d, job: j, attempt: attempt}
	if begun := host.Record() == nil; !begun {
		return schedule.Outcome{}, nil // it is handed back
	}
	run := *j.run
	run.StartedAt = cmp.Or(run.StartedAt, attempt.StartedAt)
	var progress schedule.Progress
	failure := d.guarded(j.run, func() *schedule.Failure {
		progress = d.Interpreter.Advance(ctx, &run, host)
		if host.refused && !progress.Failure.Uncertain && run.Definition.Statement.Access == schedule.Write {
			return cmp.Or(host.lostWrite(ctx, &run), progress.Failure)
		}
		return progress.Failure
	})
	if failure == nil && !progress.ResumeAt.IsZero() {
		if deadline := j.deadline(attempt.StartedAt); progress.ResumeAt.After(deadline) {
			progress.ResumeAt = deadline
		}
		if !errors.Is(j.stopped(), errTimeout) {
			return schedule.Outcome{Attempt: attempt, ResumeAt: progress.ResumeAt}, nil
		}
		failure = &schedule.Failure{} // explained as the timeout
	}
	// Outages are followed by schedule and source, and a workflow has no one source.
	if failure != nil && failure.Kind == schedule.Unreachable {
		failure = new(*failure)
		failure.Kind = schedule.Transient
	}
	attempt.FinishedAt = schedule.Now()
	return schedule.Outcome{Attempt: attempt, Yield: progress.Yield}, failure
}

// reportCrash closes the attempt of a run that was taken over. Only a workflow's steps can tell whether a write was
// in flight. That is settled now, as the run may be cancelled before it goes on.
func (d *Dispatcher) reportCrash(ctx context.Context, j *job) {
	crash := report{job: j, outcome: new(schedule.Crashed(j.run, schedule.Now()))}
	if failure := crash.outcome.Attempt.Error; failure != nil && failure.Uncertain && j.run.Definition.Statement.Workflow != nil {
		switch lost, steps, err := d.Interpreter.LostWrite(ctx, j.run); {
		case ctx.Err() != nil || schedule.CodeOf(err) == schedule.Unavailable:
			d.pool.release([]*job{j}) // to be taken over again
			return
		case err != nil:
			d.Logger.Error("a dead node's workflow could not be loaded, so its outcome is unknown", "execution", j.run.ID, "error", err)
		case lost != nil:
			crash.outcome.Attempt.Error, crash.steps = lost, steps
		default:
			failure.Uncertain = false
		}
	}
	d.reports.add(crash)
}

// recordSteps counts their outputs against the tenant's quota.
func (r report) recordSteps(ctx context.Context, tx schedule.Store, changes *schedule.Changes) error {
	grown, err := tx.RecordSteps(ctx, r.job.run.ID, r.steps...)
	if grown != 0 {
		changes.UsageOf(r.job.run.Tenant).ResultBytes += grown
	}
	return err
}

// stepHost is the [schedule.StepHost] of one job.
type stepHost struct {
	*Dispatcher
	job     *job
	attempt schedule.Attempt
	// recording keeps the job to one report at a time, since a later one would supersede it.
	recording sync.Mutex
	// refused is set once a record was not made, which fails the attempt.
	refused bool
}

// Record waits out an outage of the store, as a step that finished must not be forgotten.
// An answer that took long is asked for again: the node may have been frozen, and the run taken over since.
func (h *stepHost) Record(steps ...schedule.Step) *schedule.Failure {
	h.recording.Lock()
	defer h.recording.Unlock()
	for {
		asked, recorded := time.Now(), make(chan bool, 1)
		h.reports.add(report{job: h.job, begun: new(h.attempt), steps: steps, recorded: recorded})
		if !<-recorded {
			h.refused = true
			return schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "its progress could not be recorded")
		}
		if time.Since(asked) < h.patience() {
			return nil
		}
	}
}

// lostWrite returns a failure if the store, having refused a record, may still show a write as in flight.
// As at a takeover, that is settled now, since the run may be cancelled before it goes on.
func (h *stepHost) lostWrite(ctx context.Context, run *schedule.Run) *schedule.Failure {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	lost, steps, err := h.Interpreter.LostWrite(ctx, run)
	if err != nil {
		h.Logger.Error("a workflow's steps could be neither recorded nor read, so its outcome is unknown", "execution", run.ID, "error", err)
		lost = schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "its steps could be neither recorded nor read; the node's log has the cause")
		lost.Uncertain = true
	} else if lost != nil {
		_ = h.Record(steps...) // the run ends UNKNOWN even if these are refused too
	}
	return lost
}

// Room implements [schedule.StepHost].
func (h *stepHost) Room() int64 { return h.job.resultRoom }

// Query implements [schedule.StepHost].
func (h *stepHost) Query(ctx context.Context, name schedule.SourceName, query schedule.Query, observer schedule.Observer, isResult bool) (schedule.Yield, *schedule.Failure) {
	key := schedule.SourceKey{Tenant: h.job.run.Tenant, Name: name}
	sources, err := h.findSources(ctx, h.Store, []schedule.SourceKey{key})
	if err != nil {
		return schedule.Yield{}, schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "its data source could not be looked up")
	}
	giveBack, ok := h.pool.borrow(ctx, sources[key])
	if !ok {
		return schedule.Yield{}, schedule.Failuref(schedule.Transient, schedule.CodeSourceBusy, "the source %s is at its maxConcurrency", name.Label())
	}
	defer giveBack()
	both := &stepObserver{Observer: observer}
	if isResult {
		both.rows = h.newRows(ctx, h.job, query.Access)
	}
	return both.rows.finish(h.Executor.Run(ctx, sources[key], query, both))
}

// stepObserver gives a step's rows to the execution as well as to the step.
type stepObserver struct {
	schedule.Observer
	rows rows
}

func (o *stepObserver) Columns(columns []schedule.Column) *schedule.Failure {
	if failure := o.Observer.Columns(columns); failure != nil {
		return failure
	}
	return o.rows.Columns(columns)
}

func (o *stepObserver) Row(row []byte) *schedule.Failure {
	if failure := o.Observer.Row(row); failure != nil {
		return failure
	}
	return o.rows.Row(row)
}
