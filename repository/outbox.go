package repository

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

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
		integer("lane", laneOf),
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
	// Usually nothing is due, which takes one trip to see.
	if first, err := selectValues[int64](ctx, s, `SELECT next_attempt_at FROM deliveries WHERE next_attempt_at IS NOT NULL
		ORDER BY next_attempt_at LIMIT 1`); err != nil || len(first) == 0 || first[0] > now.UnixMicro() {
		return nil, err
	}
	err = s.transact(ctx, func(tx *Store) error {
		ids, err := tx.lockDueDeliveries(ctx, now, limit)
		if err != nil || len(ids) == 0 {
			return err
		}
		among, args := idColumn.among(tx, "id", ids)
		claimed, err = values(deliveryColumns.read(ctx, tx, `UPDATE deliveries SET attempts = attempts + 1, next_attempt_at = ? WHERE `+among+`
			RETURNING `+deliveryColumns.list(""), append([]any{now.Add(lease).UnixMicro()}, args...)...))
		return err
	})
	slices.SortFunc(claimed, func(a, b schedule.Delivery) int { return schedule.CompareIDs(a.ID, b.ID) })
	return claimed, err
}

// lockDueDeliveries takes an equal share from each lane, and makes up the rest from the oldest.
func (s *Store) lockDueDeliveries(ctx context.Context, now time.Time, limit int) (ids []uuid.UUID, err error) {
	take := func(count int, condition string, args ...any) error {
		due, err := selectValues[uuid.UUID](ctx, s, `SELECT id FROM deliveries WHERE `+condition+` AND next_attempt_at <= ?
			ORDER BY next_attempt_at LIMIT ?`+s.locking("FOR UPDATE SKIP LOCKED"), append(args, now.UnixMicro(), count)...)
		due = slices.DeleteFunc(due, func(id uuid.UUID) bool { return slices.Contains(ids, id) })
		ids = append(ids, due[:min(len(due), limit-len(ids))]...)
		return err
	}
	lanes, err := s.dueLanes(ctx, now, limit)
	if err != nil {
		return nil, err
	}
	for _, lane := range lanes {
		if err := take(limit/len(lanes), `lane = ?`, lane); err != nil {
			return nil, err
		}
	}
	if len(ids) < limit {
		err = take(limit, `TRUE`)
	}
	return ids, err
}

// laneOf places a tenant's mail, or its webhooks, on a ring of 32-bit numbers.
func laneOf(d *deliveryRow) *int64 {
	return new(int64(xxh3.HashString(fmt.Sprint(d.Notice.Tenant, d.Webhook == nil)) & math.MaxUint32))
}

// dueLanes hops from lane to lane in the index. It starts anywhere on the ring, so that all get turns when there are many.
func (s *Store) dueLanes(ctx context.Context, now time.Time, limit int) (lanes []int64, err error) {
	const pending, maxHops = `FROM deliveries d WHERE d.next_attempt_at IS NOT NULL`, 256
	start := int64(rand.Uint32())
	for _, arc := range [][2]int64{{start, math.MaxUint32}, {-1, start}} {
		due, err := selectValues[int64](ctx, s, `WITH RECURSIVE lanes (lane, n) AS (
				SELECT (SELECT min(d.lane) `+pending+` AND d.lane > ?), 1
				UNION ALL
				SELECT (SELECT min(d.lane) `+pending+` AND d.lane > lanes.lane), n + 1 FROM lanes WHERE lane < ? AND n < ?)
			SELECT lane FROM lanes WHERE lane <= ? AND (SELECT d.next_attempt_at `+pending+` AND d.lane = lanes.lane ORDER BY d.next_attempt_at LIMIT 1) <= ? LIMIT ?`,
			arc[0], arc[1], maxHops, arc[1], now.UnixMicro(), limit-len(lanes))
		if lanes = append(lanes, due...); err != nil {
			return nil, err
		}
	}
	return lanes, nil
}

// RecordDelivery implements [schedule.Outbox].
func (s *Store) RecordDelivery(ctx context.Context, delivery schedule.Delivery) error {
	delivery.LastError = schedule.Legible(delivery.LastError)
	return deliveryProgress.write(ctx, s, []*deliveryRow{&delivery}, func(relation string) string {
		return `UPDATE deliveries SET ` + deliveryProgress[2:].assignments("u") + ` FROM ` + relation + `
			WHERE deliveries.id = u.id AND deliveries.attempts = u.attempts`
	})
}
