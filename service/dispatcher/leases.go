package dispatcher

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// heartbeat is how often a node checks its claims, and so how long a lost signal can delay a cancel.
func (d *Dispatcher) heartbeat() time.Duration { return min(time.Second, d.Lease/5) }

// leaseLoop renews the claims that this node holds in memory, and stops the jobs that it has lost or should stop.
func (d *Dispatcher) leaseLoop(ctx context.Context) {
	revoked, stop := d.Signals.Listen(schedule.ClaimsRevoked)
	defer stop()
	loop{name: "leases", every: d.heartbeat(), signal: revoked, pass: func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, d.Lease/3)
		defer cancel()
		return false, errors.Join(d.claimStalled(ctx), d.keepClaims(ctx, d.pool.jobs()))
	}}.run(ctx, d.Logger)
}

// claimStalled makes ordinary the prepared runs that have yet to reach their engines, so that their schedules' next slots are fired.
func (d *Dispatcher) claimStalled(ctx context.Context) error {
	var stalled []*job
	d.pool.with(func() {
		for j := range d.pool.held {
			if j.run.Stage == schedule.Reserved && !j.leased && j.isRunning() && time.Since(j.bufferedAt) > sweepAfter {
				stalled = append(stalled, j)
			}
		}
	})
	err := d.claimStarted(ctx, stalled)
	for _, j := range stalled {
		j.leased = err == nil
	}
	return err
}

func (d *Dispatcher) keepClaims(ctx context.Context, jobs []*job) error {
	now := time.Now()
	changed, err := d.Store.ChangedClaims(ctx, claimsOf(slice.Map(jobs, runOf)))
	if err != nil {
		return err
	}
	unwanted, ageing := map[*job]bool{}, map[uuid.UUID]*job{}
	for _, j := range jobs {
		claim, isChanged := changed[j.run.ID]
		if isChanged {
			unwanted[j] = true
		}
		if (!isChanged || claim.Token == j.run.Token) && now.Sub(j.renewedAt) > d.Lease/5 {
			ageing[j.run.ID] = j
		}
	}
	d.pool.abandon(unwanted)
	renewed, err := d.Store.RenewClaims(ctx, claimsOf(slice.Map(slices.Collect(maps.Values(ageing)), runOf)), d.Lease)
	if err != nil {
		return err
	}
	for _, id := range renewed {
		ageing[id].renewedAt = now
	}
	return nil
}
