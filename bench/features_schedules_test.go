package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/manifest"
)

// populate gives the tenant as many schedules as the trial's size.
func (t *trial) populate() []e2e.Object {
	nightly, _ := workflow(sharedWorkflow, 2)
	t.post("/v1/workflows", nightly)()
	all := t.population(t.size)
	t.importing(all)()
	return all
}

func (t *trial) importing(schedules []e2e.Object) action {
	return t.post("/v1/import", e2e.Object{"schedules": schedules})
}

// draft is a schedule that the present interface can handle.
func (t *trial) draft() e2e.Object {
	if t.via == conductor {
		return t.workflowSchedule()
	}
	return t.schedule()
}

func textOf(o e2e.Object, field string) string { return fmt.Sprint(o[field]) }

func (t *trial) creating(s e2e.Object) ways {
	arguments := []string{"create", textOf(s, "name"), "--source", "db", "--sql-file", t.file("query.sql", textOf(s, "queryText"))}
	for field, flag := range map[string]string{"cronExpression": "cron", "timezone": "timezone", "startTime": "start", "description": "description", "calendar": "calendar"} {
		if s[field] != nil {
			arguments = append(arguments, "--"+flag, textOf(s, field))
		}
	}
	return ways{
		rest: t.post("/v1/schedules", s), cli: t.qsched(arguments...), mcp: t.tool("create_schedule", s),
		console: t.submit("/schedules", merged(s, e2e.Object{"source": "source:db"})),
	}
}

func (t *trial) savingInConductor(s e2e.Object) action {
	start, _ := time.Parse(time.RFC3339, textOf(s, "startTime"))
	return t.post("/api/scheduler/schedules", e2e.Object{
		"name": s["name"], "description": s["description"], "cronExpression": s["cronExpression"], "zoneId": s["timezone"],
		"scheduleStartTime": start.UnixMilli(), "startWorkflowRequest": e2e.Object{"name": sharedWorkflow},
	})
}

func (t *trial) showing(s stored) ways {
	return ways{rest: t.get(s.path), cli: t.qsched("show", s.name), console: t.open(s.page), mcp: t.tool("get_schedule", e2e.Object{"schedule": s.name})}
}

func trySchedules(t *trial) {
	all := t.populate()
	t.time("Create a schedule", func() attempt {
		s := t.draft()
		w := t.creating(s)
		w[conductor] = t.savingInConductor(s)
		return attempt{ways: w, proof: t.made(textOf(s, "name"))}
	})
	t.time("Get one", func() attempt {
		s := t.create(t.draft())
		w := t.showing(s)
		w[conductor] = t.get(s.conductorPath)
		return attempt{ways: w, says: s.name}
	})
	t.time("Edit one", func() attempt {
		draft, zone := t.draft(), "Europe/Lisbon"
		s, change := t.create(draft), e2e.Object{"timezone": zone}
		return attempt{proof: t.holds(s.path, "timezone", zone), ways: ways{
			rest: t.request(http.MethodPatch, s.path, change), cli: t.qsched("edit", s.name, "--timezone", zone), console: t.submit(s.page, change),
			mcp: t.tool("update_schedule", merged(change, e2e.Object{"name": s.name})), conductor: t.savingInConductor(merged(draft, change)),
		}}
	})
	t.time("Pause one", func() attempt {
		s := t.create(t.draft())
		return attempt{proof: t.holds(s.path, "status", "PAUSED"), ways: ways{
			rest: t.post(s.path+"/pause", nil), cli: t.qsched("pause", s.name), console: t.submit(s.page+"/pause", nil).then(t.open(s.page)),
			mcp: t.tool("pause_schedule", e2e.Object{"schedule": s.name}), conductor: t.request(http.MethodPut, s.conductorPath+"/pause", nil),
		}}
	})
	t.time("Delete one", func() attempt {
		s := t.create(t.draft())
		a := t.deleting(s)
		a.ways[conductor] = t.request(http.MethodDelete, s.conductorPath, nil)
		return a
	})
	t.time("Preview a timing", func() attempt {
		expression := textOf(t.cron(springCrons), "cronExpression")
		cron := e2e.Object{"cronExpression": expression}
		second := t.post("/v1/schedules/preview", cron).json("times.1").Time() // the first may pass meanwhile
		a := attempt{says: second.Format("15:04"), ways: ways{
			rest: t.post("/v1/schedules/preview", cron), cli: t.qsched("next", expression), console: t.submit("/editor/timing", cron),
			mcp: t.tool("preview_schedule", cron), conductor: t.get("/api/scheduler/nextFewSchedules?cronExpression=" + url.QueryEscape(expression)),
		}}
		if t.via == conductor {
			a.says = fmt.Sprint(second.UnixMilli())
		}
		return a
	})
	tryLists(t, textOf(all[len(all)/10*5], "name"))
}

