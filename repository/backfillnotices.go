package repository

import (
	"context"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// BackfillDeliveries implements [schedule.HistoryStore]. Few of a schedule's notices are about no execution, so it reads them all.
func (s *Store) BackfillDeliveries(ctx context.Context, backfill *schedule.Backfill, after uuid.UUID, limit int) ([]*schedule.Delivery, error) {
	return deliveryColumns.read(ctx, s, `SELECT `+deliveryColumns.list("")+` FROM deliveries
		WHERE schedule_id = ? AND execution_id IS NULL AND tenant_id = ? AND id > ? AND `+s.holds("notice")+` ORDER BY id LIMIT ?`,
		backfill.Schedule, backfill.Tenant, after, `"id":"`+backfill.ID.String()+`"`, limit)
}
