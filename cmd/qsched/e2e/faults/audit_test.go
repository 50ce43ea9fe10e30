package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"qsched/service/schedule"
)

// The ways in which a promise can be broken.
const (
	lost        = "lost"
	skipped     = "skipped"
	doubled     = "doubled"
	stuck       = "stuck"
	failed      = "failed"
	invented    = "for no slot"
	outOfOrder  = "out of order"
	miscounted  = "miscounted"
	wrongRows   = "with the wrong rows"
	unexplained = "UNKNOWN without a fault"
)

var breaches = []string{lost, skipped, doubled, stuck, failed, invented, outOfOrder, miscounted, wrongRows, unexplained}

// audit holds what the API says of some series against their timetables, the engine's table and the faults.
type audit struct {
	faults []*fault
	// rows are those that no execution has accounted for yet.
	rows  map[string][]time.Time
	found map[string][]string

	slots, reads, writes, unknown, unknownWithRow, repeated int
	lateness                                                []time.Duration
}

// audit waits for the series to end, and fails the test for each promise that was broken.
func (n *node) audit(e *engine, all []*series, faults []*fault) *audit {
	n.t.Helper()
	n.awaitEnd(all)
	a := &audit{faults: faults, rows: e.loads(), found: map[string][]string{}}
	for _, s := range all {
		h := n.as(s.tenant).history(s.path)
		a.checkSlots(s, h.Items)
		a.checkCounters(s, h)
		for _, run := range h.Items {
			a.checkOutcome(s, run)
		}
	}
	for id, slots := range a.rows {
		a.note(wrongRows, "%s is no write, but has rows for %v", id, slots)
	}
	slices.Sort(a.lateness)
	for breach, cases := range a.found {
		n.t.Errorf("%d %s, such as:\n%s", len(cases), breach, strings.Join(cases[:min(3, len(cases))], "\n"))
	}
	return a
}

func (a *audit) note(breach, format string, args ...any) {
	a.found[breach] = append(a.found[breach], fmt.Sprintf(format, args...))
}

func (a *audit) checkSlots(s *series, runs []execution) {
	a.slots += s.slots
	bySlot := map[int64][]execution{}
	for _, run := range runs {
		bySlot[run.ScheduledAt.UnixMicro()] = append(bySlot[run.ScheduledAt.UnixMicro()], run)
	}
	var previous execution
	for i := range s.slots {
		slot := s.slot(i)
		runs := bySlot[slot.UnixMicro()]
		delete(bySlot, slot.UnixMicro())
		if len(runs) == 0 {
			a.note(lost, "%s at %v", s.path, slot)
			continue
		}
		if len(runs) > 1 {
			a.note(doubled, "%+v", runs)
		}
		run := runs[0]
		if !run.StartedAt.IsZero() && (run.Tick != i+1 || run.StartedAt.Before(slot) || run.StartedAt.Before(previous.FinishedAt)) {
			a.note(outOfOrder, "slot %d is %+v, after %+v", i+1, run, previous)
		}
		previous = run
	}
	for _, runs := range bySlot {
		a.note(invented, "%+v", runs)
	}
}

func (a *audit) checkCounters(s *series, h history) {
	type counters struct {
		executions, successes, failures, streak int
		last                                    string
	}
	var want counters
	for _, run := range h.Items {
		switch {
		case run.Status == schedule.Success:
			want.successes, want.streak, want.last = want.successes+1, 0, run.ID
		case run.Status.IsFailure():
			want.failures, want.streak, want.last = want.failures+1, want.streak+1, run.ID
		}
	}
	want.executions = want.successes + want.failures
	if got := (counters{h.ExecutionCount, h.SuccessCount, h.FailureCount, h.ConsecutiveFailures, h.LastExecutionID}); got != want {
		a.note(miscounted, "%s counts %+v, but its history has %+v", s.path, got, want)
	}
}

func (a *audit) checkOutcome(s *series, run execution) {
	switch {
	case run.Status == schedule.Success && s.writes():
		a.writes++
	case run.Status == schedule.Success:
		a.reads++
	case run.Status == schedule.Unknown && s.writes():
		a.unknown++
		if !slices.ContainsFunc(a.faults, func(f *fault) bool { return f.couldLose(run.lastAttempt()) }) {
			a.note(unexplained, "%+v", run)
		}
	case run.Status == schedule.Skipped:
		a.note(skipped, "%+v", run)
	case run.Status.Ended():
		a.note(failed, "%+v", run)
	default:
		a.note(stuck, "%+v", run)
	}
	if s.writes() {
		a.checkRows(run)
	}
	if len(run.Attempts) > 1 {
		a.repeated++
	}
	if !run.StartedAt.IsZero() {
		a.lateness = append(a.lateness, run.StartedAt.Sub(run.ScheduledAt))
	}
}

func (a *audit) checkRows(run execution) {
	rows := a.rows[run.ID]
	delete(a.rows, run.ID)
	var want []time.Time
	if run.Status == schedule.Success {
		want = []time.Time{run.ScheduledAt}
	} else if run.Status == schedule.Unknown && len(rows) > 0 {
		want = []time.Time{run.ScheduledAt}
		a.unknownWithRow++
	}
	if !slices.EqualFunc(rows, want, time.Time.Equal) {
		a.note(wrongRows, "rows for %v from %+v", rows, run)
	}
}

// late is how long after its slot a run started, at a percentile of all runs.
func (a *audit) late(percentile int) time.Duration {
	if len(a.lateness) == 0 {
		return 0
	}
	return a.lateness[(len(a.lateness)-1)*percentile/100].Round(time.Millisecond)
}

func (a *audit) String() string {
	var counts []string
	for _, breach := range breaches {
		counts = append(counts, fmt.Sprint(len(a.found[breach]), " ", breach))
	}
	return fmt.Sprintf("%d slots: %s\n%d reads and %d writes SUCCESS; %d writes UNKNOWN, of which %d took effect; %d runs took several attempts\n"+
		"start after the slot: median %v, 99th percentile %v, latest %v",
		a.slots, strings.Join(counts, ", "), a.reads, a.writes, a.unknown, a.unknownWithRow, a.repeated, a.late(50), a.late(99), a.late(100))
}
