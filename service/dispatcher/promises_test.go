package dispatcher_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// model is what was asked of one schedule, kept without the product's help.
type model struct {
	job
	write, idempotent bool
	catchUp           schedule.CatchUp
	overlap           schedule.Overlap
	maxRuns, jitter   int
	end               time.Time

	version   int
	grid      grid
	periods   []period
	halts     []time.Time
	backfills []uuid.UUID
	deleted   bool
	// broken holds the promises that have been reported, as one fault tends to break many slots.
	broken []string
}

// grid is the slots of an interval.
type grid struct {
	start    time.Time
	interval time.Duration
}

func (g grid) after(t time.Time) time.Time {
	if t.Before(g.start) {
		return g.start
	}
	return t.Add(g.interval - t.Sub(g.start)%g.interval)
}

// period is a span, after from and up to to, in which one version was active.
type period struct {
	grid
	version  int
	from, to time.Time
}

func (m *model) active() bool { return m.periods[len(m.periods)-1].to.Equal(m.end) }

func (m *model) openPeriod() {
	m.periods = append(m.periods, period{m.grid, m.version, schedule.Now(), m.end})
}

func (m *model) closePeriod() {
	if m.active() {
		m.periods[len(m.periods)-1].to = schedule.Now()
	}
}

// slots maps each slot that was owed to the version that was active at its time.
func (m *model) slots() map[time.Duration]int {
	owed := map[time.Duration]int{}
	for _, p := range m.periods {
		for slot := p.after(p.from); !slot.After(p.to); slot = p.after(slot) {
			owed[slot.Sub(m.epoch)] = p.version
		}
	}
	return owed
}

// mayRun reports whether a slot may run under a version. One that waits out its jitter may meet a later edit.
func (m *model) mayRun(version, owed int) bool {
	return version == owed || m.jitter > 0 && version > owed
}

func (m *model) broke(promise, format string, args ...any) {
	m.t.Helper()
	if !slices.Contains(m.broken, promise) {
		m.broken = append(m.broken, promise)
		m.t.Errorf("%s: %s: %s", promise, m.name, fmt.Sprintf(format, args...))
	}
}

// checkPresent holds at any instant.
func (s *simulation) checkPresent(m *model) {
	if latest := m.statistics().Items; len(latest) > 0 && time.Time(latest[0].ScheduledAt).After(time.Now()) {
		m.broke("no execution shows before its slot", "at %s there is one for %s", s.now(), latest[0].ScheduledAt)
	}
	next := time.Time(m.view().NextScheduledAt)
	if owed := m.grid.after(time.Now()); m.active() && m.maxRuns == 0 && (next.IsZero() || next.After(owed)) {
		m.broke("nextScheduledAt passes over no slot", "at %s it is %s, and %s is still to come", s.now(), next.Sub(s.epoch), owed.Sub(s.epoch))
	}
}

func (s *simulation) checkPromises() {
	usage := map[schedule.TenantID]scheduling.AmountsView{acme: {}, globex: {}}
	for _, m := range s.models {
		sent := s.engine.sent(m.name)
		m.checkStatements(sent)
		if m.deleted {
			continue
		}
		history := m.history()
		scheduled := slices.DeleteFunc(slices.Clone(history), func(e execution) bool { return e.Trigger != schedule.BySchedule })
		m.checkNothingIsStuck(history)
		m.checkSlots(scheduled)
		m.checkRunCount(scheduled)
		m.checkSkips(scheduled)
		m.checkOutcomes(history, sent)
		m.checkTurns(history, sent)
		m.checkCounters(history)

		used := usage[m.tenant]
		used.Schedules++
		used.ResultBytes += m.resultBytes(history)
		usage[m.tenant] = used
	}
	for tenant, want := range usage {
		if got := s.usage(tenant); got != want {
			s.t.Errorf("usage equals the history: %s uses %+v, want %+v", tenant, got, want)
		}
	}
	for source, limit := range map[schedule.SourceKey]int{
		{Name: defaultSource}: sharedLimit, {Tenant: acme, Name: ownSource}: ownLimit, {Tenant: globex, Name: ownSource}: ownLimit,
	} {
		if most, at := mostAtOnce(s.engine.statements(func(sent statement) bool { return sent.source == source })); most > limit {
			s.t.Errorf("maxConcurrency holds: %v had %d statements at %s, and allows %d", source, most, at.Sub(s.epoch), limit)
		}
	}
}