func (t *trial) deleting(s stored) attempt {
	return attempt{proof: func(string) bool { return !t.named(s.name).Exists() }, ways: ways{
		rest: t.request(http.MethodDelete, s.path, nil), cli: t.qsched("delete", s.name, "--yes"), console: t.submit(s.page+"/delete", nil),
	}}
}

// tryLists searches for a schedule that every interface can see.
func tryLists(t *trial, name string) {
	first, last := "A first by name", "𠮷 last by name"
	for _, end := range []string{first, last} {
		t.create(merged(t.workflowSchedule(), e2e.Object{"name": end}))
	}
	t.timeAsIs("List the first page", attempt{says: first, ways: ways{
		rest: t.get("/v1/schedules"), cli: t.qsched("list"), console: t.open("/schedules"),
		mcp: t.tool("list_schedules", e2e.Object{}), conductor: t.get("/api/scheduler/schedules/search"),
	}})
	t.timeAsIs("List all", attempt{says: last, ways: ways{
		rest: t.everyPage(func(cursor string) action { return t.get("/v1/schedules?limit=1000&cursor=" + cursor) }),
		cli:  t.qsched("list", "--limit", "all"),
		mcp: t.everyPage(func(cursor string) action {
			return t.tool("list_schedules", e2e.Object{"limit": 100, "cursor": cursor})
		}),
		conductor: t.get("/api/scheduler/schedules"),
	}})
	number := name[strings.LastIndex(name, " ")+1:]
	t.timeAsIs("Search", attempt{says: name, ways: ways{
		rest: t.get("/v1/schedules?q=" + number), cli: t.qsched("list", number), console: t.open("/schedules?q=" + number),
		mcp: t.tool("list_schedules", e2e.Object{"q": number}), conductor: t.get("/api/scheduler/schedules/search?freeText=" + number),
	}})
	t.timeAsIs("The overview", attempt{says: "Overview", ways: ways{console: t.open("/")}})
	t.timeAsIs("Metrics", attempt{says: "qsched_store_up 1", ways: ways{rest: t.get("/metrics")}})
}

func tryBulk(t *trial) {
	t.populate()
	all := repeated(t.size, func(int) e2e.Object { return t.workflowSchedule() })
	for _, s := range all {
		s["description"] = "chosen"
	}
	t.importing(all)()
	names := repeated(t.size, func(i int) string { return textOf(all[i], "name") })
	everyone := func(change e2e.Object) action {
		return t.post("/v1/schedules/bulk", merged(change, e2e.Object{"filter": e2e.Object{"q": "chosen"}}))
	}
	inBulk := func(verb string) ways {
		return ways{
			rest:    everyone(e2e.Object{"action": verb}),
			console: t.submit("/schedules/bulk", e2e.Object{"action": verb, "all": true, "q": "chosen"}).then(t.open("/schedules")),
		}
	}
	for _, change := range []struct{ verb, undo, status string }{{"pause", "resume", "PAUSED"}, {"resume", "pause", "ACTIVE"}} {
		t.time("Bulk "+change.verb, func() attempt {
			everyone(e2e.Object{"action": change.undo})()
			w := inBulk(change.verb)
			w[cli] = t.qsched(append([]string{change.verb}, names...)...)
			w[conductor] = func() (answer string) {
				for some := range slices.Chunk(names, 1000) {
					list, _ := json.Marshal(some)
					answer = t.requestWith(http.MethodPut, "/api/scheduler/bulk/"+change.verb, list)()
				}
				return answer
			}
			return attempt{ways: w, proof: t.count("q=chosen&status="+change.status, t.size)}
		})
	}
	t.time("Bulk transfer", func() attempt {
		owner := fmt.Sprint("successor", t.random.Int())
		return attempt{ways: ways{rest: everyone(e2e.Object{"action": "transfer", "owner": owner})}, proof: t.count("owner="+owner, t.size)}
	})
	t.time("Bulk delete", func() attempt {
		t.importing(all)()
		return attempt{ways: inBulk("delete"), proof: t.count("q=chosen", 0)}
	})
}

