package notifier

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	// mailSenders is small because mail servers limit a client's connections.
	mailSenders = 4
	mailTimeout = 30 * time.Second
	// A tenant's webhooks have tenantSenders, out of the node's webhookSenders.
	tenantSenders  = 16
	webhookSenders = 512
	webhookTimeout = 15 * time.Second

	claimBatch = 32
	lease      = time.Minute
	// stalledAfter is how long mail may stand still before the loop claims past it, to reach the webhooks behind.
	stalledAfter  = 5 * time.Second
	outboxTimeout = 5 * time.Second
	pollInterval  = time.Second
	// recordGrace is how long a stopping node waits for the database, to record what it has sent.
	recordGrace = 5 * time.Second
)

// Run delivers until ctx ends, then finishes and records the sends in flight.
func (n *Notifier) Run(ctx context.Context) {
	waiting, stopListening := n.signals.Listen(schedule.MailWaiting)
	defer stopListening()
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()

	work := context.WithoutCancel(ctx)
	l := &loop{
		Notifier: n, mayBeDue: true,
		mail: &lane{senders: mailSenders, timeout: mailTimeout}, tenants: map[schedule.TenantID]*lane{},
		outcomes: make(chan schedule.Delivery, mailSenders+webhookSenders), unrecorded: map[uuid.UUID]schedule.Delivery{},
	}
	for ctx.Err() == nil {
		if l.pass(work); l.shouldClaim() {
			continue
		}
		select {
		case <-ctx.Done():
		case <-waiting:
			l.mayBeDue = true
		case <-poll.C:
			l.mayBeDue = true
		case outcome := <-l.outcomes:
			l.collect(outcome)
		}
	}
	l.finish(work, poll.C)
}

// loop is the state of one Run. Only outcomes is shared with the sending goroutines.
type loop struct {
	*Notifier
	// mayBeDue is false from when the outbox is found empty until the next signal or poll.
	mayBeDue bool
	// All mail takes one lane, and each tenant's webhooks another.
	mail     *lane
	tenants  map[schedule.TenantID]*lane
	inFlight int
	outcomes chan schedule.Delivery
	// unrecorded holds outcomes until the outbox takes them, for however long the database is away.
	unrecorded map[uuid.UUID]schedule.Delivery
	// These keep an outage from filling the log.
	claimsFailing, recordsFailing bool
}

// pass records what has ended, claims a batch, and starts all that there are senders for.
func (l *loop) pass(ctx context.Context) {
	l.collectEnded()
	l.record(ctx)
	if l.shouldClaim() {
		l.claim(ctx)
	}
	l.startMail(ctx)
	l.startWebhooks(ctx)
}

// shouldClaim leaves a backlog of mail in the outbox, for every node to share. A backlog
// of webhooks never stops the claiming, or one tenant could keep everybody else waiting.
func (l *loop) shouldClaim() bool {
	busy := len(l.mail.queue) >= claimBatch && time.Since(l.mail.lastStart) < stalledAfter
	return l.mayBeDue && !busy
}

func (l *loop) claim(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, outboxTimeout)
	defer cancel()
	leaseEnd := time.Now().Add(lease)
	claimed, err := l.outbox.ClaimDeliveries(ctx, claimBatch, lease)
	if err != nil && !l.claimsFailing {
		l.logger.WarnContext(ctx, "cannot read the outbox; notices wait", "error", err)
	}
	l.claimsFailing, l.mayBeDue = err != nil, len(claimed) == claimBatch
	for _, delivery := range claimed {
		if outcome, ok := l.unrecorded[delivery.ID]; ok {
			// Its lease ran out while the database was away. The outcome stands, under the new claim.
			outcome.Attempts = delivery.Attempts
			l.unrecorded[delivery.ID] = outcome
		} else {
			l.laneOf(delivery).add(delivery, leaseEnd)
		}
	}
}

func (l *loop) laneOf(delivery schedule.Delivery) *lane {
	if delivery.Webhook == nil {
		return l.mail
	}
	tenant := delivery.Notice.Tenant
	if l.tenants[tenant] == nil {
		l.tenants[tenant] = &lane{senders: tenantSenders, timeout: webhookTimeout}
	}
	return l.tenants[tenant]
}

func (l *loop) startMail(ctx context.Context) {
	l.mail.expire(time.Now())
	for l.mail.ready() {
		l.start(ctx, l.mail)
	}
	if l.mail.idle() && !l.mayBeDue {
		l.carrier.Rest()
		l.attachments.forget()
	}
}

// startWebhooks gives each free sender to the tenant that has the fewest.
func (l *loop) startWebhooks(ctx context.Context) {
	var ready []*lane
	for tenant, lane := range l.tenants {
		if lane.expire(time.Now()); lane.idle() {
			delete(l.tenants, tenant)
		} else if lane.ready() {
			ready = append(ready, lane)
		}
	}
	for len(ready) > 0 && l.inFlight-l.mail.inFlight < webhookSenders {
		l.start(ctx, slices.MinFunc(ready, func(a, b *lane) int { return a.inFlight - b.inFlight }))
		ready = slices.DeleteFunc(ready, func(lane *lane) bool { return !lane.ready() })
	}
}

func (l *loop) start(ctx context.Context, lane *lane) {
	delivery := lane.pop()
	l.inFlight++
	lane.inFlight++
	lane.lastStart = time.Now()
	ctx, cancel := context.WithTimeout(ctx, lane.timeout)
	go func() {
		defer cancel()
		l.outcomes <- l.attempt(ctx, delivery)
	}()
}

func (l *loop) collect(outcome schedule.Delivery) {
	l.inFlight--
	l.laneOf(outcome).inFlight--
	l.unrecorded[outcome.ID] = outcome
}

func (l *loop) collectEnded() {
	for len(l.outcomes) > 0 {
		l.collect(<-l.outcomes)
	}
}

// record stops at the first error. The map's order varies, so one bad row cannot keep the others back.
func (l *loop) record(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, outboxTimeout)
	defer cancel()
	for id, outcome := range l.unrecorded {
		err := l.outbox.RecordDelivery(ctx, outcome)
		if err != nil && !l.recordsFailing {
			l.logger.WarnContext(ctx, "cannot record a delivery yet", "delivery", id, "status", outcome.Status, "error", err)
		}
		if l.recordsFailing = err != nil; l.recordsFailing {
			return
		}
		delete(l.unrecorded, id)
	}
}

// handBack spares what was claimed and not started from waiting out its lease, if the outbox is quick.
func (l *loop) handBack(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, outboxTimeout)
	defer cancel()
	for _, lane := range slices.AppendSeq([]*lane{l.mail}, maps.Values(l.tenants)) {
		for _, waiting := range lane.queue {
			waiting.NextAttemptAt = time.Now()
			if l.outbox.RecordDelivery(ctx, waiting.Delivery) != nil {
				return
			}
		}
	}
}

func (l *loop) finish(ctx context.Context, ticks <-chan time.Time) {
	defer l.carrier.Rest()
	l.handBack(ctx)
	// Each outcome is recorded as it comes, in case the process is killed while it waits for a slow one.
	for l.inFlight > 0 {
		l.record(ctx)
		l.collect(<-l.outcomes)
		l.collectEnded()
	}
	ctx, cancel := context.WithTimeout(ctx, recordGrace)
	defer cancel()
	for l.record(ctx); len(l.unrecorded) > 0; l.record(ctx) {
		select {
		case <-ticks:
		case <-ctx.Done():
			l.logger.ErrorContext(ctx, "stopping with deliveries unrecorded; they will be sent again", "count", len(l.unrecorded))
			return
		}
	}
}