// checkStatements needs only the engine's log, so it covers deleted schedules too.
func (m *model) checkStatements(sent []statement) {
	owed := m.slots()
	executionOf, earlier := map[time.Duration]uuid.UUID{}, map[uuid.UUID]statement{}
	for _, s := range sent {
		slot := s.slot.Sub(m.epoch)
		if s.sent.Before(s.slot) {
			m.broke("nothing starts before its slot", "%s was sent at %s", slot, s.sent.Sub(m.epoch))
		}
		if before, again := earlier[s.Execution]; again && m.write && !m.idempotent && !before.refused {
			m.broke("a write is sent at most once", "%s was sent at %s and at %s", slot, before.sent.Sub(m.epoch), s.sent.Sub(m.epoch))
		}
		if earlier[s.Execution] = s; s.tick == 0 {
			continue
		}
		if version, ok := owed[slot]; !ok || !m.mayRun(s.version, version) {
			m.broke("a slot is sent under the definition of its time", "%s was sent as version %d, want %d (0 is not at all)", slot, s.version, version)
		}
		if other, ok := executionOf[slot]; ok && other != s.Execution {
			m.broke("one execution per slot", "%s was sent by two executions", slot)
		}
		executionOf[slot] = s.Execution
	}
}

func (m *model) checkNothingIsStuck(history []execution) {
	for _, e := range history {
		if !e.Status.Ended() {
			m.broke("nothing is stuck", "%s", m.spell(e))
		}
	}
	if status := m.view().Status; status == schedule.Active || status.Halted() == m.active() {
		m.broke("nothing is stuck", "the schedule ended %s", status)
	}
}

func (m *model) checkSlots(scheduled []execution) {
	owed := m.slots()
	for _, e := range scheduled {
		if owed[e.slot.Sub(m.epoch)] == 0 || owed[e.through.Sub(m.epoch)] == 0 {
			m.broke("no execution outside an active period", "%s", m.spell(e))
		}
	}
	for offset := range owed {
		slot, records, counted := m.epoch.Add(offset), 0, 0
		for _, e := range scheduled {
			if !slot.Before(e.slot) && !slot.After(e.through) {
				records++
			}
			// A run counts towards maxRuns until it is withdrawn.
			if e.Tick != nil && e.slot.Before(slot) && (e.Status != schedule.Skipped || !time.Time(e.FinishedAt).Before(slot)) {
				counted++
			}
		}
		if spent := m.maxRuns > 0 && counted >= m.maxRuns; records > 1 || records == 0 && !spent {
			m.broke("one execution per slot", "%s has %d records", offset, records)
		}
	}
}

func (m *model) checkRunCount(scheduled []execution) {
	runs, ticks := 0, int64(0)
	for _, e := range scheduled {
		if e.Status != schedule.Skipped {
			runs++
		}
		if e.Tick != nil {
			if ticks++; *e.Tick != ticks {
				m.broke("ticks count up from 1", "%s has tick %d, want %d", m.spell(e), *e.Tick, ticks)
			}
		}
	}
	if completed := m.view().Status == schedule.Completed; m.maxRuns > 0 && runs > m.maxRuns || completed && runs != m.maxRuns {
		m.broke("maxRuns is exact", "%d runs of %d, and it is %s", runs, m.maxRuns, m.view().Status)
	}
}