func tryAsCode(t *trial) {
	all := t.populate()
	whole := func(export string) bool {
		document, err := manifest.ToJSON([]byte(export))
		return err == nil && int(gjson.GetBytes(document, "schedules.#").Int()) == t.size
	}
	t.timeAsIs("Export as JSON", attempt{proof: whole, ways: ways{rest: t.get("/v1/export"), cli: t.qsched("export", "-o", "json")}})
	t.timeAsIs("Export as YAML", attempt{proof: whole, ways: ways{rest: t.get("/v1/export?format=yaml"), cli: t.qsched("export"), console: t.open("/transfer/export")}})

	// edited returns a document in which a tenth of the schedules have a new description.
	edited := func() (document, description string) {
		description = fmt.Sprint("edition", t.random.Int())
		for i := 0; i < len(all); i += 10 {
			all[i]["description"] = description
		}
		text, err := manifest.ToYAML(jsonOf(e2e.Object{"schedules": all}))
		return t.must(string(text), err), description
	}
	// The console takes no more than any request.
	inConsole := func(w ways, path, document string) ways {
		if len(document) < 2<<20 {
			w[console] = t.submit(path, e2e.Object{"document": document})
		}
		return w
	}
	applying := func(document string) ways {
		return inConsole(ways{
			rest: t.requestWith(http.MethodPost, "/v1/import", []byte(document)), cli: t.qsched("apply", "-f", t.file("all.yaml", document)),
		}, "/transfer/import", document)
	}
	t.time("Diff YAML, a tenth changed", func() attempt {
		const differs = 2
		document, _ := edited()
		path := t.file("all.yaml", document)
		return attempt{says: textOf(all[0], "name"), ways: inConsole(ways{
			rest: t.requestWith(http.MethodPost, "/v1/import?dryRun=true", []byte(document)),
			cli:  func() string { return t.must(t.command(t.b, differs, "diff", "-f", path)) },
		}, "/transfer/preview", document)}
	})
	t.time("Apply it", func() attempt {
		document, description := edited()
		return attempt{ways: applying(document), proof: t.count("q="+description, (t.size+9)/10)}
	})
	t.time("Apply it, all new", func() attempt {
		t.post("/v1/schedules/bulk", e2e.Object{"action": "delete", "filter": e2e.Object{"status": "ACTIVE"}})()
		document, _ := edited()
		return attempt{ways: applying(document), proof: t.count("", t.size)}
	})
}

func tryPreview(t *trial) {
	const cron, zone, after = "30 2 * * *", "America/New_York", "2031-01-01"
	timing := e2e.Object{"cronExpression": cron, "timezone": zone, "after": after, "count": t.size}
	t.timeAsIs("Preview many slots", attempt{says: time.Date(2031, 1, t.size, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), ways: ways{
		rest: t.post("/v1/schedules/preview", timing), mcp: t.tool("preview_schedule", timing),
		cli: t.qsched("next", cron, "--timezone", zone, "--after", after, "--count", fmt.Sprint(t.size)),
	}})
}

func tryLongSQL(t *trial) {
	long := func() e2e.Object { return merged(t.schedule(), e2e.Object{"queryText": t.sql(1000 * t.size)}) }
	t.time("Save a long statement", func() attempt {
		s := long()
		return attempt{ways: t.creating(s), proof: t.made(textOf(s, "name"))}
	})
	t.time("Show it", func() attempt { return attempt{ways: t.showing(t.create(long())), says: "one row"} })
	t.time("Test it", func() attempt {
		query := t.sql(1000 * t.size)
		return attempt{says: "checked", ways: ways{
			rest:    t.post("/v1/queries/test", e2e.Object{"queryText": query, "dataSource": "db"}),
			console: t.submit("/editor/test", e2e.Object{"queryText": query, "source": "source:db"}),
		}}
	})
}
