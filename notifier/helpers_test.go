package notifier

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/repository/timerqueue"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const patience = 20 * time.Second

var errAway = errors.New("the database is away")

// memoryOutbox keeps the promises of schedule.Outbox, and can be made to fail.
type memoryOutbox struct {
	mu                    sync.Mutex
	rows                  []schedule.Delivery
	noClaims, noRecording bool
}

func (o *memoryOutbox) ClaimDeliveries(_ context.Context, limit int, lease time.Duration) ([]schedule.Delivery, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.noClaims {
		return nil, errAway
	}
	var claimed []schedule.Delivery
	for i := range o.rows {
		if row := &o.rows[i]; len(claimed) < limit && row.Status == schedule.DeliveryPending && !row.NextAttemptAt.After(time.Now()) {
			row.Attempts++
			row.NextAttemptAt = time.Now().Add(lease)
			claimed = append(claimed, *row)
		}
	}
	return claimed, nil
}

func (o *memoryOutbox) RecordDelivery(ctx context.Context, delivery schedule.Delivery) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.noRecording || ctx.Err() != nil {
		return errAway
	}
	for i, row := range o.rows {
		if row.ID == delivery.ID && row.Attempts == delivery.Attempts {
			o.rows[i] = delivery
		}
	}
	return nil
}

func (o *memoryOutbox) fail(claims, recording bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.noClaims, o.noRecording = claims, recording
}

func (o *memoryOutbox) get(id uuid.UUID) schedule.Delivery {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.rows[slices.IndexFunc(o.rows, func(row schedule.Delivery) bool { return row.ID == id })]
}

// node is a notifier with its outbox.
type node struct {
	*Notifier
	memoryOutbox
	room *testPostroom
	t    *testing.T
	// log may be read once the node has stopped.
	log  strings.Builder
	stop func()
}

func newNode(t *testing.T, config Config) *node {
	t.Helper()
	n := &node{t: t, room: newPostroom(t)}
	config.From = cmp.Or(config.From, "Reports <reports@example.com>")
	config.PublicURL, config.Logger = "https://qsched.example.com/", slog.New(slog.NewTextHandler(&n.log, nil))
	var err error
	n.Notifier, err = New(config, &n.memoryOutbox, n.room, timerqueue.NewMemory())
	must(t, err)
	return n
}

func (n *node) start() *node {
	ctx, cancel := context.WithCancel(n.t.Context())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	n.stop = func() { cancel(); running.Wait() }
	n.t.Cleanup(n.stop)
	return n
}

func notice(event schedule.Event) schedule.Notice {
	return schedule.Notice{
		Event: event, Tenant: "acme", ScheduleID: uuid.New(), ScheduleName: "Daily Revenue Report", ConsecutiveFailures: 5,
		Execution: &schedule.ExecutionFacts{ID: uuid.New(), ScheduledAt: time.Now()},
	}
}

func (n *node) notify(recipient string, notice schedule.Notice) uuid.UUID {
	return n.deliver(schedule.Delivery{Recipient: recipient, Notice: notice})
}

func (n *node) hook(url string, format schedule.WebhookFormat, notice schedule.Notice) uuid.UUID {
	return n.deliver(schedule.Delivery{Recipient: "a webhook", Webhook: &schedule.Webhook{Format: format, SealedURL: url}, Notice: notice})
}

func (n *node) deliver(delivery schedule.Delivery) uuid.UUID {
	delivery.ID, delivery.Status, delivery.CreatedAt = uuid.New(), schedule.DeliveryPending, cmp.Or(delivery.CreatedAt, time.Now())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.rows = append(n.rows, delivery)
	n.signals.Send(schedule.MailWaiting)
	return delivery.ID
}

func (n *node) tell(recipient string) uuid.UUID {
	return n.notify(recipient, notice(schedule.EventFailed))
}

// await waits until a delivery has the status, with an error exactly if lastError is given.
func (n *node) await(id uuid.UUID, status schedule.DeliveryStatus, lastError string) (delivery schedule.Delivery) {
	n.t.Helper()
	defer func() {
		if n.t.Failed() {
			n.t.Logf("%s is %s with error %q", delivery.Recipient, delivery.Status, delivery.LastError)
		}
	}()
	testenv.Eventually(n.t, string(status)+" "+lastError, patience, func() bool {
		delivery = n.get(id)
		return delivery.Status == status && delivery.LastError == lastError
	})
	return delivery
}

func wantText(t *testing.T, body string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(body, text) {
			t.Errorf("%q is missing from:\n%s", text, body)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
