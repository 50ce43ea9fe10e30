package api

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
)

const trials = "/v1/queries/test"

func parameterTypes(t *testing.T, a *tenant) {
	for given, want := range map[string]string{
		`"O'Neil; -- {{tick}}"`: `"O'Neil; -- {{tick}}"`,
		`"007"`:                 `"007"`,
		`9223372036854775807`:   `9223372036854775807`,
		`99223372036854775807`:  `"99223372036854775807"`,
		`12.50`:                 `"12.50"`,
		`1.5e3`:                 `1500`,
		`true`:                  `true`,

		`{"type": "string", "value": 5}`:                     `"5"`,
		`{"type": "integer", "value": " +007 "}`:             `7`,
		`{"type": "decimal", "value": "-.50"}`:               `"-0.50"`,
		`{"type": "double", "value": "0.25"}`:                `0.25`,
		`{"type": "boolean", "value": "FALSE"}`:              `false`,
		`{"type": "date", "value": "2031/03/01"}`:            `"2031-03-01"`,
		`{"type": "date", "value": "1 March 2031"}`:          `"2031-03-01"`,
		`{"type": "date", "value": null}`:                    `null`,
		`{"type": "timestamp", "value": "2031-03-01 09:00"}`: `"2031-03-01 09:00:00+01"`,
	} {
		statement := object{"queryText": "SELECT {{ Wanted }}", "parameters": object{"wanted": json.RawMessage(given)}, "timezone": "Europe/Paris"}
		expect(t, a.Post(trials, statement), "rows", "[["+want+"]]")
		expect(t, a.Get(a.run(a.create(statement))+"/result"), "rows", "[["+want+"]]")
	}
}

func badParameters(t *testing.T, a *tenant) {
	typed := func(kind string, value any) object { return object{"type": kind, "value": value} }
	bad := object{
		"list": []int{1}, "untyped": json.RawMessage("null"), "unset": object{"type": "DATE"}, "1st": 1, "execution_id": "x", "kind": typed("MONEY", 1),
		"ambiguous": typed("DATE", "01/02/2031"), "impossible": typed("DATE", "2031-02-30"), "separated": typed("DECIMAL", "1,234"),
		"fraction": typed("INTEGER", 1.5), "infinite": typed("DOUBLE", "Inf"), "maybe": typed("BOOLEAN", "maybe"), "never": typed("TIMESTAMP", ""),
	}
	var fields []string
	for name := range bad {
		fields = append(fields, "parameters."+name)
	}
	blames(t, a.save(object{"parameters": bad}), fields...)
}

func queryTrials(t *testing.T, a *tenant) {
	expect(t, a.Post(trials, object{"queryText": "SELECT range AS n FROM range(1000000)", "limit": 2}),
		"ok", "true", "columns.0.name", "n", "rows", "[[0],[1]]", "truncated", "true")
	expect(t, a.Post(trials, object{"queryText": "SELECT * FROM range(2)", "limit": 2}), "rowCount", "2", "truncated", "false")
	expect(t, a.Post(trials, object{"queryText": "SELECT {{scheduled_date}}", "scheduledAt": "2031-01-31T23:30:00Z", "timezone": "Asia/Tokyo"}),
		"rows", `[["2031-02-01"]]`)
	expect(t, a.Post(trials, object{"queryText": "SELECT 1,\n  no_such_column"}).Want(200), "ok", "false", "error.line", "2", "rows", "[]")
	refused(t, a.Post(trials, object{"queryText": "CREATE TABLE t (n int)"}), 422, "only reads")
	expect(t, a.Get("/v1/executions"), "items", "[]")
}

func (a *tenant) savedQuery() string {
	return location(a.Post("/v1/saved-queries", object{"name": "sum", "queryText": "SELECT {{n}} + 1", "parameters": object{"n": 10}}))
}

func (a *tenant) running(saved string, parameters object) object {
	return a.draft(object{"queryText": nil, "savedQueryId": idOf(saved), "parameters": parameters})
}

func savedQueryPropagation(t *testing.T, a *tenant) {
	saved := a.savedQuery()
	byDefault := location(a.Post("/v1/schedules", a.running(saved, nil)))
	byOwnValue := location(a.Post("/v1/schedules", a.running(saved, object{"n": "20"})))
	expect(t, patch(a.Client, saved, object{"description": "adds"}), "revision", "2")
	expect(t, a.Get(byDefault), "revision", "1")

	expect(t, patch(a.Client, saved, object{"queryText": "SELECT {{n}} + 2", "parameters": object{"N": 30}}), "revision", "3")
	for path, rows := range map[string]string{byDefault: "[[32]]", byOwnValue: "[[22]]"} {
		expect(t, a.Get(a.run(path)+"/result"), "rows", rows)
		expect(t, a.Get(path+"/revisions"), "items.#.schedule.queryText", `["SELECT {{n}} + 2","SELECT {{n}} + 1"]`)
	}
	refused(t, patch(a.Client, saved, object{"parameters": object{"n": object{"type": "INTEGER"}}}), 409, "could no longer run")
	expect(t, a.Get(byOwnValue), "revision", "2")
	expect(t, a.Get(saved+"/revisions"), "items.#.changedFields", `[["queryText","parameters"],["description"],[]]`)
	expect(t, a.Get("/v1/saved-queries?q=SU"), "items.#", "1")
	expect(t, a.Get("/v1/saved-queries?q=product"), "items.#", "0")

	patch(a.Client, byOwnValue, object{"overlap": "ALLOW"})
	patch(a.Client, saved, object{"queryText": "INSERT INTO days VALUES ({{scheduled_date}}, {{n}})"})
	expect(t, a.Get(byDefault), "access", "WRITE", "catchUp", "ALL", "overlap", "QUEUE")
	expect(t, a.Get(byOwnValue), "access", "WRITE", "catchUp", "ALL", "overlap", "ALLOW")
}

