package dispatcher

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"qsched/service/schedule"
)

// cancelTimeout bounds the wait for engines to stop a dead node's statements.
const cancelTimeout = 2 * time.Second

// takeOverLoop closes the attempts of nodes whose leases have run out, so that their runs go on elsewhere.
//
// A lease that lapsed while the store was away says nothing about its node. So after an outage, or
// after this node has itself been frozen, the others get a whole lease in which to renew or finish.
func (d *Dispatcher) takeOverLoop(ctx context.Context) {
	// The store may have come back just as this node started.
	lastSeen, steadySince, patience := time.Now(), time.Now(), d.reservationLease()
	if d.Sole {
		patience = 0
	}
	loop{name: "takeover", every: d.heartbeat(), pass: func(ctx context.Context) (bool, error) {
		atRest, err := d.atRest(ctx)
		if err == nil && !atRest {
			// A transaction shows that the store can be written to. On SQLite, one long import keeps out every renewal.
			err = d.Store.Atomically(ctx, func(schedule.Store) error { return nil })
		}
		if err != nil {
			return false, err
		}
		now := time.Now()
		if gap := now.Sub(lastSeen); gap > d.Lease/2 {
			steadySince, patience = now, d.Lease
		} else if gap > 2*d.heartbeat() && now.Sub(steadySince) >= patience {
			steadySince, patience = now, d.heartbeat()
		}
		lastSeen = now
		steady := now.Sub(steadySince)
		if atRest || steady < min(patience, d.reservationLease()) {
			return false, nil
		}
		// By then a herd is over, and this does not take the processor from it.
		if err := d.Store.ForgetReservedRuns(ctx, now.Add(-schedule.Lead)); err != nil {
			return false, err
		}
		released, err := d.releaseLapsed(ctx, true)
		if err != nil || steady < patience {
			return released, err
		}
		tookOver, err := d.takeOver(ctx, now)
		return released || tookOver, err
	}}.run(ctx, d.Logger)
}

// takeOver fences the old node out first. Otherwise, if it were only cut off, it could record the cancel as a failure.
func (d *Dispatcher) takeOver(ctx context.Context, storeSeen time.Time) (bool, error) {
	// After a long wait, the nodes may have been kept from renewing by the same cause.
	prompt, cancel := context.WithDeadline(ctx, storeSeen.Add(d.Lease/2))
	defer cancel()
	runs, err := d.Store.TakeOverRuns(prompt, schedule.Lease{Token: uuid.New(), Length: d.Lease}, batchSize)
	if err != nil || len(runs) == 0 {
		return false, err
	}
	d.Logger.Warn("taking over the runs of a node that stopped answering", "runs", len(runs))
	jobs := jobsOf(runs)
	d.pool.adopt(jobs)
	d.cancelStatements(ctx, runs)
	for _, j := range jobs {
		d.reportCrash(ctx, j)
	}
	d.Signals.Send(schedule.ClaimsRevoked)
	return true, nil
}

func (d *Dispatcher) cancelStatements(ctx context.Context, runs []*schedule.Run) {
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	var cancels errgroup.Group
	cancels.SetLimit(32)
	for _, run := range runs {
		if run.Status == schedule.Running {
			cancels.Go(func() error { return d.cancelStatementsOf(ctx, run) })
		}
	}
	if err := cancels.Wait(); err != nil {
		d.Logger.Warn("a dead node's statement could not be stopped on its engine", "error", err)
	}
}

func (d *Dispatcher) cancelStatementsOf(ctx context.Context, run *schedule.Run) error {
	if run.Definition.Statement.Workflow == nil {
		attempt, _ := run.OpenAttempt()
		return d.cancelStatement(ctx, run, run.Line.Source, attempt.EngineQueryID)
	}
	steps, err := d.Store.Steps(ctx, run.ID)
	for _, step := range steps {
		if step.Status == schedule.StepRunning {
			err = errors.Join(err, d.cancelStatement(ctx, run, step.Source, step.EngineQueryID))
		}
	}
	return err
}

func (d *Dispatcher) cancelStatement(ctx context.Context, run *schedule.Run, name schedule.SourceName, engineQueryID string) error {
	if engineQueryID == "" {
		return nil
	}
	source, err := schedule.FindSource(ctx, d.Store, d.Executor, run.Tenant, name)
	if err != nil {
		return err
	}
	query, err := run.Query(schedule.Now())
	if err != nil {
		return err
	}
	return d.Executor.Cancel(ctx, source, query, engineQueryID)
}
