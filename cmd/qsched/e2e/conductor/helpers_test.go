// Package conductor calls Conductor's API on the real binary, over plain HTTP as its scripts and SDKs do.
package conductor

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// patience bounds each wait. It allows for schedules that fire once a minute, on a busy machine.
const patience = 5 * time.Minute

const schedules = "/scheduler/schedules"

// client calls /api as one user, whose calls to /v1 go through v1.
type client struct {
	t      *testing.T
	url    string
	header http.Header
	v1     *e2e.Client
}

func as(t *testing.T, node *e2e.Node, tenant, user string, role schedule.Role) client {
	v1 := node.As(t, tenant, user, role)
	token := strings.TrimPrefix(v1.Header.Get("Authorization"), "Bearer ")
	return client{t: t, url: node.URL + "/api", header: http.Header{"X-Authorization": {token}}, v1: v1}
}

func ownerOf(t *testing.T, node *e2e.Node) client {
	return as(t, node, "acme", "owner", schedule.Editor)
}

// onEachStore runs a test on a node with SQLite, and on one with PostgreSQL.
func onEachStore(t *testing.T, test func(*testing.T, *e2e.Node)) {
	t.Parallel()
	strict := e2e.Settings{"DEFAULT_ROLE": "none"}
	t.Run("embedded", func(t *testing.T) { test(t, e2e.Start(t, e2e.Embedded(t).With(strict))) })
	t.Run("cluster", func(t *testing.T) {
		test(t, e2e.Start(t, e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t)).With(strict)))
	})
}

type reply struct {
	gjson.Result
	status            int
	body, contentType string
}

// try may be called from any goroutine.
func (c client) try(method, path, body string) reply {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header = c.header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{Result: gjson.ParseBytes(text), status: response.StatusCode, body: string(text), contentType: response.Header.Get("Content-Type")}
}

func (c client) want(status int, method, path, body string) reply {
	c.t.Helper()
	r := c.try(method, path, body)
	if r.status != status {
		c.t.Fatalf("%s %s: got %d, want %d: %s", method, path, r.status, status, r.body)
	}
	return r
}

func (c client) get(path string) reply {
	c.t.Helper()
	return c.want(http.StatusOK, http.MethodGet, path, "")
}

func (c client) post(path, body string) reply {
	c.t.Helper()
	return c.want(http.StatusOK, http.MethodPost, path, body)
}

// until reads a path until the reply is as wanted.
func (c client) until(path string, isDone func(reply) bool) reply {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if r := c.get(path); isDone(r) {
			return r
		} else if time.Now().After(deadline) {
			c.t.Fatalf("%s never became as wanted: %s", path, r.body)
		}
	}
}

// ended returns a run once it has ended, as it must, with the status.
func (c client) ended(id, status string) reply {
	c.t.Helper()
	run := c.until("/workflow/"+id, func(r reply) bool { return r.Get("status").Str != "RUNNING" })
	if run.Get("status").Str != status {
		c.t.Fatalf("the workflow should be %s: %s", status, run.body)
	}
	return run
}

// addSource gives the tenant an empty database named db.
func (c client) addSource() {
	c.t.Helper()
	c.v1.Post("/v1/data-sources", e2e.Object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(c.t)}).Want(http.StatusCreated)
}

// register saves a workflow that returns its input.
func (c client) register(name string) {
	c.t.Helper()
	c.post("/metadata/workflow", definition(name))
}

func definition(name string) string {
	return `{"name":"` + name + `","outputParameters":{"got":"${workflow.input.n}"},
		"tasks":[{"taskReferenceName":"nap","type":"WAIT","inputParameters":{"duration":"0s"}}]}`
}

// yearly is a schedule, with any further fields.
func yearly(name, workflow string, fields ...string) string {
	return `{` + strings.Join(append([]string{`"name":"` + name + `","cronExpression":"0 0 0 29 2 *","startWorkflowRequest":{"name":"` + workflow + `"}`}, fields...), ",") + `}`
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q should be in %s", part, text)
		}
	}
}
