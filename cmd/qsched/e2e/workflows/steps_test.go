package workflows

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestSteps(t *testing.T) {
	t.Parallel()
	shared := start(t, e2e.Embedded(t).With(e2e.Settings{"MAX_WORKFLOW_PASSES": "20"}))
	shared.Post("/v1/data-sources", e2e.Object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(t), "maxConcurrency": 1}).Want(http.StatusCreated)
	for name, test := range map[string]func(site){
		"values stay values":                        valuesStayValues,
		"decimals are numbers":                      decimalsAreNumbers,
		"a retry goes on from the failed step":      retryGoesOn,
		"a retry by hand repeats no finished write": retryByHand,
		"a poll that gave up can be retried":        retryOfAPoll,
		"the write rule holds for HTTP":             writeRule,
		"a wait ends while another branch works":    waitBesideWork,
		"statements take turns on a full source":    fullSource,
		"a runaway script fails only its step":      runawayScripts,
		"secrets stay with their host":              secretsStayHome,
		"outputs are results, and errors are not":   outputsArePrivate,
		"limits fail the step that passes them":     limits,
		"timeouts and cancels stop a run":           stops,
	} {
		t.Run(name, func(t *testing.T) { test(shared.in(t)) })
	}
}

func valuesStayValues(s site) {
	const hostile = `a/b?c=d&e#f "'; DROP TABLE x; -- {{tick}}`
	_, steps := s.run(`
inputs: {text: null, big: 12345678901234567890123, day: "{{scheduled_date}}"}
steps:
  - name: q
    dataSource: db
    sql: SELECT {{text}} AS text, 9007199254740993 AS "Big", pg_typeof({{day}})::text AS day, {{big}}::text AS big
  - http: PUT API/put/{{steps.q.row.text}}?n={{steps.q.row.Big}}
    headers: {X-Text: "is {{text}}"}
    body: {text: "{{text}}", n: "{{steps.q.rows[-1].Big}}", none: "{{steps.q.row.other?}}"}
  - {http: POST API/form, headers: {content-type: application/x-www-form-urlencoded}, body: {text: "{{text}}"}}
  - {http: POST API/text, headers: {content-type: application/json}, body: '{"bare": {{text}}, "quoted": "\"{{steps.q.rows}}"}'}
  - {name: again, dataSource: db, sql: "SELECT {{steps.q.row.Big}} + 1 AS n"}
  - {name: js, script: "({length: input.text.length, exact: BigInt(steps.q.row.big) + 1n})"}
outputs: {day: "{{steps.q.row.day}}", n: "{{steps.again.row.n}}", js: "{{steps.js}}"}`,
		e2e.Object{"parameters": e2e.Object{"text": hostile}}, schedule.Success)
	e2e.Equal(s.t, "outputs", steps.Get("outputs|@ugly").Raw, `{"day":"date","n":9007199254740994,"js":{"length":41,"exact":12345678901234567890124}}`)
	put := s.api.callsOf("put")[0]
	e2e.Equal(s.t, "the PUT", []string{put.URI, put.Header.Get("X-Text"), put.Body}, []string{
		"PUT /put/a%2Fb%3Fc%3Dd%26e%23f%20%22%27%3B%20DROP%20TABLE%20x%3B%20--%20%7B%7Btick%7D%7D?n=9007199254740993", "is " + hostile,
		`{"text":"a/b?c=d&e#f \"'; DROP TABLE x; -- {{tick}}","n":9007199254740993,"none":null}`,
	})
	holds(s.t, s.api.callsOf("form")[0].Body, "text=a%2Fb%3Fc%3Dd%26e", true)
	text := s.api.callsOf("text")[0].Body
	e2e.Equal(s.t, "values in JSON text", []string{gjson.Get(text, "bare").Str, gjson.Get(text, "quoted").Str}, []string{hostile, `"` + steps.Get("items.0.output.rows|@ugly").Raw})

	for step, value := range map[string]string{`{http: "API/never/{{v}}/x"}`: "..", `{http: "API/never/{{v}}?x"}`: ".", `{http: API/never, headers: {X-V: "{{v}}"}}`: "a\r\nX-Other: b"} {
		execution, _ := s.run("\ninputs: {v: null}\nsteps: ["+step+"]", e2e.Object{"parameters": e2e.Object{"v": value}}, schedule.Failed)
		e2e.Equal(s.t, step, execution.Text("error.code"), "EXPRESSION_FAILED")
	}
	e2e.Equal(s.t, "calls that should not be", s.api.counts()["never"], 0)
}

