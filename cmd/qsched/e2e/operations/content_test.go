package operations

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// No secret here is ever sent anywhere: the schedules that have them are not due, or have nothing to tell.
const (
	sourceURL  = "postgres://reader:source-password@warehouse.example.com/sales"
	webhookURL = "https://hooks.example.com/webhook-token"
	stepURL    = "GET https://api.example.com/stock"
	stepToken  = "Bearer step-token"
)

const (
	// farOff and forGood keep what is stored from falling due, or expiring, while anyone runs these tests.
	farOff  = "2191-01-01T00:00:00Z"
	forGood = 36500

	largeOnDuckDB = "SELECT n, md5(n::text) AS digest FROM range(1500) t(n) ORDER BY n"
	largeOnTrino  = "SELECT n, to_hex(md5(to_utf8(cast(n AS varchar)))) AS digest FROM unnest(sequence(1, 1500)) t(n) ORDER BY n"
)

// content is what a node's API shows, by path: JSON as it is, and a digest of anything else.
type content map[string]json.RawMessage

func (s site) isEmbedded() bool { return s.node.Settings["DATABASE_URL"] == "" }

// keep saves a schedule that runs only when it is triggered.
func (s site) keep(name string, fields object) string {
	s.t.Helper()
	fields["name"], fields["cronExpression"], fields["startTime"], fields["resultRetentionDays"] = name, "0 6 * * *", farOff, forGood
	return s.Create(fields)
}

// fill stores some of everything, and returns once the node is at rest.
func (s site) fill() {
	s.t.Helper()
	large := largeOnTrino
	if s.isEmbedded() {
		large = largeOnDuckDB
		s.run(s.keep("make a table", object{"queryText": "CREATE TABLE orders AS SELECT n AS id, (n * 1.25)::DECIMAL(9, 2) AS total FROM range(100) t(n)"}), schedule.Success)
		s.run(s.keep("make a file", object{"queryText": "COPY (FROM orders WHERE id < 10) TO 'first.csv'"}), schedule.Success)
	}
	s.run(s.keep("large", object{"queryText": large}), schedule.Success)
	s.run(s.keep("broken", object{"queryText": "SELECT no_such_column", "disableAfterFailures": 1, "notifyOnFailure": false}), schedule.Failed)

	s.add("/v1/calendars", object{"name": "Jours fériés", "description": "closed", "dates": []string{"2191-01-01", "2191-12-25"}})
	query := s.add("/v1/saved-queries", object{"name": "sum", "queryText": "SELECT {{n}} AS n", "parameters": object{"n": 10}})
	s.edit(query, object{"queryText": "SELECT {{n}} + 1 AS n, 'naïve 東京' AS text, 9223372036854775807 AS big, 1.50 AS price, {{scheduled_date}} AS day"})
	report := s.keep("report", object{
		"savedQueryId": s.Get(query).Text("id"), "calendar": "Jours fériés", "timezone": "Asia/Tokyo",
		"notificationEmails": "readers@example.com", "attachResult": "CSV",
	})
	s.awaitDeliveries(s.run(report, schedule.Success))
	s.edit(report, object{"description": "edited", "parameters": object{"n": 41}})
	s.awaitDeliveries(s.run(report, schedule.Success))

	days := s.Create(object{"name": "days", "queryText": "SELECT {{scheduled_date}} AS day", "cronExpression": "0 6 * * *", "paused": true, "resultRetentionDays": forGood})
	backfill := s.Post(days+"/backfill", object{"from": "2026-03-01T00:00:00Z", "to": "2026-03-03T23:00:00Z"}).Want(http.StatusAccepted)
	s.until("/v1/backfills/"+backfill.Text("id"), "succeeded", "3")
	if s.serves("/v1/backfills/{id}/deliveries") {
		s.awaitDeliveries("/v1/backfills/" + backfill.Text("id"))
	}

	s.add("/v1/data-sources", object{"name": "warehouse", "engineType": "POSTGRES", "url": sourceURL, "maxConcurrency": 3})
	s.keep("load", object{"dataSource": "warehouse", "queryText": "INSERT INTO days VALUES ({{scheduled_date}})", "idempotent": true})
	s.keep("hooked", object{"webhooks": []object{{"url": webhookURL}}, "alert": object{"when": "NO_ROWS"}, "deadlineSeconds": 600})
	s.Do(http.MethodPut, "/v1/admin/tenants/acme", object{"share": 3}).Want(http.StatusOK)
	s.Do(http.MethodPut, "/v1/admin/workers", object{"count": 7}).Want(http.StatusOK)
	if s.serves("/v1/workflows") {
		s.fillWorkflows()
	}
}

// serves tells the routes that the earliest binary whose state is kept did not have.
func (s site) serves(route string) bool {
	response, err := http.Get(s.node.URL + "/openapi.yaml")
	must(s.t, err)
	defer response.Body.Close()
	document, err := io.ReadAll(response.Body)
	must(s.t, err)
	return bytes.Contains(document, []byte(route))
}

