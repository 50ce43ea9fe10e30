package notifier

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"qsched/notifier/transport"
	"qsched/service/schedule"
)

// slowCarrier stands in for a mail server where tests need a clock that they can run forward.
type slowCarrier struct{ sent atomic.Int32 }

func (c *slowCarrier) Send(ctx context.Context, letter transport.Letter) (schedule.DeliveryStatus, error) {
	if letter.To == "stuck@example.com" {
		<-ctx.Done()
		return "", &transport.Error{Public: "no answer", Cause: ctx.Err()}
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(100 * time.Millisecond):
		c.sent.Add(1)
		return schedule.DeliverySent, nil
	}
}

func (*slowCarrier) Rest() {}

func inBubble(t *testing.T, test func(*testing.T, *node, *slowCarrier)) {
	synctest.Test(t, func(t *testing.T) {
		n, carrier := newNode(t, Config{SaveDir: t.TempDir()}), &slowCarrier{}
		n.carrier = carrier
		n.start()
		synctest.Wait()
		test(t, n, carrier)
	})
}

func (n *node) wantNow(id uuid.UUID, status schedule.DeliveryStatus) schedule.Delivery {
	n.t.Helper()
	delivery := n.get(id)
	if delivery.Status != status {
		n.t.Fatalf("%s is %s after %d attempts, want %s", delivery.Recipient, delivery.Status, delivery.Attempts, status)
	}
	return delivery
}

func TestStuckRecipientHoldsUpNobodyAndEndsWithinItsLease(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node, carrier *slowCarrier) {
		stuck := n.tell("stuck@example.com")
		for range 21 {
			n.tell("ops@example.com")
		}
		time.Sleep(pollInterval - time.Millisecond)
		if sent := carrier.sent.Load(); sent != 21 {
			t.Fatalf("%d of 21 were sent before the first poll", sent)
		}
		time.Sleep(mailTimeout)
		if delivery := n.wantNow(stuck, schedule.DeliveryPending); delivery.LastError != "no answer" || delivery.Attempts != 1 {
			t.Fatalf("got %+v", delivery)
		}
	})
}

func TestRetriesSlowToHourlyAndEndAfterThreeDays(t *testing.T) {
	now := time.Now()
	delivery, failure := schedule.Delivery{Status: schedule.DeliveryPending, CreatedAt: now}, &transport.Error{Public: "mailbox full"}
	var delays []time.Duration
	for {
		delivery.Attempts++
		if delivery = afterFailure(delivery, failure, now); delivery.Status != schedule.DeliveryPending {
			break
		}
		delays = append(delays, delivery.NextAttemptAt.Sub(now))
		now = delivery.NextAttemptAt
	}
	total := now.Sub(delivery.CreatedAt)
	if delays[0] != 2*time.Second || delays[1] != 4*time.Second || delays[len(delays)-1] != time.Hour || total.Round(time.Hour) != 72*time.Hour {
		t.Errorf("delays of %v, in all %v", delays, total)
	}
	if delivery.Status != schedule.DeliveryFailed || !delivery.NextAttemptAt.IsZero() || delivery.LastError != "gave up after 83 attempts: mailbox full" {
		t.Errorf("got %+v", delivery)
	}
}

func TestClaimsThatFoundNoSenderCostNoRetries(t *testing.T) {
	now := time.Now()
	delivery := afterFailure(schedule.Delivery{Attempts: 2 * maxAttempts, CreatedAt: now.Add(-time.Minute)}, &transport.Error{}, now)
	if wait := delivery.NextAttemptAt.Sub(now); delivery.Status != schedule.DeliveryPending || wait != time.Minute+firstDelay {
		t.Fatalf("%s, to be tried after %v", delivery.Status, wait)
	}
}

func TestPollingResumesAfterAnOutboxOutage(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node, _ *slowCarrier) {
		n.fail(true, true)
		id := n.tell("ops@example.com")
		time.Sleep(time.Minute)
		n.fail(false, false)
		time.Sleep(2 * pollInterval)
		n.wantNow(id, schedule.DeliverySent)
		n.stop()
		if lines := strings.Count(n.log.String(), "\n"); lines != 1 {
			t.Errorf("the outage took %d lines of the log", lines)
		}
	})
}

func TestSentMailIsNotRepeatedWhileItCannotBeRecorded(t *testing.T) {
	for name, claimsFail := range map[string]bool{"database away": true, "claimed again meanwhile": false} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node, carrier *slowCarrier) {
				id := n.tell("ops@example.com")
				synctest.Wait()
				n.fail(claimsFail, true)
				time.Sleep(5*lease + lease/2)
				n.fail(false, false)
				time.Sleep(2 * pollInterval)
				n.wantNow(id, schedule.DeliverySent)
				if sent := carrier.sent.Load(); sent != 1 {
					t.Fatalf("sent %d times", sent)
				}
			})
		})
	}
}

func TestStopFinishesSendsInFlightAndStartsNoMore(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node, _ *slowCarrier) {
		var ids []uuid.UUID
		for range mailSenders + 1 {
			ids = append(ids, n.tell("ops@example.com"))
		}
		synctest.Wait()
		time.AfterFunc(time.Millisecond, func() { n.fail(true, true) })
		time.AfterFunc(recordGrace/2, func() { n.fail(false, false) })
		n.stop()
		for _, id := range ids[:mailSenders] {
			n.wantNow(id, schedule.DeliverySent)
		}
		if last := n.get(ids[mailSenders]); last.Status != schedule.DeliveryPending || last.NextAttemptAt.After(time.Now()) {
			t.Fatalf("the delivery that was not started is %s until %v", last.Status, last.NextAttemptAt)
		}
	})
}

func TestStopDoesNotWaitForTheDatabaseForever(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node, _ *slowCarrier) {
		n.fail(false, true)
		n.tell("ops@example.com")
		synctest.Wait()
		n.stop()
		if !strings.Contains(n.log.String(), "will be sent again") {
			t.Fatalf("the log has no warning:\n%s", &n.log)
		}
	})
}
