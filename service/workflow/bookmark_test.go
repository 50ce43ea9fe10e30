package workflow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// wake takes a run through one wait, which it cuts short.
func (h *crashingHost) wake(ctx context.Context, interpreter *Interpreter) schedule.Progress {
	for i, record := range h.records {
		if !record.Until.IsZero() {
			h.records[i].Until = time.Now()
		}
	}
	return interpreter.Advance(ctx, anyRun, h)
}

func (h *crashingHost) outputs() string {
	return string(h.records[slices.IndexFunc(h.records, func(r schedule.Step) bool { return r.Key == schedule.OutputsKey })].Output)
}

func TestAWakeReadsNoMoreAsALoopGoesOn(t *testing.T) {
	host := &crashingHost{definition: mustRead(t, `
steps:
  - name: poll
    repeat: [{name: look, script: "steps.poll.iteration"}]
    while: steps.look < 200
    every: 1h`, nil)}
	interpreter, wakes := host.interpreter(), 1
	for ; !host.wake(t.Context(), interpreter).ResumeAt.IsZero(); wakes++ {
		if host.read > 5 {
			t.Fatalf("wake %d read %d records", wakes, host.read)
		}
		host.read = 0
	}
	if wakes != 200 || host.outputs() != "{}" {
		t.Errorf("it ended after %d wakes, with %s", wakes, host.outputs())
	}
}

func TestABookmarkChangesNoOutput(t *testing.T) {
	definition := mustRead(t, `
steps:
  - name: outer
    while: steps.outer.iteration < 5
    every: 1h
    repeat:
      - {name: seen, wait: 1h, output: ["{{steps.sum?}}", "{{steps.rare?}}", "{{steps.tick?}}"]}
      - if: steps.outer.iteration == 2
        parallel: [{name: rare, wait: 1h, output: "pass {{steps.outer.iteration}}"}]
      - name: inner
        while: steps.inner.iteration < steps.outer.iteration
        repeat:
          - parallel: [{name: tick, wait: 1h, output: "{{steps.outer.iteration}}.{{steps.inner.iteration}}"}, {wait: 2h}]
      - {name: sum, script: "(steps.seen[0] ?? 0) + steps.outer.iteration"}
  - wait: 1h
outputs: {last: "{{steps.seen}}", early: "{{steps.outer.3.inner.2.tick}}", all: "{{steps.outer}}"}`, nil)
	run := func(keepsBookmarks bool) (outputs string, read int) {
		host := &crashingHost{definition: definition}
		for interpreter := host.interpreter(); !host.wake(t.Context(), interpreter).ResumeAt.IsZero(); {
			host.records = slices.DeleteFunc(host.records, func(r schedule.Step) bool { return r.Key == schedule.BookmarkKey && !keepsBookmarks })
		}
		return host.outputs(), host.read
	}
	got, read := run(true)
	want, readWithout := run(false)
	if got != want || !strings.HasPrefix(got, `{"last":[10,"pass 2","4.4"],"early":"3.2"`) || read >= readWithout {
		t.Errorf("having read %d records:\n%s\nand without bookmarks, %d:\n%s", read, got, readWithout, want)
	}
}

func TestLimitsCountThePassesThatABookmarkLeavesOut(t *testing.T) {
	host := &crashingHost{definition: mustRead(t, `
steps: [{repeat: [{script: "'x'.repeat(1e6)"}], while: "true", every: 1h}]`, nil)}
	interpreter := host.interpreter()
	for range 16 {
		if failure := host.wake(t.Context(), interpreter).Failure; failure != nil {
			t.Fatal(failure)
		}
	}
	if failure := host.wake(t.Context(), interpreter).Failure; failure == nil || !strings.Contains(failure.Message, "16 MB") {
		t.Errorf("the 17th megabyte gave %v", failure)
	}
}

// storeAway answers only reads by key.
type storeAway struct{ *crashingHost }

func (storeAway) Steps(context.Context, uuid.UUID) ([]schedule.Step, error) {
	return nil, errors.New("connection refused")
}

func TestEarlierPassesThatCannotBeReadAreNotTakenAsMissing(t *testing.T) {
	host := &crashingHost{definition: mustRead(t, `
steps: [{name: loop, repeat: [{name: seven, script: "7"}], while: steps.loop.iteration < 3, every: 1h}]
outputs: {first: "{{steps.loop.1.seven?}}"}`, nil)}
	interpreter := host.interpreter()
	host.wake(t.Context(), interpreter)
	host.wake(t.Context(), interpreter)
	interpreter.Store = storeAway{host}
	if failure := host.wake(t.Context(), interpreter).Failure; failure == nil || failure.Kind != schedule.Interrupted {
		t.Fatalf("got %v, want an interruption", failure)
	}
	if failure := host.wake(t.Context(), host.interpreter()).Failure; failure != nil || host.outputs() != `{"first":7}` {
		t.Errorf("once the store was back, got %s, %v", host.outputs(), failure)
	}
}
