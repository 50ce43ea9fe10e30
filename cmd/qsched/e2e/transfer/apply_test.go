package transfer

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func twiceChangesNothing(t *testing.T, a *tenant) {
	a.admin.apply("", everything, "8 0 0 0")
	before := a.Get("/v1/schedules").Body
	a.colleague.Get("/v1/schedules") // the owner of one now has a mail address
	a.admin.apply("", everything, "0 0 0 8")
	a.apply("", a.export("json"), "0 0 0 8")
	same(t, string(before), string(a.Get("/v1/schedules").Body))
}

func onceThatHasRun(_ *testing.T, a *tenant) {
	once := fmt.Sprintf("schedules: [{name: once, queryText: SELECT 1, scheduleType: ONCE, startTime: %q}]", time.Now().Format(time.RFC3339))
	a.apply("", once, "1 0 0 0")
	a.awaitStatus("once", schedule.Completed)
	a.apply("", once, "0 0 0 1")
	a.apply("", a.export("yaml"), "0 0 0 1")
	a.refused("", "schedules: [{name: late, queryText: SELECT 1, scheduleType: ONCE, startTime: 2020-01-01}]", 422, "is in the past")
}

func dryRun(t *testing.T, a *tenant) {
	a.apply("", schedules+item("a", selectOne, "priority: 1"), "1 0 0 0")
	before, document := a.export("yaml"), schedules+item("A", "queryText: SELECT 2", "maxRetries: 0")+item("b", selectOne)
	foreseen := a.apply("dryRun", document, "1 1 0 0")
	same(t, before, a.export("yaml"))
	same(t, `[{"field":"name","from":"a","to":"A"},{"field":"queryText","from":"SELECT 1","to":"SELECT 2"},`+
		`{"field":"maxRetries","to":0},{"field":"priority","from":1}]`, foreseen.Text("changes.0.fields"))
	same(t, foreseen.Text("changes"), a.apply("", document, "1 1 0 0").Text("changes"))
	same(t, "2", a.field("a", "revision"))
}

func allOrNothing(_ *testing.T, a *tenant) {
	a.refused("", "calendars: [{name: good, dates: []}, {name: bad, dates: [soon]}]\nsavedQueries: [{name: orders, queryText: SELECT 1}]"+schedules+
		item("good", selectOne)+item("b", selectOne, "timezon: UTC", "priority: 99")+item("GOOD", selectOne)+item("c", "savedQuery: ordres")+"\n- text"+
		item("d", "queryFile: /etc/x.sql"),
		422, "calendars[1].dates:", "schedules[1].timezon: there is no such field; did you mean timezone?", "schedules[1].priority:",
		"schedules[2].name:", "schedules[3].savedQuery: there is no saved query", "did you mean orders?", "schedules[4]: it must be an object",
		"schedules[5].queryFile: there is no such field")
	a.refused("", "schedule: []", 422, "did you mean schedules?")
	a.refused("set=s&prune", "", 400, "nothing to import")
	a.refused("set=s&prune=", "schedules: []", 422, "prune: it must be true or false")
	a.refused("prune", "schedules: []", 422, "it needs set")
	a.refused("", "schedules:\n- a: b: c", 400, "line 2")
}

func asPeopleType(t *testing.T, a *tenant) {
	a.admin.apply("", everything, "8 0 0 0")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everything)
	for _, variant := range []string{
		"\uFEFF" + strings.ReplaceAll(everything, "\n", "\r\n"), utf16,
		strings.NewReplacer(`"2031-03-01"`, "2031-03-01", `"2131-03-01 09:00"`, "2131-03-01 09:00:00", `"2131-12-31"`, "2131-12-31",
			`"2031-12-25"`, "2031-12-25", `"no"`, "no", `"007"`, "007", "paused: true", "paused: yes", "storeResults: false", "storeResults: Off",
			"price:\n        type: DECIMAL\n        value: \"1.10\"", "price: 1.10").Replace(everything),
		strings.NewReplacer("schedules:", "Schedules:", "name:", "NAME:", "queryText:", "query_text:", "savedQueries:", "saved-queries:", "type:", "Type:",
			"when:", "When:", "sql:", "SQL:", "steps:", "Steps:", "dates:", "Dates:", "DAILY", "daily", "ALLOW", "Allow", "DATE", "date", "Europe/London", "europe/london",
			"savedQuery: Orders", "SavedQuery: orders").Replace(everything),
	} {
		a.admin.apply("", variant, "0 0 0 8")
	}
	same(t, everything, a.admin.export("yaml"))
}

