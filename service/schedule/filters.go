package schedule

import (
	"cmp"
	"time"

	"github.com/google/uuid"
)

// Filter picks a tenant's schedules. Zero fields pick all.
type Filter struct {
	IDs      []uuid.UUID
	Statuses []Status
	Owner    UserID
	// Text is looked for in names and descriptions, in any letter case.
	Text string
	// AutoDisabled picks those that the service disabled, as against a person.
	AutoDisabled bool
	// Failing picks those, and the active ones whose last run failed.
	Failing bool
	// SavedQuery picks those that run it.
	SavedQuery uuid.UUID
	// Workflow picks those that run any version of it.
	Workflow uuid.UUID
	// Names picks by whole name, in any letter case.
	Names []string
	// AfterName continues a list.
	AfterName string
}

// ExecutionFilter picks a tenant's executions. Zero fields pick all.
type ExecutionFilter struct {
	Schedule uuid.UUID
	Statuses []ExecutionStatus
	// From and To bound ScheduledAt, inclusive.
	From, To time.Time
	// Text is looked for in the schedule's name and description.
	Text string
	// Before continues a list.
	Before uuid.UUID
}

// Standing is the part of a schedule's state that lists pick by. It seldom changes, so the store keeps it beside the name.
type Standing struct {
	Status  Status
	Failing bool
}

// Standing takes a schedule that is not yet made for an active one, as the store does.
func (s *State) Standing() Standing {
	return Standing{Status: cmp.Or(s.Status, Active), Failing: s.AutoDisabled || s.Status == Active && s.ConsecutiveFailures > 0}
}