func decimalsAreNumbers(s site) {
	_, steps := s.run(`
steps:
  - {name: q, dataSource: db, sql: "SELECT 9.5 AS a, 10.5 AS b, 0.00 AS zero, 12345678901234567890.12 AS long, 'NaN'::numeric AS nan, '1.5' AS text"}
  - {name: js, script: "[steps.q.row.a > steps.q.row.b, steps.q.row.a + 1, !steps.q.row.zero]"}
  - {name: again, dataSource: db, sql: "SELECT {{steps.q.row.long}} + 1 AS n"}
outputs: {all: ["{{steps.js}}", "{{steps.again.row.n}}", "{{steps.q.row.nan}}", "{{steps.q.row.text}}"]}`, nil, schedule.Success)
	e2e.Equal(s.t, "outputs", steps.Get("outputs.all|@ugly").Raw, `[[false,10.5,true],12345678901234567891.12,"NaN","1.5"]`)
}

func retryGoesOn(s site) {
	s.api.on("flaky", answers(503, 200))
	s.api.on("broken", answers(404, 200))
	failed, _ := s.run(`
steps: [{http: POST API/once}, {http: POST API/flaky}, {http: API/broken}, {http: POST API/last}]`,
		e2e.Object{"maxRetries": 3, "retryDelaySeconds": 0}, schedule.Failed)
	e2e.Equal(s.t, "errors", failed.Get("attempts.#.error.code").Raw, `["HTTP_503","HTTP_404"]`)
	s.Await(s.retry("/v1/executions/"+failed.Text("id")), schedule.Success)
	e2e.Equal(s.t, "calls", s.api.counts(), map[string]int{"once": 1, "flaky": 2, "broken": 2, "last": 1})
}

func (s site) retry(execution string) string {
	s.t.Helper()
	return s.Post(execution+"/retry", nil).Want(http.StatusAccepted).Header.Get("Location")
}

func retryByHand(s site) {
	s.api.on("broken", answers(404, 200))
	path := s.schedule(`
inputs: {hold: 0s, n: 1}
steps: [{wait: "{{hold}}"}, {http: POST API/charge}, {http: API/broken}]`, e2e.Object{"overlap": "QUEUE"})
	failed := s.Trigger(path)
	s.Await(failed, schedule.Failed)

	// The first retry is cancelled while it waits its turn, and the second comes after an edit.
	ahead := s.Post(path+"/trigger", e2e.Object{"parameters": e2e.Object{"hold": "30m"}}).Want(http.StatusAccepted).Header.Get("Location")
	unstarted := s.retry(failed)
	for _, run := range []string{unstarted, ahead} {
		s.Post(run+"/cancel", nil).Want(http.StatusOK)
	}
	s.Do(http.MethodPatch, path, e2e.Object{"timeoutSeconds": 7200}).Want(http.StatusOK)
	s.Await(s.retry(unstarted), schedule.Success)
	e2e.Equal(s.t, "calls", s.api.counts(), map[string]int{"charge": 1, "broken": 2})

	s.Do(http.MethodPatch, path, e2e.Object{"parameters": e2e.Object{"n": 2}}).Want(http.StatusOK)
	s.Await(s.retry(failed), schedule.Success)
	e2e.Equal(s.t, "calls with another input", s.api.counts(), map[string]int{"charge": 2, "broken": 3})
}

func retryOfAPoll(s site) {
	s.api.on("look", answers(http.StatusAccepted))
	failed, _ := s.run(`
steps: [{http: POST API/order}, {repeat: [{name: look, http: API/look}], while: steps.look.status != 200}]`, nil, schedule.Failed)
	s.api.on("look", answers(http.StatusOK))
	s.Await(s.retry("/v1/executions/"+failed.Text("id")), schedule.Success)
	e2e.Equal(s.t, "calls", s.api.counts(), map[string]int{"order": 1, "look": 21})
}

