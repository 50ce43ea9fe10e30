package scheduling

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
)

// saveByName runs work in a transaction, and again if another request made or deleted the same name meanwhile.
func (s *Service) saveByName(ctx context.Context, caller schedule.Caller, name string, work func(tx *Service) error) (err error) {
	var bad schedule.FieldErrors
	requiredName(&bad, name)
	if err := cmp.Or(caller.Require(schedule.Editor), bad.As(schedule.Invalid)); err != nil {
		return err
	}
	const tries = 3
	for range tries {
		err = s.atomically(ctx, caller.Tenant, func(tx schedule.Store) error { return work(s.within(tx)) })
		if code := schedule.CodeOf(err); code != schedule.Conflict && code != schedule.NotFound {
			break
		}
	}
	return err
}

// SaveWorkflowSchedule creates a schedule that runs a workflow, or wholly replaces the one of its name.
// The reason is for a draft that is paused.
func (s *Service) SaveWorkflowSchedule(ctx context.Context, caller schedule.Caller, draft Draft, reason string) (view ScheduleView, err error) {
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(draft.Name)), schedule.OnDemandPrefix) {
		return view, schedule.FieldErrorf(schedule.Invalid, "name", "it cannot start with %q; choose another", schedule.OnDemandPrefix)
	}
	paused := input.Or(draft.Paused, false)
	if draft.Paused = new(false); paused {
		draft.Paused = nil
	}
	err = s.saveByName(ctx, caller, draft.Name, func(tx *Service) (err error) {
		if view, err = tx.putSchedule(ctx, caller, draft); err == nil && paused {
			view, err = tx.SetStatus(ctx, caller, view.ID, Pause, Precondition{}, encode(reasoned{Reason: reason}))
		}
		return err
	})
	return view, err
}

func (s *Service) putSchedule(ctx context.Context, caller schedule.Caller, draft Draft) (ScheduleView, error) {
	found, err := s.Store.Schedules(ctx, caller.Tenant, schedule.Filter{Names: []string{strings.TrimSpace(draft.Name)}}, 1)
	switch {
	case err != nil:
		return ScheduleView{}, err
	case len(found) == 0:
		return s.CreateSchedule(ctx, caller, encode(draft))
	case found[0].Statement.Workflow == nil:
		return ScheduleView{}, schedule.FieldErrorf(schedule.Conflict, "name", "a schedule of this name runs SQL, and would be lost; choose another name, or delete that one")
	default:
		return s.EditSchedule(ctx, caller, found[0].ID, Edit{Body: encode(draft)})
	}
}

// SaveLabelledWorkflow creates a workflow or adds a version to it. Unless told to overwrite, it refuses a label that is taken.
func (s *Service) SaveLabelledWorkflow(ctx context.Context, caller schedule.Caller, draft WorkflowDraft, overwrite bool) error {
	name := strings.TrimSpace(draft.Name)
	return s.saveByName(ctx, caller, name, func(tx *Service) error {
		_, err := tx.Store.LockWorkflow(ctx, caller.Tenant, name)
		if schedule.CodeOf(err) == schedule.NotFound {
			_, err = tx.CreateWorkflow(ctx, caller, encode(draft))
			return err
		} else if err != nil {
			return err
		}
		_, err = tx.Store.Workflow(ctx, caller.Tenant, name, schedule.WorkflowChoice{Label: string(draft.Label)})
		if err == nil && !overwrite {
			return schedule.Errorf(schedule.Conflict, "the workflow %s already has a version %s; give another, or overwrite it", name, draft.Label)
		} else if err != nil && schedule.CodeOf(err) != schedule.NotFound {
			return err
		}
		_, err = tx.EditWorkflow(ctx, caller, name, Edit{Body: encode(draft)})
		return err
	})
}

// StartWorkflow runs a version of a workflow now. The policy gives the run its retries, timeout and so on.
//
// Every run needs a schedule, so each user has a paused one for each workflow that they start. It is tied to
// a version, since one that followed the workflow would keep the workflow's author from changing it.
func (s *Service) StartWorkflow(ctx context.Context, caller schedule.Caller, of WorkflowView, values Parameters, policy Draft) (view ExecutionView, err error) {
	digest := sha256.Sum256([]byte(of.ID.String() + string(caller.User.ID)))
	draft := policy
	draft.Name = fmt.Sprintf("%s%s, by %s (%x)", schedule.OnDemandPrefix, input.Excerpt(of.Name), input.Excerpt(string(caller.User.ID)), digest[:4])
	draft.Owner, draft.Paused = string(caller.User.ID), new(true)
	draft.TimingDraft = TimingDraft{ScheduleType: string(schedule.Once), StartTime: "2199-12-31"}
	draft.WorkflowChoiceDraft = WorkflowChoiceDraft{WorkflowName: of.Name, WorkflowVersion: &of.Version}
	// The schedule must give a value to each input that has no default, though every run brings its own.
	draft.Parameters = Parameters{}
	for name, fallback := range of.Inputs {
		if string(fallback) == "null" && values[name] != nil {
			draft.Parameters[name] = json.RawMessage("null")
		}
	}
	found, err := s.Store.Schedules(ctx, caller.Tenant, schedule.Filter{Names: []string{draft.Name}}, 1)
	if err != nil {
		return view, err
	}
	trigger := encode(TriggerRequest{Parameters: values})
	if len(found) == 1 && len(draft.Parameters) == 0 && startsAlike(found[0], caller, draft) {
		view, err = s.triggerAt(ctx, caller, found[0], trigger)
		if code := schedule.CodeOf(err); code != schedule.Stale && code != schedule.NotFound {
			return view, err
		}
	}
	err = s.saveByName(ctx, caller, draft.Name, func(tx *Service) error {
		saved, err := tx.putSchedule(ctx, caller, draft)
		if err == nil {
			view, err = tx.Trigger(ctx, caller, saved.ID, trigger)
		}
		return err
	})
	return view, err
}

// startsAlike spares most starts the save, during which the others of the same user would wait.
func startsAlike(s *schedule.Schedule, caller schedule.Caller, draft Draft) bool {
	present := draftOf(s.Definition)
	return len(present.Parameters) == 0 && s.Policy.Priority == input.Or(draft.Priority, 0) &&
		bytes.Equal(encode(s.Owner), encode(caller.User)) && bytes.Equal(encode(present.WorkflowChoiceDraft), encode(draft.WorkflowChoiceDraft))
}

// triggerAt triggers a schedule, unless it has been edited since it was read.
func (s *Service) triggerAt(ctx context.Context, caller schedule.Caller, read *schedule.Schedule, body []byte) (view ExecutionView, err error) {
	err = s.atomically(ctx, caller.Tenant, func(tx schedule.Store) error {
		if view, err = s.within(tx).Trigger(ctx, caller, read.ID, body); err != nil {
			return err
		}
		return Precondition{IfRevision: []int{read.Revision}}.check(view.Revision)
	})
	return view, err
}
