package dispatcher

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	// A look goes this far into the reserve, and one is made a little before a slot that none has seen.
	lookAhead  = 150 * time.Millisecond
	lookBefore = 75 * time.Millisecond
	// quickestBeat keeps slots that are microseconds apart from each having a trip to the store.
	quickestBeat = time.Millisecond
	// together is how close slots must be for their runs to need a permit each.
	together = 20 * time.Millisecond
)

// foresight is what a look or a claim has done for the reserved runs that are about to come: it has looked up their
// tenants and sources, and holds their permits. At their slots, only the check that they are still the node's is left.
type foresight struct {
	through time.Time
	// offers is empty while the store has ready runs, which must be weighed against these.
	offers map[schedule.Line]offer
	// noted is the reservation under which the store knows that the node may start them.
	noted uuid.UUID
	// tooLate is set if it had run out by the time that it was committed. While the store is so slow, looks only get in the way.
	tooLate bool
}

// lookLoop renews the foresight beside the claim loop, so that starts go on while it commits.
func (d *Dispatcher) lookLoop(ctx context.Context) {
	loop{name: "look", every: time.Hour, wake: d.reserve.unseen, pass: func(ctx context.Context) (bool, error) {
		if d.reserve.isEmpty() && d.pool.isEmpty() {
			return false, nil
		}
		if d.claiming.foresight.Load().tooLate {
			d.pool.hungry.ring()
			return false, nil
		}
		ctx, cancel := context.WithTimeout(ctx, d.Lease/2)
		defer cancel()
		_, err := d.claim(ctx, (*claimPass).look)
		if len(d.claiming.foresight.Load().offers) == 0 {
			d.pool.hungry.ring()
		}
		return false, err
	}}.run(ctx, d.Logger)
}

// look takes no runs, and foresees nothing if the store has some.
func (p *claimPass) look(ctx context.Context, tx schedule.Store) error {
	stored, err := tx.Backlog(ctx, nil, 1)
	if err != nil || len(stored) > 0 {
		return err
	}
	p.expected = p.reserve.expected(p.foresight.through)
	if p.foresight.offers, err = p.lookUp(ctx, tx, slices.Collect(maps.Keys(p.expected))); err != nil {
		return err
	}
	return p.share(ctx, tx, nil)
}

// claimForeseen takes due runs from the reserve, and reports false if a whole claim is needed instead.
func (d *Dispatcher) claimForeseen(ctx context.Context) (bool, error) {
	if time.Now().After(d.claiming.foresight.Load().through) {
		d.claiming.lock()() // a look that is running late is still quicker than a whole claim
	}
	pass := claimPass{Dispatcher: d, began: time.Now(), foresight: *d.claiming.foresight.Load()}
	if len(pass.foresight.offers) == 0 || pass.began.After(pass.foresight.through) {
		return false, nil
	}
	backlog := d.reserve.backlog(pass.began)
	offers := make([]offer, len(backlog))
	for i, due := range backlog {
		var foreseen bool
		if offers[i], foreseen = pass.foresight.offers[due.Line]; !foreseen {
			return false, nil
		}
		offers[i].Backlog = due
	}
	d.pool.with(func() { d.pool.starting = offers })
	err := pass.take(ctx, d.Store, offers)
	if err != nil {
		d.pool.giveUp(jobsOf(pass.fromReserve))
	}
	d.pool.accept(pass.claimed)
	d.pool.with(func() {
		if d.pool.starting, d.pool.backlog = nil, d.reserve.hasDue(); d.pool.shortOfPermits() {
			d.reserve.unseen.ring()
		}
	})
	return true, err
}

// noteStarts tells the store which of its reserved runs the node may start, for whoever takes over if it dies.
func (p *claimPass) noteStarts(ctx context.Context, tx schedule.Store, token uuid.UUID) error {
	if p.foresight.noted == token {
		return nil
	}
	p.foresight.noted = token
	return tx.RenewReservation(ctx, schedule.Lease{Token: token, Length: p.reservationLease()}, p.foresight.through)
}

// lostReserved returns those taken from the reserve that are no longer the node's. As it looks only
// after their time has come, a pause, edit or delete that was committed before that wins.
func (p *claimPass) lostReserved(ctx context.Context, tx schedule.Store) (map[uuid.UUID]schedule.Claim, error) {
	if len(p.fromReserve) == 0 {
		return nil, nil
	}
	bySlot := func(a, b *schedule.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) }
	earliest, latest := slices.MinFunc(p.fromReserve, bySlot), slices.MaxFunc(p.fromReserve, bySlot)
	if err := p.noteStarts(ctx, tx, latest.Token); err != nil {
		return nil, err
	}
	anyRevoked, err := tx.AnyRevoked(ctx, earliest.ScheduledAt, latest.ScheduledAt)
	if err != nil || !anyRevoked && p.began.Sub(earliest.ScheduledAt) <= schedule.RevocationsKeptFor {
		return nil, err
	}
	lost, err := tx.ChangedClaims(ctx, claimsOf(p.fromReserve))
	if len(lost) > 0 && p.reserve.hasDue() {
		p.pool.hungry.ring() // those that were lost will not end, and so will not bring on the next claim
	}
	return lost, err
}