func writeRule(shared site) {
	failsAndStalls := func(w http.ResponseWriter, r *http.Request, _ int) {
		w.WriteHeader(http.StatusInternalServerError)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	drops := func(http.ResponseWriter, *http.Request, int) { panic(http.ErrAbortHandler) }
	for _, c := range []struct {
		step   string
		server handler
		status schedule.ExecutionStatus
		calls  int
	}{
		{"http: POST API/x", drops, schedule.Unknown, 1},
		{"http: POST API/x, headers: {Idempotency-Key: k}", drops, schedule.Unknown, 1},
		{"http: POST API/x, idempotent: true", drops, schedule.Failed, 2},
		{"http: PUT API/x", drops, schedule.Failed, 2},
		{"http: PATCH API/x", answers(504), schedule.Unknown, 1},
		{"http: POST API/x", answers(500), schedule.Failed, 1},
		{"http: POST API/x, timeout: 3s", failsAndStalls, schedule.Failed, 1},
		{"http: API/x", answers(500, 200), schedule.Success, 2},
		{"http: POST API/x, allowStatus: [409]", answers(409), schedule.Success, 1},
	} {
		s := shared.in(shared.t)
		s.api.on("x", c.server)
		s.run("\nsteps: [{"+c.step+"}]", e2e.Object{"maxRetries": 1, "retryDelaySeconds": 0}, c.status)
		e2e.Equal(s.t, "calls of "+c.step, s.api.counts()["x"], c.calls)
	}
}

func waitBesideWork(s site) {
	woken := make(chan struct{})
	s.api.on("wake", func(http.ResponseWriter, *http.Request, int) { close(woken) })
	s.api.on("slow", func(_ http.ResponseWriter, r *http.Request, _ int) {
		select {
		case <-woken:
		case <-r.Context().Done():
		}
	})
	s.run(`
steps:
  - parallel:
      - {http: API/slow, timeout: 2m}
      - [{wait: 200ms}, {http: API/wake}]`, nil, schedule.Success)
}

func fullSource(s site) {
	_, steps := s.run(`
steps:
  - parallel:`+strings.Repeat(`
      - {sql: SELECT pg_sleep(0.2), dataSource: db}`, 3), nil, schedule.Success)
	e2e.Equal(s.t, "steps", steps.Get("items.#.status").Raw, `["SUCCESS","SUCCESS","SUCCESS","SUCCESS"]`)
}

func runawayScripts(s site) {
	runaways := map[string]string{
		`for (;;) {}`: "processor time",
		`const all = []; for (;;) all.push(new ArrayBuffer(1e6))`: "memory",
	}
	runs := map[string]string{}
	for source := range runaways {
		runs[source] = s.Trigger(s.schedule("\nsteps: [{parallel: [{name: fine, wait: 0s}, {name: bad, script: '"+source+"'}]}]", nil))
	}
	_, steps := s.run("\nsteps: [{script: 6 * 7}]", nil, schedule.Success)
	e2e.Equal(s.t, "a script beside them", steps.Text("items.0.output"), "42")
	for source, run := range runs {
		execution := s.Await(run, schedule.Failed)
		holds(s.t, execution.Text("error.message"), "step bad: the script", true)
		holds(s.t, execution.Text("error.message"), runaways[source], true)
		e2e.Equal(s.t, "attempts", execution.Text("attempts.#"), "1")
		e2e.Equal(s.t, "the other step", s.Get(run+"/steps").Text(statusOf("fine")), "SUCCESS")
	}
	s.run("\nsteps: [{script: 6 * 7}]", nil, schedule.Success)
}

func secretsStayHome(s site) {
	other := newAPI(s.t)
	redirect := func(to string) handler {
		return func(w http.ResponseWriter, r *http.Request, _ int) {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		}
	}
	s.api.on("first", redirect("/second"))
	s.api.on("second", redirect(other.URL+"/third"))
	s.run(`
steps: [{http: API/first, secretHeaders: {X-Private: s3cret}, headers: {Authorization: "Bearer {{execution_id}}"}}]`, nil, schedule.Success)
	e2e.Equal(s.t, "the secret at home", s.api.callsOf("second")[0].Header.Get("X-Private"), "s3cret")
	away := other.callsOf("third")[0].Header
	e2e.Equal(s.t, "headers elsewhere", away.Get("X-Private")+away.Get("Authorization")+away.Get("Referer"), "")
}

func outputsArePrivate(s site) {
	s.api.on("no", answers(403))
	colleague := s.node.As(s.t, "acme", "colleague", schedule.Editor)
	for _, step := range []string{`{http: API/no}`, `{script: "throw new Error(['private', 'words'].join(' '))"}`} {
		execution, steps := s.run("\nsteps: ["+step+"]", nil, schedule.Failed)
		holds(s.t, steps.Get("items.0.output").Raw, "private words", true)
		path := "/v1/executions/" + execution.Text("id")
		holds(s.t, string(colleague.Get(path).Body)+string(colleague.Get(path+"/steps").Body)+s.node.Log(), "private words", false)
	}
}

func limits(s site) {
	s.api.on("large", func(w http.ResponseWriter, r *http.Request, _ int) {
		_, _ = io.WriteString(w, strings.Repeat(strings.Repeat("x", 1<<20), len(r.URL.RawQuery)))
	})
	s.api.on("deep", func(w http.ResponseWriter, _ *http.Request, _ int) {
		_, _ = io.WriteString(w, strings.Repeat("[", 9999)+strings.Repeat("]", 9999))
	})
	const rows = `dataSource: db, sql: "SELECT repeat('x', 1000) FROM generate_series(1, 2000)"`
	const large = `name: a, script: "'x'.repeat(1e6)"}, {`
	for step, message := range map[string]string{
		"http: POST API/large?12":                                                           "it took effect",
		large + `http: API/never, headers: {X-A: "{{steps.a}}"}`:                            "more than 64 KB",
		large + `dataSource: db, sql: "SELECT 1` + strings.Repeat(", {{steps.a}}", 5) + `"`: "more than 4 MB",
		"http: API/large?12345":                                                             "the reply is over 4 MB",
		"http: API/large?12":                                                                "more than 1 MB",
		"http: API/deep":                                                                    "nested more than 100 deep",
		rows:                                                                                "make the step the result",
		`repeat: [{script: "'x'.repeat(1e6)"}], while: "true"`:                              "more than 16 MB",
		`repeat: [{wait: 0s}], while: "true"`:                                               "after 20 passes",
	} {
		execution, _ := s.run("\nsteps: [{"+step+"}]", nil, schedule.Failed)
		holds(s.t, execution.Text("error.message"), message, true)
	}
	execution, _ := s.run("\nsteps: [{http: 'API/large?12', output: '{{output.status}}'}, {result: true, "+rows+"}]", nil, schedule.Success)
	e2e.Equal(s.t, "rows of the result", execution.Text("rowCount"), "2000")
	s.run("\nsteps: [{result: true, dataSource: db, sql: \"SELECT repeat('x', 2000000)\"}]", nil, schedule.Success)
}

func stops(s site) {
	s.run("\nsteps: [{wait: until 2999-01-01}]", e2e.Object{"timeoutSeconds": 1}, schedule.TimedOut)
	s.run("\ntimeout: 300ms\nsteps: [{wait: 1h}]", e2e.Object{"maxRetries": 3}, schedule.TimedOut)
	s.run("\nsteps: [{sql: SELECT pg_sleep(600), dataSource: db, timeout: 300ms}]", nil, schedule.TimedOut)

	s.api.on("hang", hangsOnce)
	run := s.Trigger(s.schedule("\nsteps: [{http: API/hang, timeout: 5m}, {http: API/never}]", nil))
	s.awaitCall("hang")
	s.Post(run+"/cancel", nil).Want(http.StatusOK)
	s.Await(run, schedule.Cancelled)
	e2e.Equal(s.t, "calls", s.api.counts(), map[string]int{"hang": 1})
}

func TestHTTPGoesThroughTheAddressGuard(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t).With(e2e.Settings{"ALLOW_NETWORKS": ""}))
	execution, _ := s.run("\nsteps: [{http: POST API/inside}]", e2e.Object{"maxRetries": 3}, schedule.Failed)
	e2e.Equal(t, "the error", execution.Text("error.code"), schedule.CodeAddressRefused)
	e2e.Equal(t, "calls", s.api.counts(), map[string]int{})
}
