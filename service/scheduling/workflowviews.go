package scheduling

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// WorkflowFacts are the fields of a workflow that cannot be set.
type WorkflowFacts struct {
	ID        uuid.UUID       `json:"id"`
	Owner     schedule.UserID `json:"owner"`
	Version   int             `json:"version"`
	UpdatedBy schedule.UserID `json:"updatedBy"`
	Stamps
}

// WorkflowView is one version of a workflow as callers see it.
type WorkflowView struct {
	WorkflowFacts
	WorkflowDraft
}

func viewWorkflow(w *schedule.Workflow) (WorkflowView, error) {
	definition, err := definitionOf(w)
	if err != nil {
		return WorkflowView{}, err
	}
	facts := WorkflowFacts{ID: w.ID, Owner: w.Owner, Version: w.Version, UpdatedBy: w.UpdatedBy, Stamps: Stamps{Time(w.CreatedAt), Time(w.UpdatedAt)}}
	return WorkflowView{facts, workflowDraftOf(w, definition)}, nil
}

func workflowDraftOf(w *schedule.Workflow, definition *workflow.Definition) WorkflowDraft {
	return WorkflowDraft{Name: w.Name, Description: w.Description, Label: input.Scalar(w.Label), Draft: definition.Draft()}
}

// WorkflowSearch picks a version of a workflow, as the caller typed it. Its zero picks the newest.
type WorkflowSearch struct{ Version, Label string }

// Workflow returns one version of a workflow.
func (s *Service) Workflow(ctx context.Context, caller schedule.Caller, name string, search WorkflowSearch) (WorkflowView, error) {
	var bad schedule.FieldErrors
	choice := schedule.WorkflowChoice{
		Version: int(wholeNumber(&bad, "version", search.Version, 0, 1, math.MaxInt32)),
		Label:   input.Line(&bad, "label", search.Label, maxName),
	}
	if err := mayList(caller, bad); err != nil {
		return WorkflowView{}, err
	}
	found, err := s.Store.Workflow(ctx, caller.Tenant, name, choice)
	if err != nil {
		return WorkflowView{}, s.explainNoWorkflow(ctx, caller.Tenant, name, err)
	}
	return viewWorkflow(found)
}

// explainNoWorkflow adds the mend to a lookup that found nothing, and passes on any other error.
func (s *Service) explainNoWorkflow(ctx context.Context, tenant schedule.TenantID, name string, err error) error {
	if schedule.CodeOf(err) != schedule.NotFound {
		return err
	}
	if newest, failed := s.Store.Workflow(ctx, tenant, name, schedule.WorkflowChoice{}); failed == nil {
		return schedule.Errorf(schedule.NotFound, "%v; its newest version is %d", err, newest.Version)
	}
	some, failed := s.Store.Workflows(ctx, tenant, "", "", defaultPageSize)
	names := make([]string, len(some))
	for i, w := range some {
		names[i] = w.Name
	}
	return cmp.Or(failed, schedule.Errorf(schedule.NotFound, "%v%s", err, cmp.Or(input.DidYouMean(name, names), "; GET /v1/workflows lists them")))
}

// Workflows lists, by name, the newest versions of the workflows whose names hold the text.
func (s *Service) Workflows(ctx context.Context, caller schedule.Caller, text string, paging Paging) (Page[WorkflowView], error) {
	var bad schedule.FieldErrors
	size, after := paging.read(&bad)
	text = input.Line(&bad, "q", text, maxName)
	if err := mayList(caller, bad); err != nil {
		return Page[WorkflowView]{}, err
	}
	found, err := s.Store.Workflows(ctx, caller.Tenant, text, after, size+1)
	page, unreadable := pageOfWorkflows(found, size, func(w *schedule.Workflow) string { return w.Name })
	return page, cmp.Or(err, unreadable)
}

// WorkflowVersions lists a workflow's versions, newest first.
func (s *Service) WorkflowVersions(ctx context.Context, caller schedule.Caller, name string, paging Paging) (Page[WorkflowView], error) {
	var bad schedule.FieldErrors
	size, before := paging.readDescending(&bad)
	newest, err := s.Workflow(ctx, caller, name, WorkflowSearch{})
	if err := cmp.Or(err, bad.As(schedule.Invalid)); err != nil {
		return Page[WorkflowView]{}, err
	}
	found, err := s.Store.WorkflowVersions(ctx, caller.Tenant, newest.ID, before, size+1)
	page, unreadable := pageOfWorkflows(found, size, func(w *schedule.Workflow) string { return strconv.Itoa(w.Version) })
	return page, cmp.Or(err, unreadable)
}

func pageOfWorkflows(found []*schedule.Workflow, size int, key func(*schedule.Workflow) string) (page Page[WorkflowView], err error) {
	page = pageOf(found, size, key, func(w *schedule.Workflow) WorkflowView {
		view, unreadable := viewWorkflow(w)
		err = cmp.Or(err, unreadable)
		return view
	})
	return page, err
}
