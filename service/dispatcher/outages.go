package dispatcher

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"qsched/service/schedule"
)

const probeEvery = 5 * time.Second

// outageLoop probes the sources that are known to be down, and enables their schedules when they answer.
func (d *Dispatcher) outageLoop(ctx context.Context) {
	loop{name: "outages", every: probeEvery, pass: d.probeOutages}.run(ctx, d.Logger)
}

func (d *Dispatcher) probeOutages(ctx context.Context) (bool, error) {
	outages, err := d.Store.Outages(ctx)
	if err != nil {
		return false, err
	}
	sources, err := d.findSources(ctx, d.Store, outages)
	if err != nil {
		return false, err
	}
	// A shared source is probed once, for all of its tenants.
	bySource := map[schedule.SourceKey][]schedule.SourceKey{}
	for _, outage := range outages {
		key := sources[outage].SourceKey
		bySource[key] = append(bySource[key], outage)
	}
	var probes errgroup.Group
	probes.SetLimit(64)
	for _, affected := range bySource {
		probes.Go(func() error {
			if !d.answers(ctx, sources[affected[0]]) {
				return nil
			}
			return d.endOutages(ctx, affected)
		})
	}
	return false, probes.Wait()
}

// answers counts a refusal, such as of a password, as an answer: runs will then fail with it, and people will be told.
func (d *Dispatcher) answers(ctx context.Context, source *schedule.Source) bool {
	ctx, cancel := context.WithTimeout(ctx, probeEvery)
	defer cancel()
	failure := d.Executor.Ping(ctx, source)
	return failure == nil || failure.Kind == schedule.Permanent && ctx.Err() == nil
}

func (d *Dispatcher) endOutages(ctx context.Context, outages []schedule.SourceKey) error {
	for _, outage := range outages {
		d.Logger.Info("a source answers again", "tenant", outage.Tenant, "source", outage.Name.Label())
		if err := d.Store.EndOutage(ctx, outage); err != nil {
			return err
		}
		if err := d.enableAwaiting(ctx, outage); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) enableAwaiting(ctx context.Context, outage schedule.SourceKey) error {
	for {
		ids, err := d.Store.SchedulesAwaiting(ctx, outage, batchSize)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
			locked, err := tx.LockSchedules(ctx, ids)
			for _, s := range locked {
				changes.SourceAnswers(s, outage.Name)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}
