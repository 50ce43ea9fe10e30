package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Event is something that people are told about.
type Event string

// The events.
const (
	// EventFailed follows the last attempt of an execution that ended FAILED or TIMEOUT.
	EventFailed Event = "FAILED"
	// EventUnknown is a write whose outcome was lost. It is not sent again, so someone must check.
	EventUnknown   Event = "UNKNOWN"
	EventSucceeded Event = "SUCCEEDED"
	// EventRecovered is the first success after a failure that was notified.
	EventRecovered Event = "RECOVERED"
	// EventDisabled replaces the notice of the failure that disabled a schedule.
	// It has no execution if the schedule's stored settings could not be used.
	EventDisabled Event = "DISABLED"
	// EventSkipped is a slot, or a span of slots, of a write that did not run.
	EventSkipped Event = "SKIPPED"
	// EventSourceDown is sent once for each outage and recipient, whatever number of runs and schedules fail.
	// Schedules that the outage disables are enabled again when the source answers.
	EventSourceDown Event = "SOURCE_DOWN"
	// EventBackfillEnded sums up a backfill, whose own runs send nothing.
	EventBackfillEnded Event = "BACKFILL_ENDED"
	// EventAlert is an alert that starts to hold, or still holds at its repeat, or a result that has changed.
	EventAlert        Event = "ALERT"
	EventAlertCleared Event = "ALERT_CLEARED"
	// EventLate is a slot that has no success by its deadline.
	EventLate Event = "LATE"
)

// Notice holds the facts of an event as they stood when it happened. It is stored as JSON.
type Notice struct {
	Event        Event     `json:"event"`
	Tenant       TenantID  `json:"tenant"`
	ScheduleID   uuid.UUID `json:"scheduleId"`
	ScheduleName string    `json:"scheduleName"`
	// Timezone is the schedule's, and the one to show times in. It may be the very setting that is spoiled.
	Timezone string `json:"timezone"`
	// Source is the data source's name as people know it.
	Source string `json:"source"`
	// Workflow names what the schedule runs, if that is a workflow. It then has no Source.
	Workflow string `json:"workflow,omitempty"`

	// ScheduleStatus, StatusReason and NextScheduledAt say what happens next.
	ScheduleStatus       Status    `json:"scheduleStatus"`
	StatusReason         string    `json:"statusReason,omitempty"`
	NextScheduledAt      time.Time `json:"nextScheduledAt,omitzero"`
	ConsecutiveFailures  int       `json:"consecutiveFailures"`
	DisableAfterFailures int       `json:"disableAfterFailures"` // 0 is never

	Execution *ExecutionFacts `json:"execution,omitempty"`
	Backfill  *BackfillFacts  `json:"backfill,omitempty"`
	Alert     *AlertFacts     `json:"alert,omitempty"`
	Late      *LateFacts      `json:"late,omitempty"`

	// ShowsResult is set if the recipient is a reader of the execution's stored result.
	// Only then may a message hold its rows, a link to it, or the attachment.
	ShowsResult bool       `json:"showsResult,omitempty"`
	Attach      Attachment `json:"attach,omitempty"`
}

// ExecutionID names the execution that the notice is about, if any.
func (n *Notice) ExecutionID() uuid.UUID {
	switch {
	case n.Execution != nil:
		return n.Execution.ID
	case n.Late != nil:
		return n.Late.ExecutionID
	default:
		return uuid.Nil
	}
}

// AlertFacts is what a notice says of an alert.
type AlertFacts struct {
	Alert
	// Matches counts the rows that meet a threshold. Example is the first one's value.
	Matches int64  `json:"matches,omitempty"`
	Example string `json:"example,omitempty"`
	// Since is when the alert began to hold. Repeat is set if that has been told before.
	Since  time.Time `json:"since"`
	Repeat bool      `json:"repeat,omitempty"`
}

