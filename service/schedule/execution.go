package schedule

import (
	"time"

	"github.com/google/uuid"
)

// Execution is the record of one slot, trigger or backfilled slot.
type Execution struct {
	ID       uuid.UUID
	Schedule uuid.UUID
	Tenant   TenantID
	Revision int
	Trigger  Trigger
	RunAs    UserID
	// Tick numbers a schedule's scheduled runs, from 1. Others have 0.
	Tick int64
	// Backfill and RetryOf name what the execution belongs to or repeats, if anything.
	Backfill, RetryOf uuid.UUID
	ScheduledAt       time.Time
	// SkippedThrough is the last slot of a skipped span that starts at ScheduledAt.
	SkippedThrough time.Time
	// LastSuccess is the schedule's, as it stood when this execution's turn came.
	LastSuccess time.Time
	// Trace is the W3C traceparent of the request that made the execution, if that was traced.
	Trace string

	Status                ExecutionStatus
	Reason                string
	StartedAt, FinishedAt time.Time
	Attempts              []Attempt
	RowCount              int64
	// ResultExpiresAt is zero if no result was stored.
	ResultExpiresAt time.Time
}

// Attempt is one try at an execution. It is stored as JSON.
type Attempt struct {
	Node          string    `json:"node,omitempty"`
	StartedAt     time.Time `json:"startedAt,omitzero"`
	FinishedAt    time.Time `json:"finishedAt,omitzero"`
	EngineQueryID string    `json:"engineQueryId,omitempty"`
	Error         *Failure  `json:"error,omitempty"`
}

// Failure returns the error that the execution ended with, or is waiting to retry.
func (e *Execution) Failure() *Failure {
	if len(e.Attempts) == 0 || !e.Status.IsFailure() && e.Status != Retrying {
		return nil
	}
	return e.Attempts[len(e.Attempts)-1].Error
}

// OpenAttempt returns the attempt that is recorded as under way, if any.
func (e *Execution) OpenAttempt() (Attempt, bool) {
	if e.Status != Running {
		return Attempt{}, false
	}
	return e.Attempts[len(e.Attempts)-1], true
}

// record adds an attempt, in place of the open one. Copies of the execution are left as they were.
func (e *Execution) record(attempt Attempt) {
	closed := len(e.Attempts)
	if e.Status == Running {
		closed--
	}
	e.Attempts = append(e.Attempts[:closed:closed], attempt)
	if e.StartedAt.IsZero() {
		e.StartedAt = attempt.StartedAt
	}
}

// failedAttempts counts the attempts that used up a try.
func (e *Execution) failedAttempts() int {
	failed := 0
	for _, attempt := range e.Attempts {
		if attempt.Error != nil && attempt.Error.Code != CodeInterrupted {
			failed++
		}
	}
	return failed
}

// Lane groups the runs of a schedule that take turns.
type Lane int

// The lanes. In the serial and backfill lanes, one run goes ahead and the rest are held behind it.
const (
	SerialLane Lane = iota
	ParallelLane
	BackfillLane
	laneCount
)

// Stage is where a run stands in the queue. The numbers are stored.
type Stage int

// The stages.
const (
	Held    Stage = 0 // behind another run in its lane
	Delayed Stage = 1 // until ReadyAt
	Ready   Stage = 2
	Claimed Stage = 3
	// Reserved runs are held for as long as their node lives, with no lease of their own, until they begin.
	Reserved Stage = 4
)

// Run is an unfinished execution, with its place in the queue and the definition that it runs.
type Run struct {
	Execution
	Definition *Definition

	Line    Line
	Lane    Lane
	Stage   Stage
	ReadyAt time.Time
	// Token fences a claim: only its holder may record anything.
	Token uuid.UUID
	// CatchingUp marks an overdue slot that catchUp ALL runs, which a later slot does not replace.
	CatchingUp bool
	// Crashes counts the nodes that died while they held the run.
	Crashes int
	// PreparedOn is the schedule as the run's preparation left it, on the node that prepared it. Whatever
	// takes the run from that node changes the schedule, so while this is current, the run is still the node's.
	// Recording the run's success uses it up.
	PreparedOn *Schedule
	// StopReason asks the node that is sending a write to stop it, and to report how far it got.
	StopReason string
}

// Claim is a node's hold on a run, as the store has it now.
type Claim struct {
	Execution, Schedule, Token uuid.UUID
	StopReason                 string
}

// Claim returns the hold that the run's node has on it.
func (r *Run) Claim() Claim { return Claim{Execution: r.ID, Schedule: r.Schedule, Token: r.Token} }

// A run whose nodes keep dying is first set apart, and blamed only if they go on dying.
const (
	crashesToSetApart = 2
	crashesToBlame    = 5
)

// NeedsDurableStart reports whether an attempt must be recorded before its statement is sent.
func (r *Run) NeedsDurableStart() bool { return r.Definition.Statement.Access == Write || r.Line.Apart }

// Priority orders a tenant's runs, lowest first. Backfills come behind all live work.
func (r *Run) Priority() int {
	if r.Lane == BackfillLane {
		return r.Definition.Policy.Priority + LastPriority
	}
	return r.Definition.Policy.Priority
}

// Line is the runs that wait for the same thing. Workers are shared out between lines.
type Line struct {
	Tenant TenantID
	Source SourceName
	// Apart runs are suspected of killing nodes. A node runs one of them at a time.
	Apart bool
}
