package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Changes is what one transaction does to schedules that it has locked.
// Its methods are the rules; the exported fields are what the store then writes.
type Changes struct {
	Now    time.Time
	Limits Limits
	Writes

	// Timers and Signals are announced once the transaction has committed.
	Timers  []Timer
	Signals map[Signal]bool

	// dueBefore holds each touched schedule's DueAt as it was read.
	dueBefore map[*Schedule]time.Time
	// runs holds every run added or changed, which is newer than the store's copy.
	runs        map[uuid.UUID]*Run
	withdrawals []withdrawal
	// vacated holds the lanes whose leading run has ended while others were held.
	vacated   map[ScheduleLane]*Schedule
	backfills map[uuid.UUID]*backfillTally
}

// Writes is the rows that a transaction changes.
type Writes struct {
	Created, Touched []*Schedule
	// Revisions are new. Each also renames its schedule.
	Revisions []Revision
	Deleted   []uuid.UUID
	// Added runs are new; Updated ones have changed in any way; Begun ones have only recorded their open attempt.
	Added, Updated, Begun []*Run
	Backfills             []*Backfill
	Results               []Result
	Deliveries            []Delivery
	// Deadlines are new. Met holds successes, each of which lifts its slot's deadline if it came in time.
	Deadlines, Met []Deadline
	// Usage is added to what each tenant uses.
	Usage map[TenantID]*Amounts
}

// ScheduleLane is one lane of one schedule.
type ScheduleLane struct {
	Schedule uuid.UUID
	Lane     Lane
}

// Announcer tells nodes of committed changes. It never blocks or fails.
type Announcer interface {
	Announce(timers []Timer, signals map[Signal]bool)
}

// Ledger runs transactions that change schedules.
type Ledger struct {
	Store     Store
	Announcer Announcer
	Limits    Limits
}

// Apply runs decide in a transaction, then writes and announces the changes that it made.
func (l Ledger) Apply(ctx context.Context, decide func(tx Store, changes *Changes) error) error {
	return l.Store.Atomically(ctx, func(tx Store) error {
		changes := NewChanges(Now(), l.Limits)
		if err := decide(tx, changes); err != nil {
			return err
		}
		if err := changes.save(ctx, tx); err != nil {
			return err
		}
		tx.AfterCommit(func() { l.Announcer.Announce(changes.Timers, changes.Signals) })
		return nil
	})
}

// NewChanges returns an empty set of changes, made at the given time.
func NewChanges(now time.Time, limits Limits) *Changes {
	return &Changes{
		Now: now, Limits: limits, Signals: map[Signal]bool{},
		dueBefore: map[*Schedule]time.Time{}, runs: map[uuid.UUID]*Run{},
		vacated: map[ScheduleLane]*Schedule{}, backfills: map[uuid.UUID]*backfillTally{},
	}
}

// save settles what follows from the changes but needs more rows, and writes it all.
func (c *Changes) save(ctx context.Context, tx Store) error {
	if err := c.withdrawRuns(ctx, tx); err != nil {
		return err
	}
	if err := c.tallyBackfills(ctx, tx); err != nil {
		return err
	}
	for s, before := range c.dueBefore {
		s.closeIfSpent(c.Now)
		if !s.DueAt.IsZero() && (!s.DueAt.Equal(before) || !s.DueAt.After(c.Now)) {
			c.Timers = append(c.Timers, Timer{Kind: SlotTimer, ID: s.ID, At: s.DueAt})
		}
	}
	if err := tx.Write(ctx, &c.Writes); err != nil {
		return err
	}
	return c.advanceLanes(ctx, tx)
}

// touch must come before any change to a schedule.
func (c *Changes) touch(s *Schedule) {
	if _, ok := c.dueBefore[s]; !ok {
		c.dueBefore[s] = s.DueAt
		c.Touched = append(c.Touched, s)
	}
}

func (c *Changes) update(run *Run) {
	if _, ok := c.runs[run.ID]; !ok {
		c.runs[run.ID] = run
		c.Updated = append(c.Updated, run)
	}
}

// UsageOf returns the tenant's entry in Usage, to be added to.
func (w *Writes) UsageOf(tenant TenantID) *Amounts {
	if w.Usage == nil {
		w.Usage = map[TenantID]*Amounts{}
	}
	if w.Usage[tenant] == nil {
		w.Usage[tenant] = &Amounts{}
	}
	return w.Usage[tenant]
}
