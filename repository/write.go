package repository

import (
	"context"

	"qsched/service/schedule"
)

// Write implements [schedule.Store].
func (s *Store) Write(ctx context.Context, w *schedule.Writes) error {
	return s.transact(ctx, func(tx *Store) error {
		steps := []func(context.Context, *schedule.Writes) error{
			tx.writeSchedules, tx.writeExecutions, tx.writeQueue, tx.writeSpan, tx.writeRevokedSlots, tx.writeBackfills,
			tx.writeDeadlines, tx.writeResults, tx.writeStepExpiries, tx.writeDeliveries,
			tx.writeUsage, // last, as every transaction of a tenant wants this row
		}
		for _, step := range steps {
			if err := step(ctx, w); err != nil {
				return err
			}
		}
		return nil
	})
}
