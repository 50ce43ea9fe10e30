package api

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"qsched/service/schedule"
)

func scheduleLifecycle(t *testing.T, a *tenant) {
	created := a.save(object{"name": "Daily revenue", "priority": 3})
	path := location(created)
	if got := a.Get(path); string(got.Body) != string(created.Body) {
		t.Errorf("created %s, but read %s", created.Body, got.Body)
	}
	expect(t, a.Get("/v1/schedules"), "items.#", "1", "items.0.id", idOf(path), "nextCursor", "")
	refused(t, a.save(object{"name": " daily REVENUE "}), 409, "name")

	expect(t, a.Post(path+"/pause", object{"reason": "audit"}), "status", "PAUSED", "statusReason", "audit", "nextScheduledAt", "")
	expect(t, a.Post(path+"/pause", nil), "status", "PAUSED", "statusReason", "audit")
	expect(t, a.Do("PUT", path, a.draft(object{"name": "Revenue"})), "name", "Revenue", "priority", "5", "revision", "2", "status", "PAUSED")
	expect(t, a.Post(path+"/disable", nil), "status", "DISABLED", "statusReason", "disabled by owner")
	execution := a.run(path)
	expect(t, a.Post(path+"/resume", nil), "status", "ACTIVE", "nextScheduledAt", created.Text("nextScheduledAt"))
	expect(t, a.Get(path+"/executions"), "scheduleName", "Revenue", "executionCount", "1", "successCount", "1", "lastExecutionId", idOf(execution))
	refused(t, patch(a.Client, a.create(nil), object{"name": "Revenue"}), 409, "name")

	a.Do("DELETE", path, nil).Want(204)
	for _, gone := range []string{path, path + "/executions", path + "/revisions", path + "/result", execution, execution + "/result"} {
		a.Do("GET", gone, nil).Want(404)
	}
	a.Do("DELETE", path, nil).Want(404)
	expect(t, a.Get("/v1/executions"), "items", "[]")
	a.create(object{"name": "Revenue"})
}

func defaults(t *testing.T, a *tenant) {
	expect(t, a.save(nil), "owner", "owner", "tenantId", a.id, "revision", "1", "status", "ACTIVE", "engineType", "DUCKDB", "timezone", "UTC",
		"scheduleType", "CRON", "cronDialect", "UNIX", "access", "READ", "idempotent", "false", "catchUp", "LATEST", "overlap", "SKIP",
		"maxRetries", "3", "retryDelaySeconds", "60", "retryBackoff", "1", "timeoutSeconds", "3600", "priority", "5", "jitterSeconds", "0",
		"disableAfterFailures", "5", "storeResults", "true", "resultRetentionDays", "30", "resultVisibility", "OWNER",
		"notifyOnSuccess", "false", "notifyOnFailure", "true")
	expect(t, a.save(object{"maxRetries": 0, "disableAfterFailures": 0, "notifyOnFailure": false, "paused": true}),
		"maxRetries", "0", "disableAfterFailures", "0", "notifyOnFailure", "false", "status", "PAUSED")
	expect(t, a.save(object{"attachResult": "CSV"}), "notifyOnSuccess", "true")
	expect(t, a.save(object{"attachResult": "CSV", "alert": object{"when": "ROWS"}}),
		"notifyOnSuccess", "false", "alert.repeatAfterSeconds", "86400", "alertState", "UNCHECKED")
}

func everyType(t *testing.T, a *tenant) {
	for kind, fields := range map[string]object{
		"ONCE": {}, "DAILY": {}, "WEEKLY": {}, "MONTHLY": {}, "INTERVAL": {"intervalMs": 250}, "CRON": {"cronExpression": "0 0 9 * * ?"},
	} {
		expect(t, a.save(object{
			"scheduleType": kind, "startTime": "2091-01-31 09:00", "timezone": "Europe/Paris",
			"intervalMs": fields["intervalMs"], "cronExpression": fields["cronExpression"],
		}), "scheduleType", kind, "startTime", "2091-01-31T08:00:00Z", "nextScheduledAt", "2091-01-31T08:00:00Z")
	}
	hourly := a.save(object{"cronExpression": nil, "intervalSeconds": 3600})
	if wait := hourly.Get("nextScheduledAt").Time().Sub(hourly.Get("createdAt").Time()); wait != time.Hour {
		t.Errorf("the first slot is %s after creation, want one interval", wait)
	}
}

