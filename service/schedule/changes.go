package schedule

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Changes is what one transaction does to schedules that it has locked.
// Its methods are the rules; the exported fields are what the store then writes.
type Changes struct {
	Now    time.Time
	Limits Limits
	// Reservation, if set, has runs prepared for the schedules that are ready for it.
	Reservation Reservation
	Writes

	// Timers and Signals are announced once the transaction has committed.
	Timers  []Timer
	Signals map[Signal]bool

	// trace is given to new runs.
	trace   string
	seen    map[*Schedule]*seenSchedule
	inOrder []*seenSchedule
	// runs holds every run added or changed, which is newer than the store's copy.
	runs        map[uuid.UUID]*Run
	withdrawals []withdrawal
	// vacated holds the lanes whose leading run has ended while others were held.
	vacated   map[LaneKey]*Schedule
	backfills map[uuid.UUID]*backfillTally
}

type seenSchedule struct {
	schedule *Schedule
	before   State
	written  bool
	// timerSpent is set if the schedule's timer has gone off, so that it needs another even if it is unchanged.
	timerSpent bool
}

// spareSeen keeps a herd from making a copy of every state that it touches.
var spareSeen = sync.Pool{New: func() any { return new(seenSchedule) }}

func (seen *seenSchedule) needsTimer(s *Schedule, now time.Time) bool {
	return !s.DueAt.IsZero() && (seen.timerSpent || !s.DueAt.Equal(seen.before.DueAt) || !s.DueAt.After(now))
}

// Writes is the rows that a transaction changes.
type Writes struct {
	Created, Touched []*Schedule
	// Restated schedules, which are among those, have a new Standing.
	Restated []*Schedule
	// Unchanged is what is as it was in all of the touched schedules.
	Unchanged Unchanged
	// Revisions are new. Each also renames its schedule.
	Revisions []Revision
	Deleted   []uuid.UUID
	// Added runs are new; Updated ones have changed in any way; Begun ones have only recorded their open attempt.
	Added, Updated, Begun []*Run
	// Reserved runs, which are among the added, have been prepared. Committed ones were, and now join the queue unless they have ended.
	Reserved, Committed []*Run
	// Claimed runs were reserved, and get a Lease of their own.
	Claimed []Claim
	Lease   time.Duration
	// Unprepared runs are removed without trace.
	Unprepared []uuid.UUID
	// RevokedSlots lists the slots of runs that are taken from the nodes that had reserved them.
	RevokedSlots []time.Time
	Backfills    []*Backfill
	Results      []Result
	Deliveries   []Delivery
	// Deadlines are new. Met holds successes, each of which lifts its slot's deadline if it came in time.
	Deadlines, Met []Deadline
	// Usage is added to what each tenant uses.
	Usage map[TenantID]*Amounts
}

// LaneKey is one lane of one schedule.
type LaneKey struct {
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
	// Monitor may be nil.
	Monitor Monitor
}

// Apply runs decide in a transaction, then writes and announces the changes that it made.
func (l Ledger) Apply(ctx context.Context, decide func(tx Store, changes *Changes) error) error {
	return l.Store.Atomically(ctx, func(tx Store) error {
		changes := NewChanges(Now(), l.Limits)
		if l.Monitor != nil {
			changes.trace = l.Monitor.Trace(ctx)
			tx.AfterCommit(func() { l.Monitor.Committed(&changes.Writes) })
		}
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
		seen: map[*Schedule]*seenSchedule{}, runs: map[uuid.UUID]*Run{},
		vacated: map[LaneKey]*Schedule{}, backfills: map[uuid.UUID]*backfillTally{},
	}
}

// Expect makes room, before any change, for changes to so many schedules and runs.
func (c *Changes) Expect(count int) {
	c.seen, c.runs = make(map[*Schedule]*seenSchedule, count), make(map[uuid.UUID]*Run, count)
	c.Touched, c.Updated, c.Committed = make([]*Schedule, 0, count), make([]*Run, 0, count), make([]*Run, 0, count)
	c.inOrder = make([]*seenSchedule, 0, count)
}

// save settles what follows from the changes but needs more rows, and writes it all.
func (c *Changes) save(ctx context.Context, tx Store) error {
	if err := c.withdrawRuns(ctx, tx); err != nil {
		return err
	}
	if err := c.tallyBackfills(ctx, tx); err != nil {
		return err
	}
	if len(c.Revisions) == 0 {
		c.Unchanged = AllButTallies
	}
	// In this order, new runs go into the store's indexes from one end to the other.
	slices.SortFunc(c.inOrder, func(a, b *seenSchedule) int { return CompareIDs(a.before.ID, b.before.ID) })
	for _, seen := range c.inOrder {
		s := seen.schedule
		if seen.written {
			s.closeIfSpent(c.Now)
		}
		if c.prepare(s); seen.needsTimer(s, c.Now) {
			c.Timers = append(c.Timers, Timer{Kind: SlotTimer, ID: s.ID, At: c.nextLook(s)})
		}
		if s.Standing() != seen.before.Standing() {
			c.Restated = append(c.Restated, s)
		}
		c.Unchanged = min(c.Unchanged, s.unchangedFrom(&seen.before))
	}
	for _, seen := range c.inOrder {
		spareSeen.Put(seen)
	}
	c.seen, c.inOrder = nil, nil
	if err := tx.Write(ctx, &c.Writes); err != nil {
		return err
	}
	return c.advanceLanes(ctx, tx)
}

// nextLook is when a schedule's timer should go off: in time to prepare its slot, unless that has just been ruled out.
func (c *Changes) nextLook(s *Schedule) time.Time {
	if early := s.DueAt.Add(-Lead); early.After(c.Now) || c.Reservation.Wants == nil && s.preparable(c.Now) {
		return early
	}
	return s.DueAt
}

func (c *Changes) see(s *Schedule) *seenSchedule {
	seen := c.seen[s]
	if seen == nil {
		seen = spareSeen.Get().(*seenSchedule)
		*seen = seenSchedule{schedule: s, before: s.State}
		c.seen[s], c.inOrder = seen, append(c.inOrder, seen)
	}
	return seen
}

// touch must come before any change to a schedule.
func (c *Changes) touch(s *Schedule) {
	if seen := c.see(s); !seen.written {
		seen.written = true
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
