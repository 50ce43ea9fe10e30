package api

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"qsched/cmd/qsched/e2e"
)

var noWait = []object{{"wait": "0s"}}

// workflow saves one, with a name of its own unless it is given one, and returns its name.
func (a *tenant) workflow(fields object) string {
	all := object{"name": rand.Text(), "steps": noWait}
	maps.Copy(all, fields)
	return a.Post("/v1/workflows", all).Want(201).Text("name")
}

// step completes an SQL step that runs on the tenant's engine.
func (a *tenant) step(fields object) object {
	if a.engineURL != "" {
		fields["dataSource"] = "engine"
	}
	return fields
}

// following is draft for a schedule that runs a workflow.
func (a *tenant) following(name string, fields object) object {
	all := object{"queryText": nil, "dataSource": nil, "workflowName": name}
	maps.Copy(all, fields)
	return a.draft(all)
}

func (a *tenant) follow(name string, fields object) e2e.Reply {
	return a.Post("/v1/schedules", a.following(name, fields))
}

func workflowVersions(t *testing.T, a *tenant) {
	created := a.Post("/v1/workflows", object{"name": "Nightly load", "steps": []object{a.step(object{"sql": "SELECT 1 < 2"})}})
	path := location(created)
	expect(t, created, "version", "1", "owner", "owner", "steps.0.name", "sql1", "steps.0.access", "READ", "steps.0.engineType", a.save(nil).Text("engineType"))
	refused(t, a.Post("/v1/workflows", object{"name": "NIGHTLY LOAD", "steps": noWait}), 409, "already has a workflow")
	expect(t, a.Do("PUT", strings.ToLower(path), string(created.Body)), "version", "1")

	expect(t, a.With("If-Match", created.Header.Get("ETag")).Do("PUT", path, object{"steps": noWait, "label": 7}), "version", "2", "label", "7")
	refused(t, a.With("If-Match", `"1"`).Do("DELETE", path, nil), 412, "2")
	expect(t, patch(a.admin, path, object{"label": nil, "description": "waits"}), "version", "3", "steps.0.wait", "0s", "owner", "owner", "updatedBy", "admin")
	blames(t, patch(a.Client, path, object{"name": "other"}), "name")

	expect(t, a.Get(path+"/versions/1"), "steps.0.sql", "SELECT 1 < 2")
	expect(t, a.Get(path+"?label=7"), "version", "2")
	page := a.Get(path + "/versions?limit=2")
	expect(t, page, "items.#.version", "[3,2]")
	expect(t, a.Get(path+"/versions?cursor="+page.Text("nextCursor")), "items.#.version", "[1]")
	a.workflow(object{"name": "other"})
	expect(t, a.Get("/v1/workflows?q=LOAD"), "items.#.version", "[3]")
	refused(t, a.Do("GET", path+"/versions/4", nil), 404, "newest version is 3")
	refused(t, a.Do("GET", "/v1/workflows/nightly-lod", nil), 404, "did you mean Nightly load?")
	blames(t, a.Do("GET", path+"/versions/last", nil), "version")
}

func workflowsInYAML(t *testing.T, a *tenant) {
	const document = "\uFEFFname: probe\r\nsteps:\r\n  - http: https://example.com/health\r\n    secretHeaders: {X-Key: swordfish}\r\n"
	once := a.With("Content-Type", "application/yaml").With("Idempotency-Key", "probe")
	created := once.Post("/v1/workflows", document)
	expect(t, created, "steps.0.http", "GET https://example.com/health")
	expect(t, once.Post("/v1/workflows", document).Want(201), "id", created.Text("id"))
	path := location(created)
	expect(t, a.Do("PUT", path, document), "version", "1")
	expect(t, a.Do("PATCH", path, "description: looks"), "version", "2", "steps.0.secretHeaders", created.Text("steps.0.secretHeaders"))
	if all := a.Get(path + "/versions"); strings.Contains(string(all.Body), "swordfish") {
		t.Errorf("the secret is shown: %s", all.Body)
	}
	blames(t, a.Do("PUT", path, strings.Replace(string(created.Body), "example.com", "example.org", 1)), "steps[0].secretHeaders.X-Key")
	refused(t, a.Post("/v1/workflows", "name: x\nsteps: [\n"), 400, "line")
	blames(t, a.Post("/v1/workflows", nil), "name", "steps")
}

