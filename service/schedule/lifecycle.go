package schedule

import (
	"fmt"
	"strings"
	"time"
)

// Create adds a schedule, active unless paused is set.
func (c *Changes) Create(tenant TenantID, definition *Definition, by UserID, paused bool) *Schedule {
	s := &Schedule{State: State{ID: NewID(), Tenant: tenant, CreatedAt: c.Now}}
	c.see(s).written = true
	c.Created = append(c.Created, s)
	c.UsageOf(tenant).Schedules++
	c.revise(s, definition, by)
	if paused {
		s.setStatus(Paused, "created paused", c.Now)
	} else {
		c.activate(s, definition.Timing.PlansFrom(c.Now))
	}
	return s
}

// PlansFrom is the time after which a newly saved timing has its first slot.
// ONCE has a minute's grace, since "now" is in the past by the time that it arrives.
func (t Timing) PlansFrom(now time.Time) time.Time {
	if t.Type == Once {
		return now.Add(-LateAfter)
	}
	return now
}

// Edit replaces a schedule's definition. Slots that are already due run under the old one.
func (c *Changes) Edit(s *Schedule, definition *Definition, by UserID) {
	c.touch(s)
	c.unprepareEarly(s)
	c.commit(s)
	retimed := definition.Timing != s.Timing
	if retimed {
		c.settle(s)
	} else {
		c.Fire(s, Allowance{Slots: c.Limits.WaitingPerSchedule + 1})
	}
	if definition.Owner.ID != s.Owner.ID {
		c.withdraw(s, true, func(run *Run) {
			if run.Status != Running {
				c.Cancel(s, run, ownerChanged)
			}
		})
	}
	if !sameAlert(definition.Notify.Alert, s.Notify.Alert) {
		s.AlertMemory = AlertMemory{}
	}
	movedOffOutage := s.AwaitedSource != "" && s.AwaitedSource != definition.Statement.Source()
	c.revise(s, definition, by)
	switch {
	case movedOffOutage:
		c.reactivate(s)
	case retimed && !s.Status.Halted():
		c.activate(s, definition.Timing.PlansFrom(c.Now))
	}
}

const ownerChanged = "the schedule was given to another owner"

func (c *Changes) revise(s *Schedule, definition *Definition, by UserID) {
	s.Definition, s.UpdatedAt = definition, c.Now
	s.Revision++
	c.Revisions = append(c.Revisions, Revision{Definition: definition, Schedule: s.ID, Tenant: s.Tenant, Number: s.Revision, ChangedBy: by, ChangedAt: c.Now})
}

func (c *Changes) activate(s *Schedule, after time.Time) {
	table, err := s.Timetable()
	if err != nil {
		c.disableSpoiled(s, err)
		return
	}
	s.setStatus(Active, "", c.Now)
	s.planAfter(table, after)
}

func (c *Changes) reactivate(s *Schedule) {
	c.touch(s)
	s.ConsecutiveFailures, s.OutageFailures = 0, 0
	c.activate(s, c.Now)
}

// Resume makes a paused or disabled schedule active from now on, and clears its failure streak.
func (c *Changes) Resume(s *Schedule) error {
	if s.Status == Active {
		return nil
	}
	if !s.Status.Halted() {
		return s.errEnded()
	}
	if _, err := s.Timetable(); err != nil {
		return Errorf(Conflict, "the schedule cannot run as it is stored (%v); edit it first", err)
	}
	c.reactivate(s)
	return nil
}

// SourceAnswers enables the schedule if it is still waiting for that source.
func (c *Changes) SourceAnswers(s *Schedule, source SourceName) {
	if s.AwaitedSource == source {
		c.reactivate(s)
	}
}

// Halt pauses or disables a schedule. Running work finishes, and waiting scheduled runs do not start.
func (c *Changes) Halt(s *Schedule, status Status, reason string) error {
	if s.Status == Completed || s.Status == Expired {
		return s.errEnded()
	}
	// A person's halt takes the place of one that the service, or an import, could lift.
	if s.Status == status && !s.AutoDisabled && s.StatusReason != PausedByImport {
		return nil
	}
	c.unprepareEarly(s)
	c.settle(s) // so that a slot that was due leaves a record
	c.halt(s, status, reason)
	return nil
}

func (c *Changes) halt(s *Schedule, status Status, reason string) {
	c.touch(s)
	c.commit(s)
	s.setStatus(status, reason, c.Now)
	why := haltedReason(status)
	c.withdraw(s, false, func(run *Run) {
		switch {
		case run.Trigger != BySchedule:
		case run.Status == Retrying:
			c.Cancel(s, run, why)
		case len(run.Attempts) == 0:
			c.skipUnstarted(s, run, why)
			c.notifySkipped(s, run)
		}
	})
}

func haltedReason(status Status) string { return "the schedule was " + strings.ToLower(string(status)) }

func (c *Changes) autoDisable(s *Schedule, reason string) {
	c.halt(s, Disabled, reason)
	s.AutoDisabled = true
}

func (c *Changes) disableSpoiled(s *Schedule, cause error) {
	c.autoDisable(s, fmt.Sprintf("its stored settings cannot be used (%v); edit it, then enable it", cause))
	c.notify(s, s.notice(EventDisabled, nil), s.failureAudience())
}

func (s *Schedule) errEnded() error {
	return Errorf(Conflict, "the schedule is %s, as %s; edit its timing to run it again", s.Status, s.StatusReason)
}

// Delete hides a schedule and cancels its unfinished runs. Its history and results are removed afterwards.
func (c *Changes) Delete(s *Schedule) {
	c.touch(s)
	c.unprepareEarly(s)
	c.commit(s)
	s.setStatus(Disabled, "deleted", c.Now)
	s.Deleted = true
	c.Deleted = append(c.Deleted, s.ID)
	c.UsageOf(s.Tenant).Schedules--
	c.Signals[LitterLeft] = true
	c.withdraw(s, true, func(run *Run) { c.Cancel(s, run, "the schedule was deleted") })
}
