package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"qsched/service/schedule"
)

// task is one run of one step.
type task struct {
	*execution
	*Step
	at     place
	record schedule.Step
	// values is the execution's scope, with the step's own $.
	values scope
}

// errHalted is the outcome of a step that has neither ended nor failed by the time that the crew halts.
var errHalted = &schedule.Failure{}

// steps reports whether they all ended well. If not, the crew has halted.
func (e *execution) steps(ctx context.Context, steps []Step, at place) bool {
	for i := range steps {
		if !(&task{execution: e, Step: &steps[i], at: at, values: e.scope}).advance(ctx) {
			return false
		}
	}
	return true
}

func (t *task) advance(ctx context.Context) bool {
	var begun bool
	t.record, begun = t.find(t.at.key(t.Step))
	nests := t.Parallel != nil || t.Repeat != nil
	switch {
	case t.record.Status == schedule.StepSkipped, t.record.Status == schedule.StepSucceeded && !nests:
		t.publish(t.Step, t.at)
		return true
	case begun && !nests && !t.repeatable() && t.mayHaveActed():
		failure := *cmp.Or(t.record.Error, &schedule.Failure{Code: CodeOutcomeUnknown, Message: "it was sent, and its outcome was lost, so it is not sent again"})
		failure.Kind, failure.Uncertain = schedule.Permanent, failure.Code == CodeOutcomeUnknown
		return t.end(string(t.record.Output), &failure)
	// A step with others in it is entered even after a halt, as one of those may be a write whose outcome was lost.
	case (!begun || !nests) && !t.mayGoOn(ctx):
		return false
	case !begun || t.record.StartedAt.IsZero():
		if proceed, failure := t.begin(ctx); !proceed {
			return t.end(null, failure)
		}
	}
	return t.end(t.perform(ctx))
}

// mayHaveActed reports whether the record is of a try that may have had its effect.
func (t *task) mayHaveActed() bool {
	if failure := t.record.Error; failure != nil {
		return failure.Code == CodeOutcomeUnknown || failure.Code == CodeOutput || wasTakenIn(failure.Code)
	}
	return t.record.Status == schedule.StepRunning
}

// begin asks the step's condition. A step has a StartedAt only once that has held, so it is never asked twice.
func (t *task) begin(ctx context.Context) (proceed bool, failure *schedule.Failure) {
	t.record = schedule.Step{Key: t.at.key(t.Step), Kind: t.Kind()}
	if t.held().Records >= maxRecords {
		return false, schedule.Failuref(schedule.Permanent, CodeLimit, "the execution has run %d steps, which is the limit; loop fewer times", maxRecords)
	}
	if t.If != "" {
		if proceed, failure = t.holds(ctx, "if", t.If); !proceed {
			t.record.Status = schedule.StepSkipped
			return false, failure
		}
	}
	t.record.StartedAt = schedule.Now()
	return true, nil
}

func (t *task) mark(status schedule.StepStatus) {
	if t.record.Status != schedule.StepSucceeded {
		t.record.Status, t.record.Error, t.record.FinishedAt = status, nil, time.Time{}
		t.note(t.record)
	}
}

// perform may give an output as well as a failure.
func (t *task) perform(ctx context.Context) (output string, failure *schedule.Failure) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Logger.Error("a step panicked", "execution", t.run.ID, "panic", cause, "stack", string(debug.Stack()))
			failure = schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "qsched failed while it ran the step; its log has the cause")
			failure.Uncertain = true
		}
	}()
	switch t.Kind() {
	case KindParallel:
		return null, t.parallel(ctx)
	case KindRepeat:
		failure = t.repeat(ctx)
		return string(t.record.Output), failure
	}
	t.record.Output = nil
	if failure := t.bind(); failure != nil {
		return "", failure
	}
	// A write cannot be refused once it has taken effect, so it needs only some room, and needs it first.
	if failure := t.checkQuota(1); failure != nil && t.writes() {
		return "", failure
	}
	switch t.Kind() {
	case KindWait:
		output, failure = null, t.wait(ctx)
	case KindSQL:
		output, failure = t.sql(ctx)
	case KindHTTP:
		output, failure = t.work(ctx, t.http)
	default:
		output, failure = t.work(ctx, t.script)
	}
	return t.shape(output, failure)
}

