package schedule

import (
	"bytes"
	"errors"
	"time"

	"github.com/google/uuid"
)

// Schedule is a definition, and how far it has come.
type Schedule struct {
	State
	*Definition
	// Holidays are the dates of the definition's calendar, as they stand now.
	Holidays Dates
}

// State is the part of a schedule that its runs change.
type State struct {
	ID     uuid.UUID
	Tenant TenantID
	// Version counts the writes of this state. One that was read without a lock is written only if it still matches.
	Version      int64
	Revision     int
	Status       Status
	StatusReason string
	// AutoDisabled is set if the service disabled the schedule, as against a person.
	AutoDisabled bool
	// AwaitedSource is the source whose outage disabled the schedule, and whose return will enable it.
	AwaitedSource SourceName
	// Deleted schedules are hidden, and stay only until their history and results have been removed.
	Deleted              bool
	CreatedAt, UpdatedAt time.Time

	// NextSlot is the first slot not yet dealt with; LastSlot is the last that was.
	NextSlot, LastSlot time.Time
	// DueAt is when to look at the schedule again: NextSlot plus jitter, or the end of its window. It is zero while chained.
	DueAt time.Time
	// Prepared is LastSlot's run, from its preparation until anything else is done with it or behind it.
	// Until then the state holds it, under the token ReservedBy, and the queue does not.
	Prepared, ReservedBy uuid.UUID
	SlotBeforePrepared   time.Time
	// Ticks counts the slots that were given a run. ScheduledRuns leaves out those skipped afterwards.
	Ticks, ScheduledRuns int64
	// Unfinished counts the runs in each lane.
	Unfinished [laneCount]int
	// HistoryLength counts the executions that are stored.
	HistoryLength int64

	Statistics
	// LastSuccess is the latest scheduled time that has succeeded, backfills aside.
	LastSuccess time.Time
	// OutageFailures counts those of ConsecutiveFailures that could not reach the source.
	OutageFailures int
	// FailureNotified is set from a failure's notice until the notice of recovery.
	FailureNotified bool
	// SkipNotified is set from the notice of a skipped write until a run ends.
	SkipNotified bool
	AlertMemory  AlertMemory
}

// Statistics sums up a schedule's executions, each counted once, after its last attempt.
type Statistics struct {
	SuccessCount, FailureCount int64
	ConsecutiveFailures        int
	LastExecutedAt             time.Time
	LastExecutionStatus        ExecutionStatus
	LastExecutionID            uuid.UUID
}

// Unchanged is how much of a state need not be written.
type Unchanged int

// Tallies are what a run's success changes. Progress adds what passing a slot does.
const (
	Nothing Unchanged = iota
	AllButProgress
	AllButTallies
)

func (s State) unchangedFrom(before *State) Unchanged {
	s.Unfinished[SerialLane], s.Unfinished[ParallelLane] = before.Unfinished[SerialLane], before.Unfinished[ParallelLane]
	s.Prepared, s.SlotBeforePrepared, s.LastSuccess = before.Prepared, before.SlotBeforePrepared, before.LastSuccess
	s.SuccessCount, s.LastExecutedAt = before.SuccessCount, before.LastExecutedAt
	s.LastExecutionStatus, s.LastExecutionID = before.LastExecutionStatus, before.LastExecutionID
	if s == *before {
		return AllButTallies
	}
	s.NextSlot, s.LastSlot, s.DueAt, s.ReservedBy = before.NextSlot, before.LastSlot, before.DueAt, before.ReservedBy
	s.Ticks, s.ScheduledRuns, s.HistoryLength = before.Ticks, before.ScheduledRuns, before.HistoryLength
	if s == *before {
		return AllButProgress
	}
	return Nothing
}

// NewID returns an id that sorts by the time of its making.
func NewID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// CompareIDs orders ids as the store does.
func CompareIDs(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }

// Timetable fails if the stored definition cannot be used.
func (d *Definition) Timetable() (Timetable, error) {
	if d.Defect != "" {
		return Timetable{}, errors.New(d.Defect)
	}
	return d.Timing.Timetable()
}

// LiveRuns counts the unfinished runs that the overlap rule considers.
func (s *Schedule) LiveRuns() int { return s.Unfinished[SerialLane] + s.Unfinished[ParallelLane] }

// UnfinishedRuns counts the runs that have not ended.
func (s *State) UnfinishedRuns() int {
	return s.Unfinished[SerialLane] + s.Unfinished[ParallelLane] + s.Unfinished[BackfillLane]
}

func (s *Schedule) line() Line { return Line{Tenant: s.Tenant, Source: s.Statement.Source()} }

func (s *Schedule) hasRunsLeft() bool {
	return s.Timing.MaxRuns == 0 || s.ScheduledRuns < s.Timing.MaxRuns
}

// planAfter aims an active schedule at its first slot after the given time.
func (s *Schedule) planAfter(table Timetable, after time.Time) {
	s.NextSlot, s.DueAt = time.Time{}, time.Time{}
	if !s.hasRunsLeft() {
		return
	}
	after = Later(after, s.LastSlot)
	if slot, ok := table.Next(after); ok {
		s.NextSlot, s.DueAt = slot, slot.Add(s.Timing.jitter(s.ID))
	} else if _, cutShort := table.Pattern.Next(after); cutShort {
		s.DueAt = s.Timing.End.Add(time.Microsecond)
	}
}

// setStatus leaves no slot planned, so an active schedule must be planned afterwards.
func (s *Schedule) setStatus(status Status, reason string, now time.Time) {
	s.Status, s.StatusReason, s.UpdatedAt = status, reason, now
	s.AutoDisabled, s.AwaitedSource = false, ""
	s.NextSlot, s.DueAt = time.Time{}, time.Time{}
}

// closeIfSpent ends an active schedule that has no slot left.
func (s *Schedule) closeIfSpent(now time.Time) {
	switch {
	case s.Status != Active || !s.NextSlot.IsZero() || s.DueAt.After(now):
	case !s.DueAt.IsZero():
		s.setStatus(Expired, "its endTime has passed", now)
	case s.LiveRuns() > 0:
	case !s.hasRunsLeft():
		s.setStatus(Completed, "it has made its maxRuns runs", now)
	case s.LastSlot.IsZero() || s.Timing.Type == Once && s.LastSlot.Before(s.Timing.Start):
		s.setStatus(Expired, "its time passed while it was not active", now)
	default:
		s.setStatus(Completed, "its timetable has no further slot", now)
	}
}