func statuses(t *testing.T, a *tenant) {
	all := func(more ...string) (document string) {
		for _, name := range []string{"imported", "paused", "disabled"} {
			document += item(name, append(more, selectOne)...)
		}
		return schedules + document
	}
	want := func(statuses string) {
		t.Helper()
		same(t, statuses, fmt.Sprint(a.field("imported", "status"), " ", a.field("paused", "status"), " ", a.field("disabled", "status")))
	}
	a.apply("paused", all("paused: false"), "3 0 0 0")
	a.apply("paused", all("paused: false"), "0 0 0 3")
	a.apply("", all(), "0 0 0 3")
	want("PAUSED PAUSED PAUSED")
	a.apply("", all("paused: false"), "0 3 0 0")
	a.apply("paused", all(), "0 0 0 3")
	want("ACTIVE ACTIVE ACTIVE")

	a.Post(a.path("paused")+"/pause", nil).Want(200)
	a.Post(a.path("disabled")+"/disable", nil).Want(200)
	a.apply("", all("paused: true"), "0 1 0 2")
	same(t, "1", a.field("imported", "revision"))
	a.apply("", all("paused: false", "priority: 1"), "0 3 0 0")
	want("ACTIVE PAUSED DISABLED")

	// A person's pause holds even if an import had paused it first.
	a.apply("", all("paused: true"), "0 3 0 0")
	a.Post(a.path("imported")+"/pause", e2e.Object{"reason": "the audit"}).Want(200)
	a.apply("", all("paused: false"), "0 0 0 3")
	same(t, "the audit", a.field("imported", "statusReason"))
}

func webhooks(t *testing.T, a *tenant) {
	with := func(name, urls string) string { return schedules + item(name, selectOne, "webhooks: ["+urls+"]") }
	const one, two, hidden = "https://hooks.invalid/tok1", "https://hooks.invalid/tok2", "https://hooks.invalid/redacted"
	same(t, "", a.apply("dryRun", with("a", one+", "+two), "1 0 0 0").Text("changes.0.webhooks"))
	same(t, "2", a.apply("", with("a", one+", "+two), "1 0 0 0").Text(`changes.0.webhooks.#(secret%"whsec_*")#|#`))
	exported, second := a.export("yaml"), a.field("a", "webhooks.1.url")
	if strings.Contains(exported, "tok") || strings.Contains(exported, "whsec") || strings.Count(exported, hidden+"\n") != 2 {
		t.Errorf("the export is\n%s", exported)
	}
	a.apply("", exported, "0 0 0 1")
	a.apply("", with("a", one+", "+hidden), "0 0 0 1")
	a.refused("", with("b", hidden), 422, "schedules[0].webhooks[0].url: it is redacted")
	a.refused("", with("a", hidden), 422, "it is redacted")
	if reply := a.apply("", with("a", two), "0 1 0 0"); strings.Contains(string(reply.Body), "tok") {
		t.Errorf("the report shows a URL: %s", reply.Body)
	}
	same(t, second, a.field("a", "webhooks.0.url"))
}

func secretHeaders(t *testing.T, a *tenant) {
	with := func(name, secret string) string {
		return "workflows: [{name: " + name + ", steps: [{http: 'GET https://api.invalid/x', secretHeaders: {X-Key: " + secret + "}}]}]"
	}
	a.apply("", with("w", "hunter2"), "1 0 0 0")
	exported := a.export("yaml")
	if strings.Contains(exported, "hunter2") || !strings.Contains(exported, "X-Key: redacted\n") {
		t.Errorf("the export is\n%s", exported)
	}
	a.apply("", exported, "0 0 0 1")
	a.apply("", with("w", "hunter2"), "0 0 0 1")
	same(t, "a secret changes", a.apply("", with("w", "hunter3"), "0 1 0 0").Text("changes.0.note"))
	a.refused("", with("other", "redacted"), 422, "workflows[0].steps[0].secretHeaders.X-Key:")
}

func query(sql string, more ...string) string {
	return fmt.Sprintf("\nsavedQueries: [{name: q, engineType: POSTGRES, queryText: %q, %s}]", sql, strings.Join(more, ", "))
}

func waiting(length string) string {
	return "\nworkflows: [{name: w, steps: [{wait: " + length + "}]}]"
}

func runsWorkflow(name, more string) string {
	return "\n- {name: " + name + ", workflowName: w, cronExpression: 0 0 29 2 *, " + more + "}"
}

