package api

import (
	"maps"
	"strconv"
	"sync"
	"testing"

	"qsched/cmd/qsched/e2e"
)

func fetchedAndSentBack(t *testing.T, a *tenant) {
	calendar := location(a.Post("/v1/calendars", object{"name": "days off", "description": "shut", "dates": []string{"2031-01-01"}}))
	saved := location(a.Post("/v1/saved-queries", object{"name": "q", "queryText": "SELECT {{n}}, {{d}}", "parameters": object{"n": 1, "d": object{"type": "DATE"}}}))
	for _, path := range []string{
		saved,
		a.create(nil),
		a.create(object{"queryText": nil, "savedQueryId": idOf(saved), "parameters": object{"d": "2031-01-01"}}),
		a.create(object{"cronExpression": nil, "intervalSeconds": 86400, "paused": true, "calendar": "days off", "jitterSeconds": 30, "maxRuns": 9}),
		a.create(object{
			"cronExpression": nil, "scheduleType": "WEEKLY", "startTime": "2091-03-01 09:00", "endTime": "2092-03-01", "timezone": "Asia/Kolkata",
			"notificationEmails": "A <a@example.com>;b@example.com", "webhooks": []object{{"url": "http://" + deadEnd(t).address + "/hook"}},
			"alert": object{"when": "THRESHOLD", "column": "n", "operator": "gte", "value": "1.50"}, "retryBackoff": 1.5, "deadlineSeconds": 60,
			"parameters": object{"s": "<é>", "d": 0.25, "f": 1e30, "t": object{"type": "TIMESTAMP", "value": "2031-01-01 09:00"}},
		}),
	} {
		fetched := string(a.Get(path).Body)
		if got := a.Do("PUT", path, fetched); string(got.Body) != fetched {
			t.Errorf("sent back %s\nand got %s", fetched, got.Body)
		}
		if got := patch(a.Client, path, "{}"); string(got.Body) != fetched {
			t.Errorf("an empty patch turned %s\ninto %s", fetched, got.Body)
		}
	}
	expect(t, a.Do("PUT", calendar, string(a.Get(calendar).Body)), "dates", `["2031-01-01"]`, "description", "shut")
	expect(t, a.save(object{"status": "PAUSED", "revision": 7, "tenantId": "globex"}), "status", "ACTIVE", "revision", "1", "tenantId", a.id)
}

func patchCorners(t *testing.T, a *tenant) {
	path := a.create(object{
		"description": "old", "priority": 2, "parameters": object{"Region": "EMEA", "big": int64(9007199254740993)},
		"alert": object{"when": "THRESHOLD", "column": "n", "operator": ">", "value": 1},
	})
	for _, step := range []struct {
		patch object
		want  []string
	}{
		{object{"description": nil, "priority": nil}, []string{"description", "", "priority", "5", "parameters.big", "9007199254740993"}},
		{object{"cronExpression": "0 0 0 29 2 ?"}, []string{"cronDialect", "SPRING"}},
		{object{"intervalSeconds": 86400}, []string{"scheduleType", "INTERVAL", "cronExpression", "", "cronDialect", ""}},
		{object{"intervalMs": 86400001}, []string{"intervalSeconds", ""}},
		{object{"scheduleType": "daily", "startTime": "2091-01-01 09:00"}, []string{"intervalMs", "", "nextScheduledAt", "2091-01-01T09:00:00Z"}},
		{object{"parameters": object{"Region": "APAC"}}, []string{"parameters.region", "APAC", "parameters.big", "9007199254740993"}},
		{object{"parameters": object{"BIG": nil}}, []string{"parameters", `{"region":"APAC"}`}},
		{object{"parameters": object{"day": object{"type": "DATE", "value": nil}}}, []string{"parameters.day", `{"type":"DATE","value":null}`}},
		{object{"parameters": object{"day": object{"value": "2031/1/2"}}}, []string{"parameters.day", `{"type":"DATE","value":"2031-01-02"}`}},
		{object{"alert": object{"value": 2}}, []string{"alert.column", "n", "alert.value", "2"}},
		{object{"alert": object{"when": "changed"}}, []string{"alert", `{"when":"CHANGED"}`}},
		{object{"alert": nil, "paused": true}, []string{"alert", "", "alertState", "", "status", "PAUSED"}},
		{object{"paused": false}, []string{"status", "ACTIVE"}},
	} {
		expect(t, patch(a.Client, path, step.patch).Want(200), step.want...)
	}
	blames(t, patch(a.Client, path, object{"name": nil, "priorty": nil}), "name", "priorty")
	patch(a.Client, path, `[{"op": "remove", "path": "/description"}]`).Want(400)
}