func savedQueryRights(t *testing.T, a *tenant) {
	saved := a.savedQuery()
	theirs := location(a.colleague.Post("/v1/schedules", a.running(saved, nil)))
	for _, change := range []object{{"queryText": "SELECT 'their data'"}, {"parameters": object{"n": 11}}} {
		refused(t, patch(a.Client, saved, change), 403, "as colleague")
		patch(a.colleague, saved, change).Want(403)
	}
	patch(a.Client, saved, object{"name": "renamed"}).Want(200)
	expect(t, a.Get(theirs), "revision", "1")
	patch(a.admin, saved, object{"queryText": "SELECT 5"}).Want(200)
	expect(t, a.Get(theirs+"/revisions"), "items.0.changedBy", "admin", "items.0.schedule.owner", "colleague")

	other := newTenant(t, a.node, a.engineURL)
	blames(t, other.Post("/v1/schedules", other.running(saved, nil)), "savedQueryId")
}

func inUseDeletes(t *testing.T, a *tenant) {
	saved := a.savedQuery()
	calendar := location(a.Post("/v1/calendars", object{"name": "off", "dates": []string{}}))
	source := location(a.admin.Post("/v1/data-sources", object{"name": "shop", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}))
	uses := object{"queryText": nil, "savedQueryId": idOf(saved), "calendar": "off", "dataSource": "shop"}
	deleted, edited := a.create(uses), a.create(uses)
	a.Do("DELETE", deleted, nil).Want(204)
	for _, path := range []string{saved, calendar, source} {
		refused(t, a.admin.Do("DELETE", path, nil), 409, "schedules use")
	}
	a.Do("PUT", edited, a.draft(object{"engineType": a.save(nil).Text("engineType")})).Want(200)
	for _, path := range []string{saved, calendar, source} {
		a.admin.Do("DELETE", path, nil).Want(204)
		a.Do("GET", path, nil).Want(404)
	}
	blames(t, a.save(uses), "savedQueryId", "calendar", "dataSource")
}

func undeclaredParameters(t *testing.T, a *tenant) {
	saved := location(a.Post("/v1/saved-queries", object{"name": "q", "queryText": "SELECT {{since}}", "parameters": object{"since": 1}}))
	refused(t, a.Post("/v1/schedules", a.running(saved, object{"snice": 2})), 422, "parameters.snice: the saved query declares no such parameter; did you mean since?")
	a.Post("/v1/schedules", a.running(saved, object{"Since": 2})).Want(201)
	renamed := object{"name": "q", "queryText": "SELECT {{after}}", "parameters": object{"after": 1}}
	refused(t, a.Do("PUT", saved, renamed), 409, "parameters.since")
}

func savedQueryCopyLimit(t *testing.T, a *tenant) {
	saved := a.savedQuery()
	for range 80 {
		a.Post("/v1/schedules", a.running(saved, nil)).Want(201)
	}
	refused(t, patch(a.Client, saved, object{"queryText": "SELECT 1 -- " + strings.Repeat("x", 900_000)}), 413, "64 MB")
	expect(t, a.Get(saved), "revision", "1")
}

func savedQueryAndScheduleEdits(t *testing.T, a *tenant) {
	saved := a.savedQuery()
	path := location(a.Post("/v1/schedules", a.running(saved, nil)))
	var edits sync.WaitGroup
	for _, target := range []string{saved, path} {
		edits.Go(func() {
			for n := range 20 {
				if reply, err := a.Try("PATCH", target, object{"parameters": object{"n": n}}); err != nil || reply.Status != 200 {
					t.Errorf("%s: %v %s", target, err, reply.Body)
				}
			}
		})
	}
	edits.Wait()
	expect(t, a.Get(path), "revision", "41")
}

func misspeltVerbs(t *testing.T, a *tenant) {
	expect(t, a.Post(trials, object{"queryText": "SELCT * FROM orders"}).Want(200),
		"error.code", "SYNTAX_ERROR", "error.message", `"SELCT" does not start any known statement; did you mean SELECT?`)
	refused(t, a.save(object{"queryText": "SELEC 1"}), 422, "did you mean SELECT?")
	refused(t, a.Post("/v1/saved-queries", object{"name": "q", "queryText": "SELEC 1"}), 422, "did you mean SELECT?")
	insisted := a.create(object{"queryText": "SELEC 1", "access": "WRITE"})
	expect(t, patch(a.Client, insisted, object{"priority": 1}), "access", "WRITE")
}