func endingStatuses(t *testing.T, a *tenant) {
	soon := func(d time.Duration) string { return time.Now().Add(d).Format(time.RFC3339Nano) }
	once := a.create(object{"cronExpression": nil, "scheduleType": "ONCE", "startTime": soon(0)})
	counted := a.create(object{"cronExpression": nil, "intervalMs": 100, "maxRuns": 2})
	windowed := a.create(object{"cronExpression": nil, "intervalSeconds": 1, "endTime": soon(5 * time.Second)})
	for path, status := range map[string]string{once: "COMPLETED", counted: "COMPLETED", windowed: "EXPIRED"} {
		expect(t, eventually(t, a.Client, path, "status", status), "nextScheduledAt", "")
		refused(t, a.Post(path+"/resume", nil), 409, "edit its timing")
		expect(t, a.Do("PUT", path, string(a.Get(path).Body)), "status", status, "revision", "1")
	}
	expect(t, a.Get(counted+"/executions"), "successCount", "2")
	expect(t, patch(a.Client, once, object{"startTime": "2091-01-01"}), "status", "ACTIVE", "nextScheduledAt", "2091-01-01T00:00:00Z")
}

func everyBadField(t *testing.T, a *tenant) {
	bad := object{
		"name": " ", "queryText": "SELECT 1; SELECT 2", "cronExpression": "61 * * * *", "timezone": "Mars/Olympus", "engineType": "ORACLE",
		"priority": 11, "maxRetries": -1, "timeoutSeconds": "soon", "storeResults": 2, "overlap": "sometimes", "calendar": "none such",
		"notificationEmails": "nobody", "endTime": "tomorrow", "retryBackoff": 0.5, "colour": "red",
	}
	fields := []string{"webhooks[0].url", "alert.column", "alert.operator", "alert.value", "parameters.tick"}
	for name := range bad {
		fields = append(fields, name)
	}
	bad["webhooks"], bad["alert"], bad["parameters"] = []object{{"url": "hook"}}, object{"when": "threshold"}, object{"tick": 1}
	blames(t, a.Post("/v1/schedules", bad), fields...)
	blames(t, a.Post("/v1/schedules", nil), "name", "queryText", "scheduleType")
	expect(t, a.Get("/v1/schedules"), "items", "[]")

	path := a.create(nil)
	blames(t, patch(a.Client, path, object{"description": "kept out", "priority": 0, "paused": true}), "priority")
	expect(t, a.Get(path), "revision", "1", "description", "", "status", "ACTIVE")
}

func badSchedules(t *testing.T, a *tenant) {
	for text, fields := range map[string]object{
		"did you mean cronExpression?":     {"cron": "* * * * *"},
		"did you mean timezone?":           {"time_zone": "UTC"},
		"did you mean queryText?":          {"query": "SELECT 1"},
		"did you mean when?":               {"alert": object{"if_when": "ROWS"}},
		"belongs to scheduleType INTERVAL": {"scheduleType": "CRON", "intervalSeconds": 5},
		"from 100":                         {"cronExpression": nil, "intervalMs": 99},
		"not both":                         {"cronExpression": nil, "intervalMs": 500, "intervalSeconds": 1},
		"DAILY needs it":                   {"cronExpression": nil, "scheduleType": "DAILY"},
		"in the past":                      {"cronExpression": nil, "scheduleType": "ONCE", "startTime": "2020-01-01 09:00"},
		"cronExpression":                   {"cronExpression": "0 0 30 2 *"},
		"before startTime":                 {"startTime": "2091-02-01", "endTime": "2091-01-01"},
		"QSCHED_TRINO_URL":                 {"engineType": "TRINO"},
		"GET /v1/data-sources":             {"dataSource": "none such"},
		"did you mean scheduled_date?":     {"queryText": "SELECT {{schedule_date}}"},
		"remove the quotes":                {"queryText": "SELECT '{{scheduled_date}}'"},
		"storeResults":                     {"attachResult": "CSV", "storeResults": false},
	} {
		refused(t, a.save(fields), 422, text)
	}
	refused(t, a.Post("/v1/schedules", "{\n\"name\": 'x'}"), 400, "line 2, column 9")
	refused(t, a.save(object{"owner": "colleague"}), 403, "admin")
}

