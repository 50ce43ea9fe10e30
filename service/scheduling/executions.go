package scheduling

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// TriggerRequest is the optional body of a trigger.
type TriggerRequest struct {
	// Parameters override those of a schedule that runs a workflow.
	Parameters Parameters `json:"parameters,omitempty"`
}

// Trigger runs a schedule now, whatever its status.
func (s *Service) Trigger(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (ExecutionView, error) {
	var run *schedule.Run
	_, err := s.changeSchedule(ctx, caller, id, Precondition{}, func(c *change, locked *schedule.Schedule) error {
		overrides, err := c.readOverrides(body, locked.Definition)
		if err := cmp.Or(err, c.addRun(locked)); err != nil {
			return err
		}
		if run = c.Trigger(locked); overrides == nil {
			return nil
		}
		return c.tx.SaveSteps(ctx, run.ID, schedule.InputStep(overrides))
	})
	if err != nil {
		return ExecutionView{}, err
	}
	return viewExecution(&run.Execution), nil
}

// refuseFields checks the body of a request that takes none.
func refuseFields(body []byte) error {
	var bad schedule.FieldErrors
	err := input.Decode[input.Nothing](body, &input.Nothing{}, &bad)
	return cmp.Or(err, bad.As(schedule.Invalid))
}

func (c *change) addRun(s *schedule.Schedule) error {
	c.adds.UnfinishedRuns++
	if s.LiveRuns() > c.Limits.WaitingPerSchedule {
		return schedule.Errorf(schedule.OverQuota, "the schedule has %d runs waiting, the limit (QSCHED_MAX_WAITING_PER_SCHEDULE); let some end", c.Limits.WaitingPerSchedule)
	}
	return nil
}

// changeExecution runs a request on an execution whose schedule the caller may change.
func (s *Service) changeExecution(ctx context.Context, caller schedule.Caller, id uuid.UUID,
	decide func(*change, *schedule.Schedule, *schedule.Execution) (*schedule.Execution, error),
) (view ExecutionView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		execution, err := c.tx.Execution(ctx, caller.Tenant, id)
		if err != nil {
			return err
		}
		locked, err := c.lock(execution.Schedule)
		if err != nil {
			return err
		}
		// It may have moved on before the lock.
		if execution, err = c.tx.Execution(ctx, caller.Tenant, id); err != nil {
			return err
		}
		if execution, err = decide(c, locked, execution); err == nil {
			view = viewExecution(execution)
		}
		return err
	})
	return view, err
}

