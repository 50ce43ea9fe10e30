package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"qsched/cmd/qsched/e2e"
	"qsched/service/console"
	"qsched/service/schedule"
	"qsched/service/secret"
)

// private is in all that the tenant under test has, and so must be in nothing that others are shown.
const private = "acme-private"

type access struct {
	route string
	least schedule.Role
	// owned routes also refuse an editor who is not the owner.
	owned bool
	form  string
}

const (
	viewer, editor, admin, operator = schedule.Viewer, schedule.Editor, schedule.Admin, schedule.Operator

	scheduleForm = "name=other&queryText=SELECT+1&cronExpression=0+9+1+1+*"
	queryForm    = "name=other&queryText=SELECT+1&engineType=DUCKDB"
	workflowForm = "document={name: shared, steps: [{name: a, wait: 2s}]}"
	sourceForm   = "name=shared&engineType=POSTGRES&url=postgres://u@127.0.0.1:1/other"
	spanForm     = "from=2020-01-01&to=2020-01-01&force=true"
	importForm   = "document={calendars: [{name: imported, dates: []}]}"
)

// accessTable is in an order in which the owner can go through it, with what deletes last.
var accessTable = []access{
	{"GET /", viewer, false, ""},
	{"GET /schedules", viewer, false, ""},
	{"GET /schedules/new", editor, false, ""},
	{"GET /schedules/:id", viewer, false, ""},
	{"GET /schedules/:id/edit", editor, true, ""},
	{"GET /schedules/:id/revisions", viewer, false, ""},
	{"GET /schedules/:id/backfill", editor, true, ""},
	{"GET /backfills/:id", viewer, false, ""},
	{"GET /executions", viewer, false, ""},
	{"GET /executions/:id", viewer, false, ""},
	{"GET /executions/:id/download", editor, true, ""},
	{"GET /saved-queries", viewer, false, ""},
	{"GET /saved-queries/new", editor, false, ""},
	{"GET /saved-queries/:id", viewer, false, ""},
	{"GET /saved-queries/:id/revisions", viewer, false, ""},
	{"GET /workflows", viewer, false, ""},
	{"GET /workflows/new", editor, false, ""},
	{"GET /workflows/named/:name", viewer, false, ""},
	{"GET /workflows/named/:name/versions", viewer, false, ""},
	{"GET /calendars", viewer, false, ""},
	{"GET /calendars/new", editor, false, ""},
	{"GET /calendars/named/:name", viewer, false, ""},
	{"GET /data-sources", viewer, false, ""},
	{"GET /data-sources/new", admin, false, ""},
	{"GET /data-sources/named/:name", admin, false, ""},
	{"GET /transfer", viewer, false, ""},
	{"GET /transfer/export", viewer, false, ""},
	{"GET /admin", operator, false, ""},
	{"GET /reference", viewer, false, ""},

	{"POST /editor/highlight", viewer, false, "text=SELECT"},
	{"POST /editor/timing", viewer, false, scheduleForm},
	{"POST /editor/test", editor, false, scheduleForm},
	{"POST /schedules", editor, false, scheduleForm},
	{"POST /schedules/bulk", editor, true, "action=pause&ids=:id"},
	{"POST /schedules/:id", editor, true, "priority=1"},
	{"POST /schedules/:id/trigger", editor, true, ""},
	{"POST /schedules/:id/pause", editor, true, ""},
	{"POST /schedules/:id/resume", editor, true, ""},
	{"POST /schedules/:id/disable", editor, true, ""},
	{"POST /schedules/:id/enable", editor, true, ""},
	{"POST /schedules/:id/backfill/preview", editor, true, spanForm},
	{"POST /schedules/:id/backfill", editor, true, spanForm},
	{"POST /backfills/:id/cancel", editor, true, ""},
	{"POST /executions/:id/retry", editor, true, ""},
	{"POST /executions/:id/cancel", editor, true, ""},
	{"POST /deliveries/:id/resend", editor, true, ""},
	{"POST /saved-queries", editor, false, queryForm},
	{"POST /saved-queries/:id", editor, true, queryForm + "&name=renamed"},
	{"POST /workflows/named/:name", editor, true, workflowForm},
	{"POST /calendars", editor, false, "name=other"},
	{"POST /calendars/named/:name", editor, true, "name=shared"},
	{"POST /data-sources", admin, false, sourceForm + "&name=other"},
	{"POST /data-sources/named/:name", admin, false, sourceForm},
	{"POST /data-sources/named/:name/test", admin, false, ""},
	{"POST /transfer/preview", editor, false, importForm},
	{"POST /transfer/import", editor, false, importForm},
	{"POST /admin/workers", operator, false, "count=8"},
	{"POST /admin/tenants/:name", operator, false, "share=2"},
	{"POST /schedules/:id/delete", editor, true, ""},
	{"POST /saved-queries/:id/delete", editor, true, ""},
	{"POST /workflows/named/:name/delete", editor, true, ""},
	{"POST /calendars/named/:name/delete", editor, true, ""},
	{"POST /data-sources/named/:name/delete", admin, false, ""},
	{"POST /workflows", editor, false, workflowForm},
}

func TestAccessTableHasEveryRoute(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	box, err := secret.NewBox(e2e.Secret)
	must(t, err)
	_, err = console.Mount(router, console.Config{Box: box, PublicURL: &url.URL{Scheme: "http", Host: "localhost"}})
	must(t, err)
	listed := map[string]bool{}
	for _, row := range accessTable {
		listed[row.route] = true
	}
	for _, route := range router.Routes() {
		open := strings.HasPrefix(route.Path, "/sign-") || strings.HasPrefix(route.Path, "/assets/")
		e2e.Equal(t, route.Method+" "+route.Path+" is in the table", listed[route.Method+" "+route.Path], !open)
	}
}

