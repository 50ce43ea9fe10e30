package scheduling

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// StatusChange is what became of one name: a refusal, or else the status that its schedule had.
type StatusChange struct {
	Was     schedule.Status
	Refusal error
}

// SetStatusByName is [Service.SetStatus] for many schedules that run workflows, in one transaction.
// It gives a change for each name, in order. One that is refused does not stop the others.
func (s *Service) SetStatusByName(ctx context.Context, caller schedule.Caller, names []string, action Action, reason string) (changes []StatusChange, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		reason, err := readReason(encode(reasoned{reason}))
		if err != nil {
			return err
		}
		locked, err := c.lockWorkflowSchedules(names)
		changes = make([]StatusChange, len(names))
		for i, name := range names {
			changes[i] = c.setStatusIfAllowed(locked[strings.ToLower(name)], name, action, reason)
		}
		return err
	})
	return changes, err
}

func (c *change) setStatusIfAllowed(s *schedule.Schedule, name string, action Action, reason string) StatusChange {
	if s == nil {
		return StatusChange{Refusal: NoWorkflowSchedule(name)}
	}
	if err := mayChange(c.caller, s.Owner.ID, "schedule"); err != nil {
		return StatusChange{Refusal: err}
	}
	was := s.Status
	return StatusChange{was, c.setStatus(s, action, reason)}
}

// NoWorkflowSchedule is the answer to a name that no schedule of a workflow has.
func NoWorkflowSchedule(name string) error {
	return schedule.Errorf(schedule.NotFound, "there is no schedule named %q that runs a workflow", input.Excerpt(name))
}

// lockWorkflowSchedules returns them by their names in lower case.
func (c *change) lockWorkflowSchedules(names []string) (map[string]*schedule.Schedule, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return maySearch(c.caller, name) != nil || strings.HasPrefix(strings.ToLower(name), schedule.OnDemandPrefix)
	})
	if len(names) == 0 {
		return nil, nil
	}
	found, err := c.tx.Schedules(c.ctx, c.caller.Tenant, schedule.Filter{Names: names}, len(names))
	if err != nil {
		return nil, err
	}
	var ids []uuid.UUID
	for _, s := range found {
		if s.Statement.Workflow != nil {
			ids = append(ids, s.ID)
		}
	}
	locked, err := c.lockAll(ids)
	byName := make(map[string]*schedule.Schedule, len(locked))
	for _, s := range locked {
		byName[strings.ToLower(s.Name)] = s
	}
	return byName, err
}
