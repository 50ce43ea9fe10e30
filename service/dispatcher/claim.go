package dispatcher

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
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
	permits   map[schedule.SourceKey]int
	savedAt   time.Time
	foresight foresight
}

// claimLoop keeps the node's permits in step with its runs and, if it may, takes more runs.
func (d *Dispatcher) claimLoop(ctx context.Context, mayTake bool) {
	ready, stop := d.Signals.Listen(schedule.RunsReady)
	defer stop()
	storeHasRuns := false
	loop{name: "claim", every: claimEvery, wake: d.pool.hungry, signal: ready, signalled: &storeHasRuns, pass: func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, d.Lease/2)
		defer cancel()
		if !mayTake || d.reports.length() >= maxUnrecorded {
			return d.claim(ctx, false)
		}
		began := time.Now()
		defer func() { d.reserve.setAlarm(d.claiming.foresight.through, began.Add(quickestBeat)) }()
		if !storeHasRuns {
			if done, err := d.claimForeseen(ctx); done {
				return false, err
			}
			if idle, err := d.hasNothingToClaim(ctx); idle || err != nil {
				return false, err
			}
		}
		storeHasRuns = false
		return d.claim(ctx, true)
	}}.run(ctx, d.Logger)
}

// hasNothingToClaim spares an idle node a transaction.
func (d *Dispatcher) hasNothingToClaim(ctx context.Context) (bool, error) {
	if d.claiming.permits == nil || len(d.claiming.permits) > 0 || d.claiming.lapping {
		return false, nil
	}
	return d.atRest(ctx, time.Time{})
}

// claim takes runs, if it may, and the permits to run them, in one transaction.
func (d *Dispatcher) claim(ctx context.Context, mayTake bool) (again bool, err error) {
	pass := claimPass{Dispatcher: d, began: time.Now()}
	d.claiming.foresight, pass.foresight = foresight{}, foresight{through: pass.began.Add(lookAhead)}
	for line := range d.pool.handBackStale(pass.began) {
		d.unreserve(line)
	}
	if err := d.Store.Atomically(ctx, func(tx schedule.Store) error { return pass.run(ctx, tx, mayTake) }); err != nil {
		d.claiming.permits = nil
		d.pool.giveUp(jobsOf(pass.fromReserve))
		return false, err
	}
	d.claiming.foresight = pass.foresight
	d.pool.with(func() { d.pool.grant(d.claiming.permits) })
	d.pool.accept(pass.claimed)
	return pass.again, nil
}

type claimPass struct {
	*Dispatcher
	began       time.Time
	claimed     map[*lineShare][]*job
	fromReserve []*schedule.Run
	foresight   foresight
	// expected is how many runs each foreseen line may soon have at once.
	expected map[schedule.Line]int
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
			more := p.claiming.after != nil || p.reserve.hasDue() || slices.ContainsFunc(offers, isStored)
			p.pool.with(func() { p.pool.backlog = more })
		}()
	}
	if len(offers)+len(p.foresight.offers) == 0 && p.claiming.permits != nil && len(p.claiming.permits) == 0 {
		return nil
	}
	elsewhere, err := tx.LockPermits(ctx, p.id)
	if err != nil {
		return err
	}
	isFull := func(o offer) bool { return elsewhere[o.source.SourceKey] >= o.source.MaxConcurrency }
	maps.DeleteFunc(p.foresight.offers, func(_ schedule.Line, o offer) bool { return isFull(o) })
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		if o.reserved && isFull(o) {
			p.unreserve(o.Line) // for the nodes that hold the permits
		}
		return o.reserved && isFull(o)
	})
	var wanted map[schedule.Line]int
	p.pool.with(func() {
		p.pool.survey(slices.AppendSeq(slices.Clone(offers), maps.Values(p.foresight.offers)), elsewhere)
		wanted = p.pool.plan(offers, time.Now())
	})
	if err := p.take(ctx, tx, offers, wanted); err != nil {
		return err
	}
	if token, _ := p.reserve.offer(); len(p.foresight.offers) > 0 {
		if err := p.noteStarts(ctx, tx, token); err != nil {
			return err
		}
	}
	return p.savePermits(ctx, tx)
}