func (s site) fillWorkflows() {
	s.t.Helper()
	count := object{"name": "count", "sql": "SELECT 21 AS n", "result": true}
	path := s.add("/v1/workflows", object{"name": "double", "steps": []object{count}})
	s.edit(path, object{"steps": []object{count, {"name": "twice", "script": "steps.count.row.n * 2"}}, "outputs": object{"answer": "{{steps.twice}}"}})
	s.run(s.keep("doubling", object{"workflowName": "double"}), schedule.Success)
	s.add("/v1/workflows", object{"name": "stock", "steps": []object{{"name": "ask", "http": stepURL, "secretHeaders": object{"Authorization": stepToken}}}})
}

// content reads all that the tenant has.
func (s site) content() content {
	s.t.Helper()
	all := content{}
	note := func(path string) gjson.Result {
		reply := s.Get(path)
		all[path] = json.RawMessage(reply.Get("@ugly").Raw)
		return reply.Result
	}
	each := func(list, key string, visit func(path string, item gjson.Result)) {
		for _, item := range note(list).Get("items").Array() {
			visit(list+"/"+url.PathEscape(item.Get(key).Str), item)
		}
	}
	note("/v1/admin/workers")
	note("/v1/admin/tenants/acme")
	note("/v1/data-sources")
	each("/v1/calendars", "name", func(path string, _ gjson.Result) { note(path) })
	each("/v1/saved-queries", "id", func(path string, _ gjson.Result) { note(path + "/revisions") })
	each("/v1/schedules", "id", func(path string, _ gjson.Result) {
		note(path)
		note(path + "/revisions")
		note(path + "/executions")
	})
	hasWorkflows := s.serves("/v1/workflows")
	if hasWorkflows {
		each("/v1/workflows", "name", func(path string, _ gjson.Result) { note(path + "/versions") })
	}
	each("/v1/executions", "id", func(path string, execution gjson.Result) {
		if note(path + "/deliveries"); hasWorkflows {
			note(path + "/steps")
		}
		if backfill := execution.Get("backfillId"); backfill.Str != "" {
			note("/v1/backfills/" + backfill.Str)
		}
		if execution.Get("resultExpiresAt").Str != "" {
			note(path + "/result?limit=3")
			all[path+"/result?format=ndjson"] = fmt.Appendf(nil, "%q", digest(s.Get(path+"/result?format=ndjson").Body))
		}
	})
	return all
}

// showsAll checks the node against content that was read earlier. It may show more fields than it did.
func (s site) showsAll(earlier content) {
	s.t.Helper()
	for path, want := range earlier {
		reply := s.Get(path)
		if want := gjson.ParseBytes(want); want.Type == gjson.String {
			e2e.Equal(s.t, path, digest(reply.Body), want.Str)
		} else {
			covers(s.t, path+" ", reply.Result, want)
		}
	}
}

func covers(t *testing.T, at string, got, want gjson.Result) {
	t.Helper()
	switch {
	case want.IsObject():
		fields := got.Map()
		for name, field := range want.Map() {
			covers(t, at+"."+name, fields[name], field)
		}
	case want.IsArray() && len(got.Array()) == len(want.Array()):
		for i, item := range want.Array() {
			covers(t, fmt.Sprintf("%s[%d]", at, i), got.Array()[i], item)
		}
	case got.Type != want.Type || got.String() != want.String():
		t.Errorf("%s: got %s, want %s", at, got.Raw, want.Raw)
	}
}

func (s site) named(name string) string {
	s.t.Helper()
	return "/v1/schedules/" + s.Get("/v1/schedules").Text(fmt.Sprintf("items.#(name==%q).id", name))
}

// worksAsFilled uses what fill stored. A secret is known to open by its being kept when it is given again.
func (s site) worksAsFilled(earlier content) {
	s.t.Helper()
	e2e.Holds(s.t, "the report", s.Get(s.run(s.named("report"), schedule.Success)+"/result").Text("rows|@ugly"), `[[42,"naïve 東京",9223372036854775807,"1.50",`)
	if s.isEmbedded() {
		e2e.Equal(s.t, "the table and the file", s.rows("SELECT count(*), sum(total), (SELECT count(*) FROM 'first.csv') FROM orders"), `[[100,"6187.50",10]]`)
	}

	source := s.Get("/v1/data-sources/warehouse")
	s.Do(http.MethodPut, "/v1/data-sources/warehouse", source.Raw).Want(http.StatusOK)
	hooked := s.named("hooked")
	before := s.Get(hooked).Text("webhooks")
	e2e.Equal(s.t, "the webhook, given again", s.edit(hooked, object{"webhooks": []object{{"url": webhookURL}}}).Text("webhooks"), before)

	if earlier["/v1/workflows"] != nil {
		e2e.Equal(s.t, "the workflow's answer", s.Get(s.run(s.named("doubling"), schedule.Success)+"/steps").Text(`items.#(name=="twice").output`), "42")
		s.Do(http.MethodPut, "/v1/workflows/stock", s.Get("/v1/workflows/stock").Raw).Want(http.StatusOK)
	}
}
