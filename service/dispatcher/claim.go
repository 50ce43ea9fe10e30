package dispatcher

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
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

// claimState is what one claim or look leaves for the next.
type claimState struct {
	// foresight is never nil. It is read without the lock, so that runs start while a look is under way.
	foresight atomic.Pointer[foresight]

	// busy is full for the whole of a claim or look, and guards the rest. A fake clock would stop while a mutex waited.
	busy chan struct{}
	// after is the line to go on from, if the last claim could not see them all.
	after *schedule.Line
	// lapping is set while passes follow each other at once. lapIsWhole is set once they have begun at the first line.
	lapping, lapIsWhole bool
	// permits were last saved at savedAt. They are nil if it is not known what the store holds.
	permits map[schedule.SourceKey]int
	savedAt time.Time
}

func newClaimState() *claimState {
	state := &claimState{busy: make(chan struct{}, 1)}
	state.foresight.Store(&foresight{})
	return state
}

func (s *claimState) lock() (unlock func()) {
	s.busy <- struct{}{}
	return func() { <-s.busy }
}

func (s *claimState) holdsNoPermits() bool { return s.permits != nil && len(s.permits) == 0 }

// claimLoop keeps the node's permits in step with its runs and, if it may, takes more runs.
func (d *Dispatcher) claimLoop(ctx context.Context, mayTake bool) {
	ready, stop := d.Signals.Listen(schedule.RunsReady)
	defer stop()
	storeHasRuns := false
	loop{name: "claim", every: claimEvery, wake: d.pool.hungry, signal: ready, signalled: &storeHasRuns, pass: func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, d.Lease/2)
		defer cancel()
		if !mayTake || d.reports.length() >= maxUnrecorded {
			return d.claim(ctx, (*claimPass).keepPermits)
		}
		defer d.reserve.setAlarm(time.Now().Add(quickestBeat))
		if !storeHasRuns {
			if done, err := d.claimForeseen(ctx); done {
				return false, err
			}
			if idle, err := d.hasNothingToClaim(ctx); idle || err != nil {
				return false, err
			}
		}
		storeHasRuns = false
		return d.claim(ctx, (*claimPass).takeRuns)
	}}.run(ctx, d.Logger)
}

// hasNothingToClaim spares an idle node a transaction.
func (d *Dispatcher) hasNothingToClaim(ctx context.Context) (bool, error) {
	unlock := d.claiming.lock()
	idle := d.claiming.holdsNoPermits() && !d.claiming.lapping
	if unlock(); !idle {
		return false, nil
	}
	return d.atRest(ctx)
}

// claim makes one pass in one transaction, and then takes up the runs, permits and foresight that it got.
func (d *Dispatcher) claim(ctx context.Context, run func(*claimPass, context.Context, schedule.Store) error) (again bool, err error) {
	defer d.claiming.lock()()
	pass := claimPass{Dispatcher: d, began: time.Now()}
	pass.foresight.through = pass.began.Add(lookAhead)
	d.reserve.lookThrough(pass.foresight.through)
	for line := range d.pool.handBackStale(pass.began) {
		d.unreserve(line)
	}
	if err := d.Store.Atomically(ctx, func(tx schedule.Store) error { return run(&pass, ctx, tx) }); err != nil {
		d.claiming.permits = nil
		d.claiming.foresight.Store(&foresight{})
		d.pool.giveUp(jobsOf(pass.fromReserve))
		return false, err
	}
	d.pool.with(func() { d.pool.grant(d.claiming.permits) })
	pass.foresight.tooLate = time.Now().After(pass.foresight.through)
	d.claiming.foresight.Store(new(pass.foresight))
	d.pool.accept(pass.claimed)
	return pass.again, nil
}

// claimed is the jobs that came of an offer.
type claimed struct {
	offer
	jobs []*job
}

type claimPass struct {
	*Dispatcher
	began       time.Time
	claimed     []claimed
	fromReserve []*schedule.Run
	foresight   foresight
	// expected is how many runs each foreseen line may soon have at once.
	expected map[schedule.Line]int
	// again is set if workers may have been left idle that another line could use.
	again bool
}

// keepPermits takes no runs. Each run that ends brings on another pass, which gives up its permit.
func (p *claimPass) keepPermits(ctx context.Context, tx schedule.Store) error {
	p.pool.with(func() { p.pool.backlog = true })
	return p.share(ctx, tx, nil)
}

