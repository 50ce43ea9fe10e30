package dispatcher

import (
	"context"
	"runtime"
	"slices"
	"time"

	"qsched/service/schedule"
	"qsched/service/slice"
)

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
	case schedule.CodeOf(err) != schedule.Stale: // that one is sure to have rolled back
		d.reserve.drop() // it may have committed, and left runs that the node does not know it holds
	}
	return err
}

// unreserve hands a line's due runs back to the store, where they take their turns with everyone's.
// It goes a batch at a time, so that other tenants' outcomes do not wait behind a herd.
func (d *Dispatcher) unreserve(line schedule.Line) {
	d.pool.giveUp(jobsOf(d.reserve.take(line, max(1, batchSize-d.reports.length()))))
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
		// Garbage is better collected a little before a herd than in the middle of it.
		if soon := time.Now().Add(time.Second); d.reserve.hasHerd(soon, soon.Add(d.heartbeat())) {
			go runtime.GC()
		}
		return false, err
	}}.run(ctx, d.Logger)
}

// releaseLapsed frees a batch of the runs that are reserved under tokens which nobody renews, and reports whether
// there were any. Those that were never started can go at any time, as nothing is lost with them.
func (d *Dispatcher) releaseLapsed(ctx context.Context, startedToo bool) (bool, error) {
	own, _ := d.reserve.offer()
	lapsed, startedThrough, err := d.Store.LapsedReservation(ctx, own, startedToo, batchSize)
	if err != nil || len(lapsed) == 0 {
		return false, err
	}
	return true, d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		schedules, err := lockSchedulesOf(ctx, tx, lapsed)
		if err != nil {
			return err
		}
		runs, err := tx.Runs(ctx, executionsOf(lapsed))
		for _, run := range lapsed {
			if s := schedules[run.Schedule]; s != nil && s.Prepared == run.ID {
				runs = append(runs, s.PreparedRun())
			}
		}
		for _, run := range runs {
			if run.Stage == schedule.Reserved { // it may have begun before the lock
				changes.Release(schedules[run.Schedule], run, !run.ScheduledAt.After(startedThrough))
			}
		}
		return err
	})
}

// releaseAllLapsed comes before firing overdue slots, so that the catch-up rule sees all of a schedule's.
func (d *Dispatcher) releaseAllLapsed(ctx context.Context, startedToo bool) (err error) {
	for more := true; more && err == nil; {
		more, err = d.releaseLapsed(ctx, startedToo)
	}
	return err
}

// endReservation frees what a stopping node has reserved, so that the other nodes run it on time.
func (d *Dispatcher) endReservation(ctx context.Context) error {
	if err := d.claimStarted(ctx, d.pool.jobs()); err != nil {
		return err
	}
	token, _ := d.reserve.offer()
	d.reserve.drop()
	if err := d.Store.RenewReservation(ctx, schedule.Lease{Token: token}, time.Time{}); err != nil {
		return err
	}
	return d.releaseAllLapsed(ctx, true)
}

// claimStarted gives the reserved runs that the node has started leases of their own, so that they outlast its reservation.
func (d *Dispatcher) claimStarted(ctx context.Context, jobs []*job) error {
	started := slices.DeleteFunc(slice.Map(jobs, runOf), func(run *schedule.Run) bool { return run.Stage != schedule.Reserved })
	if len(started) == 0 {
		return nil
	}
	return d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		schedules, err := lockSchedulesOf(ctx, tx, started)
		for _, run := range started {
			if s := schedules[run.Schedule]; s != nil {
				changes.Claim(s, run, d.Lease)
			}
		}
		return err
	})
}
