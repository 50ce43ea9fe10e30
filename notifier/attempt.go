package notifier

import (
	"context"
	"errors"
	"fmt"
	"time"

	"qsched/notifier/transport"
	"qsched/service/schedule"
)

// The delay doubles from firstDelay to longestDelay, so maxAttempts span about three days.
// Counting attempts, not age, means that time for which qsched was stopped costs a delivery nothing.
const (
	firstDelay   = 2 * time.Second
	longestDelay = time.Hour
	maxAttempts  = 83
)

// attempt tries a delivery once, and returns it as it should be recorded.
func (n *Notifier) attempt(ctx context.Context, delivery schedule.Delivery) schedule.Delivery {
	status, err := n.send(ctx, delivery)
	if err == nil {
		delivery.Status, delivery.DeliveredAt = status, time.Now()
		delivery.LastError, delivery.NextAttemptAt = "", time.Time{}
		return delivery
	}
	delivery = afterFailure(delivery, err, time.Now())
	n.logger.WarnContext(ctx, "mail not delivered", "delivery", delivery.ID, "schedule", delivery.Notice.ScheduleID,
		"attempt", delivery.Attempts, "status", delivery.Status, "error", err)
	return delivery
}

func (n *Notifier) send(ctx context.Context, delivery schedule.Delivery) (schedule.DeliveryStatus, error) {
	letter, err := n.letter(delivery)
	if err != nil {
		return "", err
	}
	return n.carrier.Send(ctx, letter)
}

// afterFailure decides whether, and when, a delivery is tried again.
func afterFailure(delivery schedule.Delivery, err error, now time.Time) schedule.Delivery {
	failure, ok := errors.AsType[*transport.Error](err)
	if !ok {
		failure = &transport.Error{Public: "the mail could not be composed"}
	}
	delivery.LastError = failure.Public
	switch {
	case failure.Permanent:
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryFailed, time.Time{}
	case delivery.Attempts >= maxAttempts:
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryFailed, time.Time{}
		delivery.LastError = fmt.Sprintf("gave up after %d attempts: %s", delivery.Attempts, failure.Public)
	default:
		delivery.Status, delivery.NextAttemptAt = schedule.DeliveryPending, now.Add(delayAfter(delivery.Attempts))
	}
	return delivery
}

func delayAfter(attempts int) time.Duration {
	delay := firstDelay
	for range attempts - 1 {
		delay = min(2*delay, longestDelay)
	}
	return delay
}