func badWorkflows(t *testing.T, a *tenant) {
	blames(t, a.Post("/v1/workflows", object{"name": "../x", "stepz": 1, "steps": []object{
		{"sql": "SELECT 1", "dataSource": "absent"},
		{"parallel": []object{{"sql": "SELECT 1", "engineType": "MYSQL"}, {"wait": "soon"}}},
	}}), "name", "stepz", "steps[0].dataSource", "steps[1].parallel[0].engineType", "steps[1].parallel[1].wait")
}

func workflowScheduleFields(t *testing.T, a *tenant) {
	waits := a.workflow(object{"name": "waits"})
	writes := a.workflow(object{"steps": []object{{"sql": "INSERT INTO loads VALUES ({{scheduled_date}})"}}})
	created := a.follow("WAITS", nil)
	expect(t, created, "workflowName", "waits", "workflowVersion", "", "engineType", "", "access", "", "catchUp", "LATEST")
	path := location(created)
	expect(t, a.Do("PUT", path, string(created.Body)), "revision", "1")
	blames(t, a.Post(path+"/backfill", object{"from": "2024-02-29", "to": "2024-02-29"}), "force")
	expect(t, patch(a.Client, path, object{"workflowName": writes}), "catchUp", "ALL", "overlap", "QUEUE")
	a.Post(path+"/backfill?dryRun", object{"from": "2024-02-29", "to": "2024-02-29"}).Want(200)
	expect(t, patch(a.Client, path, object{"queryText": "SELECT 1", "schema": "main"}), "workflowName", "", "engineType", "DUCKDB", "catchUp", "LATEST")
	expect(t, patch(a.Client, path, object{"workflowName": waits}), "queryText", "", "schema", "", "workflowName", waits)

	meaningless := object{
		"engineType": "DUCKDB", "dataSource": "x", "catalog": "x", "schema": "x", "sessionProperties": object{"x": 1}, "access": "READ", "idempotent": true,
		"alert": object{"when": "ROWS"}, "attachResult": "CSV",
	}
	blames(t, a.follow(waits, meaningless), slices.Collect(maps.Keys(meaningless))...)
	reports := a.workflow(object{"steps": []object{{"sql": "SELECT 1", "result": true}}})
	a.follow(reports, object{"attachResult": "CSV"}).Want(201)
	refused(t, a.Do("PUT", "/v1/workflows/"+reports, object{"steps": noWait}), 409, "attachResult")

	refused(t, a.follow("wiats", nil), 422, "did you mean waits?")
	blames(t, a.follow(waits, object{"workflowVersion": 2}), "workflowVersion")
	blames(t, a.follow(waits, object{"workflowLabel": "stable"}), "workflowLabel")
	blames(t, a.follow(waits, object{"workflowVersion": 1, "workflowLabel": "stable"}), "workflowLabel")
	blames(t, a.save(object{"workflowVersion": 1}), "workflowName")
	other := newTenant(t, a.node, a.engineURL)
	blames(t, other.follow(waits, nil), "workflowName")
}

func workflowParameters(t *testing.T, a *tenant) {
	name := a.workflow(object{"inputs": object{"Filter": nil, "top": 10, "since": "", "odd": ""}})
	given := object{
		"filter": object{"regions": []any{"EMEA", nil, object{"<": 1.5}}}, "since": object{"type": "date", "value": "1 Jan 2031"},
		"odd": object{"type": "JSON", "value": object{"type": "DATE", "value": 1}},
	}
	created := a.follow(name, object{"parameters": given})
	expect(t, created, "parameters.Filter.regions.2.<", "1.5", "parameters.since.value", "2031-01-01", "parameters.odd.value.value", "1")
	path := location(created)
	expect(t, a.Do("PUT", path, string(created.Body)), "revision", "1")
	expect(t, patch(a.Client, path, object{"parameters": object{"FILTER": object{"all": nil}, "odd": nil}}),
		"parameters.@keys", `["Filter","since"]`, "parameters.Filter", `{"all":null}`)

	refused(t, patch(a.Client, path, `{"parameters": {"filter": [1e999]}}`), 422, "1e999 is too large")
	refused(t, a.follow(name, nil), 422, "needs a value for Filter")
	refused(t, a.follow(name, object{"parameters": object{"filter": 1, "tpo": 1}}), 422, "did you mean top?")
	refused(t, a.follow(name, object{"parameters": object{"filter": 1, "FILTER": 1}}), 422, "twice")
	blames(t, a.Post(path+"/trigger", object{"parameters": object{"since": "someday", "tpo": 1}}), "parameters.since", "parameters.tpo")
	refused(t, a.save(object{"parameters": object{"regions": []string{"EMEA"}}}), 422, "only a workflow")
	blames(t, a.save(object{"parameters": object{"regions": object{"type": "JSON", "value": 1}}}), "parameters.regions")
	blames(t, a.Post(a.create(nil)+"/trigger", object{"parameters": object{"top": 1}}), "parameters")
}