// LateFacts is what a notice says of missed deadlines: the earliest, and how many were missed together.
type LateFacts struct {
	ExecutionID uuid.UUID       `json:"executionId"`
	Status      ExecutionStatus `json:"status"`
	ScheduledAt time.Time       `json:"scheduledAt"`
	Deadline    time.Time       `json:"deadline"`
	Slots       int             `json:"slots"`
}

// ExecutionFacts is what a notice says of an execution.
type ExecutionFacts struct {
	ID      uuid.UUID       `json:"id"`
	Status  ExecutionStatus `json:"status"`
	Trigger Trigger         `json:"trigger"`
	// Reason is a clause that explains a skip, or why a failure was not retried.
	Reason         string    `json:"reason,omitempty"`
	ScheduledAt    time.Time `json:"scheduledAt"`
	SkippedThrough time.Time `json:"skippedThrough,omitzero"` // the last slot of a skipped span
	StartedAt      time.Time `json:"startedAt,omitzero"`
	FinishedAt     time.Time `json:"finishedAt"`
	Attempts       int       `json:"attempts"`
	RowCount       int64     `json:"rowCount"`
	// ResultExpiresAt is zero if no result was stored.
	ResultExpiresAt time.Time `json:"resultExpiresAt,omitzero"`
	Error           *Failure  `json:"error,omitempty"`
	// Trace is the execution's RequestTrace.
	Trace string `json:"trace,omitempty"`
}

// BackfillFacts is what a notice says of a backfill.
type BackfillFacts struct {
	ID        uuid.UUID `json:"id"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Cancelled int       `json:"cancelled"`
}

// DeliveryStatus is how far a notice has come on its way to one recipient.
type DeliveryStatus string

// The delivery statuses.
const (
	DeliveryPending      DeliveryStatus = "PENDING"
	DeliverySent         DeliveryStatus = "SENT"
	DeliverySavedLocally DeliveryStatus = "SAVED_LOCALLY"
	DeliveryFailed       DeliveryStatus = "FAILED"
)

// Delivery is one notice for one recipient. Its ID is stable, so a repeat can be recognised.
type Delivery struct {
	ID uuid.UUID
	// Recipient is a bare mail address or, if Webhook is set, its URL as it may be shown.
	Recipient string
	Webhook   *Webhook
	Notice    Notice
	// Outage names the source whose outage this tells of. A recipient gets one such delivery until it ends.
	Outage SourceName
	Status DeliveryStatus
	// Attempts counts the times that it has been claimed.
	Attempts      int
	LastError     string
	CreatedAt     time.Time
	NextAttemptAt time.Time // zero unless pending
	DeliveredAt   time.Time
}

// Outbox holds deliveries, which are committed with the events that they tell of.
type Outbox interface {
	// ClaimDeliveries takes pending deliveries that are due: each tenant's mail, and its webhooks, in fair shares and oldest first.
	// It adds one to their Attempts and hides them from every node for the lease.
	ClaimDeliveries(ctx context.Context, limit int, lease time.Duration) ([]Delivery, error)
	// RecordDelivery saves Status, LastError, NextAttemptAt and DeliveredAt,
	// unless the delivery has been claimed again since.
	RecordDelivery(ctx context.Context, delivery Delivery) error
}

// Postroom is what delivery needs besides the outbox.
type Postroom interface {
	// OpenResult returns a Gone or NotFound error if the result is no longer there.
	OpenResult(ctx context.Context, tenant TenantID, execution uuid.UUID) (ResultReader, error)
	// ResultLink returns a URL at which anyone can download the result, until the given time.
	// It is the same for the same arguments. The format is a download format, such as csv.
	ResultLink(tenant TenantID, execution uuid.UUID, format string, expires time.Time) string
	// MailAllowed reports whether the operator lets the tenant send mail to the address.
	MailAllowed(ctx context.Context, tenant TenantID, address string) (bool, error)
	// OpenWebhook decrypts a webhook's URL and its signing secret, which is whsec_ and base64.
	OpenWebhook(tenant TenantID, webhook Webhook) (url, secret string, err error)
}
