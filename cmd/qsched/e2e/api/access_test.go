package api

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// right says who may call a route.
type right int

const (
	viewers right = iota
	editors
	owners // and admins
	admins
	operators
)

type access struct {
	route  string
	right  right
	status int
	body   object
}

// accessTable has a row for each operation that needs a token. A name of "new" is replaced by a fresh one.
func accessTable(t *testing.T, a *tenant) []access {
	source := object{"engineType": "POSTGRES", "url": deadEnd(t).url("password")}
	trial := a.draft(object{"name": nil, "cronExpression": nil})
	return []access{
		{"GET /v1/schedules", viewers, 200, nil},
		{"GET /v1/schedules/{id}", viewers, 200, nil},
		{"GET /v1/schedules/{id}/executions", viewers, 200, nil},
		{"GET /v1/schedules/{id}/revisions", viewers, 200, nil},
		{"GET /v1/schedules/{id}/result", owners, 200, nil},
		{"GET /v1/executions", viewers, 200, nil},
		{"GET /v1/executions/{id}", viewers, 200, nil},
		{"GET /v1/executions/{id}/result", owners, 200, nil},
		{"GET /v1/executions/{id}/deliveries", viewers, 200, nil},
		{"GET /v1/executions/{id}/steps", viewers, 200, nil},
		{"GET /v1/backfills/{id}", viewers, 200, nil},
		{"GET /v1/backfills/{id}/deliveries", viewers, 200, nil},
		{"GET /v1/workflows", viewers, 200, nil},
		{"GET /v1/workflows/{name}", viewers, 200, nil},
		{"GET /v1/workflows/{name}/versions", viewers, 200, nil},
		{"GET /v1/workflows/{name}/versions/{version}", viewers, 200, nil},
		{"GET /v1/saved-queries", viewers, 200, nil},
		{"GET /v1/saved-queries/{id}", viewers, 200, nil},
		{"GET /v1/saved-queries/{id}/revisions", viewers, 200, nil},
		{"GET /v1/calendars", viewers, 200, nil},
		{"GET /v1/calendars/{name}", viewers, 200, nil},
		{"GET /v1/data-sources", viewers, 200, nil},
		{"GET /v1/data-sources/{name}", viewers, 200, nil},
		{"GET /v1/export", viewers, 200, nil},
		{"GET /v1/admin/workers", operators, 200, nil},
		{"GET /v1/admin/tenants/{id}", operators, 200, nil},

		{"POST /v1/schedules", editors, 201, a.draft(object{"name": "new"})},
		{"POST /v1/schedules/preview", viewers, 200, object{"intervalSeconds": 60}},
		{"POST /v1/schedules/bulk", editors, 200, object{"action": "resume", "filter": object{}}},
		{"PUT /v1/schedules/{id}", owners, 200, a.draft(nil)},
		{"PATCH /v1/schedules/{id}", owners, 200, object{"priority": 1}},
		{"POST /v1/schedules/{id}/pause", owners, 200, nil},
		{"POST /v1/schedules/{id}/resume", owners, 200, nil},
		{"POST /v1/schedules/{id}/disable", owners, 200, nil},
		{"POST /v1/schedules/{id}/enable", owners, 200, nil},
		{"POST /v1/schedules/{id}/trigger", owners, 202, nil},
		{"POST /v1/schedules/{id}/backfill", owners, 202, leapDay},
		{"POST /v1/backfills/{id}/cancel", owners, 200, nil},
		{"POST /v1/executions/{id}/cancel", owners, 409, nil}, // it has ended
		{"POST /v1/executions/{id}/retry", owners, 202, nil},
		{"POST /v1/deliveries/{id}/resend", owners, 202, nil},
		{"POST /v1/queries/test", editors, 200, trial},
		{"POST /v1/saved-queries", editors, 201, object{"name": "new", "queryText": "SELECT 1"}},
		{"PUT /v1/saved-queries/{id}", owners, 200, object{"name": "renamed", "queryText": "SELECT 2"}},
		{"PATCH /v1/saved-queries/{id}", owners, 200, object{"queryText": "SELECT 3"}},
		{"POST /v1/workflows", editors, 201, object{"name": "new", "steps": noWait}},
		{"PUT /v1/workflows/{name}", owners, 200, object{"steps": noWait, "label": "stable"}},
		{"PATCH /v1/workflows/{name}", owners, 200, object{"description": "does nothing"}},
		{"POST /v1/calendars", editors, 201, object{"name": "new", "dates": []string{}}},
		{"PUT /v1/calendars/{name}", owners, 200, object{"dates": []string{"2031-01-01"}}},
		{"PATCH /v1/calendars/{name}", owners, 200, object{"description": "days off"}},
		{"POST /v1/data-sources", admins, 201, object{"name": "new", "engineType": "POSTGRES", "url": source["url"]}},
		{"PUT /v1/data-sources/{name}", admins, 200, source},
		{"PATCH /v1/data-sources/{name}", admins, 200, object{"maxConcurrency": 2}},
		{"POST /v1/data-sources/{name}/test", admins, 200, nil},
		{"POST /v1/import", editors, 200, object{"schedules": []object{}}},
		{"PUT /v1/admin/workers", operators, 200, object{"count": 64}},
		{"PUT /v1/admin/tenants/{id}", operators, 200, object{"share": 2}},

		{"DELETE /v1/schedules/{id}", owners, 204, nil},
		{"DELETE /v1/saved-queries/{id}", owners, 204, nil},
		{"DELETE /v1/workflows/{name}", owners, 204, nil},
		{"DELETE /v1/calendars/{name}", owners, 204, nil},
		{"DELETE /v1/data-sources/{name}", admins, 204, nil},
	}
}

var leapDay = object{"from": "2024-02-29", "to": "2024-02-29", "force": true}

