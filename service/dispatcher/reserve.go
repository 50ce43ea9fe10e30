package dispatcher

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// maxReserved bounds a node's memory, and keeps a run's wait here well within schedule.LateAfter.
// Slots beyond it are fired when they come.
const maxReserved = 200_000

// reserve holds the runs that were prepared for this node, until they are due and the pool has room for them.
// One lease covers them all. The node gives them up by dropping its token, which any node then finds to have lapsed.
type reserve struct {
	// alarm rings when the first coming run is due.
	alarm *time.Timer

	mu    sync.Mutex
	token uuid.UUID
	// openUntil is how long the last renewal lets more runs be reserved.
	openUntil time.Time
	closed    bool
	count     int
	// coming holds runs by their slots, and slots lists those in order.
	coming map[time.Time][]*schedule.Run
	slots  []time.Time
	// due holds each line's runs in the order that they should start.
	due map[schedule.Line][]*schedule.Run
}

func newReserve(wake bell) *reserve {
	r := &reserve{alarm: time.AfterFunc(time.Hour, wake.ring)}
	r.drop()
	return r
}

// drop forgets every run, and the token that held them.
func (r *reserve) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.alarm.Stop()
	r.token, r.openUntil, r.count, r.slots = uuid.New(), time.Time{}, 0, nil
	r.coming, r.due = map[time.Time][]*schedule.Run{}, map[schedule.Line][]*schedule.Run{}
}

func (r *reserve) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// offer returns the present token, and whether more runs may be reserved under it.
func (r *reserve) offer() (uuid.UUID, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.token, !r.closed && r.count < maxReserved && time.Now().Before(r.openUntil)
}

// renewable returns the token to renew. Runs that were held through an outage are dropped, so that the catch-up rule gets them.
func (r *reserve) renewable() uuid.UUID {
	r.mu.Lock()
	lapsed := r.count > 0 && time.Now().After(r.openUntil)
	r.mu.Unlock()
	if lapsed {
		r.drop()
	}
	token, _ := r.offer()
	return token
}

func (r *reserve) renewed(token uuid.UUID, until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if token == r.token {
		r.openUntil = until
	}
}

func (r *reserve) add(runs []*schedule.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range runs {
		if run.Token != r.token {
			continue
		}
		slot := run.ScheduledAt
		if r.coming[slot] == nil {
			i, _ := slices.BinarySearchFunc(r.slots, slot, time.Time.Compare)
			r.slots = slices.Insert(r.slots, i, slot)
		}
		r.coming[slot] = append(r.coming[slot], run)
		r.count++
	}
	r.setAlarm()
}

func (r *reserve) setAlarm() {
	if len(r.slots) > 0 {
		r.alarm.Reset(time.Until(r.slots[0]))
	}
}

// backlog returns the lines that have runs due.
func (r *reserve) backlog(now time.Time) []schedule.Backlog {
	r.mu.Lock()
	defer r.mu.Unlock()
	unsorted := map[schedule.Line]bool{}
	for ; len(r.slots) > 0 && !r.slots[0].After(now); r.slots = r.slots[1:] {
		for _, run := range r.coming[r.slots[0]] {
			line := r.due[run.Line]
			if len(line) > 0 && byTurn(line[len(line)-1], run) > 0 {
				unsorted[run.Line] = true
			}
			r.due[run.Line] = append(line, run)
		}
		delete(r.coming, r.slots[0])
	}
	r.setAlarm()
	if now.After(r.openUntil) {
		return nil
	}
	backlog := make([]schedule.Backlog, 0, len(r.due))
	for line, runs := range r.due {
		if unsorted[line] {
			slices.SortStableFunc(runs, byTurn)
		}
		backlog = append(backlog, schedule.Backlog{Line: line, Priority: runs[0].Priority()})
	}
	return backlog
}

// take removes up to limit of a line's due runs.
func (r *reserve) take(line schedule.Line, limit int) []*schedule.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := r.due[line]
	if len(runs) > limit {
		runs, r.due[line] = runs[:limit], runs[limit:]
	} else {
		delete(r.due, line)
	}
	r.count -= len(runs)
	return runs
}

// apply is Ledger.Apply for a transaction that may prepare runs for this node.
func (d *Dispatcher) apply(ctx context.Context, decide func(schedule.Store, *schedule.Changes) error) error {
	var made *schedule.Changes
	err := d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		token, open := d.reserve.offer()
		made, changes.Reservation = changes, schedule.Reservation{Token: token, Wants: func(line schedule.Line) bool {
			return open && !d.pool.isSlow(line)
		}}
		return decide(tx, changes)
	})
	switch {
	case made == nil || len(made.Reserved) == 0:
	case err == nil:
		d.reserve.add(made.Reserved)
	default:
		d.reserve.drop() // it may have committed, and left runs that the node does not know it holds
	}
	return err
}

// unreserve hands a line's due runs back to the store, where they take their turns with everyone's.
func (d *Dispatcher) unreserve(line schedule.Line) {
	d.pool.giveUp(jobsOf(d.reserve.take(line, math.MaxInt)))
}

// reservationLease is short, so that a dead node delays its slots only a little. Losing a reservation costs nothing.
func (d *Dispatcher) reservationLease() time.Duration { return 3 * d.heartbeat() }

// reserveLoop renews the node's reservation.
func (d *Dispatcher) reserveLoop(ctx context.Context) {
	loop{name: "reserve", every: d.heartbeat(), pass: func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, d.reservationLease())
		defer cancel()
		token := d.reserve.renewable()
		until := time.Now().Add(d.reservationLease())
		var err error
		if !d.Sole {
			err = d.Store.RenewReservation(ctx, schedule.Lease{Token: token, Length: d.reservationLease()}, time.Time{})
		}
		if err == nil {
			d.reserve.renewed(token, until)
		}
		return false, err
	}}.run(ctx, d.Logger)
}

// releaseLapsed frees the runs that are reserved under tokens which nobody renews.
// Those that were never started can go at any time, as nothing is lost with them.
func (d *Dispatcher) releaseLapsed(ctx context.Context, startedToo bool) error {
	for {
		own, _ := d.reserve.offer()
		lapsed, startedThrough, err := d.Store.LapsedReservation(ctx, own, startedToo, batchSize)
		if err != nil || len(lapsed) == 0 {
			return err
		}
		err = d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
			schedules, err := lockSchedulesOf(ctx, tx, lapsed)
			if err != nil {
				return err
			}
			runs, err := tx.Runs(ctx, executionsOf(lapsed))
			for _, run := range runs {
				if run.Stage == schedule.Reserved { // it may have begun before the lock
					changes.Release(schedules[run.Schedule], run, !run.ScheduledAt.After(startedThrough))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// endReservation frees what a stopping node has reserved, so that the other nodes run it on time.
func (d *Dispatcher) endReservation(ctx context.Context) error {
	// Those that it has started get leases of their own first.
	started := mapped(d.pool.jobs(), func(j *job) schedule.Claim { return schedule.Claim{Execution: j.run.ID, Token: j.run.Token} })
	if _, err := d.Store.RenewClaims(ctx, started, d.Lease); err != nil {
		return err
	}
	token, _ := d.reserve.offer()
	d.reserve.drop()
	if err := d.Store.RenewReservation(ctx, schedule.Lease{Token: token}, time.Time{}); err != nil {
		return err
	}
	return d.releaseLapsed(ctx, true)
}
