package schedule

import (
	"fmt"
	"time"

	"qsched/service/recurrence"
)

// Allowance bounds what one call of Fire adds.
type Allowance struct {
	// Slots is about how many runs to add. If more are due, the schedule stays due.
	Slots int
	// TenantFull is set if the tenant has reached its quota of waiting executions.
	TenantFull bool
}

// Fire deals with a schedule's due slots: each gets a run, or a record of why not.
func (c *Changes) Fire(s *Schedule, allowance Allowance) {
	c.see(s).timerSpent = true
	if s.Status == Active && !s.DueAt.IsZero() && !s.DueAt.After(c.Now) {
		c.fireThrough(s, c.Now.Add(-s.Timing.jitter(s.ID)), allowance)
	}
}

// settle fires every slot up to now, without waiting out jitter, so that a change drops none.
func (c *Changes) settle(s *Schedule) {
	if s.Status == Active {
		c.fireThrough(s, c.Now, Allowance{Slots: c.Limits.WaitingPerSchedule + 1})
	}
}

func (c *Changes) fireThrough(s *Schedule, through time.Time, allowance Allowance) {
	c.touch(s)
	table, err := s.Timetable()
	if err != nil {
		c.disableSpoiled(s, err)
		return
	}
	f := firing{Changes: c, s: s, table: table, open: s.Holidays.Except(table, table.Zone), through: through, tenantFull: allowance.TenantFull}
	f.skipHolidays()
	if !f.slotIsDue() {
		return
	}
	f.catchingUp = f.severalAreDue() || through.Sub(s.NextSlot) > LateAfter
	if f.catchingUp && s.Policy.CatchUp != CatchUpAll {
		f.skipMissed()
	}
	// A lone slot is never left over, as the next call would not know it for catching up.
	for fired := 0; f.slotIsDue() && (fired < allowance.Slots || !f.severalAreDue()); fired++ {
		f.fireNext()
		f.skipHolidays()
	}
}

// firing walks one schedule's slots, up to a time.
type firing struct {
	*Changes
	s     *Schedule
	table Timetable
	// open is the timetable without its holidays.
	open       recurrence.Rule
	through    time.Time
	tenantFull bool
	// catchingUp slots run in order, and the overlap rule does not drop them.
	catchingUp bool
}

func (f *firing) slotIsDue() bool { return !f.s.NextSlot.IsZero() && !f.s.NextSlot.After(f.through) }

func (f *firing) severalAreDue() bool {
	second, ok := f.open.Next(f.s.NextSlot)
	return ok && !second.After(f.through)
}

// skipHolidays passes the due slots that the calendar leaves out. They are not missed, so nobody is told.
func (f *firing) skipHolidays() {
	if !f.slotIsDue() || !f.s.Holidays.Has(f.s.NextSlot, f.table.Zone) {
		return
	}
	through := f.through
	if reopens, ok := f.open.Next(f.s.NextSlot); ok && !reopens.After(through) {
		through = JustBefore(reopens)
	}
	f.recordSkip(through, fmt.Sprintf("its date is in the calendar %q", f.s.Timing.Calendar))
}

// skipMissed leaves only the slot that the LATEST or NONE rule runs, if any.
func (f *firing) skipMissed() {
	latest, _ := recurrence.Latest(f.open, JustBefore(f.s.NextSlot), f.through)
	if f.s.Policy.CatchUp == CatchUpNone && f.through.Sub(latest) > LateAfter {
		f.skipThrough(latest, "it was over a minute late, and catchUp is NONE")
		return
	}
	reason := fmt.Sprintf("a later slot was already due, and catchUp is %s", f.s.Policy.CatchUp)
	if latest.After(f.s.NextSlot) {
		f.skipThrough(JustBefore(latest), reason)
	}
	if f.s.Policy.Overlap == OverlapSkip {
		// Otherwise a slow query would gain one more waiting run at each delay.
		f.withdraw(f.s, false, func(run *Run) {
			if run.Trigger == BySchedule && run.Stage == Held && run.ScheduledAt.Before(latest) {
				f.skipUnstarted(f.s, run, reason)
				f.notifySkipped(f.s, run)
			}
		})
	}
}

