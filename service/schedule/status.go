package schedule

// Status is where a schedule stands.
type Status string

// The schedule statuses.
const (
	Active    Status = "ACTIVE"
	Paused    Status = "PAUSED"
	Disabled  Status = "DISABLED"
	Completed Status = "COMPLETED"
	Expired   Status = "EXPIRED"
)

// Statuses lists every schedule status.
var Statuses = []Status{Active, Paused, Disabled, Completed, Expired}

// Halted reports whether the schedule stays still until it is resumed or enabled.
func (s Status) Halted() bool { return s == Paused || s == Disabled }

// ExecutionStatus is where an execution stands.
type ExecutionStatus string

// The execution statuses: three unfinished ones, then the outcomes.
const (
	Queued    ExecutionStatus = "QUEUED"
	Running   ExecutionStatus = "RUNNING"
	Retrying  ExecutionStatus = "RETRYING"
	Success   ExecutionStatus = "SUCCESS"
	Failed    ExecutionStatus = "FAILED"
	TimedOut  ExecutionStatus = "TIMEOUT"
	Unknown   ExecutionStatus = "UNKNOWN"
	Cancelled ExecutionStatus = "CANCELLED"
	Skipped   ExecutionStatus = "SKIPPED"
)

// ExecutionStatuses lists every execution status.
var ExecutionStatuses = []ExecutionStatus{Queued, Running, Retrying, Success, Failed, TimedOut, Unknown, Cancelled, Skipped}

// Ended reports whether the status is final.
func (s ExecutionStatus) Ended() bool { return s != Queued && s != Running && s != Retrying }

// IsFailure reports whether the status counts as a failure.
func (s ExecutionStatus) IsFailure() bool { return s == Failed || s == TimedOut || s == Unknown }

// Trigger is what started an execution.
type Trigger string

// The triggers.
const (
	BySchedule Trigger = "SCHEDULE"
	ByHand     Trigger = "MANUAL"
	ByBackfill Trigger = "BACKFILL"
)
