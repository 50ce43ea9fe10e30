package dispatcher

import (
	"context"
	"slices"
	"sync"
	"time"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// report is news of a job: its outcome, or else that an attempt has begun.
type report struct {
	job     *job
	outcome *schedule.Outcome
	begun   *schedule.Attempt
	// steps are a workflow's, and are recorded with either.
	steps []schedule.Step
	// recorded, if not nil, is told whether the start was recorded under a claim that is still good.
	recorded chan<- bool
}

// recordLoop writes reports to the store. While the store is away it keeps them, and their claims, and tries again.
func (d *Dispatcher) recordLoop(ctx context.Context) {
	batch := make([]report, 0, batchSize)
	loop{name: "record", every: time.Hour, wake: d.reports.filled, pass: func(ctx context.Context) (bool, error) {
		if batch = d.reports.takeInto(batch, batchSize); len(batch) == 0 {
			return false, nil
		}
		batch = d.gather(ctx, batch)
		err := bisect(batch, func(part []report) error { return d.record(ctx, part) }, func(r report, err error) {
			d.Logger.Error("a run could not be recorded, and will be taken over", "execution", r.job.run.ID, "error", err)
			if r.job.run.Stage == schedule.Reserved {
				d.reserve.drop() // it has no lease of its own to run out
			}
		})
		if batch = d.settle(batch, err == nil); d.reports.length() > batchSize {
			d.pool.hungry.ring() // claims may have stopped for this
		}
		return true, err
	}}.run(ctx, d.Logger)
}

// gatherFor is how long reports may wait for company.
const gatherFor = 15 * time.Millisecond

// gather lets a batch grow while runs are waiting or about to start, which small transactions would take the processor from.
// It does not hold up a worker that is waiting for an answer.
func (d *Dispatcher) gather(ctx context.Context, batch []report) []report {
	awaited := func(r report) bool { return r.recorded != nil }
	for until := time.Now().Add(gatherFor); len(batch) < batchSize && time.Now().Before(until); {
		if !d.pool.hasBuffered() && !d.reserve.hasSlotBy(time.Now().Add(2*quickestBeat)) || slices.ContainsFunc(batch, awaited) {
			break
		}
		sleep(ctx, gatherFor/5)
		batch = d.reports.takeInto(batch, batchSize)
	}
	return batch
}

// settle lets go of a batch's jobs if it was recorded. Otherwise it returns the reports to try again:
// all but the starts that a worker is waiting on, which are refused so that it lets go of its connection.
// A workflow's steps are tried again, as one that has finished must not be forgotten.
func (d *Dispatcher) settle(batch []report, recorded bool) []report {
	again, ended := batch[:0], make([]*job, 0, len(batch))
	for _, r := range batch {
		switch {
		case r.recorded != nil && (recorded || len(r.steps) == 0):
			tell(r.recorded, false)
		case !recorded:
			again = append(again, r)
		case r.outcome != nil:
			ended = append(ended, r.job)
		}
	}
	d.pool.release(ended)
	clear(batch[len(again):])
	return again
}

// tell gives the first answer, and ignores any later one.
func tell(recorded chan<- bool, ok bool) {
	select {
	case recorded <- ok:
	default:
	}
}

// record applies the reports whose claims are still good.
// It is safe to repeat: an outcome that has been recorded has no claim.
func (d *Dispatcher) record(ctx context.Context, batch []report) error {
	prepared, rest := make([]report, 0, len(batch)), []report(nil)
	for i, r := range batch {
		r.job.lastReport = i
	}
	for i, r := range batch {
		switch {
		case r.job.lastReport != i: // it is superseded
			continue
		case r.job.run.PreparedOn != nil && !r.job.tried && r.outcome.Succeeded():
			prepared = append(prepared, r)
		default:
			rest = append(rest, r)
		}
		r.job.tried = true
	}
	// One transaction keeps one of the database's cores busy, and only part of the time. So a large batch goes in two.
	size := max(batchSize/4, (len(prepared)+1)/2)
	parts := slices.Collect(slices.Chunk(prepared, size))
	d.spareRuns = slices.Grow(d.spareRuns[:0], len(prepared))[:len(prepared)]
	defer clear(d.spareRuns)
	errs := make([]error, len(parts))
	var recording sync.WaitGroup
	for i, part := range parts {
		recording.Go(func() { errs[i] = d.recordPrepared(ctx, part, d.spareRuns[i*size:]) })
	}
	recording.Wait()
	for i, err := range errs {
		if schedule.CodeOf(err) == schedule.Stale {
			rest = append(rest, parts[i]...)
		} else if err != nil {
			return err
		}
	}
	return d.recordLocked(ctx, rest)
}

// recordPrepared records successes without reading anything, on the schedules as the node left them.
// If any of those has changed, it records none. It uses the schedules up, so a second try must lock them.
func (d *Dispatcher) recordPrepared(ctx context.Context, batch []report, copies []schedule.Run) error {
	return d.apply(ctx, func(_ schedule.Store, changes *schedule.Changes) error {
		changes.Expect(len(batch))
		for i, r := range batch {
			copies[i] = *r.job.run
			changes.Finish(r.job.run.PreparedOn, &copies[i], *r.outcome)
		}
		return nil
	})
}

func (d *Dispatcher) recordLocked(ctx context.Context, batch []report) error {
	if len(batch) == 0 {
		return nil
	}
	runs := slice.Map(batch, func(r report) *schedule.Run { return r.job.run })
	return d.apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		schedules, err := lockSchedulesOf(ctx, tx, runs)
		if err != nil {
			return err
		}
		changed, err := tx.ChangedClaims(ctx, claimsOf(runs))
		if err != nil {
			return err
		}
		for _, r := range batch {
			run := new(*r.job.run)
			claim, isChanged := changed[run.ID]
			if run.StopReason = claim.StopReason; isChanged && claim.Token != run.Token {
				continue
			}
			if err := r.recordSteps(ctx, tx, changes); err != nil {
				return err
			}
			if r.outcome != nil {
				changes.Finish(schedules[run.Schedule], run, *r.outcome)
				continue
			}
			if changes.Begin(schedules[run.Schedule], run, *r.begun); run.Stage == schedule.Reserved {
				changes.Claim(schedules[run.Schedule], run, d.Lease)
			}
			if r.recorded != nil {
				tx.AfterCommit(func() { tell(r.recorded, true) })
			}
		}
		return nil
	})
}
