package workflow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"qsched/service/recurrence"
	"qsched/service/schedule"
)

// wait fixes its end when it starts, so that neither a restart nor a retry moves that.
func (t *task) wait(ctx context.Context) *schedule.Failure {
	if t.record.Until.IsZero() {
		text, isTime := cutUntil(t.Wait)
		text, err := t.values.text(text)
		if err != nil {
			return expressionFailure("wait", err)
		}
		if isTime {
			t.record.Until, err = recurrence.ParseTime(text, t.scope.zone)
		} else {
			var duration time.Duration
			duration, err = parseDuration(text)
			t.record.Until = t.record.StartedAt.Add(duration)
		}
		if err != nil {
			t.record.Until = time.Time{}
			return expressionFailure("wait", errors.New(`its value is neither a duration of at most a year, such as 90s, nor, after "until", a time`))
		}
	}
	return t.pause(ctx)
}

// pause waits for the record's Until.
func (t *task) pause(ctx context.Context) *schedule.Failure {
	if !time.Now().Before(t.record.Until) {
		return nil
	}
	if t.mark(schedule.StepWaiting); t.fail(t.flush()) || !t.sleep(ctx, t.record.Until) {
		return errHalted
	}
	return nil
}

func (t *task) parallel(ctx context.Context) *schedule.Failure {
	t.mark(schedule.StepRunning)
	done := t.fork(len(t.Parallel), func(branch int) bool {
		done := t.steps(ctx, t.Parallel[branch], t.at)
		return !t.fail(t.flush()) && done // the other branches may take long
	})
	if !done {
		return t.unfinished()
	}
	return nil
}

// unfinished marks a step whose inner steps halted. The failure, if there is one, is on the step that had it.
func (t *task) unfinished() *schedule.Failure {
	if t.hasFailed() {
		t.mark(schedule.StepFailed)
	} else {
		t.mark(schedule.StepWaiting)
	}
	return errHalted
}

// repeat counts a pass in its record as soon as the condition has held, so that is never asked twice.
func (t *task) repeat(ctx context.Context) *schedule.Failure {
	t.publish(t.Step, t.at)
	first := 1
	if t.fromBookmark {
		first = max(first, iterationOf(t.record))
	}
	for pass := first; ; pass++ {
		if pass > iterationOf(t.record) {
			t.record.Output = fmt.Appendf(nil, `{%q:%d}`, iterationKey, pass)
		}
		isLatest := pass == iterationOf(t.record)
		if isLatest {
			if failure := t.pause(ctx); failure != nil {
				return failure
			}
			t.mark(schedule.StepRunning)
		}
		if !t.steps(ctx, t.Repeat, t.at.pass(pass)) {
			return t.unfinished()
		}
		if !isLatest {
			continue
		}
		if again, failure := t.again(ctx, pass); !again {
			return failure
		}
		if t.Every != "" {
			t.record.Until = schedule.Now().Add(durationOr(t.Every, 0))
		}
	}
}

func (t *task) again(ctx context.Context, passes int) (bool, *schedule.Failure) {
	if t.record.Status == schedule.StepSucceeded {
		return false, nil
	}
	if failure := t.bind(); failure != nil {
		return false, failure
	}
	again, failure := t.holds(ctx, "while", t.While)
	if again && passes >= t.Limits.Passes {
		return false, schedule.Failuref(schedule.Permanent, CodeLimit, "its condition still holds after %d passes, which is the limit (QSCHED_MAX_WORKFLOW_PASSES)", passes)
	}
	return again, failure
}
