package bench

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"qsched/cmd/qsched/e2e"
)

// applyingOne is how the CLI saves what has no command of its own.
func (t *trial) applyingOne(list string, item e2e.Object) action {
	return t.qsched("apply", "-f", t.file("one.json", string(jsonOf(e2e.Object{list: []e2e.Object{item}}))))
}

func (t *trial) savedQuery() e2e.Object {
	return e2e.Object{"name": t.name(), "queryText": t.sql(1000), "engineType": "POSTGRES"}
}

func (t *trial) source(name string) e2e.Object {
	return e2e.Object{"name": name, "engineType": "POSTGRES", "url": t.database.url}
}

func (t *trial) dates(count int) []string {
	day := time.Now()
	return repeated(count, func(int) string {
		day = day.AddDate(0, 0, 1+t.random.IntN(6))
		return day.Format(time.DateOnly)
	})
}

func tryLibrary(t *trial) {
	for _, kind := range []struct {
		plural, path, command string
		item                  func(name string) e2e.Object
	}{
		{"saved queries", "/saved-queries", "queries", func(name string) e2e.Object { return merged(t.savedQuery(), e2e.Object{"name": name}) }},
		{"calendars", "/calendars", "calendars", func(name string) e2e.Object { return e2e.Object{"name": name, "dates": t.dates(100)} }},
		{"data sources", "/data-sources", "sources", t.source},
		{"workflows", "/workflows", "workflows", func(name string) e2e.Object { own, _ := workflow(name, 10); return own }},
	} {
		for i := range t.size {
			t.post("/v1"+kind.path, kind.item(fmt.Sprintf("asset%06d", i)))()
		}
		w := ways{rest: t.get("/v1" + kind.path), cli: t.qsched(kind.command), console: t.open(kind.path)}
		if kind.plural == "workflows" {
			w[mcp] = t.tool("list_workflows", e2e.Object{})
		}
		t.timeAsIs("List "+kind.plural, attempt{ways: w, says: "asset000000"})
	}
	t.timeAsIs("Open the editor, which offers them", attempt{ways: ways{console: t.open("/schedules/new")}, says: "asset000000"})
	t.time("Save a query", func() attempt {
		query := t.savedQuery()
		return attempt{says: textOf(query, "name"), ways: ways{
			rest: t.post("/v1/saved-queries", query), cli: t.applyingOne("savedQueries", query), console: t.submit("/saved-queries", query),
		}}
	})
	t.time("Add a data source", func() attempt {
		name := fmt.Sprint("source", t.random.Int())
		return attempt{proof: t.holds("/v1/data-sources/"+name, "name", name), ways: ways{
			rest: t.post("/v1/data-sources", t.source(name)), console: t.submit("/data-sources", t.source(name)),
		}}
	})
	t.timeAsIs("Test one", attempt{
		ways: ways{rest: t.post("/v1/data-sources/db/test", nil), console: t.submit("/data-sources/named/db/test", nil)},
		proof: func(answer string) bool {
			return strings.Contains(answer, `"ok":true`) || strings.Contains(answer, "db answered")
		},
	})
}

func tryFollowers(t *trial) {
	query := t.savedQuery()
	path := "/saved-queries/" + t.post("/v1/saved-queries", query).json("id").Str
	t.post("/v1/calendars", e2e.Object{"name": "holidays", "dates": t.dates(30)})()
	all := repeated(t.size, func(int) e2e.Object {
		return merged(t.anyCron(), e2e.Object{"name": t.name(), "savedQuery": query["name"], "dataSource": "db", "calendar": pick(t.inputs, []string{"", "holidays"})})
	})
	t.importing(all)()
	t.time("Edit the saved query that they run", func() attempt {
		query["queryText"] = t.sql(1000)
		follower := t.named(textOf(pick(t.inputs, all), "name"))
		return attempt{proof: t.holds(storedOf(follower).path, "revision", follower.Get("revision").Int()+1), ways: ways{
			rest: t.request(http.MethodPut, "/v1"+path, query), cli: t.applyingOne("savedQueries", query), console: t.submit(path, query),
		}}
	})
}

func tryCalendar(t *trial) {
	t.time("Save a calendar", func() attempt {
		name, dates := fmt.Sprint("closed", t.random.Int()), t.dates(t.size)
		calendar := e2e.Object{"name": name, "dates": dates}
		return attempt{proof: t.holds("/v1/calendars/"+name, "dates.#", t.size), ways: ways{
			rest: t.post("/v1/calendars", calendar), cli: t.applyingOne("calendars", calendar),
			console: t.submit("/calendars", e2e.Object{"name": name, "dates": strings.Join(dates, "\n")}),
		}}
	})
	name, dates := "holidays", t.dates(t.size)
	t.post("/v1/calendars", e2e.Object{"name": name, "dates": dates})()
	t.timeAsIs("Get it", attempt{says: dates[t.size-1], ways: ways{rest: t.get("/v1/calendars/" + name), console: t.open("/calendars/named/" + name)}})
	t.time("Create a schedule that uses it", func() attempt {
		s := merged(t.schedule(), e2e.Object{"calendar": name})
		return attempt{ways: t.creating(s), proof: t.made(textOf(s, "name"))}
	})
}

func tryWorkflow(t *trial) {
	t.time("Save a workflow", func() attempt {
		name := fmt.Sprint("chain", t.random.Int())
		own, forConductor := workflow(name, t.size)
		return attempt{proof: t.holds("/v1/workflows/"+name, "version", 1), ways: ways{
			rest: t.post("/v1/workflows", own), cli: t.applyingOne("workflows", own), mcp: t.tool("save_workflow", own),
			console: t.submit("/workflows", e2e.Object{"document": string(jsonOf(own))}), conductor: t.post("/api/metadata/workflow", forConductor),
		}}
	})
	own, _ := workflow(sharedWorkflow, t.size)
	_, forConductor := workflow("tasks", t.size)
	t.post("/v1/workflows", own).then(t.post("/api/metadata/workflow", forConductor))()
	last := stepName(t.size - 1)
	t.timeAsIs("Show that workflow", attempt{says: last, ways: ways{
		rest: t.get("/v1/workflows/" + sharedWorkflow), cli: t.qsched("workflows", "show", sharedWorkflow),
		console: t.open("/workflows/named/" + sharedWorkflow), mcp: t.tool("get_workflow", e2e.Object{"workflow": sharedWorkflow}),
	}})
	starting := func() string { return t.awaitRun(t.post("/api/workflow", e2e.Object{"name": "tasks"})())() }
	t.time("Run it, and wait", func() attempt {
		w := t.running(t.create(t.workflowSchedule()))
		w[conductor] = starting
		return attempt{ways: w, proof: t.holds("/v1/executions", "items.0.status", "SUCCESS")}
	})
	id := t.running(t.create(t.workflowSchedule()))[rest].json("id").Str
	t.timeAsIs("Show that run's steps", attempt{says: last, ways: ways{
		rest: t.get("/v1/executions/" + id + "/steps?limit=1000"), cli: t.qsched("show", id), console: t.open("/executions/" + id),
		mcp: t.tool("get_steps", e2e.Object{"execution": id, "limit": t.size}), conductor: t.get("/api/workflow/" + action(starting).json("id").Str),
	}})
}
