// Package workflows runs workflows on the real binary, against real engines and a local HTTP server.
package workflows

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/manifest"
	"qsched/service/schedule"
)

// patience bounds each wait. It is long because machines under test are busy.
const patience = 2 * time.Minute

// site is a node, the admin of its tenant acme, and a server for its steps to call.
type site struct {
	*e2e.Client
	t    *testing.T
	node *e2e.Node
	api  *api
}

func start(t *testing.T, settings e2e.Settings) site {
	t.Helper()
	return site{node: e2e.Start(t, settings)}.in(t)
}

// in returns the site for use in a subtest.
func (s site) in(t *testing.T) site {
	return site{Client: s.node.As(t, "acme", "admin", schedule.Admin), t: t, node: s.node, api: newAPI(t)}
}

func cluster(t *testing.T) e2e.Settings {
	t.Helper()
	return e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t))
}

// schedule saves a workflow, whose YAML may name the server as API, and returns the path of a schedule that runs it.
func (s site) schedule(definition string, fields e2e.Object) string {
	s.t.Helper()
	name := "w" + schedule.NewID().String()
	body, err := manifest.ToJSON([]byte("name: " + name + strings.ReplaceAll(definition, "API", s.api.URL)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.Post("/v1/workflows", string(body)).Want(http.StatusCreated)
	all := e2e.Object{"workflowName": name, "maxRetries": 0}
	maps.Copy(all, fields)
	return s.Create(all)
}

// run runs a new workflow once, and returns its execution and its steps.
func (s site) run(definition string, fields e2e.Object, status schedule.ExecutionStatus) (execution, steps e2e.Reply) {
	s.t.Helper()
	path := s.Trigger(s.schedule(definition, fields))
	return s.Await(path, status), s.Get(path + "/steps")
}

// setTenant replaces the tenant's settings, as an operator, and returns them with its usage.
func (s site) setTenant(settings e2e.Object) e2e.Reply {
	s.t.Helper()
	return s.node.As(s.t, "acme", "operator", schedule.Operator).Do(http.MethodPut, "/v1/admin/tenants/acme", settings).Want(http.StatusOK)
}

// until reads a path until a part of the reply has the value.
func (s site) until(path, part, value string) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if reply := s.Get(path); reply.Text(part) == value {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s of %s is %s, and never became %s: %.2000s", part, path, reply.Text(part), value, reply.Body)
		}
	}
}

func statusOf(key string) string { return `items.#(key=="` + key + `").status` }

// api records what it is sent. A path that has no handler answers {"ok":true}.
type api struct {
	*httptest.Server
	mu       sync.Mutex
	calls    map[string][]call
	handlers map[string]handler
}

// handler is told which call of its path this is, from 1.
type handler func(w http.ResponseWriter, r *http.Request, count int)

type call struct {
	URI, Body string
	Header    http.Header
}

func newAPI(t *testing.T) *api {
	a := &api{calls: map[string][]call{}, handlers: map[string]handler{}}
	a.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		path, _, _ := strings.Cut(r.URL.Path[1:], "/")
		a.mu.Lock()
		a.calls[path] = append(a.calls[path], call{URI: r.Method + " " + r.RequestURI, Body: string(body), Header: r.Header})
		handle, count := a.handlers[path], len(a.calls[path])
		a.mu.Unlock()
		if handle == nil {
			_, _ = io.WriteString(w, `{"ok":true}`)
			return
		}
		handle(w, r, count)
	}))
	t.Cleanup(func() { a.CloseClientConnections(); a.Close() })
	return a
}

func (a *api) on(path string, handle handler) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers[path] = handle
}

// answers gives each call the next status, and the last from then on.
func answers(statuses ...int) handler {
	return func(w http.ResponseWriter, _ *http.Request, count int) {
		w.WriteHeader(statuses[min(count, len(statuses))-1])
		_, _ = io.WriteString(w, `{"said":"private words"}`)
	}
}

// hangsOnce leaves the first call unanswered until its caller has gone.
func hangsOnce(_ http.ResponseWriter, r *http.Request, count int) {
	if count == 1 {
		<-r.Context().Done()
	}
}

func (a *api) callsOf(path string) []call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls[path]
}

func (a *api) counts() map[string]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	counts := map[string]int{}
	for path, calls := range a.calls {
		counts[path] = len(calls)
	}
	return counts
}

func (s site) awaitCall(path string) {
	s.t.Helper()
	testenv.Eventually(s.t, "a call of "+path, patience, func() bool { return len(s.api.callsOf(path)) > 0 })
}

func holds(t *testing.T, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("holding %q should be %t of:\n%s", part, want, text)
	}
}
