package workflows

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var shortLease = e2e.Settings{"LEASE": "3s"}

func TestKilledNodeResumesWithNoFinishedStepRepeated(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]func(*testing.T) e2e.Settings{
		"embedded": func(t *testing.T) e2e.Settings { return e2e.Embedded(t) },
		"cluster":  cluster,
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, settings(t).With(shortLease))
			s.Post("/v1/data-sources", e2e.Object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(t)}).Want(http.StatusCreated)
			s.api.on("read", hangsOnce)
			s.api.on("charge", hangsOnce)
			resumes := s.Trigger(s.schedule(`
steps:
  - {sql: CREATE TABLE visits (pass bigint), dataSource: db}
  - name: loop
    while: steps.loop.iteration < 3
    repeat:
      - {sql: "INSERT INTO visits VALUES ({{steps.loop.iteration}})", dataSource: db}
      - parallel:
          - {name: note, http: POST API/note}
          - - wait: 100ms
            - {http: API/read, if: steps.loop.iteration == 2, timeout: 5m}
  - {sql: SELECT pass FROM visits ORDER BY 1, dataSource: db, result: true}`, nil))
			waits := s.Trigger(s.schedule(`
steps: [{http: POST API/before}, {name: nap, wait: 1h}]`, e2e.Object{"timeoutSeconds": 7200}))
			lost := s.Trigger(s.schedule(`
steps: [{name: charge, http: POST API/charge, timeout: 5m}, {http: API/never}]`, e2e.Object{"maxRetries": 3, "retryDelaySeconds": 0}))
			unsure := s.Trigger(s.schedule(`
steps: [{name: slow, sql: CREATE TABLE slow AS SELECT pg_sleep(600)::text, dataSource: db}]`, e2e.Object{"maxRetries": 3, "retryDelaySeconds": 0}))
			s.until(unsure+"/steps", `items.#(engineQueryId).name`, "slow")
			s.awaitCall("read")
			s.awaitCall("charge")
			s.until(resumes+"/steps", statusOf("note#2"), "SUCCESS")
			s.until(waits+"/steps", statusOf("nap"), "WAITING")
			nap := s.Get(waits + "/steps").Get("items.1").Raw

			s.node.Stop()
			s.node.Start()

			s.Await(resumes, schedule.Success)
			e2e.Equal(t, "rows", s.Get(resumes+"/result").Get("rows|@ugly").Raw, "[[1],[2],[3]]")
			holds(t, s.Await(lost, schedule.Unknown).Text("error.message"), "step charge", true)
			s.Await(unsure, schedule.Unknown)
			e2e.Equal(t, "the wait", s.Get(waits+"/steps").Get("items.1").Raw, nap)
			e2e.Equal(t, "calls", s.api.counts(), map[string]int{"note": 3, "read": 2, "before": 1, "charge": 1})
		})
	}
}

// A suspended tenant's runs are taken over but do not go on, which holds open the moment just after a takeover.
func TestTakeoverSettlesALostWriteBeforeTheRunGoesOn(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t).With(shortLease))
	s.api.on("charge", hangsOnce)
	s.api.on("read", hangsOnce)
	lost := s.Trigger(s.schedule(`
steps: [{name: quote, http: API/quote}, {name: charge, http: POST API/charge, timeout: 5m}]
outputs: {ok: "{{steps.quote.body.ok}}"}`, e2e.Object{"failureEmails": "oncall@example.com"}))
	safe := s.Trigger(s.schedule(`
steps: [{http: POST API/before}, {http: API/read, timeout: 5m}]`, nil))
	s.awaitCall("charge")
	s.awaitCall("read")
	s.setTenant(e2e.Object{"suspended": true})

	s.node.Stop()
	s.node.Start()

	s.until(safe, "status", "QUEUED")
	holds(t, s.Await(lost, schedule.Unknown).Text("error.message"), "step charge", true)
	steps := s.Get(lost + "/steps")
	e2e.Equal(t, "the step", steps.Text(`items.#(key=="charge").error.code`), "OUTCOME_UNKNOWN")
	e2e.Equal(t, "the outputs", steps.Text("outputs.ok"), "true")
	e2e.Equal(t, "who is told", s.Get(lost+"/deliveries").Text("items.0.recipient"), "oncall@example.com")

	s.setTenant(e2e.Object{"suspended": false})
	s.Post(lost+"/cancel", nil).Want(http.StatusConflict)
	s.Await(safe, schedule.Success)
	e2e.Equal(t, "calls", s.api.counts(), map[string]int{"quote": 1, "charge": 1, "before": 1, "read": 2})
}

