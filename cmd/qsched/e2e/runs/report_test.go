package runs

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/repository"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const dailyRevenueReport = `{"name": "Daily Revenue Report", "description": "Generates daily revenue summary by region",
 "queryText": "SELECT region, SUM(revenue) as total FROM orders WHERE order_date = current_date - interval '1' day GROUP BY region",
 "scheduleType": "CRON", "cronExpression": "0 0 6 * * ?", "timezone": "America/New_York", "engineType": "TRINO",
 "maxRetries": 3, "retryDelaySeconds": 60, "timeoutSeconds": 3600, "priority": 3,
 "storeResults": true, "resultRetentionDays": 30,
 "notifyOnSuccess": false, "notifyOnFailure": true, "notificationEmails": "data-team@example.com"}`

func TestDailyRevenueReport(t *testing.T) {
	t.Parallel()
	const tenant, user = "550e8400-e29b-41d4-a716-446655440000", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
	s := start(t, withTrino(t, cluster(t))).as(tenant, user, schedule.Editor)
	request := gjson.Parse(dailyRevenueReport)

	created := s.With("X-User-ID", user).Post("/v1/schedules", dailyRevenueReport).Want(http.StatusCreated)
	for field, value := range request.Map() {
		e2e.Equal(t, field, created.Text(field), value.String())
	}
	e2e.Equal(t, "tenant, owner and status", created.Text("[tenantId,owner,status]"), `["`+tenant+`","`+user+`","ACTIVE"]`)
	newYork, err := time.LoadLocation("America/New_York")
	must(t, err)
	e2e.Equal(t, "the next run", created.Get("nextScheduledAt").Time().In(newYork).Format(time.TimeOnly), "06:00:00")
	path := "/v1/schedules/" + created.Text("id")

	e2e.Equal(t, "the list", s.Get("/v1/schedules").Text("items.#.name"), `["Daily Revenue Report"]`)
	e2e.Equal(t, "once paused", s.Post(path+"/pause", nil).Want(http.StatusOK).Text("[status,nextScheduledAt]"), `["PAUSED",null]`)
	e2e.Equal(t, "once resumed", s.Post(path+"/resume", nil).Want(http.StatusOK).Text("status"), "ACTIVE")

	ask := func() []string {
		return slices.Sorted(slices.Values(askTrino(t, newYork.String(), request.Get("queryText").String())))
	}
	before := ask()
	execution := s.run(path, schedule.Success)
	result := s.Get(pathOf(execution.Result) + "/result")
	e2e.Equal(t, "columns", result.Text("columns.#.name"), `["region","total"]`)
	// Midnight may pass in New York meanwhile.
	if rows := slices.Sorted(slices.Values(spellings(result.Get("rows")))); len(rows) == 0 || !slices.Equal(rows, before) && !slices.Equal(rows, ask()) {
		t.Errorf("the result is %s, and Trino says %s", rows, before)
	}
	e2e.Equal(t, "who Trino ran it as", trinoQuery(t, execution, "user"), `["`+user+"@"+tenant+`"]`)

	history := s.Get(path + "/executions")
	e2e.Equal(t, "statistics", history.Text("[scheduleName,executionCount,successCount,failureCount,consecutiveFailures,lastExecutionStatus]"),
		`["Daily Revenue Report",1,1,0,0,"SUCCESS"]`)
	e2e.Equal(t, "the last execution", history.Text("lastExecutionId"), execution.Text("id"))
	e2e.Equal(t, "triggers", history.Text("items.#.trigger"), `["MANUAL"]`)

	s.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent)
	s.Do(http.MethodGet, path, nil).Want(http.StatusNotFound)
	s.Do(http.MethodGet, pathOf(execution.Result)+"/result", nil).Want(http.StatusNotFound)
}

// The sweep passes over a schedule that is locked, and the timer waits for it.
// So the test holds the lock as the slot comes, and sees who is waiting.
func TestScheduleFiresFromTheRedisTimer(t *testing.T) {
	t.Parallel()
	settings := withTrino(t, cluster(t))
	s, db := start(t, settings), connect(t, settings["DATABASE_URL"])
	store, err := repository.OpenPostgres(t.Context(), settings["DATABASE_URL"], 2)
	must(t, err)
	defer store.Close()

	slot := time.Now().Add(6 * time.Second).Truncate(time.Second)
	path := s.Create(e2e.Object{"scheduleType": "ONCE", "startTime": slot, "queryText": "SELECT count(*) FROM tpch.tiny.nation"})
	id := uuid.MustParse(s.Get(path).Text("id"))
	armed := watchTimer(t, settings["REDIS_URL"], id)
	must(t, store.Atomically(t.Context(), func(tx schedule.Store) error {
		holdUntil := func(what string, done func() bool) {
			testenv.Eventually(t, what, patience, func() bool {
				_, err := tx.LockSchedules(t.Context(), []uuid.UUID{id}) // again each time, as an idle transaction is ended
				must(t, err)
				return done()
			})
		}
		holdUntil("the member to be in the sorted set", armed)
		holdUntil("the member to be taken", func() bool { return !armed() })
		holdUntil("its taker to wait for the schedule", func() bool {
			return count(t, db, "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") > 0
		})
		return nil
	}))

	s.until(path, "status", "COMPLETED")
	execution := e2e.Only(t, "executions", s.Get(path+"/executions").Get("items").Array())
	e2e.Equal(t, "the execution", execution.Get("[trigger,status]").Raw, `["SCHEDULE","SUCCESS"]`)
	e2e.Equal(t, "its slot", execution.Get("scheduledAt").Time(), slot)
	e2e.Equal(t, "it started early", execution.Get("startedAt").Time().Before(slot), false)
	e2e.Equal(t, "its rows", s.storedRows(pathOf(execution)), "[[25]]")
}

// watchTimer returns a test of whether any sorted set has a member for the schedule.
func watchTimer(t *testing.T, address string, id uuid.UUID) func() bool {
	options, err := redis.ParseURL(address)
	must(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	return func() bool {
		sets, _, err := client.ScanType(t.Context(), 0, "*", 100, "zset").Result()
		must(t, err)
		return slices.ContainsFunc(sets, func(set string) bool {
			members, err := client.ZRange(t.Context(), set, 0, -1).Result()
			must(t, err)
			return strings.Contains(strings.Join(members, " "), string(id[:]))
		})
	}
}

func TestFailingScheduleRetriesMailsAndIsDisabled(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, withTrino(t, cluster(t)))
	const team = "data-team@example.com"
	path := s.Create(e2e.Object{
		"name": "Forecast", "intervalMs": 500, "maxRetries": 2, "retryDelaySeconds": 0, "notificationEmails": team,
		// Trino takes this overflow for a fault of its own, so it is worth a retry.
		"queryText": "SELECT date_add('day', 9223372036854775807, current_date)",
	})

	e2e.Holds(t, "the reason", s.until(path, "status", "DISABLED").Text("statusReason"), "5")
	history := s.Get(path + "/executions?status=FAILED")
	e2e.Equal(t, "attempts of each run", history.Text("items.#.attempts.#"), "[3,3,3,3,3]")
	e2e.Equal(t, "statistics", history.Text("[executionCount,failureCount,consecutiveFailures,nextScheduledAt]"), "[5,5,5,null]")
	s.allDelivered(path)
	e2e.Equal(t, "mails of failure", len(mailTo(box.Messages(t), team, "Forecast failed")), 5)
	disabled := e2e.Only(t, "mails of the disabling", mailTo(box.Messages(t), team, "disabled"))
	e2e.Holds(t, "the text", disabled.Text, "integer overflow", s.node.URL+strings.TrimPrefix(path, "/v1"))
	e2e.Holds(t, "the HTML", disabled.HTML, "integer overflow")

	s.edit(path, e2e.Object{"queryText": "SELECT 1", "maxRuns": s.Get(path+"/executions").Get("executionCount").Int() + 2})
	s.Post(path+"/enable", nil).Want(http.StatusOK)
	s.until(path, "status", "COMPLETED")
	s.allDelivered(path)
	e2e.Equal(t, "statistics", s.Get(path+"/executions").Text("[successCount,failureCount,consecutiveFailures]"), "[2,5,0]")
	e2e.Only(t, "mails of recovery", mailTo(box.Messages(t), team, "Forecast recovered"))
	e2e.Equal(t, "mails in all", len(box.Messages(t)), 6)
}