func anyLetterCase(t *testing.T, a *tenant) {
	expect(t, a.save(object{
		"scheduleType": "cron", "cronDialect": "Unix", "engineType": "duckdb", "timezone": "america/new_york", "catchUp": "all", "overlap": "Queue",
		"access": "read", "resultVisibility": "tenant", "attachResult": "xlsx", "alert": object{"when": "no rows"},
		"queryText": "select 1; -- the end", "notificationEmails": "a@example.com; \"Lee, B\" <b@example.com>\r\nA@example.com,",
		"failureEmails": []string{"c@example.com", "d@example.com"},
	}), "scheduleType", "CRON", "engineType", "DUCKDB", "timezone", "America/New_York", "catchUp", "ALL", "overlap", "QUEUE",
		"resultVisibility", "TENANT", "attachResult", "XLSX", "alert.when", "NO_ROWS",
		"notificationEmails", "a@example.com, b@example.com", "failureEmails", "c@example.com, d@example.com")
}

func schedulePaging(t *testing.T, a *tenant) {
	want := []string{"Zed", "a b", "a+b", "a/b", "alpha", "Beta", "Ünï", "日本"}
	for _, name := range want {
		a.create(object{"name": name})
	}
	var got []string
	for cursor, more := "", true; more; more = cursor != "" {
		page := a.Get("/v1/schedules?limit=2&cursor=" + cursor)
		expect(t, page, "items.#", "2")
		got, cursor = append(got, texts(page, "items.#.name")...), page.Text("nextCursor")
		// What is deleted behind the cursor must not shift the next page.
		a.Do("DELETE", "/v1/schedules/"+page.Text("items.1.id"), nil).Want(204)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the pages hold %q, want each of %q once", got, want)
	}
	blames(t, a.Do("GET", "/v1/schedules?limit=1001&cursor=!&status=asleep", nil), "limit", "cursor", "status")
}

func scheduleFilters(t *testing.T, a *tenant) {
	a.create(object{"name": "a 100% sure", "description": "Überblick"})
	a.create(object{"name": "b_revenue", "paused": true})
	a.colleague.Post("/v1/schedules", a.draft(object{"name": "c revenue"})).Want(201)
	failing := a.create(object{"name": `d\failing`, "queryText": "SELECT no_such_column", "disableAfterFailures": 1})
	a.Await(a.Trigger(failing), schedule.Failed)
	for query, want := range map[string]string{
		"": "abcd", "status=paused": "b", "status=ACTIVE,disabled": "acd", "status=paused&status=disabled": "bd", "owner=colleague": "c",
		"q=REVENUE": "bc", "q=revenue&owner=owner": "b", "q=%25": "a", "q=_": "b", "q=%5C": "d", "q=" + url.QueryEscape("überblick"): "a",
		"autoDisabled=true": "d", "autoDisabled=false": "abcd", "q=nothing": "",
		"name=B_Revenue": "b", "name=revenue": "", "failing=true": "d",
	} {
		var initials strings.Builder
		for _, name := range texts(a.Get("/v1/schedules?"+query), "items.#.name") {
			initials.WriteByte(name[0])
		}
		if initials.String() != want {
			t.Errorf("?%s found %q, want %q", query, &initials, want)
		}
	}
}

