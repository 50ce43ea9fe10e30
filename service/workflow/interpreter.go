package workflow

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"qsched/service/netguard"
	"qsched/service/schedule"
	"qsched/service/secret"
)

// The codes of the failures that are a workflow's own. An HTTP status gives such as HTTP_404.
const (
	CodeExpression     = "EXPRESSION_FAILED"
	CodeOutput         = "OUTPUT_FAILED"
	CodeScript         = "SCRIPT_FAILED"
	CodeLimit          = "WORKFLOW_LIMIT"
	CodeHTTP           = "HTTP_FAILED"
	CodeOutcomeUnknown = "OUTCOME_UNKNOWN"
)

// Store is what the interpreter reads. It writes only through a [schedule.StepHost].
type Store interface {
	WorkflowAt(ctx context.Context, tenant schedule.TenantID, ref schedule.WorkflowRef) (*schedule.Workflow, error)
	Steps(ctx context.Context, execution uuid.UUID) ([]schedule.Step, error)
	StepsByKey(ctx context.Context, execution uuid.UUID, keys ...string) ([]schedule.Step, error)
	Execution(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.Execution, error)
	Revisions(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, before, limit int) ([]schedule.Revision, error)
}

// Config is what an interpreter works with.
type Config struct {
	Store Store
	Box   *secret.Box
	// Dial makes every connection of an HTTP step.
	Dial   netguard.DialFunc
	Limits Limits
	Logger *slog.Logger
}

// Interpreter implements [schedule.Interpreter]. It keeps nothing of a run between calls:
// each walks the definition from the top, and takes what has been done from the step records.
type Interpreter struct {
	Config
	transport   *http.Transport
	definitions *lru.Cache[schedule.WorkflowRef, *Definition]
}

// NewInterpreter returns an interpreter.
func NewInterpreter(config Config) *Interpreter {
	definitions, _ := lru.New[schedule.WorkflowRef, *Definition](500) // only a size below 1 is an error
	return &Interpreter{Config: config, transport: newTransport(config.Dial), definitions: definitions}
}

// execution is one call of Advance.
type execution struct {
	*Interpreter
	*journal
	*crew
	run        *schedule.Run
	started    time.Time
	definition *Definition
	// query has what all of the run's statements share.
	query schedule.Query
	scope scope
	// places has one for each step that is at work.
	places chan struct{}
	// quota is how many bytes the run's outputs may come to, before its tenant is out of room.
	quota int64
}

// Advance implements [schedule.Interpreter].
func (in *Interpreter) Advance(ctx context.Context, run *schedule.Run, host schedule.StepHost) schedule.Progress {
	// Even a run that is out of time is loaded, as only its records can say whether a write was in flight.
	loading, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	e, err := in.load(loading, run, host)
	if err != nil {
		in.Logger.Warn("a workflow could not be loaded", "execution", run.ID, "error", err)
		kind := schedule.Transient
		if schedule.CodeOf(err) == schedule.Unavailable {
			kind = schedule.Interrupted
		}
		return schedule.Progress{Failure: schedule.Failuref(kind, schedule.CodeInternal, "the workflow could not be loaded; the node's log has the cause")}
	}
	if e.definition.Timeout == "" {
		return e.advance(ctx)
	}
	return e.advanceUntil(ctx, e.started.Add(durationOr(e.definition.Timeout, 0)))
}

var errOwnTimeout = errors.New("the workflow's timeout passed")

func (e *execution) advanceUntil(ctx context.Context, deadline time.Time) schedule.Progress {
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, errOwnTimeout)
	defer cancel()
	progress := e.advance(ctx)
	if progress.ResumeAt.After(deadline) {
		progress.ResumeAt = deadline
	}
	if progress.Failure != nil && errors.Is(context.Cause(ctx), errOwnTimeout) {
		timeout := schedule.Failuref(schedule.Permanent, schedule.CodeTimeout, "it was stopped after %s, the workflow's timeout", e.definition.Timeout)
		timeout.Uncertain, progress.Failure = progress.Failure.Uncertain, timeout
	}
	return progress
}

func (e *execution) advance(ctx context.Context) schedule.Progress {
	done := e.steps(ctx, e.definition.Steps, "")
	if done || e.failure != nil {
		e.recordOutputs(done)
	} else {
		e.leaveBookmark()
	}
	e.fail(e.flush())
	switch {
	case e.failure != nil:
		return schedule.Progress{Failure: e.failure}
	case !done:
		return schedule.Progress{ResumeAt: e.resumeAt}
	default:
		return schedule.Progress{Yield: e.yield}
	}
}

// recordOutputs gives a workflow that failed its outputs too, if they can be had from the steps that ran.
func (e *execution) recordOutputs(succeeded bool) {
	outputs, failure := e.outputs()
	record := schedule.Step{Key: schedule.OutputsKey, Status: schedule.StepFailed, Output: []byte(outputs)}
	switch {
	case failure == nil && succeeded:
		record.Status = schedule.StepSucceeded
		e.note(record)
	case failure == nil:
		e.note(record)
	case succeeded:
		e.fail(failure)
	}
}

func (e *execution) outputs() (string, *schedule.Failure) {
	if e.definition.Outputs == nil {
		return "{}", nil
	}
	outputs, err := e.scope.object(e.definition.Outputs)
	if err != nil {
		return "", expressionFailure("outputs", err)
	}
	return outputs.json, e.checkQuota(len(outputs.json))
}

func expressionFailure(field string, err error) *schedule.Failure {
	if errors.Is(err, errUnread) {
		return schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "%s: %v", field, err)
	}
	return schedule.Failuref(schedule.Permanent, CodeExpression, "%s: %v", field, err)
}
