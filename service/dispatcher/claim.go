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
	claimEvery = 500 * time.Millisecond
	// linesPerClaim bounds the lines that one claim weighs. With more, claims go round them.
	linesPerClaim = 256
	// maxUnrecorded stops a node from running far ahead of what the store has recorded.
	maxUnrecorded = 5 * batchSize
)

// claimState is what one claim leaves for the next.
type claimState struct {
	// after is the line to go on from, if the last claim could not see them all.
	after *schedule.Line
	// lapping is set while passes follow each other at once. lapIsWhole is set once they have begun at the first line.
	lapping, lapIsWhole bool
	// permits were last saved at savedAt. They are nil if it is not known what the store holds.
	permits map[schedule.SourceKey]int
	savedAt time.Time
}

// claimLoop keeps the node's permits in step with its runs and, if it may, takes more runs.
func (d *Dispatcher) claimLoop(ctx context.Context, mayTake bool) {
	ready, stop := d.Signals.Listen(schedule.RunsReady)
	defer stop()
	loop{name: "claim", every: claimEvery, wake: d.pool.hungry, signal: ready, pass: func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, d.Lease/2)
		defer cancel()
		return d.claim(ctx, mayTake && d.reports.length() < maxUnrecorded)
	}}.run(ctx, d.Logger)
}

// claim takes runs, if it may, and the permits to run them, in one transaction.
func (d *Dispatcher) claim(ctx context.Context, mayTake bool) (again bool, err error) {
	pass := claimPass{Dispatcher: d, began: time.Now()}
	for line := range d.pool.handBackStale(pass.began) {
		d.unreserve(line)
	}
	if err := d.Store.Atomically(ctx, func(tx schedule.Store) error { return pass.run(ctx, tx, mayTake) }); err != nil {
		d.claiming.permits = nil
		d.pool.giveUp(jobsOf(pass.fromReserve))
		return false, err
	}
	d.pool.accept(pass.claimed, d.claiming.permits)
	return pass.again, nil
}

type claimPass struct {
	*Dispatcher
	began       time.Time
	claimed     map[*lineShare][]*job
	fromReserve []*schedule.Run
	// again is set if workers may have been left idle that another line could use.
	again bool
}

func (p *claimPass) run(ctx context.Context, tx schedule.Store, mayTake bool) (err error) {
	// Until this pass knows better, a run that ends should bring on another.
	p.pool.with(func() { p.pool.backlog = true })
	var offers []offer
	if mayTake {
		if offers, err = p.offers(ctx, tx); err != nil {
			return err
		}
		// Deferred, as a line of the reserve is done with once this pass has emptied it.
		defer func() {
			more := p.claiming.after != nil || p.reserve.hasDue() || slices.ContainsFunc(offers, func(o offer) bool { return !o.reserved })
			p.pool.with(func() { p.pool.backlog = more })
		}()
	}
	if len(offers) == 0 && p.claiming.permits != nil && len(p.claiming.permits) == 0 {
		return nil
	}
	elsewhere, err := tx.LockPermits(ctx, p.id)
	if err != nil {
		return err
	}
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		full := o.reserved && elsewhere[o.source.SourceKey] >= o.source.MaxConcurrency
		if full {
			p.unreserve(o.Line) // for the nodes that hold the permits
		}
		return full
	})
	var wanted map[schedule.Line]int
	p.pool.with(func() { wanted = p.pool.plan(offers, elsewhere, time.Now()) })
	if len(wanted) > 0 {
		if err := p.take(ctx, tx, offers, wanted); err != nil {
			return err
		}
	}
	return p.savePermits(ctx, tx)
}

// offers lists the lines that have runs to start, in the store or in the reserve, leaving out those of suspended tenants.
func (p *claimPass) offers(ctx context.Context, tx schedule.Store) ([]offer, error) {
	backlog, err := p.backlog(ctx, tx)
	if err != nil {
		return nil, err
	}
	stored, inStore := len(backlog), map[schedule.Line]bool{}
	for _, b := range backlog {
		inStore[b.Line] = true
	}
	// The reserve is a short cut for a line that nothing else is waiting in.
	for _, b := range p.reserve.backlog(time.Now()) {
		if inStore[b.Line] {
			p.unreserve(b.Line)
		} else {
			backlog = append(backlog, b)
		}
	}
	var tenantIDs []schedule.TenantID
	var sourceKeys []schedule.SourceKey
	for _, b := range backlog {
		tenantIDs, sourceKeys = append(tenantIDs, b.Tenant), append(sourceKeys, schedule.SourceKey{Tenant: b.Tenant, Name: b.Source})
	}
	tenants, err := tx.Tenants(ctx, tenantIDs...)
	if err != nil {
		return nil, err
	}
	sources, err := p.findSources(ctx, tx, sourceKeys)
	if err != nil {
		return nil, err
	}
	var offers []offer
	for i, b := range backlog {
		if tenant := tenants[b.Tenant]; tenant.Suspended {
			p.unreserve(b.Line)
		} else {
			offers = append(offers, offer{Backlog: b, tenant: tenant, source: sources[sourceKeys[i]], reserved: i >= stored})
		}
	}
	return offers, nil
}