// CancelExecution ends an execution. A write that has been sent stays RUNNING until its node learns how it ended.
func (s *Service) CancelExecution(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (ExecutionView, error) {
	return s.changeExecution(ctx, caller, id, func(c *change, locked *schedule.Schedule, execution *schedule.Execution) (*schedule.Execution, error) {
		reason, err := readReason(body)
		if err != nil || execution.Status == schedule.Cancelled {
			return execution, err
		}
		run, err := c.tx.LockRun(ctx, id)
		if err != nil || run == nil {
			return nil, cmp.Or(err, schedule.Errorf(schedule.Conflict, "the execution has already ended, as %s", execution.Status))
		}
		c.Cancel(locked, run, cmp.Or(reason, c.by("cancelled")))
		return &run.Execution, nil
	})
}

// RetryExecution makes a new execution, of the present revision, with an ended one's slot values and any parameters of its trigger.
func (s *Service) RetryExecution(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (ExecutionView, error) {
	return s.changeExecution(ctx, caller, id, func(c *change, locked *schedule.Schedule, execution *schedule.Execution) (*schedule.Execution, error) {
		if err := cmp.Or(refuseFields(body), c.addRun(locked)); err != nil {
			return nil, err
		}
		run, err := c.Retry(locked, execution)
		if err != nil {
			return nil, err
		}
		if locked.Statement.Workflow == nil {
			return &run.Execution, nil
		}
		if err := workflow.CheckRetry(ctx, c.tx, run, c.Now); err != nil {
			return nil, err
		}
		overrides, err := c.tx.StepsByKey(ctx, id, schedule.InputKey)
		if err != nil {
			return nil, err
		}
		return &run.Execution, c.tx.SaveSteps(ctx, run.ID, overrides...)
	})
}

// MaxWait is the longest that a request may wait for an execution.
const MaxWait = 10 * time.Minute

// Execution returns an execution, after waiting for it to end for up to a duration such as 30s, or until stop is closed.
func (s *Service) Execution(ctx context.Context, caller schedule.Caller, id uuid.UUID, wait string, stop <-chan struct{}) (ExecutionView, error) {
	var bad schedule.FieldErrors
	patience := readWait(&bad, wait)
	if err := mayList(caller, bad); err != nil {
		return ExecutionView{}, err
	}
	ended, stopListening := s.Signals.Listen(schedule.RunsEnded)
	defer stopListening()
	for deadline := time.Now().Add(patience); ; {
		looked := time.Now()
		execution, err := s.Store.Execution(ctx, caller.Tenant, id)
		if err != nil {
			return ExecutionView{}, err
		}
		if execution.Status.Ended() || !time.Now().Before(deadline) {
			return viewExecution(execution), nil
		}
		select {
		case <-ended:
			// Any execution's end sends the signal, so a long wait on a busy node looks less and less often.
			waited := patience - time.Until(deadline)
			time.Sleep(time.Until(looked.Add(min(waited/10, 100*time.Millisecond))))
		case <-time.After(min(time.Second, time.Until(deadline))):
		case <-stop:
			deadline = time.Now()
		case <-ctx.Done():
			return ExecutionView{}, ctx.Err()
		}
	}
}

func readWait(bad *schedule.FieldErrors, text string) time.Duration {
	text = strings.ToLower(strings.TrimSpace(text))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	wait, err := input.ParseDuration(cmp.Or(text, "0"), MaxWait)
	if err != nil {
		bad.Addf("wait", "it must be a duration of at most 10m, such as 30s, not %q", input.Excerpt(text))
	}
	return wait
}

// ExecutionSearch picks executions, as the caller typed it.
type ExecutionSearch struct {
	Status                   input.List
	Schedule, From, To, Text string
}

// Executions lists the tenant's executions, newest first.
func (s *Service) Executions(ctx context.Context, caller schedule.Caller, search ExecutionSearch, paging Paging) (Page[ExecutionView], error) {
	var bad schedule.FieldErrors
	size, before := paging.read(&bad)
	filter := schedule.ExecutionFilter{
		Statuses: choices(&bad, "status", search.Status, schedule.ExecutionStatuses),
		From:     input.Time(&bad, "from", search.From, time.UTC),
		To:       input.EndTime(&bad, "to", search.To, time.UTC),
		Text:     input.Line(&bad, "q", search.Text, maxName),
		Schedule: optionalID(&bad, "scheduleId", search.Schedule, "it must be a schedule's id"),
		Before:   optionalID(&bad, "cursor", before, badCursor),
	}
	if err := mayList(caller, bad); err != nil {
		return Page[ExecutionView]{}, err
	}
	found, err := s.Store.Executions(ctx, caller.Tenant, filter, size+1)
	return pageOf(found, size, func(e *schedule.Execution) string { return e.ID.String() }, viewExecution), err
}

func optionalID(bad *schedule.FieldErrors, field, text, complaint string) uuid.UUID {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if text != "" && (err != nil || id == uuid.Nil) {
		bad.Addf(field, "%s", complaint)
	}
	return id
}

// History is a schedule's statistics, and a page of its executions.
type History struct {
	ScheduleID          uuid.UUID                 `json:"scheduleId"`
	ScheduleName        string                    `json:"scheduleName"`
	ExecutionCount      int64                     `json:"executionCount"`
	SuccessCount        int64                     `json:"successCount"`
	FailureCount        int64                     `json:"failureCount"`
	ConsecutiveFailures int                       `json:"consecutiveFailures"`
	LastExecutedAt      Time                      `json:"lastExecutedAt"`
	LastExecutionStatus *schedule.ExecutionStatus `json:"lastExecutionStatus"`
	LastExecutionID     *uuid.UUID                `json:"lastExecutionId"`
	NextScheduledAt     Time                      `json:"nextScheduledAt"`
	Page[ExecutionView]
}

// History returns a schedule's statistics and executions. The statistics are read last, so they count all that is listed.
func (s *Service) History(ctx context.Context, caller schedule.Caller, id uuid.UUID, search ExecutionSearch, paging Paging) (History, error) {
	search.Schedule = id.String()
	page, listErr := s.Executions(ctx, caller, search, paging)
	found, err := s.readSchedule(ctx, caller, id)
	if err := cmp.Or(err, listErr); err != nil {
		return History{}, err
	}
	return History{
		ScheduleID: id, ScheduleName: found.Name, Page: page,
		ExecutionCount: found.SuccessCount + found.FailureCount, SuccessCount: found.SuccessCount, FailureCount: found.FailureCount,
		ConsecutiveFailures: found.ConsecutiveFailures, NextScheduledAt: Time(found.NextRun(time.Now())),
		LastExecutedAt: Time(found.LastExecutedAt), LastExecutionStatus: optional(found.LastExecutionStatus), LastExecutionID: optional(found.LastExecutionID),
	}, nil
}
