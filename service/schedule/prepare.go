package schedule

import (
	"time"

	"github.com/google/uuid"
)

// Lead is how long before a slot its run may be prepared: recorded, and reserved for a node, so that
// at the slot only the statement and its outcome are left to do. Nobody can see a prepared run
// until its time, and any change to the schedule before then takes it back as if it had never been.
//
// It is not a whole number of seconds, so that preparing later slots does not compete with starting these.
const Lead = 9600 * time.Millisecond

// RevocationsKeptFor is how long after a slot the store remembers that a run was revoked at it.
const RevocationsKeptFor = 30 * time.Minute

// Reservation is a node's offer to take prepared runs.
type Reservation struct {
	Token uuid.UUID
	Wants func(Line) bool
}

// preparable reports whether the next slot is sure to get a run at once, unless somebody changes the schedule.
// Jitter asks for lateness, a calendar changes apart from its schedules, and Trino or a workflow takes far longer than our start.
func (s *Schedule) preparable(now time.Time) bool {
	return s.Status == Active && s.NextSlot.After(now) && s.NextSlot.Sub(now) <= Lead && s.LiveRuns() == 0 &&
		s.Timing.JitterSeconds == 0 && s.Timing.Calendar == "" && s.Statement.Engine != Trino && s.Statement.Workflow == nil
}

func (c *Changes) prepare(s *Schedule) {
	if c.Reservation.Wants == nil || !s.preparable(c.Now) || !c.Reservation.Wants(s.line()) {
		return
	}
	table, err := s.Timetable()
	if err != nil {
		return // it is disabled when its slot comes
	}
	c.touch(s)
	before := s.LastSlot
	run := c.admit(s, table, s.NextSlot)
	s.join(run, s.liveLane())
	run.Stage, run.Token, run.PreparedOn = Reserved, c.Reservation.Token, s
	s.Prepared, s.ReservedBy, s.SlotBeforePrepared = run.ID, run.Token, before
	if !s.NextSlot.IsZero() && s.NextSlot.Sub(s.LastSlot) <= Lead {
		s.DueAt = time.Time{}
	}
	c.Reserved = append(c.Reserved, run)
}

// PreparedRun returns the run that the state holds. Whatever would alter it commits it first.
func (s *Schedule) PreparedRun() *Run {
	run := s.runAt(s.Prepared, BySchedule, s.LastSlot)
	run.Tick, run.Line, run.Stage, run.Token = s.Ticks, s.line(), Reserved, s.ReservedBy
	if s.Unfinished[ParallelLane] > 0 {
		run.Lane = ParallelLane
	}
	return run
}

// awaitsPrepared reports whether the schedule's last slot has been prepared, and is still to come.
func (s *State) awaitsPrepared(now time.Time) bool {
	return s.Prepared != uuid.Nil && s.Status == Active && s.LastSlot.After(now)
}

// chained reports whether the next slot follows so soon that the prepared run's outcome will prepare it.
// Nothing else need look at such a schedule, so it has no timer, and its runs change no index of due times.
func (s *State) chained() bool {
	return s.Prepared != uuid.Nil && s.DueAt.IsZero() && !s.NextSlot.IsZero()
}

// unprepareEarly comes before anything that could alter what the next slot does.
func (c *Changes) unprepareEarly(s *Schedule) {
	if s.awaitsPrepared(c.Now) {
		c.unprepare(s)
	}
}

// unprepare undoes prepare. Removing the run fences out the node that it was reserved for.
func (c *Changes) unprepare(s *Schedule) {
	c.touch(s)
	c.Unprepared, c.RevokedSlots = append(c.Unprepared, s.Prepared), append(c.RevokedSlots, s.LastSlot)
	c.Met = append(c.Met, Deadline{Schedule: s.ID, ScheduledAt: s.LastSlot, At: s.LastSlot})
	s.Unfinished[s.liveLane()]--
	s.HistoryLength--
	s.Ticks--
	s.ScheduledRuns--
	s.NextSlot, s.DueAt, s.LastSlot = s.LastSlot, s.LastSlot, s.SlotBeforePrepared
	s.Prepared, s.SlotBeforePrepared = uuid.Nil, time.Time{}
}

// commit makes a prepared run an ordinary one, that can no longer be taken back and counts against the quota.
func (c *Changes) commit(s *Schedule) {
	if s.Prepared != uuid.Nil {
		c.commitIf(s, s.PreparedRun())
	}
}

func (c *Changes) commitIf(s *Schedule, run *Run) {
	if s.Prepared != run.ID {
		return
	}
	c.touch(s)
	c.Committed = append(c.Committed, run)
	c.UsageOf(s.Tenant).UnfinishedRuns++
	if s.chained() {
		s.DueAt = s.NextSlot
	}
	s.Prepared, s.SlotBeforePrepared = uuid.Nil, time.Time{}
}

// Claim gives a reserved run a lease of its own, if it is still its node's.
func (c *Changes) Claim(s *Schedule, run *Run, lease time.Duration) {
	c.commitIf(s, run)
	c.Claimed, c.Lease = append(c.Claimed, run.Claim()), lease
}

// Release frees a reserved run whose node has gone. If the node never came to start it, and
// it is not simply the slot that is due now, its slot is fired afresh, under the catch-up rule.
func (c *Changes) Release(s *Schedule, run *Run, mayHaveStarted bool) {
	c.RevokedSlots = append(c.RevokedSlots, run.ScheduledAt)
	late := c.Now.Sub(run.ScheduledAt)
	dueNow := late >= 0 && late <= LateAfter && (s.NextSlot.IsZero() || s.NextSlot.After(c.Now))
	switch {
	case run.Status == Running:
		c.Finish(s, run, Crashed(run, c.Now))
	case mayHaveStarted && late >= 0 || dueNow || s.Prepared != run.ID || s.Status != Active:
		c.Finish(s, run, Outcome{})
	default:
		c.unprepare(s)
	}
}
