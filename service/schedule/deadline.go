package schedule

import (
	"time"

	"github.com/google/uuid"
)

// Deadline is the time by which a slot should have a success, by its own execution or a retry or backfill of it.
type Deadline struct {
	Schedule    uuid.UUID
	ScheduledAt time.Time
	At          time.Time
	Execution   uuid.UUID
}

func (c *Changes) setDeadline(s *Schedule, run *Run) {
	if seconds := s.Notify.DeadlineSeconds; seconds > 0 {
		at := run.ScheduledAt.Add(time.Duration(seconds) * time.Second)
		c.Deadlines = append(c.Deadlines, Deadline{Schedule: s.ID, ScheduledAt: run.ScheduledAt, At: at, Execution: run.ID})
	}
}

func (c *Changes) meetDeadline(s *Schedule, run *Run) {
	if s.Notify.DeadlineSeconds > 0 || run.Definition.Notify.DeadlineSeconds > 0 {
		c.Met = append(c.Met, Deadline{Schedule: s.ID, ScheduledAt: run.ScheduledAt, At: run.FinishedAt})
	}
}

// MissDeadlines sends one notice for deadlines of a schedule that have passed together, of which
// the earliest is given with its execution's status. Whoever halted the schedule expects no success.
func (c *Changes) MissDeadlines(s *Schedule, earliest Deadline, status ExecutionStatus, slots int) {
	if s.Notify.DeadlineSeconds == 0 || s.Status.Halted() && !s.AutoDisabled {
		return
	}
	notice := s.notice(EventLate, nil)
	notice.Late = &LateFacts{ExecutionID: earliest.Execution, Status: status, ScheduledAt: earliest.ScheduledAt, Deadline: earliest.At, Slots: slots}
	c.notify(s, notice, s.failureAudience())
}