func schedulesFollowVersions(t *testing.T, a *tenant) {
	name := a.workflow(object{"label": "stable"})
	path := "/v1/workflows/" + name
	newest, pinned := location(a.follow(name, nil)), location(a.follow(name, object{"workflowVersion": 1}))
	stable := location(a.colleague.Post("/v1/schedules", a.following(name, object{"workflowLabel": "stable"})))
	runs := func(want ...string) {
		t.Helper()
		for i, schedule := range []string{newest, pinned, stable} {
			expect(t, a.Get(schedule+"/revisions"), "items.#.schedule.workflowVersion", want[i])
		}
	}
	patch(a.Client, path, object{"label": "trial"}).Want(200)
	runs("[2,1]", "[1]", "[1]")
	refused(t, patch(a.Client, path, object{"label": "stable"}), 403, "runs as colleague")
	refused(t, patch(a.Client, path, object{"inputs": object{"day": object{}}, "steps": []object{}}), 422, "steps")
	refused(t, a.Do("PUT", path, object{"inputs": object{"day": nil}, "steps": noWait}), 409, "needs a value for day")
	runs("[2,1]", "[1]", "[1]")
	expect(t, patch(a.admin, path, object{"label": "stable"}), "version", "3")
	runs("[3,2,1]", "[1]", "[3,1]")
	expect(t, a.Get(stable+"/revisions"), "items.0.changedBy", "admin", "items.0.changedFields", `["workflowVersion"]`)

	expect(t, patch(a.Client, pinned, object{"priority": 1}), "workflowVersion", "1")
	expect(t, patch(a.Client, pinned, object{"workflowLabel": "trial"}), "workflowVersion", "")
	patch(a.Client, pinned, object{"workflowLabel": nil}).Want(200)
	runs("[3,2,1]", "[3,2,1,1]", "[3,1]")
}

func workflowAndScheduleEdits(t *testing.T, a *tenant) {
	name := a.workflow(nil)
	path := location(a.follow(name, nil))
	var edits sync.WaitGroup
	for _, target := range []string{"/v1/workflows/" + name, path} {
		edits.Go(func() {
			for range 20 {
				if reply, err := a.Try("PATCH", target, object{"description": rand.Text()}); err != nil || reply.Status != 200 {
					t.Errorf("%s: %v %s", target, err, reply.Body)
				}
			}
		})
	}
	edits.Wait()
	expect(t, a.Get(path+"/revisions"), "items.0.revision", "41", "items.0.schedule.workflowVersion", "21")
}

func workflowsInUse(t *testing.T, a *tenant) {
	source := location(a.admin.Post("/v1/data-sources", object{"name": "shop", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}))
	name := a.workflow(object{"name": "load", "steps": []object{{"sql": "SELECT 1", "dataSource": "shop"}}})
	path := "/v1/workflows/" + name
	refused(t, a.admin.Do("DELETE", source, nil), 409, `workflow "load"`)
	pinned := location(a.follow(name, object{"workflowVersion": 1}))
	a.Do("PUT", path, object{"steps": noWait}).Want(200)
	refused(t, a.admin.Do("DELETE", source, nil), 409, `workflow "load"`)
	refused(t, a.Do("DELETE", path, nil), 409, "schedules use")

	a.Do("DELETE", pinned, nil).Want(204)
	a.admin.Do("DELETE", source, nil).Want(204)
	refused(t, a.follow(name, object{"workflowVersion": 1}), 422, `"shop"`)
	a.Do("DELETE", path, nil).Want(204)
	a.Do("GET", path, nil).Want(404)
	expect(t, a.Post("/v1/workflows", object{"name": name, "steps": noWait}), "version", "1")
}
