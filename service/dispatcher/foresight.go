package dispatcher

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	// A claim looks this far into the reserve, and one is made a little before a slot that none has looked at.
	lookAhead  = 150 * time.Millisecond
	lookBefore = 50 * time.Millisecond
	// quickestBeat keeps slots that are microseconds apart from each having a trip to the store.
	quickestBeat = time.Millisecond
	// together is how close slots must be for their runs to need a permit each.
	together = 20 * time.Millisecond
)

// foresight is what a claim has done for the reserved runs that are about to come: it has looked up their
// tenants and sources, and holds their permits. At their slots, only the check that they are still the node's is left.
type foresight struct {
	through time.Time
	// offers is empty while the store has ready runs, which must be weighed against these.
	offers map[schedule.Line]offer
	// noted is the reservation under which the store knows that the node may start them.
	noted uuid.UUID
}

// claimForeseen takes due runs from the reserve, and reports false if a whole claim is needed too.
func (d *Dispatcher) claimForeseen(ctx context.Context) (bool, error) {
	pass := claimPass{Dispatcher: d, began: time.Now(), foresight: d.claiming.foresight}
	if len(pass.foresight.offers) == 0 || pass.began.After(pass.foresight.through) {
		return false, nil
	}
	var offers []offer
	for _, due := range d.reserve.backlog(pass.began) {
		o, foreseen := pass.foresight.offers[due.Line]
		if !foreseen {
			return false, nil
		}
		o.Backlog = due
		offers = append(offers, o)
	}
	var wanted map[schedule.Line]int
	d.pool.with(func() { wanted = d.pool.plan(offers, pass.began) })
	if err := pass.take(ctx, d.Store, offers, wanted); err != nil {
		d.pool.giveUp(jobsOf(pass.fromReserve))
		return true, err
	}
	d.pool.accept(pass.claimed)
	var short bool
	d.pool.with(func() { d.pool.backlog, short = d.reserve.hasDue(), d.pool.shortOfPermits() })
	return !short && !d.reserve.wantsLook(time.Now()), nil
}

// noteStarts tells the store which of its reserved runs the node may start, for whoever takes over if it dies.
func (p *claimPass) noteStarts(ctx context.Context, tx schedule.Store, token uuid.UUID) error {
	if p.foresight.noted == token {
		return nil
	}
	p.foresight.noted = token
	return tx.RenewReservation(ctx, schedule.Lease{Token: token, Length: p.reservationLease()}, p.foresight.through)
}

// confirmReserved adds those taken from the reserve that are still the node's. As it looks only
// after their time has come, a pause, edit or delete that was committed before that wins.
func (p *claimPass) confirmReserved(ctx context.Context, tx schedule.Store, runs map[schedule.Line][]*schedule.Run) error {
	if len(p.fromReserve) == 0 {
		return nil
	}
	bySlot := func(a, b *schedule.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) }
	earliest, latest := slices.MinFunc(p.fromReserve, bySlot), slices.MaxFunc(p.fromReserve, bySlot)
	if err := p.noteStarts(ctx, tx, latest.Token); err != nil {
		return err
	}
	var changed map[uuid.UUID]schedule.Claim
	anyRevoked, err := tx.AnyRevoked(ctx, earliest.ScheduledAt, latest.ScheduledAt)
	if err == nil && (anyRevoked || p.began.Sub(earliest.ScheduledAt) > schedule.RevocationsKeptFor) {
		changed, err = tx.ChangedClaims(ctx, claimsOf(p.fromReserve))
	}
	if len(changed) > 0 && p.reserve.hasDue() {
		p.pool.hungry.ring() // those that were lost will not end, and so will not bring on the next claim
	}
	for _, run := range p.fromReserve {
		if _, lost := changed[run.ID]; !lost {
			runs[run.Line] = append(runs[run.Line], run)
		}
	}
	return err
}