func executionFilters(t *testing.T, a *tenant) {
	daily := a.create(object{"name": "Loads", "cronExpression": "0 6 * * *", "paused": true, "queryText": "SELECT {{scheduled_date}}"})
	backfill := a.Post(daily+"/backfill", object{"from": "2024-03-01", "to": "2024-03-05"}).Want(202)
	eventually(t, a.Client, backfill.Header.Get("Location"), "succeeded", "5")
	a.Await(a.Trigger(a.create(object{"queryText": "SELECT no_such_column"})), schedule.Failed)
	for query, want := range map[string]int{
		"": 6, "status=failed": 1, "status=success,skipped": 5, "scheduleId=" + idOf(daily): 5, "q=loads": 5,
		"from=2024-03-02&to=2024-03-04": 3, "to=2024-03-02T08:00:00+02:00": 2, "from=2024-03-05T06:00:00Z": 2,
	} {
		expect(t, a.Get("/v1/executions?"+query), "items.#", fmt.Sprint(want))
	}
	first := a.Get(daily + "/executions?limit=3")
	expect(t, first, "items.0.scheduledAt", "2024-03-05T06:00:00Z", "items.#", "3", "executionCount", "5")
	expect(t, a.Get(daily+"/executions?limit=3&cursor="+first.Text("nextCursor")),
		"items.#.scheduledAt", `["2024-03-02T06:00:00Z","2024-03-01T06:00:00Z"]`, "nextCursor", "")
}

func previews(t *testing.T, a *tenant) {
	a.Post("/v1/calendars", object{"name": "off", "dates": []string{"2031-01-02"}}).Want(201)
	const newYork = "America/New_York"
	for want, request := range map[string]object{
		"2031-05-31T07:00:00Z 2031-07-31T07:00:00Z": {"cronExpression": "0 7 31 * *", "after": "2031-04-01"},
		"2031-03-09T07:00:00Z 2031-03-10T06:30:00Z": {"cronExpression": "30 2 * * *", "after": "2031-03-09", "timezone": newYork},
		"2031-11-02T05:30:00Z 2031-11-03T06:30:00Z": {"cronExpression": "30 1 * * *", "after": "2031-11-02", "timezone": newYork},
		"2031-02-28T09:00:00Z 2031-03-31T09:00:00Z": {"scheduleType": "MONTHLY", "startTime": "2031-01-31 09:00", "after": "2031-01-31 09:00"},
		"2031-01-01T06:00:00Z 2031-01-03T06:00:00Z": {"cronExpression": "0 6 * * *", "after": "2031-01-01", "calendar": "off"},
		"2031-01-01T06:00:00Z":                      {"cronExpression": "0 6 * * *", "after": "2031-01-01", "endTime": "2031-01-01"},
		"2031-01-01T00:01:30Z":                      {"intervalSeconds": 90, "after": "2031-01-01", "maxRuns": 1},
	} {
		request["count"] = 2
		if got := strings.Join(texts(a.Post("/v1/schedules/preview", request).Want(200), "times"), " "); got != want {
			t.Errorf("%v: got %s, want %s", request, got, want)
		}
	}
	expect(t, a.Post("/v1/schedules/preview", object{"cronExpression": "0 0 29 2 *"}), "times.#", "5", "times.0", a.save(nil).Text("nextScheduledAt"))
	blames(t, a.Post("/v1/schedules/preview", object{"cronExpression": "often", "count": 1001}), "cronExpression", "count")
}

func onlyTrueFaults(t *testing.T, a *tenant) {
	blames(t, a.save(object{"cronExpression": nil, "intervalSeconds": "5m"}), "intervalSeconds")
	blames(t, a.save(object{"webhooks": []int{1}}), "webhooks[0]")
	refused(t, a.save(object{"workflowName": "nightly"}), 422, "not both")
	refused(t, a.Post(bulk, object{"action": "pause"}), 422, "it is required, unless filter")
	refused(t, a.Post("/v1/calendars", object{"name": "off", "dates": []string{"soon", "2031-01-01", "later"}}), 422, `"later" is not a date`)

	a.Post("/v1/calendars", object{"name": "Holidays", "dates": []string{}}).Want(201)
	a.admin.Post("/v1/data-sources", object{"name": "Shop", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}).Want(201)
	refused(t, a.save(object{"calendar": "holidays"}), 422, "did you mean Holidays?")
	refused(t, a.save(object{"dataSource": "shop"}), 422, "did you mean Shop?")
}
