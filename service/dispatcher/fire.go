package dispatcher

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// The sweep fires whatever the timer queue has let go overdue, so nothing is later than their sum.
const (
	sweepEvery = 500 * time.Millisecond
	sweepAfter = 250 * time.Millisecond
)

// timerLoop fires what the timer queue says is due.
func (d *Dispatcher) timerLoop(ctx context.Context) {
	loop{name: "timers", pass: d.fireTimers}.run(ctx, d.Logger)
}

func (d *Dispatcher) fireTimers(ctx context.Context) (bool, error) {
	timers, err := d.Timers.Take(ctx, batchSize)
	if err != nil {
		return false, err
	}
	var due []uuid.UUID
	for _, timer := range timers {
		if timer.Kind == schedule.SlotTimer {
			due = append(due, timer.ID)
		}
	}
	if len(due) < len(timers) {
		if err := d.readyRetries(ctx); err != nil {
			return false, err
		}
	}
	if err = d.fireByID(ctx, due); err != nil {
		d.postpone(timers)
	}
	return true, err
}

// postpone gives timers that may have gone off to prepare a slot another go, at the slot. The sweep has the rest.
func (d *Dispatcher) postpone(timers []schedule.Timer) {
	for _, timer := range timers {
		if timer.At = timer.At.Add(schedule.Lead); timer.Kind == schedule.SlotTimer && timer.At.After(time.Now()) {
			d.unarmed.add(timer)
		}
	}
}

func (d *Dispatcher) fireByID(ctx context.Context, ids []uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	return bisect(ids, func(ids []uuid.UUID) error {
		return d.fire(ctx, func(tx schedule.Store) ([]*schedule.Schedule, error) { return tx.LockSchedules(ctx, ids) })
	}, func(id uuid.UUID, err error) {
		d.Logger.Error("a schedule could not be fired", "schedule", id, "error", err)
	})
}

// sweepLoop fires what the store says is overdue, whatever the timer queue says.
func (d *Dispatcher) sweepLoop(ctx context.Context) {
	loop{name: "sweep", every: sweepEvery, pass: d.sweep}.run(ctx, d.Logger)
}

func (d *Dispatcher) sweep(ctx context.Context) (bool, error) {
	// This spares an idle node three transactions.
	if atRest, err := d.atRest(ctx); atRest || err != nil {
		return false, err
	}
	if err := errors.Join(d.releaseAllLapsed(ctx, false), d.readyRetries(ctx)); err != nil {
		return false, err
	}
	var overdue []*schedule.Schedule
	err := d.fire(ctx, func(tx schedule.Store) (_ []*schedule.Schedule, err error) {
		overdue, err = tx.LockOverdueSchedules(ctx, schedule.Now().Add(-sweepAfter), batchSize)
		return overdue, err
	})
	if schedule.CodeOf(err) == schedule.Internal && len(overdue) > 0 {
		return false, d.fireByID(ctx, slice.Map(overdue, func(s *schedule.Schedule) uuid.UUID { return s.ID }))
	}
	return len(overdue) > 0, err
}

// atRest asks the store only if the node does not know better, and once for the loops that ask together.
func (d *Dispatcher) atRest(ctx context.Context) (bool, error) {
	if !d.reserve.isEmpty() || !d.pool.isEmpty() {
		return false, nil
	}
	atRest, err, _ := d.askingAtRest.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, d.Lease/3) // those who join cannot give up
		defer cancel()
		return d.Store.AtRest(ctx, schedule.Now().Add(-sweepAfter))
	})
	return err == nil && atRest.(bool), err
}

func (d *Dispatcher) readyRetries(ctx context.Context) error {
	readied, err := d.Store.ReadyDelayedRuns(ctx, schedule.Now())
	if readied {
		d.Signals.Send(schedule.RunsReady)
	}
	return err
}

// fire deals with the due slots of the schedules that lock returns, in one transaction.
func (d *Dispatcher) fire(ctx context.Context, lock func(tx schedule.Store) ([]*schedule.Schedule, error)) error {
	return d.apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		schedules, err := lock(tx)
		if err != nil || len(schedules) == 0 {
			return err
		}
		// A schedule with nothing waiting always gets its run, so only the busy need their tenant's quota.
		var busy []schedule.TenantID
		for _, s := range schedules {
			if s.UnfinishedRuns() > 0 {
				busy = append(busy, s.Tenant)
			}
		}
		tenants, err := tx.Tenants(ctx, busy...)
		if err != nil {
			return err
		}
		for _, s := range schedules {
			changes.Fire(s, schedule.Allowance{
				Slots:      5 * batchSize / len(schedules),
				TenantFull: tenants[s.Tenant].Room(d.Limits.Tenant).UnfinishedRuns <= 0,
			})
		}
		return nil
	})
}
