package notifier

import (
	"context"
	"errors"
	"fmt"
	"time"

	"qsched/notifier/transport"
	"qsched/service/schedule"
)

// The delay doubles from firstDelay to longestDelay, so maxAttempts span about maxAge. A delivery must reach
// both to be given up: it ages while qsched is stopped, and a claim that found no free sender counts as an attempt.
const (
	firstDelay   = 2 * time.Second
	longestDelay = time.Hour
	maxAttempts  = 83
	maxAge       = 72 * time.Hour
)

// attempt tries a delivery once, and returns it as it should be recorded.
func (n *Notifier) attempt(ctx context.Context, delivery schedule.Delivery) schedule.Delivery {
	if n.monitor != nil {
		ended := n.monitor.Sending(&delivery)
		defer ended(&delivery)
	}
	status, err := n.send(ctx, delivery)
	if err == nil {
		delivery.Status, delivery.DeliveredAt = status, time.Now()
		delivery.LastError, delivery.NextAttemptAt = "", time.Time{}
		return delivery
	}
	delivery = afterFailure(delivery, err, time.Now())
	n.logger.WarnContext(ctx, "notice not delivered", "delivery", delivery.ID, "webhook", delivery.Webhook != nil, "schedule", delivery.Notice.ScheduleID,
		"attempt", delivery.Attempts, "status", delivery.Status, "error", err)
	return delivery
}

func (n *Notifier) send(ctx context.Context, delivery schedule.Delivery) (schedule.DeliveryStatus, error) {
	if delivery.Webhook != nil {
		return schedule.DeliverySent, n.sendWebhook(ctx, delivery)
	}
	return n.sendMail(ctx, delivery)
}

// afterFailure decides whether, and when, a delivery is tried again.
func afterFailure(delivery schedule.Delivery, err error, now time.Time) schedule.Delivery {
	failure, ok := errors.AsType[*transport.Error](err)
	if !ok {
		failure = &transport.Error{Public: "the message could not be composed"}
	}
	delivery.LastError = failure.Public
	age := now.Sub(delivery.CreatedAt)
	switch {
	case failure.Permanent:
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryFailed, time.Time{}
	case delivery.Attempts >= maxAttempts && age >= maxAge:
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryFailed, time.Time{}
		delivery.LastError = fmt.Sprintf("gave up after %d attempts: %s", delivery.Attempts, failure.Public)
	default:
		delay := max(backoff(delivery.Attempts, age), min(failure.RetryAfter, longestDelay))
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryPending, now.Add(delay)
	}
	return delivery
}

// backoff never waits much longer than the delivery already has, however often it was claimed.
func backoff(attempts int, age time.Duration) time.Duration {
	delay := firstDelay
	for range attempts - 1 {
		delay = min(2*delay, longestDelay)
	}
	return min(delay, firstDelay+max(age, 0))
}