func followers(t *testing.T, a *tenant) {
	a.apply("", query("SELECT 1")+waiting("1s")+schedules+item("in", "savedQuery: q")+item("out", "savedQuery: q")+runsWorkflow("newest", ""), "5 0 0 0")
	a.apply("", schedules+runsWorkflow("pinned", "workflowVersion: 1"), "1 0 0 0")
	listed := schedules + item("in", "savedQuery: q", "parameters: {n: 2}")
	a.refused("", query("SELECT {{n}}", "parameters: {n: {type: INTEGER}}")+listed, 409, `savedQueries[0].queryText: the schedule "out" could no longer run`)
	a.refused("", waiting("2s")+schedules+runsWorkflow("pinned", "workflowVersion: 2"), 422, "neither the import nor this instance has such a version")
	a.apply("", query("SELECT {{n}}", "parameters: {n: 1}")+waiting("2s")+listed, "0 5 0 0")
	same(t, "[2,2,2,1]", a.Get("/v1/schedules").Text("items.#.revision"))
	same(t, "SELECT {{n}}", a.Get(a.path("out")+"/revisions").Text("items.0.schedule.queryText"))
}

func rights(t *testing.T, a *tenant) {
	calendar := func(date string) string { return "\ncalendars: [{name: c, dates: [" + date + "]}]" }
	theirs := schedules + item("theirs", "savedQuery: q", "calendar: c") + runsWorkflow("flow", "")
	a.apply("", query("SELECT 1")+waiting("1s")+calendar(""), "3 0 0 0")
	a.colleague.apply("set=s", theirs, "2 0 0 0")
	a.apply("", theirs, "0 0 0 2")
	a.refused("", schedules+item("theirs", selectOne), 403, "schedules[0]: the schedule belongs to colleague")
	a.refused("", schedules+runsWorkflow("flow", "paused: true"), 403)
	a.refused("", schedules+item("new", selectOne, "owner: colleague"), 403, "schedules[0].owner:")
	a.refused("set=s&prune", "schedules: []", 403, `" belongs to colleague`)
	for _, shared := range []string{query("SELECT 2"), waiting("2s"), calendar("2031-01-01")} {
		a.refused("", shared+theirs, 403)
		a.refused("", shared, 403, "runs as colleague")
		a.colleague.refused("", shared, 403, "belongs to owner")
	}
	a.admin.apply("", query("SELECT 2")+theirs, "0 2 0 1")
	same(t, "colleague", a.field("theirs", "owner"))
}

func sets(t *testing.T, a *tenant) {
	named := func(names ...string) (document string) {
		for _, name := range names {
			document += item(name, selectOne)
		}
		return schedules + document
	}
	a.apply("", named("by-hand"), "1 0 0 0")
	a.apply("set=other", named("others"), "1 0 0 0")
	a.apply("set=mine", named("by-hand", "dropped", "kept", "moved", "remade")+query("SELECT 1")+waiting("1s")+"\ncalendars: [{name: c, dates: []}]", "7 0 0 1")
	a.apply("set=other&prune", named("others", "moved"), "0 0 0 2")
	a.Do("DELETE", a.path("remade"), nil).Want(204)
	a.apply("", named("remade"), "1 0 0 0")

	a.apply("set=mine", named("kept"), "0 0 0 1")
	a.apply("set=mine&prune&dryRun", named("kept"), "0 0 4 1")
	a.apply("set=MINE&prune", named("kept"), "0 0 4 1")
	a.apply("set=mine&prune", named("kept"), "0 0 0 1")
	same(t, `["by-hand","kept","moved","others","remade"]`, a.Get("/v1/schedules").Text("items.#.name"))
	same(t, `["schedules"]`, a.Get("/v1/export").Text("@keys"))
}

func pruningWhatIsUsed(_ *testing.T, a *tenant) {
	shared, uses := query("SELECT 1")+"\ncalendars: [{name: c, dates: []}]", []string{"savedQuery: q", "calendar: c"}
	a.apply("set=s", shared+schedules+item("in", uses...), "3 0 0 0")
	a.refused("set=s&prune", schedules+item("in", uses...), 409, "prune would delete it")
	a.apply("", schedules+item("out", uses...), "1 0 0 0")
	a.refused("set=s&prune&dryRun", "schedules: []", 409, `the saved query "q", which the schedule "out" uses`)
	a.refused("set=s&prune&dryRun", query("SELECT 1"), 409, `the calendar "c", which the schedule "out" uses`)
	a.apply("set=s&prune", schedules+item("out", selectOne), "0 1 3 0")
}

