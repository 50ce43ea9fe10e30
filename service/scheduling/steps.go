package scheduling

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/workflow"
)

// StepStopped is shown for a step that was still running or waiting when its execution ended.
const StepStopped schedule.StepStatus = "STOPPED"

// StepView is one pass of one step as callers see it.
type StepView struct {
	Key string `json:"key"`
	// Name finds the step in its workflow. Passes has the pass of each loop around it, outermost first.
	Name          string              `json:"name"`
	Passes        []int               `json:"passes,omitempty"`
	Kind          string              `json:"kind"`
	Status        schedule.StepStatus `json:"status"`
	StartedAt     Time                `json:"startedAt"`
	FinishedAt    Time                `json:"finishedAt"`
	Until         Time                `json:"until,omitzero"`
	EngineQueryID string              `json:"engineQueryId,omitempty"`
	Error         *schedule.Failure   `json:"error"`
	Output        json.RawMessage     `json:"output,omitempty"`
}

// StepsView is a page of an execution's steps, with the version of the workflow that gives them their shape.
type StepsView struct {
	// Workflow is nil for an execution of one statement.
	Workflow *WorkflowView `json:"workflow,omitempty"`
	// Parameters are the schedule's, under those of the trigger.
	Parameters Parameters      `json:"parameters,omitempty"`
	Outputs    json.RawMessage `json:"outputs,omitempty"`
	// OutputsWithheld says why neither the workflow's outputs nor its steps' are shown.
	OutputsWithheld string `json:"outputsWithheld,omitempty"`
	Page[StepView]
}

// Steps lists an execution's steps in the order that they began. Their outputs are for those who may read its result.
func (s *Service) Steps(ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging) (StepsView, error) {
	var bad schedule.FieldErrors
	size, after := paging.read(&bad)
	if err := mayList(caller, bad); err != nil {
		return StepsView{}, err
	}
	// The execution is read before its steps, so if it has ended they are final.
	execution, err := s.Store.Execution(ctx, caller.Tenant, id)
	if err != nil {
		return StepsView{}, err
	}
	view, err := s.workflowRun(ctx, caller, execution)
	if err != nil {
		return StepsView{}, err
	}
	steps, err := s.Store.StepsAfter(ctx, id, after, size+1+len(runKeys))
	steps = slices.DeleteFunc(steps, func(step schedule.Step) bool { return slices.Contains(runKeys, step.Key) })
	view.Page = pageOf(steps, size, func(step schedule.Step) string { return step.Key }, func(step schedule.Step) StepView {
		if view.OutputsWithheld != "" {
			step.Output = nil
		}
		return viewStep(step, execution)
	})
	return view, err
}

// runKeys are recorded among the steps, but belong to the run as a whole.
var runKeys = []string{schedule.InputKey, schedule.OutputsKey}

// workflowRun returns all of the view but its steps.
func (s *Service) workflowRun(ctx context.Context, caller schedule.Caller, execution *schedule.Execution) (view StepsView, err error) {
	ran, err := s.Store.Revisions(ctx, caller.Tenant, execution.Schedule, execution.Revision+1, 1)
	if err != nil || len(ran) == 0 || ran[0].Statement.Workflow == nil {
		return view, err
	}
	statement := ran[0].Statement
	version, err := s.Store.WorkflowAt(ctx, caller.Tenant, *statement.Workflow)
	if err != nil {
		return view, err
	}
	records, err := s.Store.StepsByKey(ctx, execution.ID, runKeys...)
	if err != nil {
		return view, err
	}
	shape, unreadable := viewWorkflow(version)
	values, err := statement.Input(records)
	if err := cmp.Or(unreadable, err); err != nil {
		return view, err
	}
	view.Workflow, view.Parameters = &shape, parametersOf(values)
	view.OutputsWithheld, err = s.whyWithhold(ctx, caller, execution, ran[0].Results)
	if i := slices.IndexFunc(records, func(r schedule.Step) bool { return r.Key == schedule.OutputsKey }); i >= 0 && view.OutputsWithheld == "" {
		view.Outputs = records[i].Output
	}
	return view, err
}

// whyWithhold returns the empty string if the caller may see a run's outputs.
func (s *Service) whyWithhold(ctx context.Context, caller schedule.Caller, execution *schedule.Execution, kept schedule.ResultPolicy) (string, error) {
	of, err := s.Store.Schedule(ctx, caller.Tenant, execution.Schedule)
	if err == nil {
		err = s.mayReadResult(ctx, caller, of, execution)
	}
	switch {
	case schedule.CodeOf(err) == schedule.Forbidden:
		return err.Error(), nil
	case err != nil:
		return "", err
	case !kept.Store:
		return "they are not kept, as storeResults was false", nil
	case execution.Status.Ended() && !kept.OutputsExpireAt(execution.FinishedAt).After(time.Now()):
		return "they have expired, after the schedule's resultRetentionDays", nil
	default:
		return "", nil
	}
}

func viewStep(step schedule.Step, of *schedule.Execution) StepView {
	if of.Status.Ended() && (step.Status == schedule.StepRunning || step.Status == schedule.StepWaiting) {
		step.Status, step.FinishedAt, step.Until = StepStopped, of.FinishedAt, time.Time{}
	}
	view := StepView{
		Key: step.Key, Kind: step.Kind, Status: step.Status, StartedAt: Time(step.StartedAt), FinishedAt: Time(step.FinishedAt),
		Until: Time(step.Until), EngineQueryID: step.EngineQueryID, Error: step.Error, Output: step.Output,
	}
	view.Name, view.Passes = workflow.SplitKey(step.Key)
	return view
}