// The tenant is suspended so that a run which was queued again would stay so, open to a cancel.
func TestAWriteWhoseRecordIsRejectedEndsUnknownAtOnce(t *testing.T) {
	t.Parallel()
	settings := cluster(t)
	s := start(t, settings)
	state, err := pgx.Connect(t.Context(), settings["DATABASE_URL"])
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close(t.Context())
	if _, err := state.Exec(t.Context(), `ALTER TABLE steps ADD CHECK (key <> 'charge' OR output IS NULL)`); err != nil {
		t.Fatal(err)
	}
	suspended := make(chan struct{})
	s.api.on("charge", func(_ http.ResponseWriter, r *http.Request, _ int) {
		select {
		case <-suspended:
		case <-r.Context().Done():
		}
	})
	run := s.Trigger(s.schedule(`
steps: [{name: charge, http: POST API/charge, timeout: 5m}, {http: API/never}]`, nil))
	s.awaitCall("charge")
	s.setTenant(e2e.Object{"suspended": true})
	close(suspended)

	testenv.Eventually(t, "the attempt to end", patience, func() bool { return s.Get(run).Text("status") != "RUNNING" })
	e2e.Equal(t, "the run", s.Get(run).Text("status"), "UNKNOWN")
	e2e.Equal(t, "the step", s.Get(run+"/steps").Text(`items.#(key=="charge").error.code`), "OUTCOME_UNKNOWN")
	e2e.Equal(t, "calls", s.api.counts(), map[string]int{"charge": 1})
}

func TestWaitEndsAfterARestart(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t))
	run := s.Trigger(s.schedule(`
steps: [{http: POST API/before}, {name: nap, wait: 2s}, {http: POST API/after}]`, nil))
	testenv.Eventually(t, "the wait to begin", patience, func() bool { return s.Get(run+"/steps").Text(statusOf("nap")) != "" })
	s.node.Signal(syscall.SIGTERM)
	s.node.Wait()
	s.node.Start()
	s.Await(run, schedule.Success)
	nap := s.Get(run + "/steps").Get("items.1")
	if nap.Get("finishedAt").Time().Before(nap.Get("until").Time()) {
		t.Errorf("the wait ended early: %s", nap.Raw)
	}
	e2e.Equal(t, "calls", s.api.counts(), map[string]int{"before": 1, "after": 1})
}

// If a wait held a worker, the last of these could not begin theirs, and nothing else could run.
func TestTenThousandWaitingWorkflowsHoldNoWorker(t *testing.T) {
	t.Parallel()
	const schedules, runsOfEach = 200, 50
	s := start(t, cluster(t).With(e2e.Settings{"LOG_LEVEL": "warn"}))
	name := s.Get(s.schedule("\nsteps: [{wait: 1h}]", e2e.Object{"timeoutSeconds": 7200})).Text("workflowName")
	var paths []string
	for range schedules {
		paths = append(paths, s.Create(e2e.Object{
			"workflowName": name, "intervalMs": 100, "maxRuns": runsOfEach,
			"overlap": "ALLOW", "timeoutSeconds": 7200,
		}))
	}
	for _, path := range paths {
		s.until(path+"/executions?limit=1000", `items.#(status=="RUNNING")#|#`, fmt.Sprint(runsOfEach))
	}

	s.node.As(t, "acme", "operator", schedule.Operator).Do(http.MethodPut, "/v1/admin/workers", e2e.Object{"count": 1}).Want(http.StatusOK)
	execution, _ := s.run(`
steps: [{http: API/ping}]`, nil, schedule.Success)
	t.Logf("beside %d waiting workflows, a run on the only worker started after %s",
		schedules*runsOfEach, execution.Get("startedAt").Time().Sub(execution.Get("scheduledAt").Time()))

	waiting := "/v1/executions/" + s.Get(paths[0]+"/executions").Text(`items.#(status=="RUNNING").id`)
	s.Post(waiting+"/cancel", nil).Want(http.StatusOK)
	s.Await(waiting, schedule.Cancelled)
}
