package schedule

import (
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