func (p *claimPass) takeRuns(ctx context.Context, tx schedule.Store) error {
	// Until this pass knows better, a run that ends should bring on another.
	p.pool.with(func() { p.pool.backlog = true })
	offers, err := p.offers(ctx, tx)
	if err != nil {
		return err
	}
	inStore := p.claiming.after != nil || slices.ContainsFunc(offers, isStored)
	err = p.share(ctx, tx, offers)
	more := inStore || p.reserve.hasDue()
	p.pool.with(func() { p.pool.backlog = more })
	return err
}

// share takes the offered runs whose turn it is, and permits for all that the node has and foresees.
func (p *claimPass) share(ctx context.Context, tx schedule.Store, offers []offer) error {
	if len(offers)+len(p.foresight.offers) == 0 && p.claiming.holdsNoPermits() && !p.pool.wantsPermits() {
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
	p.pool.with(func() {
		p.pool.survey(slices.AppendSeq(slices.Clone(offers), maps.Values(p.foresight.offers)), elsewhere)
	})
	if err := p.take(ctx, tx, offers); err != nil {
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
			offers[line] = offer{Backlog: schedule.Backlog{Line: line}, tenant: &tenant, source: sources[keys[i]], reserved: true}
		}
	}
	return offers, err
}

// backlog reads the next page of lines. While workers are free, passes go on until they have made one whole lap.
func (p *claimPass) backlog(ctx context.Context, tx schedule.Store) ([]schedule.Backlog, error) {
	state := p.claiming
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

func (p *claimPass) take(ctx context.Context, tx schedule.Store, offers []offer) error {
	var wanted []int
	p.pool.with(func() { wanted = p.pool.plan(offers, time.Now()) })
	runs, fromStore := make([][]*schedule.Run, len(offers)), map[schedule.Line]int{}
	for i, o := range offers {
		if o.reserved {
			runs[i] = p.reserve.take(o.Line, wanted[i])
		} else if wanted[i] > 0 {
			fromStore[o.Line] = wanted[i]
		}
	}
	p.fromReserve = slices.Concat(runs...)
	stored, err := tx.ClaimRuns(ctx, fromStore, schedule.Lease{Token: uuid.New(), Length: p.Lease})
	if err != nil {
		return err
	}
	lost, err := p.lostReserved(ctx, tx)
	if err != nil {
		return err
	}
	p.claimed = make([]claimed, 0, len(offers))
	for i, o := range offers {
		if !o.reserved {
			runs[i] = stored[o.Line]
		} else if len(lost) > 0 {
			runs[i] = slices.DeleteFunc(runs[i], func(run *schedule.Run) bool { _, isLost := lost[run.ID]; return isLost })
		}
		if len(runs[i]) > 0 {
			room, startBy := o.tenant.Room(p.Limits.Tenant).ResultBytes, p.began.Add(p.Lease/2)
			p.claimed = append(p.claimed, claimed{o, slice.Map(runs[i], func(run *schedule.Run) *job {
				return &job{run: run, source: o.source, resultRoom: room, renewedAt: p.began, startBy: startBy}
			})})
		}
	}
	for line, count := range fromStore {
		p.again = p.again || len(stored[line]) < count && len(p.claimed) > 0 && len(offers) > 1
	}
	return nil
}

func (p *claimPass) savePermits(ctx context.Context, tx schedule.Store) error {
	coming := map[schedule.SourceKey]int{}
	for line, o := range p.foresight.offers {
		coming[o.source.SourceKey] += p.expected[line]
	}
	for _, c := range p.claimed {
		if p.expected == nil { // otherwise they are among those
			coming[c.source.SourceKey] += len(c.jobs)
		}
	}
	var needed map[schedule.SourceKey]int
	p.pool.with(func() {
		for _, o := range p.pool.starting {
			coming[o.source.SourceKey]++
		}
		needed = p.pool.neededPermits(coming)
	})
	state := p.claiming
	if state.permits != nil && maps.Equal(needed, state.permits) && p.began.Sub(state.savedAt) < p.Lease/3 {
		return nil
	}
	state.permits, state.savedAt = needed, p.began
	return tx.SavePermits(ctx, p.id, needed, p.Lease)
}
