package bench

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// feature is tried on two sizes of input, each round in a tenant of its own.
type feature struct {
	name, units  string
	small, large int
	try          func(t trial)
}

var features = []feature{
	{"schedules", "schedules", 10, 10_000, trySchedules},
	{"backfill", "slots", 10, 100_000, tryBackfill},
	{"catchup", "slots", 10, 500, tryBackfillToItsEnd},
	{"preview", "slots", 5, 1000, tryPreview},
	{"calendar", "dates", 10, 10_000, tryCalendar},
	{"sql", "terms", 10, 50_000, tryLongSQL},
	{"formats", "rows", 10, 500_000, tryFormats},
	{"mail", "recipients", 1, 100, tryMail},
	{"workflow", "steps", 2, 200, tryWorkflow},
}

// BenchmarkFeatures times what has no benchmark of its own, to show where time grows faster than the input.
func BenchmarkFeatures(b *testing.B) {
	s := startServer(b)
	r := startRig(b, s.newDatabase(), s.url)
	r.node.Stop()
	r.node = e2e.Start(b, r.node.Settings.With(e2e.Settings{"SMTP_URL": testenv.Mailpit(b).SMTPURL}))
	tenants := 0
	for _, f := range features {
		b.Run(f.name, func(b *testing.B) {
			for i, size := range []int{f.small, max(f.small, scaled(f.large))} {
				taken := &stepTimes{rounds: map[string][]float64{}}
				for range *roundCount {
					c := r.tenants[tenants]
					c.url, tenants = r.node.URL, tenants+1
					f.try(trial{r.in(b), c, size, taken})
				}
				column := []string{"Small", "Large"}[i]
				for _, step := range taken.order {
					featureTimings.set(step, column, humanize.Comma(int64(size))+" "+f.units)
					featureTimings.add(step, column+": time", median(taken.rounds[step]))
				}
			}
		})
	}
}

type stepTimes struct {
	order  []string
	rounds map[string][]float64
}

// trial is one round of a feature.
type trial struct {
	*rig
	caller
	size  int
	taken *stepTimes
}

func (t trial) time(step string, do func()) {
	if t.taken.rounds[step] == nil {
		t.taken.order = append(t.taken.order, step)
	}
	t.taken.rounds[step] = append(t.taken.rounds[step], timeOnce(t.b, func() error { do(); return nil }))
}

func (t trial) timeCall(step, method, path string, body e2e.Object) {
	t.time(step, func() { check(t.b, t.call(method, path, body, nil)) })
}

func (t trial) create(fields e2e.Object) string {
	return t.idOf(t.caller, "/v1/schedules", idleWith(fields))
}

func idleWith(fields e2e.Object) e2e.Object {
	all := idleSchedule()
	maps.Copy(all, fields)
	return all
}

