package repository

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type deliveryRow = schedule.Delivery

var (
	// deliveryProgress is the key, and what an attempt changes.
	deliveryProgress = columns[deliveryRow]{
		identifier("id", func(d *deliveryRow) *uuid.UUID { return &d.ID }),
		integer("attempts", func(d *deliveryRow) *int { return &d.Attempts }),
		text("status", func(d *deliveryRow) *schedule.DeliveryStatus { return &d.Status }),
		text("last_error", func(d *deliveryRow) *string { return &d.LastError }),
		instant("next_attempt_at", func(d *deliveryRow) *time.Time { return &d.NextAttemptAt }),
		instant("delivered_at", func(d *deliveryRow) *time.Time { return &d.DeliveredAt }),
	}
	deliveryColumns = slices.Concat(deliveryProgress, columns[deliveryRow]{
		text("recipient", func(d *deliveryRow) *string { return &d.Recipient }),
		document("webhook", func(d *deliveryRow) **schedule.Webhook { return &d.Webhook }),
		optionalText("outage", func(d *deliveryRow) *schedule.SourceName { return &d.Outage }),
		document("notice", func(d *deliveryRow) *schedule.Notice { return &d.Notice }),
		instant("created_at", func(d *deliveryRow) *time.Time { return &d.CreatedAt }),
	})
	// newDelivery also has what a delivery is found by, which is read back as part of its notice.
	newDelivery = slices.Concat(deliveryColumns, columns[deliveryRow]{
		text("tenant_id", func(d *deliveryRow) *schedule.TenantID { return &d.Notice.Tenant }),
		identifier("schedule_id", func(d *deliveryRow) *uuid.UUID { return &d.Notice.ScheduleID }),
		identifier("execution_id", func(d *deliveryRow) *uuid.UUID { return new(d.Notice.ExecutionID()) }),
	})
)

// writeDeliveries goes in key order, so that two transactions that tell of one outage cannot deadlock.
func (s *Store) writeDeliveries(ctx context.Context, w *schedule.Writes) error {
	rows := pointers(w.Deliveries)
	slices.SortStableFunc(rows, func(a, b *deliveryRow) int {
		return cmp.Or(cmp.Compare(a.Notice.Tenant, b.Notice.Tenant), cmp.Compare(a.Outage, b.Outage), cmp.Compare(a.Recipient, b.Recipient))
	})
	return newDelivery.insert(ctx, s, "deliveries", rows, `ON CONFLICT DO NOTHING`)
}

// Deliveries implements [schedule.HistoryStore].
func (s *Store) Deliveries(ctx context.Context, execution *schedule.Execution, after uuid.UUID, limit int) ([]*schedule.Delivery, error) {
	return deliveryColumns.read(ctx, s, `SELECT `+deliveryColumns.list("")+` FROM deliveries
		WHERE schedule_id = ? AND execution_id = ? AND tenant_id = ? AND id > ? ORDER BY id LIMIT ?`,
		execution.Schedule, execution.ID, execution.Tenant, after, limit)
}

// Delivery implements [schedule.HistoryStore].
func (s *Store) Delivery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.Delivery, error) {
	found, err := deliveryColumns.read(ctx, s, `SELECT `+deliveryColumns.list("")+` FROM deliveries WHERE id = ? AND tenant_id = ?`, id, tenant)
	return one(found, err, "there is no delivery %s", id)
}

// ClaimDeliveries implements [schedule.Outbox].
func (s *Store) ClaimDeliveries(ctx context.Context, limit int, lease time.Duration) (claimed []schedule.Delivery, err error) {
	now := schedule.Now()
	err = s.transact(ctx, func(tx *Store) (err error) {
		claimed, err = values(deliveryColumns.read(ctx, tx, `UPDATE deliveries SET attempts = attempts + 1, next_attempt_at = ? WHERE id IN (
				SELECT id FROM deliveries WHERE next_attempt_at <= ? ORDER BY next_attempt_at LIMIT ?`+tx.locking("FOR UPDATE SKIP LOCKED")+`)
			RETURNING `+deliveryColumns.list(""), now.Add(lease).UnixMicro(), now.UnixMicro(), limit))
		return err
	})
	slices.SortFunc(claimed, func(a, b schedule.Delivery) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return claimed, err
}

// RecordDelivery implements [schedule.Outbox].
func (s *Store) RecordDelivery(ctx context.Context, delivery schedule.Delivery) error {
	delivery.LastError = schedule.Legible(delivery.LastError)
	return deliveryProgress.write(ctx, s, []*deliveryRow{&delivery}, func(relation string) string {
		return `UPDATE deliveries SET ` + deliveryProgress[2:].assignments("u") + ` FROM ` + relation + `
			WHERE deliveries.id = u.id AND deliveries.attempts = u.attempts`
	})
}
