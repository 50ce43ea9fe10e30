package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// OnDemandPrefix starts the name of a schedule that exists only to be triggered, as the start of a workflow.
const OnDemandPrefix = "on demand: "

// SearchStore finds, by position and with totals, the schedules that run workflows and their executions.
// It leaves out those whose names have OnDemandPrefix.
type SearchStore interface {
	// SearchSchedules orders by name.
	SearchSchedules(ctx context.Context, tenant TenantID, search WorkflowScheduleSearch) (Hits[*Schedule], error)
	// SearchRuns leaves out slots that were skipped. Of each run, it fills in only the execution and the definition.
	SearchRuns(ctx context.Context, tenant TenantID, search WorkflowRunSearch) (Hits[*Run], error)
}

// Window is a part of a list.
type Window struct{ Offset, Size int }

// Hits is the items in a window, and the length of the whole list.
type Hits[T any] struct {
	Total int64
	Items []T
}

// WorkflowScheduleSearch picks schedules. Zero fields pick all, and letter case never counts.
type WorkflowScheduleSearch struct {
	Window
	Name, NamePart, Workflow string
	Halted                   *bool
}

// WorkflowRunSearch picks executions. Zero fields pick all, and letter case never counts.
type WorkflowRunSearch struct {
	Window
	ID                         uuid.UUID
	Schedules                  []string
	SchedulePart, WorkflowPart string
	Starts                     []Start
	// After and Before bound ScheduledAt, exclusive.
	After, Before time.Time
	// Order is followed by newest first.
	Order []RunOrder
}

// Start says whether an execution got under way.
type Start int

// The starts, in the order that they sort in.
const (
	Started Start = iota
	NeverStarted
	NotYetStarted
)

// Start says whether the execution got under way.
func (e *Execution) Start() Start {
	switch {
	case !e.StartedAt.IsZero():
		return Started
	case e.Status.Ended():
		return NeverStarted
	default:
		return NotYetStarted
	}
}

// RunOrder is one key of an order.
type RunOrder struct {
	By         RunKey
	Descending bool
}

// RunKey is something that executions can be ordered by.
type RunKey int

// The keys.
const (
	ByScheduledAt RunKey = iota
	ByStartedAt
	ByScheduleName
	ByWorkflowName
	ByStart
)