// offers lists the lines that have runs to start, in the store or in the reserve, and foresees those that soon will.
func (p *claimPass) offers(ctx context.Context, tx schedule.Store) ([]offer, error) {
	wholeBacklog := p.claiming.after == nil
	backlog, err := p.backlog(ctx, tx)
	if err != nil {
		return nil, err
	}
	inStore := map[schedule.Line]bool{}
	for _, b := range backlog {
		inStore[b.Line] = true
	}
	// The reserve is a short cut for a line that nothing else is waiting in.
	for _, b := range p.reserve.backlog(p.began) {
		if inStore[b.Line] {
			p.unreserve(b.Line)
		} else {
			backlog = append(backlog, b)
		}
	}
	expected := p.reserve.expected(p.foresight.through)
	known, err := p.lookUp(ctx, tx, slices.AppendSeq(slices.Collect(maps.Keys(inStore)), maps.Keys(expected)))
	if err != nil {
		return nil, err
	}
	var offers []offer
	for _, b := range backlog {
		if o, ok := known[b.Line]; ok {
			o.Backlog, o.reserved = b, !inStore[b.Line]
			offers = append(offers, o)
		} else {
			p.unreserve(b.Line)
		}
	}
	if wholeBacklog && p.claiming.after == nil && !slices.ContainsFunc(offers, isStored) {
		p.foresight.offers, p.expected = known, expected
	}
	return offers, nil
}

func isStored(o offer) bool { return !o.reserved }

// lookUp finds what the lines need to run from the reserve, leaving out those of suspended tenants.
func (d *Dispatcher) lookUp(ctx context.Context, tx schedule.Store, lines []schedule.Line) (map[schedule.Line]offer, error) {
	tenants, err := tx.Tenants(ctx, slice.Map(lines, func(l schedule.Line) schedule.TenantID { return l.Tenant })...)
	if err != nil {
		return nil, err
	}
	keys := slice.Map(lines, func(l schedule.Line) schedule.SourceKey { return schedule.SourceKey{Tenant: l.Tenant, Name: l.Source} })
	sources, err := d.findSources(ctx, tx, keys)
	offers := make(map[schedule.Line]offer, len(lines))
	for i, line := range lines {
		if tenant := tenants[line.Tenant]; !tenant.Suspended {
			offers[line] = offer{Backlog: schedule.Backlog{Line: line}, tenant: tenant, source: sources[keys[i]], reserved: true}
		}
	}
	return offers, err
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
			line, room, startBy := p.pool.lines[o.Line], o.tenant.Room(p.Limits.Tenant).ResultBytes, p.began.Add(p.Lease/2)
			if len(runs[o.Line]) > 0 {
				p.claimed[line] = slice.Map(runs[o.Line], func(run *schedule.Run) *job {
					return &job{run: run, source: o.source, line: line, resultRoom: room, renewedAt: p.began, startBy: startBy}
				})
			}
			ranOut := len(runs[o.Line]) < fromStore[o.Line]
			p.again = p.again || len(runs) > 0 && ranOut && len(offers) > 1
		}
	})
	return nil
}

func (p *claimPass) savePermits(ctx context.Context, tx schedule.Store) error {
	coming := map[schedule.SourceKey]int{}
	for line, o := range p.foresight.offers {
		coming[o.source.SourceKey] += p.expected[line]
	}
	for line, jobs := range p.claimed {
		if p.expected == nil { // otherwise they are among those
			coming[line.source.key] += len(jobs)
		}
	}
	var needed map[schedule.SourceKey]int
	p.pool.with(func() { needed = p.pool.neededPermits(coming) })
	state := &p.claiming
	if state.permits != nil && maps.Equal(needed, state.permits) && p.began.Sub(state.savedAt) < p.Lease/3 {
		return nil
	}
	state.permits, state.savedAt = needed, p.began
	return tx.SavePermits(ctx, p.id, needed, p.Lease)
}
