package scheduling

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// WorkflowDraft is a workflow as people write it. It is read back with its secrets redacted.
type WorkflowDraft struct {
	Name        string       `json:"name"`
	Description string       `json:"description,omitempty"`
	Label       input.Scalar `json:"label,omitempty"`
	workflow.Draft
}

// CreateWorkflow saves the first version of a workflow, without contacting its sources.
func (s *Service) CreateWorkflow(ctx context.Context, caller schedule.Caller, body []byte) (view WorkflowView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		first, err := s.reviseWorkflow(c, c.blankWorkflow(), Edit{Body: body})
		if err != nil {
			return err
		}
		view, err = viewWorkflow(first)
		return cmp.Or(err, c.tx.SaveWorkflow(ctx, first))
	})
	return view, err
}

func (c *change) blankWorkflow() schedule.Workflow {
	return schedule.Workflow{WorkflowRef: schedule.WorkflowRef{ID: schedule.NewID()}, Tenant: c.caller.Tenant, Owner: c.caller.User.ID, CreatedAt: c.Now}
}

// reviseWorkflow returns the version that an edit makes of another, or of a blank.
func (s *Service) reviseWorkflow(c *change, w schedule.Workflow, edit Edit) (_ *schedule.Workflow, err error) {
	b := s.builderFor(c)
	setting := workflow.Setting{
		Tenant: w.Tenant, Box: s.Box, SQLBytes: s.Limits.SQLBytes, Source: b.stepSource,
		Limits: workflow.Limits{Steps: s.Limits.WorkflowSteps, Nesting: s.Limits.WorkflowNesting, Passes: s.Limits.WorkflowPasses},
	}
	var present WorkflowDraft
	if w.Version > 0 {
		if setting.Old, err = definitionOf(&w); err != nil {
			return nil, err
		}
		present = workflowDraftOf(&w, setting.Old)
	}
	draft, err := decodeEdit[WorkflowFacts](edit.Body, patchBase(edit, present), &b.bad)
	if err != nil {
		return nil, err
	}
	if w.Name == "" || !strings.EqualFold(draft.Name, w.Name) {
		w.Name = readPathName(&b.bad, draft.Name, w.Name)
	}
	w.Description = input.Text(&b.bad, "description", draft.Description, maxDescription)
	w.Label = input.Line(&b.bad, "label", string(draft.Label), maxName)
	for field, value := range input.Members(encode(draft.Draft)) {
		if err := checkNumbers(value); err != nil {
			b.bad.Addf(field, "%v", err)
		}
	}
	definition, err := workflow.Read(c.ctx, draft.Draft, setting, &b.bad)
	if err := cmp.Or(err, b.err()); err != nil {
		return nil, err
	}
	w.Document, w.DataSources = definition.Encode(), dataSourcesOf(definition)
	w.Version++
	w.UpdatedAt, w.UpdatedBy = c.Now, c.caller.User.ID
	return &w, nil
}

func definitionOf(w *schedule.Workflow) (*workflow.Definition, error) {
	definition, err := workflow.Load(w.Document)
	if err != nil {
		return nil, fmt.Errorf("read version %d of workflow %s: %w", w.Version, w.ID, err)
	}
	return definition, nil
}

func dataSourcesOf(definition *workflow.Definition) []schedule.SourceName {
	var names []schedule.SourceName
	for step := range definition.All() {
		if step.DataSource != "" {
			names = append(names, step.Source())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// sameWorkflow reports whether two versions say the same. A secret that is given again keeps its sealed text.
func sameWorkflow(a, b *schedule.Workflow) bool {
	return a.Description == b.Description && a.Label == b.Label && bytes.Equal(encode(a.Document), encode(b.Document))
}

// EditWorkflow adds a version, and revises every schedule that follows it. An edit that changes nothing adds none.
func (s *Service) EditWorkflow(ctx context.Context, caller schedule.Caller, name string, edit Edit) (view WorkflowView, err error) {
	err = s.changeWorkflow(ctx, caller, name, edit.Precondition, func(c *change, old *schedule.Workflow) error {
		next, err := s.reviseWorkflow(c, *old, edit)
		if err != nil {
			return err
		}
		if sameWorkflow(old, next) {
			view, err = viewWorkflow(old)
			return err
		}
		view, err = viewWorkflow(next)
		if err := cmp.Or(err, c.tx.SaveWorkflow(ctx, next)); err != nil {
			return err
		}
		return s.reviseFollowers(c, workflowEdit(next))
	})
	return view, err
}

// workflowEdit is what moves the schedules that follow a workflow on to its new version.
func workflowEdit(next *schedule.Workflow) sharedEdit {
	chosen := &chosenWorkflow{Workflow: next}
	return sharedEdit{
		kind: "workflow", field: "steps", users: schedule.Filter{Workflow: next.ID},
		follows: func(s schedule.Statement) bool {
			return s.Workflow != nil && s.Workflow.ID == next.ID && s.WorkflowChoice.Follows(next)
		},
		supply: func(b *builder) { b.chosen = chosen },
	}
}

// DeleteWorkflow removes a workflow that no schedule runs. Runs of it that are unfinished go on.
func (s *Service) DeleteWorkflow(ctx context.Context, caller schedule.Caller, name string, when Precondition) error {
	return s.changeWorkflow(ctx, caller, name, when, func(c *change, newest *schedule.Workflow) error {
		return c.deleteWorkflow(s.Ledger, newest)
	})
}

func (s *Service) changeWorkflow(ctx context.Context, caller schedule.Caller, name string, when Precondition, decide func(*change, *schedule.Workflow) error) error {
	return s.change(ctx, caller, schedule.Editor, func(c *change) error {
		newest, err := c.tx.LockWorkflow(ctx, caller.Tenant, name)
		if err != nil {
			return s.within(c.tx).explainNoWorkflow(ctx, caller.Tenant, name, err)
		}
		if err := cmp.Or(mayChange(caller, newest.Owner, "workflow"), when.check(newest.Version)); err != nil {
			return err
		}
		return decide(c, newest)
	})
}