func (f *firing) fireNext() {
	s, slot := f.s, f.s.NextSlot
	busy := s.LiveRuns() > 0
	switch {
	case busy && s.Policy.Overlap == OverlapSkip && !f.catchingUp:
		f.skipThrough(slot, "an earlier run was unfinished, and overlap is SKIP")
	case s.LiveRuns() > f.Limits.WaitingPerSchedule:
		f.skipThrough(f.through, fmt.Sprintf("the schedule had %d runs waiting, the limit (QSCHED_MAX_WAITING_PER_SCHEDULE)", f.Limits.WaitingPerSchedule))
	case busy && f.tenantFull:
		f.skipThrough(f.through, "the tenant had reached its quota of waiting executions (maxWaitingExecutions)")
	default:
		f.run(slot)
	}
}

func (f *firing) run(slot time.Time) {
	s := f.s
	inOrder := f.catchingUp && s.Policy.CatchUp == CatchUpAll
	if s.Policy.Overlap == OverlapReplace && !inOrder {
		f.withdraw(s, false, func(run *Run) {
			if run.ScheduledAt.Before(slot) && !run.CatchingUp {
				f.Cancel(s, run, "a later slot replaced it, as overlap is REPLACE")
			}
		})
	}
	run := f.admit(s, f.table, slot)
	if run.CatchingUp = inOrder; inOrder {
		f.enqueue(s, run, SerialLane)
	} else {
		f.enqueue(s, run, s.liveLane())
	}
}

// admit gives a slot its run, and moves the schedule past it.
func (c *Changes) admit(s *Schedule, table Timetable, slot time.Time) *Run {
	run := c.newRun(s, BySchedule, slot)
	s.Ticks++
	s.ScheduledRuns++
	run.Tick = s.Ticks
	c.setDeadline(s, run)
	s.pass(table, slot)
	return run
}

// skipThrough passes slots that should have run.
func (f *firing) skipThrough(through time.Time, reason string) {
	run := f.recordSkip(through, reason)
	f.setDeadline(f.s, run)
	f.notifySkipped(f.s, run)
}

// recordSkip leaves one record for the slots from the next up to the given time.
func (f *firing) recordSkip(through time.Time, reason string) *Run {
	run := f.newRun(f.s, BySchedule, f.s.NextSlot)
	run.Status, run.Reason, run.FinishedAt = Skipped, reason, f.Now
	run.SkippedThrough, _ = recurrence.Latest(f.table, run.ScheduledAt, through)
	f.s.pass(f.table, Later(run.ScheduledAt, run.SkippedThrough))
	return run
}

func (s *Schedule) pass(table Timetable, slot time.Time) {
	s.LastSlot = slot
	s.planAfter(table, slot)
}

func (s *Schedule) liveLane() Lane {
	if s.Policy.Overlap == OverlapAllow {
		return ParallelLane
	}
	return SerialLane
}

// Trigger adds a run for now. It waits its turn and is never skipped.
func (c *Changes) Trigger(s *Schedule) *Run {
	c.unprepareEarly(s)
	run := c.newRun(s, ByHand, c.Now)
	c.enqueue(s, run, s.liveLane())
	return run
}

// Retry adds a run of the present revision with the slot values of an execution that has ended.
func (c *Changes) Retry(s *Schedule, of *Execution) (*Run, error) {
	if !of.Status.Ended() {
		return nil, Errorf(Conflict, "the execution is %s; wait for it to end, or cancel it, before you retry it", of.Status)
	}
	c.unprepareEarly(s)
	run := c.newRun(s, ByHand, of.ScheduledAt)
	run.RetryOf, run.Tick, run.LastSuccess = of.ID, of.Tick, of.LastSuccess
	c.enqueue(s, run, s.liveLane())
	return run, nil
}