// bind gives $ its value.
func (t *task) bind() *schedule.Failure {
	if t.With == nil {
		return nil
	}
	with, err := t.scope.object(t.With)
	if err != nil {
		return expressionFailure("with", err)
	}
	t.values = t.scope.with(nameWith, with)
	return nil
}

// work runs an action within the step's timeout, and the cap on those that run at once.
func (t *task) work(ctx context.Context, action func(context.Context) (string, *schedule.Failure)) (string, *schedule.Failure) {
	select {
	case t.places <- struct{}{}:
	default:
		t.fail(t.flush()) // the step before has ended, and a place may be long in coming
		t.places <- struct{}{}
	}
	defer func() { <-t.places }()
	if !t.mayGoOn(ctx) {
		return "", errHalted
	}
	timeout := durationOr(t.Timeout, maxDuration)
	if t.HTTP != "" {
		timeout = durationOr(t.Timeout, defaultHTTPTimeout)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errStepTimeout)
	defer cancel()
	output, failure := action(ctx)
	// A permanent failure stands, as a timeout would be retried.
	if failure != nil && failure.Kind != schedule.Permanent && errors.Is(context.Cause(ctx), errStepTimeout) {
		return "", &schedule.Failure{Code: schedule.CodeTimeout, Uncertain: failure.Uncertain, Message: fmt.Sprintf("it was stopped after %s, the step's timeout", timeout)}
	}
	return output, failure
}

var errStepTimeout = errors.New("the step's timeout passed")

// starting returns once it is durable that the step may have had its effect.
func (t *task) starting() *schedule.Failure {
	t.mark(schedule.StepRunning)
	return t.flush()
}

// shape applies the step's output field, and the limits.
func (t *task) shape(output string, failure *schedule.Failure) (string, *schedule.Failure) {
	if output == "" || failure == errHalted {
		return "", failure
	}
	shaped, err := value{json: output}, error(nil)
	if t.Output != nil {
		shaped, err = t.values.with(nameOutput, shaped).document(t.Output)
	}
	if err != nil && failure != nil {
		shaped, err = value{json: output}, nil
	}
	if t.held().Bytes+len(shaped.json) > maxRunBytes {
		err = fmt.Errorf("the execution's outputs come to more than %d MB, which is the limit", maxRunBytes>>20)
	}
	if err = cmp.Or(err, checkSize(shaped.json)); err != nil {
		return "", cmp.Or(failure, t.outputFailure(err))
	}
	if over := t.checkQuota(len(shaped.json)); over != nil && !t.writes() && shaped.json != null {
		return "", cmp.Or(failure, over)
	}
	return shaped.json, failure
}

func (t *task) outputFailure(err error) *schedule.Failure {
	if errors.Is(err, errUnread) && t.repeatable() {
		return expressionFailure("output", err)
	}
	failure := schedule.Failuref(schedule.Permanent, CodeOutput, "output: %v", err)
	if t.writes() {
		failure.Message = "it took effect, but then failed on its " + failure.Message
	}
	return failure
}

// end records how the step came out, and reports whether the next may follow.
func (t *task) end(output string, failure *schedule.Failure) bool {
	if failure == errHalted {
		return false
	}
	if t.record.Status != schedule.StepSucceeded {
		t.record.FinishedAt, t.record.Error = schedule.Now(), nil
		if output != "" {
			t.record.Output = []byte(output)
		}
		if failure != nil {
			t.blame(*failure)
		} else if t.record.Status != schedule.StepSkipped {
			t.record.Status = schedule.StepSucceeded
		}
		t.note(t.record)
	}
	t.publish(t.Step, t.at)
	return failure == nil
}

// blame gives the execution the failure, with the step's name on it.
func (t *task) blame(failure schedule.Failure) {
	failure.Uncertain, failure.Message = failure.Uncertain && !t.repeatable(), schedule.Legible(failure.Message)
	t.record.Status, t.record.Error = schedule.StepFailed, new(failure)
	if failure.Uncertain {
		t.record.Error.Code = CodeOutcomeUnknown
	}
	name, passes := SplitKey(t.record.Key)
	if len(passes) > 0 {
		name += ", pass " + strings.ReplaceAll(string(t.at[1:]), passMark, ".")
	}
	failure.Message = "step " + name + ": " + failure.Message
	t.fail(&failure)
}
