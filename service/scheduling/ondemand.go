package scheduling

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

func onDemandName(workflow uuid.UUID, name string, user schedule.UserID) string {
	digest := sha256.Sum256([]byte(workflow.String() + string(user)))
	return fmt.Sprintf("%s%s, by %s (%x)", schedule.OnDemandPrefix, input.Excerpt(name), input.Excerpt(string(user)), digest[:4])
}

// isOnDemand reports whether a schedule is one that StartWorkflow made, and that nobody has since put to another use.
func isOnDemand(s *schedule.Schedule) bool {
	of := s.Statement.Workflow
	return of != nil && s.Status == schedule.Paused && s.Timing.Type == schedule.Once && strings.EqualFold(s.Name, onDemandName(of.ID, of.Name, s.Owner.ID))
}

// deleteWorkflow deletes a workflow that the transaction has locked, and with it the schedules of its starts.
func (c *change) deleteWorkflow(ledger schedule.Ledger, w *schedule.Workflow) error {
	var ids []uuid.UUID
	for user, err := range everySchedule(c.ctx, c.tx, w.Tenant, schedule.Filter{Workflow: w.ID}) {
		if err != nil {
			return err
		}
		if !isOnDemand(user) {
			return schedule.Errorf(schedule.Conflict, "schedules use this workflow, such as %q; change or delete them first", user.Name)
		}
		ids = append(ids, user.ID)
	}
	// They are written first and by themselves, as the store refuses to delete a workflow that is in use.
	ledger.Store = usageDeferred{c.tx, &c.Writes}
	err := ledger.Apply(c.ctx, func(_ schedule.Store, changes *schedule.Changes) error {
		locked, err := c.lockAll(ids)
		for _, s := range locked {
			if s.Unfinished != (schedule.State{}).Unfinished {
				return schedule.Errorf(schedule.Conflict, "a run of the workflow that %s started has not ended; wait for it, or delete the schedule %q", s.Owner.ID, s.Name)
			}
			changes.Delete(s)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.tx.DeleteWorkflow(c.ctx, w.Tenant, w.ID)
}

// StartWorkflow runs a version of a workflow now. The policy gives the run its retries, timeout and so on.
//
// Every run needs a schedule, so each user has a paused one for each workflow that they start. It is tied to
// a version, since one that followed the workflow would keep the workflow's author from changing it.
func (s *Service) StartWorkflow(ctx context.Context, caller schedule.Caller, of WorkflowView, values Parameters, policy Draft) (view ExecutionView, err error) {
	draft := policy
	draft.Name = onDemandName(of.ID, of.Name, caller.User.ID)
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