// things holds the id or name of one thing of each kind, by the part of a path that comes before it.
type things map[string]string

func (a *tenant) oneOfEach(t *testing.T) things {
	path := a.create(object{"notifyOnSuccess": true})
	execution := a.run(path)
	return things{
		"schedules": idOf(path), "executions": idOf(execution), "tenants": a.id,
		"deliveries":    eventually(t, a.Client, execution+"/deliveries", "items.0.status", "SAVED_LOCALLY").Text("items.0.id"),
		"backfills":     a.Post(path+"/backfill", leapDay).Want(202).Text("id"),
		"saved-queries": idOf(location(a.Post("/v1/saved-queries", object{"name": uuid.NewString(), "queryText": "SELECT 1"}))),
		"workflows":     a.workflow(nil),
		"calendars":     idOf(location(a.Post("/v1/calendars", object{"name": uuid.NewString(), "dates": []string{}}))),
		"data-sources": idOf(location(a.admin.Post("/v1/data-sources",
			object{"name": uuid.NewString(), "engineType": "POSTGRES", "url": deadEnd(t).url("password")}))),
	}
}

var placeholder = regexp.MustCompile(`([\w-]+)/\{\w+\}`)

// kind is that of the thing which the route names, if any.
func (r access) kind() string {
	if match := placeholder.FindStringSubmatch(r.route); match != nil {
		return match[1]
	}
	return ""
}

func (r access) of(id string) (method, path string) {
	method, path, _ = strings.Cut(placeholder.ReplaceAllString(strings.Replace(r.route, "{version}", "1", 1), "$1/"+id), " ")
	return method, path
}

func (r access) call(c *e2e.Client, id string) e2e.Reply {
	method, path := r.of(id)
	if r.body == nil {
		return c.Do(method, path, nil)
	}
	body := maps.Clone(r.body)
	if body["name"] == "new" {
		body["name"] = uuid.NewString()
	}
	return c.Do(method, path, body)
}

func everyRouteAndCaller(t *testing.T, a *tenant) {
	table, own, spare := accessTable(t, a), a.oneOfEach(t), a.oneOfEach(t)
	coversDocument(t, table)
	stranger := a.node.As(t, a.id+"-other", "owner", schedule.Admin)
	callers := []struct {
		name   string
		client *e2e.Client
		most   right
	}{
		{"no role", a.withClaims(t, object{"roles": "none"}), -1},
		{"a viewer", a.viewer, viewers},
		{"the owner, as a viewer", a.node.As(t, a.id, "owner", schedule.Viewer), viewers},
		{"a colleague", a.colleague, editors},
		{"the owner", a.Client, owners},
		{"an admin", a.admin, admins},
	}
	for _, row := range table {
		id := own[row.kind()]
		if got := row.call(a.node.Anonymous(t).With("X-Tenant-ID", a.id), id); got.Status != 401 {
			t.Errorf("%s, anonymously: got %d, want 401", row.route, got.Status)
		}
		showsStrangerNothing(t, row, stranger, id)
		for _, caller := range callers {
			want := row.status
			if caller.most < row.right {
				want = 403
			}
			if got := row.call(caller.client, id); got.Status != want {
				t.Errorf("%s, as %s: got %d, want %d: %s", row.route, caller.name, got.Status, want, got.Body)
			}
			if want == 204 {
				id = spare[row.kind()]
			}
		}
		if row.right == operators {
			row.call(a.operator, id).Want(row.status)
		}
	}
}

func showsStrangerNothing(t *testing.T, row access, stranger *e2e.Client, id string) {
	t.Helper()
	switch {
	case row.right == operators:
		row.call(stranger, id).Want(403)
	case id != "":
		absent := uuid.NewString()
		got, like := row.call(stranger, id), row.call(stranger, absent)
		if got.Status != 404 || string(got.Body) != strings.ReplaceAll(string(like.Body), absent, id) {
			t.Errorf("%s, as another tenant: got %s, want a 404 like %s", row.route, got.Body, like.Body)
		}
	case row.route == "GET /v1/export":
		expect(t, row.call(stranger, "").Want(200), "@values.@flatten", "[]")
	case strings.HasPrefix(row.route, "GET"):
		expect(t, row.call(stranger, ""), "items", "[]")
	}
}

func coversDocument(t *testing.T, table []access) {
	var documented, tried []string
	for path, item := range e2e.Document().Paths.Map() {
		for method, operation := range item.Operations() {
			if operation.Security == nil {
				documented = append(documented, method+" "+path)
			}
		}
	}
	for _, row := range table {
		tried = append(tried, row.route)
	}
	slices.Sort(documented)
	slices.Sort(tried)
	if diff := cmp.Diff(documented, tried); diff != "" {
		t.Errorf("every route needs a row (-openapi.yaml +table):\n%s", diff)
	}
}

func unknownRoutes(t *testing.T, a *tenant) {
	anonymous := a.node.Anonymous(t)
	expect(t, anonymous.Get("/healthz"), "status", "ok")
	expect(t, anonymous.Get("/readyz"), "status", "ready")
	anonymous.Get("/openapi.yaml")
	refused(t, anonymous.Do("GET", "/downloads/"+idOf(a.run(a.create(nil)))+"?expires=9999999999&signature=x&tenant="+a.id, nil), 403, "link")
	refused(t, a.Do("GET", "/v1/schedule", nil), 404, "openapi.yaml")
	refused(t, a.Do("DELETE", "/v1/schedules", nil), 405, "POST")
	refused(t, a.Do("GET", "/v1/schedules/daily", nil), 404, "UUID")
	refused(t, a.Do("GET", "/v1/schedules?state=paused", nil), 422, "did you mean status?")
	a.Get("/v1/schedules/")
}
