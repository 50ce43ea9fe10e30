package scheduling

import (
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Time is written in RFC 3339, in UTC, and as null if it is zero.
type Time time.Time

func (t Time) String() string {
	if time.Time(t).IsZero() {
		return ""
	}
	return time.Time(t).UTC().Format(time.RFC3339Nano)
}

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return time.Time(t).UTC().MarshalJSON()
}

// UnmarshalJSON implements [json.Unmarshaler], so that a client can read replies back into the views.
func (t *Time) UnmarshalJSON(text []byte) error { return (*time.Time)(t).UnmarshalJSON(text) }

// ScheduleFacts are the fields of a schedule that cannot be set.
type ScheduleFacts struct {
	ID              uuid.UUID           `json:"id"`
	TenantID        schedule.TenantID   `json:"tenantId"`
	Revision        int                 `json:"revision"`
	Status          schedule.Status     `json:"status"`
	StatusReason    *string             `json:"statusReason"`
	AlertState      schedule.AlertState `json:"alertState,omitempty"`
	NextScheduledAt Time                `json:"nextScheduledAt"`
	CreatedAt       Time                `json:"createdAt"`
	UpdatedAt       Time                `json:"updatedAt"`
}

// ScheduleView is a schedule as callers see it.
type ScheduleView struct {
	ScheduleFacts
	Draft
}

func viewSchedule(s *schedule.Schedule) ScheduleView {
	view := ScheduleView{Draft: draftOf(s.Definition), ScheduleFacts: ScheduleFacts{
		ID: s.ID, TenantID: s.Tenant, Revision: s.Revision, Status: s.Status, StatusReason: optional(s.StatusReason),
		NextScheduledAt: Time(s.NextRun(time.Now())), CreatedAt: Time(s.CreatedAt), UpdatedAt: Time(s.UpdatedAt),
	}}
	if s.Notify.Alert != nil {
		view.AlertState = s.AlertMemory.State()
	}
	return view
}

// ExecutionView is an execution as callers see it.
type ExecutionView struct {
	ID              uuid.UUID                `json:"id"`
	ScheduleID      uuid.UUID                `json:"scheduleId"`
	Revision        int                      `json:"revision"`
	Trigger         schedule.Trigger         `json:"trigger"`
	Tick            *int64                   `json:"tick"`
	BackfillID      uuid.UUID                `json:"backfillId,omitzero"`
	RetryOf         uuid.UUID                `json:"retryOf,omitzero"`
	RunAs           schedule.UserID          `json:"runAs"`
	Status          schedule.ExecutionStatus `json:"status"`
	Reason          *string                  `json:"reason"`
	ScheduledAt     Time                     `json:"scheduledAt"`
	SkippedThrough  Time                     `json:"skippedThrough,omitzero"`
	StartedAt       Time                     `json:"startedAt"`
	FinishedAt      Time                     `json:"finishedAt"`
	RowCount        *int64                   `json:"rowCount"`
	ResultExpiresAt Time                     `json:"resultExpiresAt"`
	Error           *schedule.Failure        `json:"error"`
	Attempts        []AttemptView            `json:"attempts"`
}

// AttemptView is an attempt as callers see it.
type AttemptView struct {
	Node          string            `json:"node"`
	StartedAt     Time              `json:"startedAt"`
	FinishedAt    Time              `json:"finishedAt"`
	EngineQueryID *string           `json:"engineQueryId"`
	Error         *schedule.Failure `json:"error"`
}

func viewExecution(e *schedule.Execution) ExecutionView {
	view := ExecutionView{
		ID: e.ID, ScheduleID: e.Schedule, Revision: e.Revision, Trigger: e.Trigger, Tick: optional(e.Tick),
		BackfillID: e.Backfill, RetryOf: e.RetryOf, RunAs: e.RunAs, Status: e.Status, Reason: optional(e.Reason),
		ScheduledAt: Time(e.ScheduledAt), SkippedThrough: Time(e.SkippedThrough),
		StartedAt: Time(e.StartedAt), FinishedAt: Time(e.FinishedAt), ResultExpiresAt: Time(e.ResultExpiresAt),
		Error: e.Failure(), Attempts: make([]AttemptView, len(e.Attempts)),
	}
	if e.Status == schedule.Success {
		view.RowCount = &e.RowCount
	}
	for i, a := range e.Attempts {
		view.Attempts[i] = AttemptView{
			Node: a.Node, StartedAt: Time(a.StartedAt), FinishedAt: Time(a.FinishedAt), EngineQueryID: optional(a.EngineQueryID), Error: a.Error,
		}
	}
	return view
}
