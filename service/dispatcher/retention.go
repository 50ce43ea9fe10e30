package dispatcher

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	// Results go within a minute of their time. The work that reads a great deal is done less often.
	removeResultsEvery = time.Minute
	tidyEvery          = time.Hour
	// Removal goes in small batches with pauses between, so that runs stay on time.
	removalBatch = 500
	removalPause = 10 * time.Millisecond
)

// retentionLoop removes what has expired, or been deleted or orphaned.
func (d *Dispatcher) retentionLoop(ctx context.Context) {
	litter, stop := d.Signals.Listen(schedule.LitterLeft)
	defer stop()
	var tidied time.Time
	loop{name: "retention", every: removeResultsEvery, signal: litter, pass: func(ctx context.Context) (bool, error) {
		if err := inBatches(ctx, d.removeResults, d.removeStepOutputs, d.purgeDeleted); err != nil || time.Since(tidied) < tidyEvery {
			return false, err
		}
		tidied = time.Now()
		return true, d.tidy(ctx)
	}}.run(ctx, d.Logger)
}

// inBatches repeats each step, in turn, for as long as it reports more to do.
func inBatches(ctx context.Context, steps ...func(context.Context) (more bool, err error)) error {
	for _, step := range steps {
		more, err := step(ctx)
		for ; more && err == nil; more, err = step(ctx) {
			sleep(ctx, removalPause)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeResults removes files before their rows, so that a crash between the two leaves nothing unaccounted for.
func (d *Dispatcher) removeResults(ctx context.Context) (bool, error) {
	results, err := d.Store.UnwantedResults(ctx, schedule.Now(), removalBatch)
	if err != nil || len(results) == 0 {
		return false, err
	}
	executions := make([]uuid.UUID, len(results))
	for i, result := range results {
		if executions[i] = result.Execution; result.Key == "" {
			continue
		}
		if err := d.Results.Remove(ctx, result.Key); err != nil {
			return false, err
		}
	}
	return true, d.Store.DeleteResults(ctx, executions)
}

func (d *Dispatcher) removeStepOutputs(ctx context.Context) (bool, error) {
	return d.Store.DeleteExpiredOutputs(ctx, schedule.Now(), removalBatch/10) // a run may have thousands of steps
}

func (d *Dispatcher) purgeDeleted(ctx context.Context) (bool, error) {
	return d.Store.PurgeDeleted(ctx, removalBatch)
}

func (d *Dispatcher) tidy(ctx context.Context) error {
	now := schedule.Now()
	keptFrom := now.AddDate(0, 0, -d.Limits.HistoryDays)
	var cursor uuid.UUID
	return inBatches(ctx,
		func(ctx context.Context) (_ bool, err error) {
			cursor, err = d.Store.DeleteOldHistory(ctx, keptFrom, cursor, removalBatch)
			return cursor != uuid.Nil, err
		},
		func(ctx context.Context) (bool, error) {
			return d.Store.TrimLongHistory(ctx, d.Limits.HistoryPerSchedule, removalBatch)
		},
		func(ctx context.Context) (bool, error) {
			return d.Store.DeleteExpiredRecords(ctx, now, keptFrom, removalBatch)
		},
		func(ctx context.Context) (bool, error) { return false, d.removeOrphanedFiles(ctx) },
	)
}

// removeOrphanedFiles removes what crashed and fenced-out attempts wrote. The attempts cannot do it
// themselves: one that loses the reply to its commit does not know whether its file is now a result.
func (d *Dispatcher) removeOrphanedFiles(ctx context.Context) error {
	var files []schedule.ResultFile
	for file, err := range d.Results.Files(ctx) {
		if err != nil {
			return err
		}
		if files = append(files, file); len(files) == removalBatch {
			if err := d.removeOrphans(ctx, files); err != nil {
				return err
			}
			files = files[:0]
		}
	}
	return d.removeOrphans(ctx, files)
}

func (d *Dispatcher) removeOrphans(ctx context.Context, files []schedule.ResultFile) error {
	orphans, err := d.Store.OrphanedFiles(ctx, files)
	for _, orphan := range orphans {
		if err == nil {
			err = d.Results.Remove(ctx, orphan.Key)
		}
	}
	return err
}