func repeated[T any](count int, item func(i int) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func trySchedules(t trial) {
	query := t.idOf(t.caller, "/v1/saved-queries", e2e.Object{"name": "shared", "queryText": "SELECT 1"})
	document := e2e.Object{"schedules": repeated(t.size, func(i int) e2e.Object {
		return e2e.Object{"name": fmt.Sprint("report ", i), "savedQuery": "shared", "dataSource": "db", "cronExpression": "0 6 29 2 *"}
	})}
	t.timeCall("Import", http.MethodPost, "/v1/import", document)
	t.timeCall("Import again, unchanged", http.MethodPost, "/v1/import", document)
	t.timeCall("Export as JSON", http.MethodGet, "/v1/export?format=json", nil)
	t.timeCall("Export as YAML", http.MethodGet, "/v1/export?format=yaml", nil)
	t.timeCall("Edit the saved query that they run", http.MethodPatch, "/v1/saved-queries/"+query, e2e.Object{"queryText": "SELECT 2"})
	for _, action := range []string{"pause", "resume", "transfer", "delete"} {
		request := e2e.Object{"action": action, "filter": e2e.Object{"q": "report"}}
		if action == "transfer" {
			request["owner"] = "successor"
		}
		t.timeCall("Bulk "+action, http.MethodPost, "/v1/schedules/bulk", request)
	}
}

// backfill returns a schedule's path, and a request for as many of its slots as the trial's size.
func (t trial) backfill() (path string, span e2e.Object) {
	id := t.create(e2e.Object{"queryText": "SELECT {{scheduled_time}}", "cronExpression": "* * * * *", "paused": true, "storeResults": false})
	last := time.Now().Add(-time.Hour).Truncate(time.Minute)
	return "/v1/schedules/" + id, e2e.Object{"from": last.Add(time.Duration(1-t.size) * time.Minute), "to": last}
}

func tryBackfill(t trial) {
	path, span := t.backfill()
	t.timeCall("Backfill: dry run", http.MethodPost, path+"/backfill?dryRun=true", span)
	var id string
	t.time("Backfill: start", func() { id = t.idOf(t.caller, path+"/backfill", span) })
	t.timeCall("Backfill: list what is queued", http.MethodGet, "/v1/executions?status=QUEUED", nil)
	t.timeCall("Backfill: cancel", http.MethodPost, "/v1/backfills/"+id+"/cancel", nil)
	t.timeCall("Delete a schedule with that history", http.MethodDelete, path, nil)
}

func tryBackfillToItsEnd(t trial) {
	path, span := t.backfill()
	t.time("Backfill: run every slot", func() {
		id := t.idOf(t.caller, path+"/backfill", span)
		testenv.Eventually(t.b, "the backfill", 10*time.Minute, func() bool {
			var progress struct{ Succeeded int }
			check(t.b, t.call(http.MethodGet, "/v1/backfills/"+id, nil, &progress))
			return progress.Succeeded == t.size
		})
	})
}

func tryPreview(t trial) {
	t.timeCall("Preview a timing", http.MethodPost, "/v1/schedules/preview", e2e.Object{"cronExpression": "30 2 L * *", "timezone": "Europe/Berlin", "count": t.size})
}

func tryCalendar(t trial) {
	dates := repeated(t.size, func(i int) string { return time.Now().AddDate(0, 0, 2*i).Format(time.DateOnly) })
	t.timeCall("Save a calendar", http.MethodPost, "/v1/calendars", e2e.Object{"name": "closed", "dates": dates})
	var id string
	t.time("Create a schedule that uses it", func() { id = t.create(e2e.Object{"calendar": "closed"}) })
	t.timeCall("Get that schedule", http.MethodGet, "/v1/schedules/"+id, nil)
}

func tryLongSQL(t trial) {
	query := "SELECT 1 WHERE 'a' IN (" + strings.Repeat("'it''s', /* or */ ", t.size) + "'a')"
	t.timeCall("Save a statement", http.MethodPost, "/v1/schedules", idleWith(e2e.Object{"queryText": query}))
	t.timeCall("Test it", http.MethodPost, "/v1/queries/test", e2e.Object{"queryText": query, "dataSource": "db"})
}

func tryFormats(t trial) {
	id := t.create(e2e.Object{"queryText": fmt.Sprintf(`SELECT n, md5(n::text) AS code, (n / 7.0)::numeric(12, 2) AS price,
		date '2020-01-01' + n %% 999 AS day FROM generate_series(1, %d) AS n`, t.size)})
	t.time("Trigger, and store a PostgreSQL result", func() { t.runOnce(t.caller, id, schedule.Success) })
	for _, format := range []string{"NDJSON", "XLSX", "Parquet"} {
		t.timeCall("Download it as "+format, http.MethodGet, "/v1/schedules/"+id+"/result?format="+format, nil)
	}
}

func tryMail(t trial) {
	recipients := repeated(t.size, func(i int) string { return fmt.Sprintf("reader%d@example.com", i) })
	id := t.create(e2e.Object{"queryText": "SELECT n, md5(n::text) FROM generate_series(1, 1000) AS n", "notificationEmails": recipients, "attachResult": "XLSX"})
	t.time("Run, and mail 1,000 rows as XLSX", func() {
		path := "/v1/executions/" + t.runOnce(t.caller, id, schedule.Success).ID + "/deliveries"
		testenv.Eventually(t.b, "the mail", time.Minute, func() bool {
			var deliveries struct{ Items []struct{ Status string } }
			check(t.b, t.call(http.MethodGet, path, nil, &deliveries))
			return strings.Count(fmt.Sprint(deliveries.Items), "SENT") == t.size
		})
	})
}

func tryWorkflow(t trial) {
	steps := repeated(t.size, func(i int) e2e.Object {
		return e2e.Object{"name": fmt.Sprint("step", i), "sql": "SELECT 1", "dataSource": "db"}
	})
	t.timeCall("Save a workflow", http.MethodPost, "/v1/workflows", e2e.Object{"name": "chain", "steps": steps})
	id := t.idOf(t.caller, "/v1/schedules", e2e.Object{"name": "chain", "workflowName": "chain", "cronExpression": "0 6 29 2 *"})
	t.time("Run it", func() { t.runOnce(t.caller, id, schedule.Success) })
}
