package limits

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// fullCap is for a node that holds a million of something.
const fullCap = 1000

func TestSchedulesOfATenant(t *testing.T) {
	t.Parallel()
	settings := e2e.Settings{}
	most := lowered(settings, "MAX_SCHEDULES", 1_000_000, 20)
	s := visit(t, start(t, settings), fullCap)
	model := s.Create(object{"name": "model", "paused": true})
	s.whileStopped(func(st state) { st.addSchedules(model, most-2) })
	s.post("/v1/import", numbered(most, 2)).wantRefused("maxSchedules")
	s.post("/v1/import", numbered(most, 20_000)).wantRefused("maxSchedules")
	for _, w := range ways {
		t.Log(w.name)
		w.save(s, schedules, "last", nil).wantAccepted()
		w.save(s, schedules, "one more", nil).wantRefused("maxSchedules")
		if used := s.usage("schedules"); used != most {
			t.Errorf("the tenant has %d schedules, not %d", used, most)
		}
		s.Do(http.MethodDelete, "/v1/schedules/"+s.Get("/v1/schedules?name=last").Text("items.0.id"), nil).Want(http.StatusNoContent)
	}
}

// span is a backfill of so many minutes.
func span(slots int) object {
	from := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	return object{"from": from.Format(time.RFC3339), "to": from.Add(time.Duration(slots-1) * time.Minute).Format(time.RFC3339), "force": true}
}

func (s site) minutely() (path string) {
	return s.Create(object{"cronExpression": "* * * * *", "paused": true})
}

func inConsole(path string) string { return strings.TrimPrefix(path, "/v1") }

var backfillWays = map[string]func(s site, path string, slots int) answer{
	"REST": func(s site, path string, slots int) answer { return s.post(path+"/backfill", encode(span(slots))) },
	"console": func(s site, path string, slots int) answer {
		return s.post(inConsole(path)+"/backfill", schedules.form(span(slots)).Encode())
	},
}

func TestSlotsOfABackfill(t *testing.T) {
	t.Parallel()
	for name, backfill := range backfillWays {
		t.Run(name, func(t *testing.T) {
			settings := e2e.Settings{}
			most := lowered(settings, "MAX_BACKFILL_SLOTS", 100_000, 1000)
			s := visit(t, start(t, settings), fullCap)
			s.holdRuns()
			path := s.minutely()
			backfill(s, path, most+1).wantRefused("QSCHED_MAX_BACKFILL_SLOTS")
			backfill(s, path, 10_000_000).wantRefused("QSCHED_MAX_BACKFILL_SLOTS")
			if backfill(s, path, most).wantAccepted(); s.usage("waitingExecutions") != most {
				t.Errorf("%d are waiting, not %d", s.usage("waitingExecutions"), most)
			}
		})
	}
}

// wantNoMoreRuns tries each way to add a run to the schedule at a path, which has the ended execution.
func (s site) wantNoMoreRuns(path, ended, words string) {
	s.t.Helper()
	for _, action := range []string{path + "/trigger", ended + "/retry"} {
		s.post(action, "").wantRefused(words)
		s.post(inConsole(action), url.Values{}.Encode()).wantRefused(words)
	}
	s.post("/mcp", toolCall("trigger_schedule", encode(object{"schedule": s.Get(path).Text("id")}))).wantRefused(words)
}

// wantSlotsSkipped gives the schedule at a path a slot each tenth of a second.
func (s site) wantSlotsSkipped(path, words string) {
	s.t.Helper()
	s.Do(http.MethodPatch, path, object{"intervalMs": 100, "overlap": "QUEUE", "paused": false}).Want(http.StatusOK)
	testenv.Eventually(s.t, "a slot to be skipped for "+words, patience, func() bool {
		return strings.Contains(s.Get(path+"/executions?status=SKIPPED").Text("items.#.reason"), words)
	})
}

func (s site) cancelled(path string) (execution string) {
	execution = s.Trigger(path)
	s.Post(execution+"/cancel", nil).Want(http.StatusOK)
	return execution
}

