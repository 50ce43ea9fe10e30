package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// crashingHost stands for a node that dies at a chosen commit, which a real one cannot be made to do.
type crashingHost struct {
	definition *Definition

	mu      sync.Mutex
	records []schedule.Step
	// commitsLeft counts down to the crash. The commit that it falls on is made only if keepsLast is set.
	commitsLeft int
	keepsLast   bool
	sent        map[string]int
	// read counts the records that were read.
	read int
}

func (h *crashingHost) WorkflowAt(context.Context, schedule.TenantID, schedule.WorkflowRef) (*schedule.Workflow, error) {
	return &schedule.Workflow{Document: h.definition.Encode()}, nil
}

func (h *crashingHost) Execution(context.Context, schedule.TenantID, uuid.UUID) (*schedule.Execution, error) {
	return nil, schedule.Errorf(schedule.NotFound, "no run here is a retry")
}

func (h *crashingHost) Revisions(context.Context, schedule.TenantID, uuid.UUID, int, int) ([]schedule.Revision, error) {
	return nil, nil
}

func (h *crashingHost) Steps(context.Context, uuid.UUID) ([]schedule.Step, error) {
	return h.readWhere(func(schedule.Step) bool { return true })
}

func (h *crashingHost) StepsByKey(_ context.Context, _ uuid.UUID, keys ...string) ([]schedule.Step, error) {
	return h.readWhere(func(step schedule.Step) bool { return slices.Contains(keys, step.Key) })
}

func (h *crashingHost) readWhere(match func(schedule.Step) bool) (stored []schedule.Step, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := slices.DeleteFunc(slices.Clone(h.records), func(step schedule.Step) bool { return !match(step) })
	h.read += len(found)
	return stored, json.Unmarshal(schedule.JSON(found), &stored)
}

func (h *crashingHost) Room() int64 { return maxRunBytes }

func (h *crashingHost) Record(steps ...schedule.Step) *schedule.Failure {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.commitsLeft--; h.commitsLeft != 0 || h.keepsLast {
		for _, step := range steps {
			h.records = append(slices.DeleteFunc(h.records, func(old schedule.Step) bool { return old.Key == step.Key }), step)
		}
	}
	if h.commitsLeft == 0 {
		return stopped()
	}
	return nil
}

