package repository

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

var backfillColumns = columns[schedule.Backfill]{
	identifier("id", func(b *schedule.Backfill) *uuid.UUID { return &b.ID }),
	text("tenant_id", func(b *schedule.Backfill) *schedule.TenantID { return &b.Tenant }),
	identifier("schedule_id", func(b *schedule.Backfill) *uuid.UUID { return &b.Schedule }),
	instant("from_time", func(b *schedule.Backfill) *time.Time { return &b.From }),
	instant("to_time", func(b *schedule.Backfill) *time.Time { return &b.To }),
	integer("count", func(b *schedule.Backfill) *int { return &b.Count }),
	integer("succeeded", func(b *schedule.Backfill) *int { return &b.Succeeded }),
	integer("failed", func(b *schedule.Backfill) *int { return &b.Failed }),
	integer("cancelled", func(b *schedule.Backfill) *int { return &b.Cancelled }),
}

// Backfill implements [schedule.HistoryStore].
func (s *Store) Backfill(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.Backfill, error) {
	found, err := backfillColumns.read(ctx, s, `SELECT `+backfillColumns.list("")+` FROM backfills WHERE id = ? AND tenant_id = ?`, id, tenant)
	return one(found, err, "there is no backfill %s", id)
}

func (s *Store) writeBackfills(ctx context.Context, w *schedule.Writes) error {
	return backfillColumns.upsert(ctx, s, "backfills", 1, w.Backfills)
}