func idempotency(t *testing.T, a *tenant) {
	keyed, document := user{a.With("Idempotency-Key", "k"), t}, schedules+item("a", selectOne)
	first := keyed.apply("", document, "1 0 0 0")
	a.admin.Do("PATCH", a.path("a"), e2e.Object{"owner": "colleague", "priority": 1}).Want(200)
	again := keyed.apply("", document, "1 0 0 0")
	same(t, string(first.Body)+"true", string(again.Body)+again.Header.Get("Idempotent-Replayed"))
	keyed.refused("paused", document, 422, "Idempotency-Key")
}

func limits(_ *testing.T, a *tenant) {
	a.refused("", "schedules: []\n#"+strings.Repeat("x", 2<<20), 413, "QSCHED_MAX_IMPORT_BYTES")
	a.operator.Do("PUT", "/v1/admin/tenants/"+a.id, e2e.Object{"maxSchedules": 2}).Want(200)
	a.apply("set=s", schedules+item("a", selectOne)+item("b", selectOne), "2 0 0 0")
	a.refused("dryRun", schedules+item("c", selectOne), 429, "maxSchedules")
	a.apply("set=s&prune", schedules+item("c", selectOne)+item("d", selectOne), "2 0 2 0")
	a.Post("/v1/schedules", e2e.Object{"name": "e", "queryText": "SELECT 1", "dataSource": "engine", "intervalSeconds": 9999}).Want(429)
}

func numbered(from, to int, fields ...string) string {
	var document strings.Builder
	for i := from; i < to; i++ {
		document.WriteString(item(fmt.Sprint("s", i), fields...))
	}
	return schedules + document.String()
}

// many spans several batches and pages.
func many(t *testing.T, a *tenant) {
	a.refused("", numbered(0, 2100, selectOne)+item("last"), 422, "schedules[2100].queryText")
	a.apply("set=s", numbered(0, 2100, selectOne), "2100 0 0 0")
	a.apply("set=s&prune", numbered(1050, 2101, "queryText: SELECT 2"), "1 1050 1050 0")
	same(t, "1051", a.Get("/v1/export").Text(`schedules.#(queryText=="SELECT 2")#|#`))
}

// racingEdits checks that however imports and an edit interleave, each applies whole, and no schedule keeps old SQL.
func racingEdits(t *testing.T, a *tenant) {
	a.apply("", query("SELECT 0"), "1 0 0 0")
	for round := range 5 {
		var racers sync.WaitGroup
		for n, document := range []string{
			query(fmt.Sprint("SELECT 1", round)), numbered(round*20, round*20+20, "savedQuery: q"),
			numbered(0, 20, "savedQuery: q", "priority: 1"), numbered(0, 20, "savedQuery: q", "priority: 2"),
		} {
			racers.Go(func() {
				if reply, err := a.Try("POST", "/v1/import", document); err != nil || reply.Status != 200 && reply.Status != 409 {
					t.Errorf("import %d: %v, %s", n, err, reply.Body)
				}
			})
		}
		racers.Wait()
		sql := a.Get("/v1/saved-queries").Text("items.0.queryText")
		for _, id := range a.Get("/v1/schedules").Get("items.#.id").Array() {
			same(t, sql, a.Get("/v1/schedules/"+id.Str+"/revisions?limit=1").Text("items.0.schedule.queryText"))
		}
	}
}

// pausingInAnOutage checks that a schedule which would come back by itself is not taken for a paused one.
func pausingInAnOutage(t *testing.T, a *tenant) {
	a.admin.Post("/v1/data-sources", e2e.Object{"name": "down", "engineType": "POSTGRES", "url": fmt.Sprintf("postgres://nobody@127.0.0.1:%d/none", testenv.FreePort(t))}).Want(201)
	document := "schedules: [{name: a, queryText: SELECT 1, dataSource: down, intervalMs: 200, maxRetries: 0, disableAfterFailures: 1, %s}]"
	a.apply("", fmt.Sprintf(document, ""), "1 0 0 0")
	a.awaitStatus("a", schedule.Disabled)
	a.apply("", a.export("yaml"), "0 0 0 1")
	a.apply("", fmt.Sprintf(document, "paused: true"), "0 1 0 0")
	same(t, "PAUSED", a.field("a", "status"))
}