// Query tells statements apart by their text and values.
func (h *crashingHost) Query(_ context.Context, _ schedule.SourceName, query schedule.Query, observer schedule.Observer, _ bool) (schedule.Yield, *schedule.Failure) {
	if failure := observer.Sending(); failure != nil {
		return schedule.Yield{}, failure
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	name := query.SQL[:min(len(query.SQL), len("DELETE FROM a"))]
	for _, value := range query.Values {
		name += value.Text
	}
	h.sent[name]++
	return schedule.Yield{Rows: 1}, nil
}

func (h *crashingHost) interpreter() *Interpreter {
	return NewInterpreter(Config{Store: h, Dial: new(net.Dialer).DialContext, Limits: Limits{Passes: 1000}, Logger: slog.Default()})
}

var anyRun = &schedule.Run{Execution: schedule.Execution{Tenant: "acme"}, Definition: &schedule.Definition{
	Statement: schedule.Statement{Workflow: &schedule.WorkflowRef{}},
	Timing:    schedule.Timing{Type: schedule.Once, Zone: "UTC", Start: time.Now()},
}}

// advance goes on through waits, until the run ends or the host crashes.
func (h *crashingHost) advance(ctx context.Context) schedule.Progress {
	for interpreter := h.interpreter(); ; {
		progress := interpreter.Advance(ctx, anyRun, h)
		if progress.ResumeAt.IsZero() {
			return progress
		}
		time.Sleep(time.Until(progress.ResumeAt))
	}
}

func TestACrashAtAnyCommitNeverRepeatsAWrite(t *testing.T) {
	definition := mustRead(t, `
steps:
  - sql: DELETE FROM a
  - name: loop
    while: steps.loop.iteration < 3
    every: 2ms
    repeat:
      - parallel:
          - {name: b, sql: "DELETE FROM b WHERE n = {{steps.loop.iteration}}"}
          - - wait: 2ms
            - parallel: [{wait: 4ms}, {sql: DELETE FROM c, if: steps.loop.iteration == 2}]
  - {sql: "DELETE FROM d WHERE n = {{steps.loop.1.b.rowCount}}", result: true}
outputs: {passes: "{{steps.loop.iteration}}"}`, nil)
	once := map[string]int{"DELETE FROM a": 1, "DELETE FROM b1": 1, "DELETE FROM b2": 1, "DELETE FROM b3": 1, "DELETE FROM c": 1, "DELETE FROM d1": 1}

	resumed, unknown := 0, 0
	for crashAt := range 2 * 40 {
		host := &crashingHost{definition: definition, commitsLeft: crashAt/2 + 1, keepsLast: crashAt%2 == 0, sent: map[string]int{}}
		if host.advance(t.Context()).Failure == nil {
			continue // it needed fewer commits
		}
		inFlight := slices.ContainsFunc(host.records, func(r schedule.Step) bool { return r.Kind == KindSQL && r.Status == schedule.StepRunning })
		if lost, _, err := host.interpreter().LostWrite(t.Context(), anyRun); err != nil || (lost != nil) != inFlight {
			t.Errorf("crash %d: a takeover finds %v, %v in the records %s", crashAt, lost, err, schedule.JSON(host.records))
		}
		switch progress := host.advance(t.Context()); {
		case progress.Failure == nil && !inFlight && maps.Equal(host.sent, once) && progress.Yield.Rows == 1:
			resumed++
		case progress.Failure != nil && progress.Failure.Uncertain && inFlight && slices.Max(append(slices.Collect(maps.Values(host.sent)), 1)) == 1:
			unknown++
			if again := host.advance(t.Context()); again.Failure == nil || !again.Failure.Uncertain {
				t.Errorf("crash %d: a second crash cleared the doubt: %+v", crashAt, again)
			}
		default:
			t.Errorf("crash %d: got %v, having sent %v, with the records %s", crashAt, progress.Failure, host.sent, schedule.JSON(host.records))
		}
	}
	if resumed < 5 || unknown < 5 {
		t.Errorf("only %d runs resumed, and %d were left unknown", resumed, unknown)
	}
}

// A node may die between recording a step's failure and recording the run's.
func TestAnAnsweredPOSTIsSentAgainOnlyIfItWasTurnedAway(t *testing.T) {
	for status, want := range map[int]int32{303: 1, 409: 1, 500: 1, 501: 1, 502: 1, 429: 2, 503: 2} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { calls.Add(1); w.WriteHeader(status) }))
		host := &crashingHost{definition: mustRead(t, fmt.Sprintf("steps: [{http: POST %s}]", server.URL), nil)}
		first, second := host.advance(t.Context()).Failure, host.advance(t.Context()).Failure
		if server.Close(); calls.Load() != want || first.Message != second.Message || first.Uncertain != second.Uncertain {
			t.Errorf("%d: it was sent %d times, and failed with %+v and then %+v", status, calls.Load(), first, second)
		}
	}
}

func TestAScriptGetsOnlyTheOutputsThatItNames(t *testing.T) {
	host := &crashingHost{definition: mustRead(t, `
steps:
  - {name: loop, repeat: [{name: e, script: "7"}], while: steps.loop.iteration < 2}
  - {name: few, script: "[steps, steps.loop.iteration][0]"}
  - {name: all, script: "steps.loop[2].e + steps.loop.iteration"}
outputs: {few: "{{steps.few}}", all: "{{steps.all}}"}`, nil)}
	failure := host.advance(t.Context()).Failure
	if got := string(host.records[len(host.records)-1].Output); failure != nil || got != `{"few":{"loop":{"iteration":2}},"all":9}` {
		t.Errorf("got %s, %v", got, failure)
	}
}
