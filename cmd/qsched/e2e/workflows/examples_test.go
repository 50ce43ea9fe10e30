package workflows

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/manifest"
	"qsched/service/schedule"
)

// applyExample imports the YAML under a heading of the docs, with its outside names replaced, and returns the path of its schedule.
func (s site) applyExample(heading string, replacements ...string) string {
	s.t.Helper()
	page, err := os.ReadFile("../../../../docs/workflows.md")
	if err != nil {
		s.t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### "+heading)
	_, example, _ := strings.Cut(section, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(example, pair[0]) {
			s.t.Fatalf("the example %q no longer holds %q", heading, pair[0])
		}
	}
	bundle, err := manifest.Load([]string{"-"}, manifest.Variables{"API_TOKEN": "s3cret"}, strings.NewReader(strings.NewReplacer(replacements...).Replace(example)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.Post("/v1/import", string(bundle.JSON())).Want(http.StatusOK)
	return "/v1/schedules/" + s.Get("/v1/schedules").Text("items.0.id")
}

func TestExampleWaitsForAPartitionThenBuildsAndMails(t *testing.T) {
	t.Parallel()
	box := testenv.Mailpit(t)
	s := start(t, e2e.Embedded(t).With(e2e.Settings{"TRINO_URL": testenv.Trino(t), "SMTP_URL": box.SMTPURL}))
	tables := fmt.Sprint("memory.default.example", time.Now().UnixNano(), "_")
	path := s.applyExample("Wait for yesterday", "lake.sales.", tables, "every: 10m", "every: 300ms")
	execute := func(sql string) {
		s.Await(s.Trigger(s.Create(e2e.Object{"queryText": strings.ReplaceAll(sql, "@", tables)})), schedule.Success)
	}
	execute(`CREATE TABLE @orders AS SELECT 'OLD' AS region, DATE '2020-01-01' AS order_date, 1 AS revenue`)
	defer execute(`DROP TABLE @orders`)
	defer execute(`DROP TABLE IF EXISTS @revenue_yesterday`)

	run := s.Trigger(path)
	s.until(run+"/steps", statusOf("look#2"), "SUCCESS")
	e2e.Equal(t, "the build, before the data has come", s.Get(run+"/steps").Text(statusOf("build")), "")
	yesterday := s.Get(run).Get("scheduledAt").Time().AddDate(0, 0, -1).Format(time.DateOnly)
	execute(strings.ReplaceAll(`INSERT INTO @orders VALUES ('EU', DATE '?', 5), ('EU', DATE '?', 7), ('US', DATE '?', 3)`, "?", yesterday))

	e2e.Equal(t, "rows", s.Await(run, schedule.Success).Text("rowCount"), "2")
	e2e.Equal(t, "outputs", s.Get(run+"/steps").Get("outputs|@ugly").Raw, `{"regions":2}`)
	mail := box.WaitFor(t, 1)[0]
	e2e.Equal(t, "recipients", mail.To, []string{"finance@example.com"})
	e2e.Equal(t, "the attachment", strings.Fields(string(mail.Attachments[0].Content)), []string{"\uFEFFregion,revenue", "EU,12", "US,3"})
}

func TestExampleProbeNotifiesAndOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	box := testenv.Mailpit(t)
	s := start(t, e2e.Embedded(t).With(e2e.Settings{"SMTP_URL": box.SMTPURL}))
	const failures = 7 // more than disable a schedule by default
	s.api.on("health", answers(slices.Concat([]int{200}, slices.Repeat([]int{502}, failures), []int{200})...))
	path := s.applyExample("Probe a URL", "https://shop.example.com", s.api.URL, `cronExpression: "* * * * *"`, "intervalMs: 200")

	mailed := func(word string) bool {
		return slices.ContainsFunc(box.Messages(t), func(m testenv.Message) bool {
			return strings.Contains(m.Subject, "shop-is-up "+word) && m.To[0] == "oncall@example.com"
		})
	}
	testenv.Eventually(t, "mail of the failure and of the recovery", patience, func() bool { return mailed("failed") && mailed("recovered") })
	e2e.Equal(t, "failures", s.Get(path+"/executions").Get("failureCount").Int(), failures)
	e2e.Equal(t, "status", s.Get(path).Text("status"), "ACTIVE")
}

func TestExamplePostsEveryMorningOfSeptember(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t))
	path := s.applyExample("POST to an API", "https://api.example.com", s.api.URL)

	saved := s.Get(path)
	preview := s.Post("/v1/schedules/preview", e2e.Object{
		"cronExpression": saved.Text("cronExpression"), "timezone": saved.Text("timezone"), "after": "2031-01-01", "count": 31,
	}).Want(http.StatusOK)
	e2e.Equal(t, "the 1st, 30th and 31st slots", preview.Get("[times.0,times.29,times.30]").Raw,
		`["2031-09-01T06:00:00Z","2031-09-30T06:00:00Z","2032-09-01T06:00:00Z"]`)

	s.Post(path+"/backfill", e2e.Object{"from": "2025-08-30", "to": "2025-09-02"}).Want(http.StatusAccepted)
	s.until(path+"/executions", `items.#(trigger=="BACKFILL")#|#(status=="SUCCESS")#|#`, "2")
	for i, call := range s.api.callsOf("campaigns")[:2] {
		e2e.Equal(t, "the call", []string{call.URI, call.Body, call.Header.Get("Authorization"), call.Header.Get("Content-Type")},
			[]string{"POST /campaigns/autumn/days", fmt.Sprintf(`{"day":"2025-09-0%d"}`, i+1), "Bearer s3cret", "application/json"})
	}
	holds(t, string(s.Get("/v1/workflows/open-the-day").Body)+s.node.Log(), "s3cret", false)
}
