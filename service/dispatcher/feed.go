package dispatcher

import (
	"context"
	"math"
	"slices"
	"time"

	"qsched/service/schedule"
)

// The timer queue holds the next minute or so. It is topped up a step at a time.
const (
	feedHorizon = time.Minute
	feedStep    = 10 * time.Second
)

// Announce implements [schedule.Announcer].
func (d *Dispatcher) Announce(timers []schedule.Timer, signals map[schedule.Signal]bool) {
	// The extra step covers a feeder that read the store just before this commit, or whose clock is ahead.
	horizon := time.Now().Add(feedHorizon + feedStep)
	if timers = slices.DeleteFunc(timers, func(t schedule.Timer) bool { return t.At.After(horizon) }); len(timers) > 0 {
		d.unarmed.add(timers...)
	}
	for signal := range signals {
		d.Signals.Send(signal)
	}
}

// armLoop adds announced timers to the queue, so that no transaction waits on it.
// Those that it cannot add are dropped: the sweep finds their work.
func (d *Dispatcher) armLoop(ctx context.Context) {
	loop{name: "arm", every: time.Second, wake: d.unarmed.filled, pass: func(ctx context.Context) (bool, error) {
		return false, d.armAnnounced(context.WithoutCancel(ctx))
	}}.run(ctx, d.Logger)
}

func (d *Dispatcher) armAnnounced(ctx context.Context) error {
	return d.arm(ctx, d.unarmed.takeInto(nil, math.MaxInt))
}

func (d *Dispatcher) arm(ctx context.Context, timers []schedule.Timer) error {
	for chunk := range slices.Chunk(timers, 10*batchSize) {
		if err := d.Timers.Add(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// feedLoop tops up the timer queue from the store, and so refills one that has been emptied.
func (d *Dispatcher) feedLoop(ctx context.Context) {
	loop{name: "feed", every: time.Second, pass: d.feed}.run(ctx, d.Logger)
}

func (d *Dispatcher) feed(ctx context.Context) (bool, error) {
	fed, err := d.Timers.FedUntil(ctx)
	now := schedule.Now()
	from, to := fed, now.Add(feedHorizon)
	if err != nil || to.Sub(from) < feedStep {
		return false, err
	}
	if recently := now.Add(-time.Second); from.Before(recently) {
		from = recently // anything older is the sweep's
	}
	timers, err := d.Store.TimersBetween(ctx, from, to)
	if err != nil {
		return false, err
	}
	for i, timer := range timers {
		if timer.Kind == schedule.SlotTimer {
			timers[i].At = timer.At.Add(-schedule.Lead)
		}
	}
	if err := d.arm(ctx, timers); err != nil {
		return false, err
	}
	return false, d.Timers.MarkFed(ctx, fed, to)
}