func (m *model) checkSkips(scheduled []execution) {
	if m.catchUp != schedule.CatchUpAll || m.overlap == schedule.OverlapSkip {
		return
	}
	for _, e := range scheduled {
		if e.Status == schedule.Skipped && !slices.ContainsFunc(m.halts, time.Time(e.FinishedAt).Equal) {
			m.broke("ALL skips only what a pause withdrew", "%s, as %s", m.spell(e), *e.Reason)
		}
	}
}

// checkOutcomes compares what the history says with what the engine did.
func (m *model) checkOutcomes(history []execution, sent []statement) {
	tookEffect, known := map[uuid.UUID]bool{}, map[uuid.UUID]bool{}
	for _, s := range sent {
		tookEffect[s.Execution] = tookEffect[s.Execution] || s.tookEffect
	}
	for _, e := range history {
		known[e.ID] = true
		switch {
		case e.Status == schedule.Success && !tookEffect[e.ID]:
			m.broke("outcomes are true", "%s never ran to its end", m.spell(e))
		case m.write && !m.idempotent && tookEffect[e.ID] && e.Status != schedule.Success && e.Status != schedule.Unknown:
			m.broke("outcomes are true", "%s, though the write took effect", m.spell(e))
		case e.Status == schedule.Unknown && !m.write:
			m.broke("outcomes are true", "%s, though it is a read", m.spell(e))
		}
	}
	for _, s := range sent {
		if !known[s.Execution] {
			m.broke("outcomes are true", "%s was sent, and has no execution", s.slot.Sub(m.epoch))
		}
	}
}

// checkTurns leaves out withdrawn runs, which give up their turns before their nodes have stopped them.
func (m *model) checkTurns(history []execution, sent []statement) {
	byID := map[uuid.UUID]execution{}
	for _, e := range history {
		byID[e.ID] = e
	}
	var live, backfilled []statement
	var latest time.Time
	for _, s := range sent {
		switch e := byID[s.Execution]; {
		case e.Status == schedule.Cancelled || e.Status == schedule.Skipped || s.stranded.Equal(s.sent):
		case e.Trigger == schedule.ByBackfill:
			backfilled = append(backfilled, s)
		case m.overlap != schedule.OverlapAllow:
			if live = append(live, s); e.Trigger != schedule.BySchedule {
				continue
			}
			if s.slot.Before(latest) {
				m.broke("slots run in order", "%s was sent after %s", s.slot.Sub(m.epoch), latest.Sub(m.epoch))
			}
			latest = s.slot
		}
	}
	for _, lane := range [][]statement{live, backfilled} {
		if most, at := mostAtOnce(lane); most > 1 {
			m.broke("one at a time", "%d ran at %s", most, at.Sub(m.epoch))
		}
	}
}

func (m *model) checkCounters(history []execution) {
	var successes, failures int64
	inBackfill := map[uuid.UUID]int{}
	for _, e := range history {
		inBackfill[e.BackfillID]++
		if e.Status == schedule.Success {
			successes++
		} else if e.Status.IsFailure() {
			failures++
		}
	}
	if got := m.statistics(); got.SuccessCount != successes || got.FailureCount != failures {
		m.broke("counters equal the history", "%d successes and %d failures, want %d and %d", got.SuccessCount, got.FailureCount, successes, failures)
	}
	for _, id := range m.backfills {
		if b := must(m.api().Backfill(m.t.Context(), operator(m.tenant), id)); b.Count != inBackfill[id] || b.Succeeded+b.Failed+b.Cancelled != b.Count {
			m.broke("counters equal the history", "a backfill of %d executions says %+v", inBackfill[id], b)
		}
	}
}

func (m *model) resultBytes(history []execution) (size int64) {
	for _, e := range history {
		result, err := m.store.Result(m.t.Context(), m.tenant, e.ID)
		if (err == nil) != (e.Status == schedule.Success) {
			m.broke("only a success has a result", "%s: %v", m.spell(e), err)
		} else if err == nil {
			size += result.Size
		}
	}
	return size
}