func patchFollowsSQL(t *testing.T, a *tenant) {
	load := object{"queryText": "INSERT INTO days SELECT {{scheduled_date}}"}
	derived, chosen := a.create(nil), a.create(object{"overlap": "SKIP"})
	expect(t, patch(a.Client, derived, load), "access", "WRITE", "catchUp", "ALL", "overlap", "QUEUE")
	expect(t, patch(a.Client, derived, object{"queryText": "SELECT 1"}), "access", "READ", "catchUp", "LATEST", "overlap", "SKIP")
	expect(t, patch(a.Client, derived, object{"attachResult": "csv"}), "notifyOnSuccess", "true")
	expect(t, patch(a.Client, chosen, load), "access", "WRITE", "catchUp", "ALL", "overlap", "SKIP")
	expect(t, patch(a.Client, chosen, object{"overlap": nil}), "overlap", "QUEUE")

	// Read, edit and replace: the defaults that came back spelled out still follow the SQL.
	fetched := a.Get(derived).Value().(map[string]any)
	maps.Copy(fetched, object{"description": "replaced"})
	a.Do("PUT", derived, fetched).Want(200)
	expect(t, patch(a.Client, derived, load), "access", "WRITE", "catchUp", "ALL", "overlap", "QUEUE")
}

func revisions(t *testing.T, a *tenant) {
	path := a.create(object{"description": "first"})
	patch(a.Client, path, object{"queryText": "SELECT 2"}).Want(200)
	patch(a.admin, path, object{"priority": 1, "description": nil}).Want(200)
	expect(t, patch(a.Client, path, object{"queryText": "SELECT 2"}), "revision", "3")
	expect(t, a.Post(path+"/pause", nil), "revision", "3")

	first := a.viewer.Get(path + "/revisions?limit=2")
	expect(t, first, "items.#.revision", "[3,2]", "items.#.changedBy", `["admin","owner"]`, "items.#.changedFields", `[["priority","description"],["queryText"]]`)
	expect(t, a.Get(path+"/revisions?cursor="+first.Text("nextCursor")), "items.#", "1", "items.0.schedule.queryText", "SELECT 1", "items.0.changedFields", "[]")
	expect(t, a.Get(a.run(path)), "revision", "3")
}

func ifMatch(t *testing.T, a *tenant) {
	for _, path := range []string{a.create(nil), location(a.Post("/v1/saved-queries", object{"name": "q", "queryText": "SELECT 1"}))} {
		read := a.With("If-Match", a.Get(path).Header.Get("ETag"))
		patch(read, path, object{"description": "mine"}).Want(200)
		refused(t, patch(read, path, object{"description": "theirs"}), 412, "revision 2")
		read.Do("PUT", path, string(a.Get(path).Body)).Want(412)
		read.Do("DELETE", path, nil).Want(412)
		for tag, status := range map[string]int{`"2"`: 200, `W/"2"`: 200, `2`: 200, `"1", "2"`: 200, `*`: 200, `"abc"`: 412} {
			expect(t, patch(a.With("If-Match", tag), path, "{}").Want(status), "description", map[int]string{200: "mine"}[status])
		}
		a.With("If-Match", `"2"`).Do("DELETE", path, nil).Want(204)
	}
}

// race makes calls at once, and wants so many replies of each status.
func race(t *testing.T, want map[int]int, call func(i int) (e2e.Reply, error)) []e2e.Reply {
	t.Helper()
	var replies []e2e.Reply
	for _, count := range want {
		replies = append(replies, make([]e2e.Reply, count)...)
	}
	var calls sync.WaitGroup
	for i := range replies {
		calls.Go(func() {
			var err error
			if replies[i], err = call(i); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	got := map[int]int{}
	for _, reply := range replies {
		got[reply.Status]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("got statuses %v, want %v", got, want)
	}
	return replies
}

func concurrentCreates(t *testing.T, a *tenant) {
	for path, body := range map[string]object{
		"/v1/schedules":     a.draft(nil),
		"/v1/saved-queries": {"name": "one", "queryText": "SELECT 1"},
		"/v1/calendars":     {"name": "one", "dates": []string{}},
	} {
		race(t, map[int]int{201: 1, 409: 11}, func(int) (e2e.Reply, error) { return a.Try("POST", path, body) })
		expect(t, a.Get(path), "items.#", "1")
	}
}

func concurrentEdits(t *testing.T, a *tenant) {
	path := a.create(nil)
	add := func(c *e2e.Client, prefix string) func(int) (e2e.Reply, error) {
		return func(i int) (e2e.Reply, error) {
			return c.Try("PATCH", path, object{"parameters": object{prefix + strconv.Itoa(i): i}})
		}
	}
	race(t, map[int]int{200: 1, 412: 7}, add(a.With("If-Match", `"1"`), "a"))
	race(t, map[int]int{200: 8}, add(a.Client, "b"))
	expect(t, a.Get(path), "revision", "10", "parameters.@keys.#", "9")
}
