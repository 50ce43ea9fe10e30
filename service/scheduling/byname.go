package scheduling

import (
	"cmp"
	"context"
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