// furnish gives a tenant one of everything, and returns the ids by the first segment of their paths.
func furnish(t *testing.T, node *e2e.Node, deadEnd string) map[string]string {
	api := node.As(t, "acme", "analyst", admin)
	made := func(path string, body e2e.Object) string {
		return api.Post(path, body).Want(http.StatusCreated).Text("id")
	}
	report := api.Create(e2e.Object{
		"name": private, "queryText": "SELECT 'cell ' || 6 * 7", "cronExpression": "0 0 1 1 *", "notifyOnSuccess": true, "notificationEmails": "analyst@example.com",
	})
	execution := api.Trigger(report)
	api.Await(execution, schedule.Success)
	made("/v1/calendars", e2e.Object{"name": "shared", "description": private, "dates": []string{}})
	made("/v1/workflows", e2e.Object{"name": "shared", "description": private, "steps": []e2e.Object{{"name": "a", "wait": "1s"}}})
	made("/v1/data-sources", e2e.Object{"name": "shared", "engineType": "POSTGRES", "url": "postgres://u@" + deadEnd + "/" + private})
	return map[string]string{
		"schedules": path.Base(report), "executions": path.Base(execution), "deliveries": api.Get(execution + "/deliveries").Text("items.0.id"),
		"backfills":     api.Post(report+"/backfill", e2e.Object{"from": "2021-01-01", "to": "2021-01-01", "force": true}).Want(http.StatusAccepted).Text("id"),
		"saved-queries": made("/v1/saved-queries", e2e.Object{"name": private, "queryText": "SELECT 1", "engineType": "DUCKDB"}),
	}
}

func TestEveryRouteAndCaller(t *testing.T) {
	t.Parallel()
	node, deadEnd := e2e.Start(t, e2e.Embedded(t)), closedAddress(t)
	ids := furnish(t, node, deadEnd)
	nobody, outsider := anonymous(t, node), signedIn(t, node, "globex", "analyst", admin)
	colleague := signedIn(t, node, "acme", "bo", editor)
	analyst := map[schedule.Role]*visitor{}
	for role := viewer; role <= operator; role++ {
		analyst[role] = signedIn(t, node, "acme", "analyst", role)
	}
	analyst[schedule.NoRole] = anonymous(t, node)
	analyst[schedule.NoRole].signIn(sign(t, time.Hour, "guest"), "").want(http.StatusSeeOther)

	for _, row := range accessTable {
		method, pattern, _ := strings.Cut(row.route, " ")
		fill := strings.NewReplacer(":id", ids[strings.Split(pattern, "/")[1]], ":name", "shared", "127.0.0.1:1", deadEnd)
		send := func(v *visitor, headers ...string) answer {
			return v.do(method, fill.Replace(pattern), fill.Replace(row.form), headers...)
		}

		if method == http.MethodGet {
			e2e.Equal(t, row.route, send(nobody).want(http.StatusSeeOther).location(), "/sign-in?next="+url.QueryEscape(fill.Replace(pattern)))
		} else {
			send(nobody).want(http.StatusUnauthorized)
			for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://elsewhere.example", "Origin: null"} {
				send(analyst[operator], header).want(http.StatusForbidden, "another site")
			}
		}
		send(analyst[row.least-1]).want(http.StatusForbidden)
		if row.owned {
			send(colleague).want(http.StatusForbidden)
		}
		seen := send(outsider)
		if row.least < operator && strings.Contains(pattern+row.form, ":id") || strings.Contains(pattern, "/named/") {
			seen.want(http.StatusNotFound)
		}
		e2e.Equal(t, row.route+" shows another tenant's things", strings.Contains(seen.body, private), false)

		allowed := send(analyst[row.least], "Sec-Fetch-Site: same-origin")
		if allowed.status >= http.StatusBadRequest && row.route != "POST /executions/:id/cancel" { // which has ended
			allowed.want(http.StatusOK)
		}
		e2e.Equal(t, row.route+" has a policy", strings.HasPrefix(allowed.header.Get("Content-Security-Policy"), "default-src 'self';"), true)
		if row.route == "GET /executions/:id" {
			send(analyst[editor]).want(http.StatusOK, "cell 42")
			e2e.Equal(t, "a colleague sees the rows", strings.Contains(send(colleague).body+allowed.body, "cell 42"), false)
		}
	}
	e2e.Equal(t, "the log has an error", strings.Contains(node.Log(), `"level":"ERROR"`), false)
}

func TestUnknownPaths(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	v := signedIn(t, node, "acme", "analyst", operator)
	for _, page := range []string{"/nope", "/schedules/not-an-id", "/executions/" + schedule.NewID().String(), "/calendars/named/%00"} {
		v.get(page).want(http.StatusNotFound, "Not on the timetable", "Sign out")
	}
	anonymous(t, node).get("/nope").want(http.StatusNotFound, "Not on the timetable")
	e2e.Equal(t, "an unknown route of the API", v.get("/v1/nope").want(http.StatusNotFound).header.Get("Content-Type"), "application/problem+json")
	v.get("/assets/any/css").want(http.StatusNotFound)
	v.get("/schedules?status=sleepy").want(http.StatusUnprocessableEntity, "sleepy")
	v.do(http.MethodPost, "/schedules", "queryText="+strings.Repeat("x", 3<<20)).want(http.StatusRequestEntityTooLarge, "QSCHED_MAX_REQUEST_BYTES")
}
