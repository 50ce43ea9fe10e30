package schedule

import (
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Outcome is what a node reports when it gives up its claim on a run.
type Outcome struct {
	// Attempt is zero if the run is handed back untried. Its Error is nil for a success.
	Attempt Attempt
	Yield
	// ResumeAt is set if a workflow is waiting. Its attempt stays open.
	ResumeAt time.Time
	// Crashed is set if the report comes from a node that took the run over from a dead one.
	Crashed bool
}

// Succeeded reports whether there is an outcome, and it is a success.
func (o *Outcome) Succeeded() bool {
	return o != nil && !o.Attempt.FinishedAt.IsZero() && o.Attempt.Error == nil
}

// Crashed returns the outcome of a run whose node's lease ran out.
func Crashed(run *Run, now time.Time) Outcome {
	attempt, running := run.OpenAttempt()
	if running {
		attempt.FinishedAt = now
		attempt.Error = Failuref(Interrupted, CodeInterrupted, "the node that was running it stopped answering")
		attempt.Error.Uncertain = run.Definition.Statement.Access == Write
	}
	return Outcome{Attempt: attempt, Crashed: true}
}

// Begin records that an attempt is under way. It may be repeated, to add the engine's query id.
func (c *Changes) Begin(s *Schedule, run *Run, attempt Attempt) {
	c.commitIf(s, run)
	run.record(attempt)
	run.Status = Running
	c.Begun = append(c.Begun, run)
}

// Finish applies a node's report on a run, whose claim the caller has found to be still good.
func (c *Changes) Finish(s *Schedule, run *Run, outcome Outcome) {
	c.update(run)
	c.commitIf(s, run)
	// Once a run is apart, its start is always recorded, so it is not blamed for a death that it only waited through.
	if outcome.Crashed && (!run.Line.Apart || run.Status == Running) {
		run.Crashes++
		run.Line.Apart = run.Crashes >= crashesToSetApart
	}
	attempt := outcome.Attempt
	if attempt != (Attempt{}) {
		run.record(attempt)
	}
	switch {
	case outcome.Succeeded():
		c.succeed(s, run, outcome)
	case attempt.Error != nil:
		c.afterFailedAttempt(s, run, attempt)
	case run.Status == Running || !outcome.ResumeAt.IsZero():
		c.suspend(s, run, outcome.ResumeAt)
	default:
		c.requeue(s, run)
	}
}

// suspend sets aside a workflow that has no step under way, so that it holds no worker.
func (c *Changes) suspend(s *Schedule, run *Run, until time.Time) {
	run.Status, run.Token = Running, uuid.Nil
	switch {
	case run.StopReason != "":
		c.Cancel(s, run, run.StopReason)
	case until.After(c.Now):
		c.delay(run, until)
	default:
		c.makeReady(run)
	}
}

func (c *Changes) delay(run *Run, until time.Time) {
	run.Stage, run.Token, run.ReadyAt = Delayed, uuid.Nil, until
	c.Timers = append(c.Timers, Timer{Kind: RetryTimer, ID: run.ID, At: until})
}

func (c *Changes) afterFailedAttempt(s *Schedule, run *Run, attempt Attempt) {
	failure, policy := attempt.Error, run.Definition.Policy
	giveUp := func(reason string) {
		status := Failed
		if failure.Uncertain {
			status = Unknown
		} else if failure.Code == CodeTimeout {
			status = TimedOut
		}
		c.fail(s, run, status, reason, attempt)
	}
	switch bar := s.barToRetry(run); {
	case failure.Uncertain && !run.Definition.Statement.Repeatable():
		giveUp("the write may have taken effect, so it was not sent again")
	case run.StopReason != "" && failure.Uncertain:
		giveUp(run.StopReason)
	case run.StopReason != "":
		c.end(s, run, Cancelled, run.StopReason, attempt.FinishedAt)
	case failure.Kind == Interrupted && run.Crashes >= crashesToBlame:
		giveUp(fmt.Sprintf("%d nodes died while they ran it", run.Crashes))
	case failure.Kind == Interrupted:
		c.requeue(s, run)
	case run.failedAttempts() > policy.MaxRetries:
		giveUp("")
	case failure.Kind == Permanent:
		giveUp("it was not retried, as that would meet the same error")
	case bar != "":
		giveUp(bar)
	default:
		run.Status = Retrying
		c.delay(run, attempt.FinishedAt.Add(policy.retryDelay(run.failedAttempts())))
	}
}

// barToRetry says why a failed run may not be tried again, if so.
func (s *Schedule) barToRetry(run *Run) string {
	switch {
	case run.RunAs != s.Owner.ID:
		return ownerChanged
	case run.Trigger == BySchedule && s.Status.Halted():
		return haltedReason(s.Status)
	default:
		return ""
	}
}

// requeue offers a run to the nodes again, at no cost to its retries.
func (c *Changes) requeue(s *Schedule, run *Run) {
	if run.RunAs != s.Owner.ID {
		c.end(s, run, Cancelled, ownerChanged, c.Now)
		return
	}
	if run.Status != Retrying {
		run.Status = Queued
	}
	c.makeReady(run)
}

// conclude ends a run that counts in the statistics.
func (c *Changes) conclude(s *Schedule, run *Run, status ExecutionStatus, reason string, attempt Attempt) {
	c.end(s, run, status, reason, attempt.FinishedAt)
	s.SkipNotified = false
	s.LastExecutedAt, s.LastExecutionStatus, s.LastExecutionID = run.StartedAt, status, run.ID
	if run.StartedAt.IsZero() { // it never reached the engine
		s.LastExecutedAt = attempt.FinishedAt
	}
}

func (c *Changes) succeed(s *Schedule, run *Run, outcome Outcome) {
	c.conclude(s, run, Success, outcome.Reason, outcome.Attempt)
	s.SuccessCount++
	run.RowCount = outcome.Rows
	if outcome.Result != nil {
		run.ResultExpiresAt = run.FinishedAt.AddDate(0, 0, run.Definition.Results.RetentionDays)
		c.Results = append(c.Results, Result{
			ResultData: *outcome.Result, Execution: run.ID, Schedule: s.ID, Tenant: s.Tenant,
			ScheduledAt: run.ScheduledAt, ExpiresAt: run.ResultExpiresAt,
		})
		c.UsageOf(s.Tenant).ResultBytes += outcome.Result.Size
	}
	c.meetDeadline(s, run)
	if run.Trigger == ByBackfill {
		return
	}
	isLatest := !run.ScheduledAt.Before(s.LastSuccess)
	s.LastSuccess = Later(s.LastSuccess, run.ScheduledAt)
	s.ConsecutiveFailures, s.OutageFailures = 0, 0
	s.closeIfSpent(c.Now)
	alerted := isLatest && outcome.Finding != nil && c.weighAlert(s, run, *outcome.Finding)
	c.notifySuccess(s, run, alerted)
}

func (c *Changes) fail(s *Schedule, run *Run, status ExecutionStatus, reason string, attempt Attempt) {
	c.conclude(s, run, status, reason, attempt)
	s.FailureCount++
	if run.Trigger == ByBackfill {
		return
	}
	s.ConsecutiveFailures++
	source := run.Definition.Statement.Source()
	unreachable := attempt.Error.Kind == Unreachable && source == s.Statement.Source()
	if unreachable {
		s.OutageFailures++
	}
	s.closeIfSpent(c.Now)

	limit := s.Policy.DisableAfterFailures
	switch disable := s.Status == Active && limit > 0 && s.ConsecutiveFailures >= limit; {
	case disable && s.OutageFailures == s.ConsecutiveFailures:
		c.autoDisable(s, fmt.Sprintf("the source %s could not be reached; the schedule will be enabled when it answers", source.Label()))
		s.AwaitedSource = source
		c.notifyOutage(s, run)
	case disable:
		c.autoDisable(s, fmt.Sprintf("consecutive failures reached %d", s.ConsecutiveFailures))
		c.notifyFailure(s, run, EventDisabled)
	case status == Unknown:
		c.notifyFailure(s, run, EventUnknown)
	case !s.Notify.OnFailure:
	case unreachable:
		c.notifyOutage(s, run)
	default:
		c.notifyFailure(s, run, EventFailed)
	}
}
