package monitoring

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// receiver takes OTLP over HTTP, and keeps all that it is sent.
type receiver struct {
	mu    sync.Mutex
	spans []span
}

type span struct {
	*traces.Span
	node string
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	var export traces.TracesData // the same on the wire as the collector's request
	if request.URL.Path != "/v1/traces" || proto.Unmarshal(body, &export) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range export.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				r.spans = append(r.spans, span{s, attribute(resource.Resource.Attributes, "service.instance.id")})
			}
		}
	}
}

func attribute(attributes []*common.KeyValue, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Value.GetStringValue()
		}
	}
	return ""
}

// traceOf returns the trace that holds an execution's span, by the execution's path.
func (r *receiver) traceOf(execution string) (trace []span) {
	for _, s := range r.spans {
		if s.Name == "execution" && strings.HasSuffix(execution, attribute(s.Attributes, "qsched.execution.id")) {
			return slices.DeleteFunc(slices.Clone(r.spans), func(other span) bool { return string(other.TraceId) != string(s.TraceId) })
		}
	}
	return nil
}

// shape spells each span of a trace with its ancestors, and with its error's code.
func shape(trace []span) (paths []string) {
	var path func(span) string
	path = func(s span) string {
		if i := slices.IndexFunc(trace, func(parent span) bool { return string(parent.SpanId) == string(s.ParentSpanId) }); i >= 0 {
			return path(trace[i]) + " > " + s.Name
		}
		return strings.TrimPrefix(hex.EncodeToString(s.ParentSpanId)+" > "+s.Name, " > ")
	}
	for _, s := range trace {
		paths = append(paths, strings.TrimSpace(path(s)+" "+attribute(s.Attributes, "error.type")))
	}
	slices.Sort(paths)
	return paths
}

func TestTracesRunFromRequestToMailAcrossNodes(t *testing.T) {
	const traceID, callerSpan, private = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "hush"
	received := &receiver{}
	collector, hook := httptest.NewServer(received), httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	defer hook.Close()
	settings := e2e.Cluster(t, testenv.Postgres(t), "").With(e2e.Settings{"TRACES_URL": collector.URL})
	stop := func(node *e2e.Node) {
		if node.Signal(syscall.SIGTERM); node.Wait() != 0 {
			t.Fatal("the node did not stop cleanly")
		}
	}

	// The first node takes the request while there are no workers, and has gone before the second runs it.
	first := e2e.Start(t, settings.With(e2e.Settings{"NODE_NAME": "first"}))
	ops := first.As(t, "acme", "owner", schedule.Operator)
	ops.Do(http.MethodPut, "/v1/admin/workers", e2e.Object{"count": 0}).Want(http.StatusOK)
	stop(first)
	first.Start()
	addSource(t, ops)
	triggered := ops.With("traceparent", "00-"+traceID+"-"+callerSpan+"-01").Trigger(ops.Create(e2e.Object{
		"dataSource": "db", "queryText": "SELECT CAST(CAST({{word}} AS text) AS int) AS hush", "parameters": e2e.Object{"word": private},
		"notificationEmails": "hush@example.com", "webhooks": []string{hook.URL + "/hush"},
	}))
	stop(first)

	second := e2e.Start(t, settings.With(e2e.Settings{"NODE_NAME": "second"}))
	ops = second.As(t, "acme", "owner", schedule.Operator)
	ops.Do(http.MethodPut, "/v1/admin/workers", e2e.Object{"count": 4}).Want(http.StatusOK)
	step := e2e.Object{"sql": "SELECT 'hush'", "dataSource": "db"}
	ops.Post("/v1/workflows", e2e.Object{"name": "twice", "steps": []e2e.Object{step, step}}).Want(http.StatusCreated)
	timed := ops.Post("/v1/schedules", e2e.Object{"name": "timed", "workflowName": "twice", "intervalMs": 100, "maxRuns": 1, "notifyOnSuccess": true}).Want(http.StatusCreated)
	var scheduled string
	testenv.Eventually(t, "a scheduled run", patience, func() bool {
		id := ops.Get(timed.Header.Get("Location") + "/executions").Text("lastExecutionId")
		scheduled = "/v1/executions/" + id
		return id != ""
	})
	if failure := ops.Await(triggered, schedule.Failed).Text("error.message"); !strings.Contains(failure, private) {
		t.Fatalf("the error should quote the value: %s", failure)
	}
	for _, execution := range []string{triggered, scheduled} {
		testenv.Eventually(t, "the deliveries", patience, func() bool { return !ops.Get(execution + "/deliveries").Get(`items.#(status=="PENDING")`).Exists() })
	}
	stop(second)

	received.mu.Lock()
	defer received.mu.Unlock()
	const request = callerSpan + " > POST /v1/schedules/:id/trigger"
	for execution, want := range map[string][]string{
		triggered: {
			request, request + " > execution 22P02", request + " > execution > attempt 22P02", request + " > execution > attempt > query 22P02",
			request + " > execution > mail", request + " > execution > webhook",
		},
		scheduled: {"execution", "execution > attempt", "execution > attempt > query", "execution > attempt > query", "execution > mail"},
	} {
		if difference := cmp.Diff(want, shape(received.traceOf(execution))); difference != "" {
			t.Errorf("-want +got:\n%s", difference)
		}
	}
	for _, s := range received.traceOf(triggered) {
		if hex.EncodeToString(s.TraceId) != traceID || (s.node == "first") != strings.HasPrefix(s.Name, "POST") {
			t.Errorf("%s is from node %s, in trace %x", s.Name, s.node, s.TraceId)
		}
	}
	for _, word := range []string{private, "SELECT", "@", "127.0.0.1", "readyz"} {
		if slices.ContainsFunc(received.spans, func(s span) bool { return strings.Contains(words(s), word) }) {
			t.Errorf("a span holds %q", word)
		}
	}
}

// words is all of a span but its random ids.
func words(s span) string { return fmt.Sprint(s.Name, s.Attributes, s.Events, s.Status) }
