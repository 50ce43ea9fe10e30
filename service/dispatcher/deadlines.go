package dispatcher

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// deadlineLoop tells of slots that have no success by their deadlines.
func (d *Dispatcher) deadlineLoop(ctx context.Context) {
	loop{name: "deadlines", every: time.Second, pass: d.missDeadlines}.run(ctx, d.Logger)
}

func (d *Dispatcher) missDeadlines(ctx context.Context) (bool, error) {
	due, err := d.Store.DueDeadlines(ctx, schedule.Now(), batchSize)
	if err != nil || len(due) == 0 {
		return false, err
	}
	ids := slice.Map(due, func(deadline schedule.Deadline) uuid.UUID { return deadline.Schedule })
	return true, d.ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
		locked, err := tx.LockSchedules(ctx, ids)
		if err != nil {
			return err
		}
		missed, err := tx.TakeDeadlines(ctx, due)
		if err != nil {
			return err
		}
		for _, s := range locked {
			if len(missed[s.ID]) == 0 {
				continue
			}
			earliest := missed[s.ID][0]
			execution, err := tx.Execution(ctx, s.Tenant, earliest.Execution)
			if err == nil {
				changes.MissDeadlines(s, earliest, execution.Status, len(missed[s.ID]))
			} else if schedule.CodeOf(err) != schedule.NotFound {
				return err
			}
		}
		return nil
	})
}
