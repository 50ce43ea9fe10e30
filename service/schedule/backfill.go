package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/recurrence"
)

// Backfill is a request to run a span of past slots.
type Backfill struct {
	BackfillFacts
	Schedule uuid.UUID
	Tenant   TenantID
	Count    int
}

// Ended reports whether every run of the backfill has.
func (b *Backfill) Ended() bool { return b.Succeeded+b.Failed+b.Cancelled == b.Count }

// Slots returns a rule's slots from one time to another, inclusive. It gives up past the limit.
func Slots(rule recurrence.Rule, from, to time.Time, limit int) (slots []time.Time, ok bool) {
	for slot, more := rule.Next(JustBefore(from)); more && !slot.After(to); slot, more = rule.Next(slot) {
		if len(slots) == limit {
			return nil, false
		}
		slots = append(slots, slot)
	}
	return slots, true
}

// Backfill adds a run for each slot. They go one at a time, in order.
func (c *Changes) Backfill(s *Schedule, table Timetable, from, to time.Time, slots []time.Time) *Backfill {
	backfill := &Backfill{BackfillFacts: BackfillFacts{ID: NewID(), From: from, To: to}, Schedule: s.ID, Tenant: s.Tenant, Count: len(slots)}
	c.Backfills = append(c.Backfills, backfill)
	usesLastSuccess := slices.Contains(s.Statement.Names, "last_success_time")
	for _, slot := range slots {
		run := c.newRun(s, ByBackfill, slot)
		run.Backfill, run.LastSuccess = backfill.ID, time.Time{}
		if usesLastSuccess { // so that each slot covers its own period
			run.LastSuccess, _ = table.Previous(slot)
		}
		c.enqueue(s, run, BackfillLane)
	}
	return backfill
}

// CancelBackfill cancels those of a backfill's runs that have not ended.
func (c *Changes) CancelBackfill(s *Schedule, id uuid.UUID, reason string) {
	c.withdraw(s, true, func(run *Run) {
		if run.Backfill == id {
			c.Cancel(s, run, reason)
		}
	})
}

// backfillTally counts the runs of one backfill that have ended in this transaction.
type backfillTally struct {
	schedule                     *Schedule
	succeeded, failed, cancelled int
}

func (c *Changes) countInBackfill(s *Schedule, run *Run) {
	tally := c.backfills[run.Backfill]
	if tally == nil {
		tally = &backfillTally{schedule: s}
		c.backfills[run.Backfill] = tally
	}
	switch {
	case run.Status == Success:
		tally.succeeded++
	case run.Status.IsFailure():
		tally.failed++
	default:
		tally.cancelled++
	}
}

// tallyBackfills adds the tallies to their backfills, and sums up those that have ended.
func (c *Changes) tallyBackfills(ctx context.Context, tx Store) error {
	for id, tally := range c.backfills {
		s := tally.schedule
		backfill, err := tx.Backfill(ctx, s.Tenant, id)
		if err != nil {
			return err
		}
		backfill.Succeeded += tally.succeeded
		backfill.Failed += tally.failed
		backfill.Cancelled += tally.cancelled
		c.Backfills = append(c.Backfills, backfill)
		if backfill.Ended() {
			notice := s.notice(EventBackfillEnded, nil)
			notice.Backfill = &backfill.BackfillFacts
			c.notify(s, notice, s.failureAudience())
		}
	}
	return nil
}