func TestWaitingRunsOfATenant(t *testing.T) {
	t.Parallel()
	settings := e2e.Settings{"MAX_WAITING_PER_SCHEDULE": "2000000"}
	most := lowered(settings, "MAX_WAITING_EXECUTIONS", 1_000_000, 100)
	s := visit(t, start(t, settings), fullCap)
	s.holdRuns()
	path := s.Create(nil)
	ended := s.cancelled(path)
	s.Trigger(path)
	model := s.Trigger(path)
	s.whileStopped(func(st state) { st.addWaiting(model, most-3) })
	for _, backfill := range backfillWays {
		backfill(s, s.minutely(), 2).wantRefused("maxWaitingExecutions")
		backfill(s, s.minutely(), 100_000).wantRefused("maxWaitingExecutions")
	}
	s.Trigger(path)
	s.wantNoMoreRuns(path, ended, "maxWaitingExecutions")
	saveInConductor(s, workflows, object{"name": "pause", "steps": []object{{}}}).wantAccepted()
	s.post("/api/workflow", `{"name": "pause"}`).wantRefused("maxWaitingExecutions")
	s.wantSlotsSkipped(path, "maxWaitingExecutions")
	if waiting := s.usage("waitingExecutions"); waiting != most {
		t.Errorf("%d are waiting, not %d", waiting, most)
	}
}

func TestWaitingRunsOfASchedule(t *testing.T) {
	t.Parallel()
	const setting = "QSCHED_MAX_WAITING_PER_SCHEDULE"
	settings := e2e.Settings{}
	most := lowered(settings, "MAX_WAITING_PER_SCHEDULE", 100_000, 8)
	s := visit(t, start(t, settings), usualCap)
	s.holdRuns()
	path := s.Create(nil)
	ended := s.cancelled(path)
	s.Trigger(path) // its turn has come, and the rest wait behind it
	model := s.Trigger(path)
	s.whileStopped(func(st state) { st.addWaiting(model, most-2) })
	s.Trigger(path)
	s.wantNoMoreRuns(path, ended, setting)
	s.wantSlotsSkipped(path, setting)
}

func TestWaitingStartsInConductor(t *testing.T) {
	t.Parallel()
	const most = 3
	s := visit(t, start(t, e2e.Settings{"MAX_WAITING_PER_SCHEDULE": fmt.Sprint(most)}), usualCap)
	s.holdRuns()
	saveInConductor(s, workflows, object{"name": "pause", "steps": []object{{}}}).wantAccepted()
	for range 1 + most {
		s.post("/api/workflow", `{"name": "pause"}`).wantAccepted()
	}
	s.post("/api/workflow", `{"name": "pause"}`).wantRefused("QSCHED_MAX_WAITING_PER_SCHEDULE")
}

func TestPassesOfALoop(t *testing.T) {
	t.Parallel()
	settings := e2e.Settings{}
	most := lowered(settings, "MAX_WORKFLOW_PASSES", 1000, 20)
	s := visit(t, start(t, settings), usualCap)
	run := func(name, condition string, status schedule.ExecutionStatus) e2e.Reply {
		loop := object{"name": "loop", "repeat": []object{{"script": "1"}}, "while": condition}
		s.Post("/v1/workflows", object{"name": name, "steps": []object{loop}}).Want(http.StatusCreated)
		return s.Await(s.Trigger(s.Create(object{"workflowName": name})), status)
	}
	run("within", fmt.Sprint("steps.loop.iteration < ", most), schedule.Success)
	for name, condition := range map[string]string{"over": fmt.Sprint("steps.loop.iteration <= ", most), "endless": "true"} {
		s.wantFailure(run(name, condition, schedule.Failed), "QSCHED_MAX_WORKFLOW_PASSES")
	}
}

// wantFailure also wants it not to have been retried.
func (s site) wantFailure(execution e2e.Reply, words string) {
	s.t.Helper()
	if execution.Text("status") != "FAILED" || !strings.Contains(execution.Text("error.message"), words) || execution.Get("attempts.#").Int() != 1 {
		s.t.Errorf("got %.1000s\nwant one attempt that fails with %q", execution.Body, words)
	}
}

func TestTrialsAtOnce(t *testing.T) {
	t.Parallel()
	node, database := start(t, nil), testenv.Postgres(t)
	// Each tenant keeps as many slow trials going as it may, until the test ends.
	fill := func(maxConcurrency, trials int, words string) {
		s := visit(t, node, usualCap)
		s.Post("/v1/data-sources", object{"name": "db", "engineType": "POSTGRES", "url": database, "maxConcurrency": maxConcurrency}).Want(http.StatusCreated)
		replies := make(chan e2e.Reply, trials+1)
		for range trials + 1 {
			go func() {
				reply, _ := s.Try(http.MethodPost, "/v1/queries/test", object{"dataSource": "db", "queryText": "SELECT pg_sleep(50)"})
				replies <- reply
			}()
		}
		if first := <-replies; first.Status != http.StatusTooManyRequests || !strings.Contains(first.Text("detail"), words) {
			t.Fatalf("got %d %s, want 429 with %q", first.Status, first.Body, words)
		}
	}
	fill(2, 2, "maxConcurrency, already has 2 ")
	for range 7 {
		fill(16, 4, "the tenant already has 4 ")
	}
	fill(16, 2, "the node already has 32 ")
}