// backlog reads the next page of lines. While workers are free, passes go on until they have made one whole lap.
func (p *claimPass) backlog(ctx context.Context, tx schedule.Store) ([]schedule.Backlog, error) {
	state := &p.claiming
	if !state.lapping {
		state.lapIsWhole = state.after == nil
	}
	backlog, err := tx.Backlog(ctx, state.after, linesPerClaim)
	lastPage := len(backlog) < linesPerClaim
	p.pool.with(func() { state.lapping = p.pool.running < p.pool.workers && (!lastPage || !state.lapIsWhole) })
	if lastPage {
		state.after, state.lapIsWhole = nil, true
	} else {
		state.after = &backlog[linesPerClaim-1].Line
	}
	p.again = state.lapping
	return backlog, err
}

// findSources returns an entry for every key. One that no longer exists has no engine, and its runs fail saying so.
func (d *Dispatcher) findSources(ctx context.Context, store schedule.Store, keys []schedule.SourceKey) (map[schedule.SourceKey]*schedule.Source, error) {
	sources := make(map[schedule.SourceKey]*schedule.Source, len(keys))
	var own []schedule.SourceKey
	for _, key := range keys {
		source, isDefault := d.Executor.Default(key.Tenant, key.Name)
		if !isDefault {
			source, own = &schedule.Source{SourceKey: key, MaxConcurrency: batchSize}, append(own, key)
		}
		sources[key] = source
	}
	found, err := store.SourcesByKey(ctx, own)
	for _, source := range found {
		sources[source.SourceKey] = source
	}
	return sources, err
}

func (p *claimPass) take(ctx context.Context, tx schedule.Store, offers []offer, wanted map[schedule.Line]int) error {
	fromStore := maps.Clone(wanted)
	for _, o := range offers {
		if o.reserved {
			p.fromReserve = append(p.fromReserve, p.reserve.take(o.Line, wanted[o.Line])...)
			delete(fromStore, o.Line)
		}
	}
	runs, err := tx.ClaimRuns(ctx, fromStore, schedule.Lease{Token: uuid.New(), Length: p.Lease})
	if err != nil {
		return err
	}
	if err := p.confirmReserved(ctx, tx, runs); err != nil {
		return err
	}
	p.claimed = map[*lineShare][]*job{}
	p.pool.with(func() {
		for _, o := range offers {
			line := p.pool.lines[o.Line]
			for _, run := range runs[o.Line] {
				p.claimed[line] = append(p.claimed[line], &job{
					run: run, source: o.source, line: line, resultRoom: o.tenant.Room(p.Limits.Tenant).ResultBytes,
					renewedAt: p.began, startBy: p.began.Add(p.Lease / 2),
				})
			}
			ranOut := len(runs[o.Line]) < fromStore[o.Line]
			p.again = p.again || len(runs) > 0 && ranOut && len(offers) > 1
		}
	})
	return nil
}

// confirmReserved adds those taken from the reserve that are still the node's. As it looks only
// after their time has come, a pause, edit or delete that was committed before that wins.
func (p *claimPass) confirmReserved(ctx context.Context, tx schedule.Store, runs map[schedule.Line][]*schedule.Run) error {
	if len(p.fromReserve) == 0 {
		return nil
	}
	bySlot := func(a, b *schedule.Run) int { return a.ScheduledAt.Compare(b.ScheduledAt) }
	earliest, latest := slices.MinFunc(p.fromReserve, bySlot), slices.MaxFunc(p.fromReserve, bySlot)
	if err := tx.RenewReservation(ctx, schedule.Lease{Token: latest.Token, Length: p.reservationLease()}, latest.ScheduledAt); err != nil {
		return err
	}
	var changed map[uuid.UUID]schedule.Claim
	anyRevoked, err := tx.AnyRevoked(ctx, earliest.ScheduledAt, latest.ScheduledAt)
	if err == nil && (anyRevoked || p.began.Sub(earliest.ScheduledAt) > schedule.RevocationsKeptFor) {
		changed, err = tx.ChangedClaims(ctx, claimsOf(p.fromReserve))
	}
	for _, run := range p.fromReserve {
		if _, lost := changed[run.ID]; !lost {
			runs[run.Line] = append(runs[run.Line], run)
		}
	}
	return err
}

func (p *claimPass) savePermits(ctx context.Context, tx schedule.Store) error {
	var needed map[schedule.SourceKey]int
	p.pool.with(func() { needed = p.pool.neededPermits(p.claimed) })
	state := &p.claiming
	if state.permits != nil && maps.Equal(needed, state.permits) && p.began.Sub(state.savedAt) < p.Lease/3 {
		return nil
	}
	state.permits, state.savedAt = needed, p.began
	return tx.SavePermits(ctx, p.id, needed, p.Lease)
}
