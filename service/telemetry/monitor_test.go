package telemetry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qsched/service/schedule"
)

// lostStore is a database that is away.
type lostStore struct{}

func (lostStore) Census(context.Context) (schedule.Census, error) {
	return schedule.Census{}, errors.New("connection refused")
}

// open sets the OTEL_ variables to just those given.
func open(t testing.TB, tracesURL string, variables map[string]string) (*Monitor, error) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv("OTEL_"+name, value)
	}
	return New(t.Context(), Config{Store: lostStore{}, TracesURL: tracesURL, Logger: slog.New(slog.DiscardHandler)})
}

func untraced(t testing.TB) *Monitor {
	m, err := open(t, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// oneRun returns what takes a scheduled run, due so long ago, through a monitor.
func oneRun(ctx context.Context, m *Monitor, late time.Duration) func() {
	now := time.Now()
	run := &schedule.Run{
		Execution:  schedule.Execution{ID: schedule.NewID(), Trigger: schedule.BySchedule, ScheduledAt: now.Add(-late), Status: schedule.Success},
		Definition: &schedule.Definition{Statement: schedule.Statement{Engine: schedule.Postgres}},
	}
	outcome := schedule.Outcome{Attempt: schedule.Attempt{StartedAt: now, FinishedAt: now.Add(2 * time.Second)}}
	writes := &schedule.Writes{Updated: []*schedule.Run{run}}
	return func() {
		_, ended := m.Attempt(ctx, run)
		ended(outcome)
		m.Committed(writes)
	}
}

func TestScrapeHasTheNodesFiguresWhileTheStoreIsAway(t *testing.T) {
	m, reply := untraced(t), httptest.NewRecorder()
	oneRun(t.Context(), m, 10*time.Minute)()
	m.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`qsched_store_up 0`, `qsched_executions_total{status="SUCCESS",trigger="SCHEDULE"} 1`, `qsched_executions_total{status="UNKNOWN",trigger="MANUAL"} 0`,
		`qsched_start_lag_seconds_bucket{le="300"} 0`, `qsched_start_lag_seconds_bucket{le="900"} 1`, `qsched_attempt_duration_seconds_sum{engine="POSTGRES",outcome="SUCCESS"} 2`,
	} {
		if !strings.Contains(reply.Body.String(), "\n"+line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
	if strings.Contains(reply.Body.String(), "qsched_queue_depth") {
		t.Error("a gauge that could not be read must not pass for 0")
	}
}

func TestUntracedRunAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(100, oneRun(t.Context(), untraced(t), 0)); allocations != 0 {
		t.Fatalf("%v allocations", allocations)
	}
}

func TestWhatTurnsTracingOn(t *testing.T) {
	var exports atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" && strings.Contains(string(body), "attempt") {
			exports.Add(1)
		}
	}))
	defer receiver.Close()
	type variables = map[string]string
	for name, c := range map[string]struct {
		url       string
		variables variables
		traced    bool
		refusal   string
	}{
		"nothing":           {},
		"the setting":       {url: receiver.URL, traced: true},
		"the general one":   {variables: variables{"EXPORTER_OTLP_ENDPOINT": receiver.URL}, traced: true},
		"that of traces":    {variables: variables{"EXPORTER_OTLP_TRACES_ENDPOINT": receiver.URL + "/v1/traces"}, traced: true},
		"disabled":          {variables: variables{"EXPORTER_OTLP_ENDPOINT": receiver.URL, "SDK_DISABLED": "True"}},
		"no exporter":       {variables: variables{"EXPORTER_OTLP_ENDPOINT": receiver.URL, "TRACES_EXPORTER": "none"}},
		"none is sampled":   {url: receiver.URL, variables: variables{"TRACES_SAMPLER": "parentbased_traceidratio", "TRACES_SAMPLER_ARG": "0"}},
		"gRPC":              {variables: variables{"EXPORTER_OTLP_ENDPOINT": receiver.URL, "EXPORTER_OTLP_PROTOCOL": "grpc"}, refusal: "http/protobuf"},
		"a bare address":    {url: receiver.Listener.Addr().String(), refusal: "QSCHED_TRACES_URL"},
		"a bare variable":   {variables: variables{"EXPORTER_OTLP_ENDPOINT": receiver.Listener.Addr().String()}, refusal: "OTEL_EXPORTER_OTLP_ENDPOINT"},
		"a user in the URL": {url: "http://me:hunter2@" + receiver.Listener.Addr().String(), refusal: "OTEL_EXPORTER_OTLP_HEADERS"},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := open(t, c.url, c.variables)
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "hunter2") {
					t.Fatalf("got %v, want a refusal that names %s", err, c.refusal)
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}
			oneRun(t.Context(), m, 0)()
			if err := m.Close(); err != nil || (exports.Swap(0) > 0) != c.traced {
				t.Fatalf("closing gave %v; traced should be %v", err, c.traced)
			}
		})
	}
}

func TestSamplingKeepsItsShareOfExecutionsAndEveryNodeAgrees(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	quarter := map[string]string{"TRACES_SAMPLER": "parentbased_traceidratio", "TRACES_SAMPLER_ARG": "0.25"}
	here, _ := open(t, receiver.URL, quarter)
	there, _ := open(t, receiver.URL, quarter)
	defer here.Close()
	defer there.Close()
	sampled := 0
	for range 4000 {
		id := schedule.NewID()
		span := here.tracer.execution(id, "").SpanContext()
		if !span.Equal(there.tracer.execution(id, "").SpanContext()) {
			t.Fatal("two nodes differ on an execution's span")
		}
		if span.IsSampled() {
			sampled++
		}
	}
	if sampled < 750 || sampled > 1250 { // nine standard deviations
		t.Fatalf("%d of 4000 are sampled", sampled)
	}
}

func BenchmarkUntracedRun(b *testing.B) {
	run := oneRun(b.Context(), untraced(b), 0)
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
}
