package dispatcher

import (
	"context"
	"time"

	"qsched/service/schedule"
)

// report is news of a job: its outcome, or else that an attempt has begun.
type report struct {
	job     *job
	outcome *schedule.Outcome
	begun   schedule.Attempt
	// recorded, if not nil, is told whether the start was recorded under a claim that is still good.
	recorded chan<- bool
}

// recordLoop writes reports to the store. While the store is away it keeps them, and their claims, and tries again.
func (d *Dispatcher) recordLoop(ctx context.Context) {
	var batch []report
	loop{name: "record", every: time.Hour, wake: d.reports.filled, pass: func(ctx context.Context) (bool, error) {
		if batch = append(batch, d.reports.take(batchSize-len(batch))...); len(batch) == 0 {
			return false, nil
		}
		err := bisect(batch, func(part []report) error { return d.record(ctx, part) }, func(r report, err error) {
			d.Logger.Error("a run could not be recorded, and will be taken over", "execution", r.job.run.ID, "error", err)
		})
		if batch = d.settle(batch, err == nil); d.reports.length() > batchSize {
			d.pool.hungry.ring() // claims may have stopped for this
		}
		return true, err
	}}.run(ctx, d.Logger)
}

// settle lets go of a batch's jobs if it was recorded. Otherwise it returns the reports to try again:
// all but the starts that a worker is waiting on, which are refused so that it lets go of its connection.
func (d *Dispatcher) settle(batch []report, recorded bool) (again []report) {
	var ended []*job
	for _, r := range batch {
		switch {
		case r.recorded != nil:
			tell(r.recorded, false)
		case !recorded:
			again = append(again, r)
		case r.outcome != nil:
			ended = append(ended, r.job)
		}
	}
	d.pool.release(ended)
	return again
}

// tell gives the first answer, and ignores any later one.
func tell(recorded chan<- bool, ok bool) {
	select {
	case recorded <- ok:
	default:
	}
}

// record applies, in one transaction, the reports whose claims are still good.
// It is safe to repeat: an outcome that has been recorded has no claim.
func (d *Dispatcher) record(ctx context.Context, batch []report) error {
	batch = latestReports(batch)
	runs := mapped(batch, func(r report) *schedule.Run { return r.job.run })
	return d.apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		schedules, err := lockSchedulesOf(ctx, tx, runs)
		if err != nil {
			return err
		}
		claims, err := tx.Claims(ctx, executionsOf(runs))
		if err != nil {
			return err
		}
		var needLeases []schedule.Claim
		for _, r := range batch {
			run, claim := new(*r.job.run), claims[r.job.run.ID]
			if run.StopReason = claim.StopReason; claim.Token != run.Token {
				continue
			}
			if r.outcome != nil {
				changes.Finish(schedules[run.Schedule], run, *r.outcome)
				continue
			}
			if changes.Begin(schedules[run.Schedule], run, r.begun); run.Stage == schedule.Reserved {
				needLeases = append(needLeases, claim)
			}
			if r.recorded != nil {
				tx.AfterCommit(func() { tell(r.recorded, true) })
			}
		}
		_, err = tx.RenewClaims(ctx, needLeases, d.Lease)
		return err
	})
}

// latestReports keeps each job's last report, which supersedes the others.
func latestReports(batch []report) []report {
	last := make(map[*job]int, len(batch))
	for i, r := range batch {
		last[r.job] = i
	}
	latest := make([]report, 0, len(last))
	for i, r := range batch {
		if last[r.job] == i {
			latest = append(latest, r)
		}
	}
	return latest
}
