package notifier

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	// senders is how many deliveries are in flight at once. Mail servers limit a client's connections.
	senders = 4
	// lease leaves time to record a send that took all of sendTimeout.
	lease         = time.Minute
	sendTimeout   = 30 * time.Second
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
	l := &loop{Notifier: n, outcomes: make(chan schedule.Delivery, senders), unrecorded: map[uuid.UUID]schedule.Delivery{}}
	for ctx.Err() == nil {
		l.pass(work)
		select {
		case <-ctx.Done():
		case <-waiting:
		case <-poll.C:
		case outcome := <-l.outcomes:
			l.collect(outcome)
		}
	}
	l.finish(work, poll.C)
}

// loop is the state of one Run. Only outcomes is shared with the sending goroutines.
type loop struct {
	*Notifier
	inFlight int
	outcomes chan schedule.Delivery
	// unrecorded holds outcomes until the outbox takes them, for however long the database is away.
	unrecorded map[uuid.UUID]schedule.Delivery
	// These keep an outage from filling the log.
	claimsFailing, recordsFailing bool
}

// pass records what has ended, and starts a delivery for each free sender.
// It claims no more than that, so a lease never runs down in a queue and a slow recipient holds up only itself.
func (l *loop) pass(ctx context.Context) {
	for len(l.outcomes) > 0 {
		l.collect(<-l.outcomes)
	}
	l.record(ctx)
	if l.inFlight == senders {
		return
	}
	deadline := time.Now().Add(sendTimeout)
	for _, delivery := range l.claim(ctx, senders-l.inFlight) {
		l.start(ctx, delivery, deadline)
	}
	if l.inFlight == 0 {
		l.carrier.Rest()
	}
}

func (l *loop) claim(ctx context.Context, limit int) []schedule.Delivery {
	ctx, cancel := context.WithTimeout(ctx, outboxTimeout)
	defer cancel()
	claimed, err := l.outbox.ClaimDeliveries(ctx, limit, lease)
	if err != nil && !l.claimsFailing {
		l.logger.WarnContext(ctx, "cannot read the outbox; mail waits", "error", err)
	}
	l.claimsFailing = err != nil
	return claimed
}

func (l *loop) start(ctx context.Context, delivery schedule.Delivery, deadline time.Time) {
	if outcome, ok := l.unrecorded[delivery.ID]; ok {
		// Its lease ran out while the database was away. The outcome stands, under the new claim.
		outcome.Attempts = delivery.Attempts
		l.unrecorded[delivery.ID] = outcome
		return
	}
	l.inFlight++
	go func() {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		l.outcomes <- l.attempt(ctx, delivery)
	}()
}

func (l *loop) collect(outcome schedule.Delivery) {
	l.inFlight--
	l.unrecorded[outcome.ID] = outcome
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

func (l *loop) finish(ctx context.Context, ticks <-chan time.Time) {
	defer l.carrier.Rest()
	// Each outcome is recorded as it comes, in case the process is killed while it waits for a slow one.
	for l.inFlight > 0 {
		l.record(ctx)
		l.collect(<-l.outcomes)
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
