// Package monitoring reads real nodes' metrics and traces.
package monitoring

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// patience bounds each wait. It is long because machines under test are busy.
const patience = time.Minute

func send(t *testing.T, method, url string, header http.Header) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func addSource(t *testing.T, admin *e2e.Client) {
	admin.Post("/v1/data-sources", e2e.Object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(t)}).Want(http.StatusCreated)
}

func TestOnlyOperatorsScrapeTheMainAddress(t *testing.T) {
	node := e2e.Start(t, e2e.Embedded(t))
	for want, client := range map[int]*e2e.Client{
		http.StatusUnauthorized: node.Anonymous(t),
		http.StatusForbidden:    node.As(t, "acme", "owner", schedule.Admin),
		http.StatusOK:           node.As(t, "ops", "prometheus", schedule.Operator).With("X-Tenant-ID", ""),
	} {
		if status, body := send(t, http.MethodGet, node.URL+"/metrics", client.Header); status != want || strings.Contains(body, "go_goroutines") != (want == http.StatusOK) {
			t.Errorf("got %d, want %d: %.200s", status, want, body)
		}
	}
}

func TestMetricsFollowTheWork(t *testing.T) {
	aside := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	node := e2e.Start(t, e2e.Cluster(t, testenv.Postgres(t), "").With(e2e.Settings{"METRICS_LISTEN": aside}))
	var scrape string
	await := func(patterns ...string) {
		t.Helper()
		for _, pattern := range patterns {
			line := regexp.MustCompile(`(?m)^qsched_` + pattern + `$`)
			testenv.Eventually(t, pattern, patience, func() bool {
				_, scrape = send(t, http.MethodGet, "http://"+aside+"/metrics", http.Header{})
				return line.MatchString(scrape)
			})
		}
	}
	ops := node.As(t, "acme", "owner", schedule.Operator)
	addSource(t, ops)
	ops.Create(e2e.Object{"dataSource": "db", "intervalMs": 100, "maxRuns": 3})
	failing := ops.Create(e2e.Object{"dataSource": "db", "queryText": "SELECT * FROM missing"})
	ops.Await(ops.Trigger(failing), schedule.Failed)
	send(t, "INVENTED", node.URL+"/acme", http.Header{})
	await(`executions_total{status="SUCCESS",trigger="SCHEDULE"} 3`, `executions_total{status="FAILED",trigger="MANUAL"} 1`, `start_lag_seconds_count 3`,
		`attempt_duration_seconds_count{engine="POSTGRES",outcome="SUCCESS"} 3`, `attempt_duration_seconds_count{engine="POSTGRES",outcome="ERROR"} 1`,
		`delivery_attempts_total{channel="MAIL",status="SAVED_LOCALLY"} 1`, `pending_deliveries 0`, `schedules 2`, `store_up 1`,
		`unfinished_executions 0`, `oldest_waiting_run_seconds 0`, `oldest_overdue_slot_seconds 0`,
		`http_requests_total{code="202",method="POST",route="/v1/schedules/:id/trigger"} 1`, `http_requests_total{code="40.",method="OTHER",route="other"} 1`)

	ops.Do(http.MethodPut, "/v1/admin/workers", e2e.Object{"count": 0}).Want(http.StatusOK)
	node.Stop()
	node.Start() // so that it is sure to know of the count
	ops.Trigger(failing)
	ops.Trigger(failing)
	await(`queue_depth{stage="ready"} 1`, `unfinished_executions 2`, `oldest_waiting_run_seconds \d+\.\d+`)

	if own := regexp.MustCompile(`acme|[0-9a-f]{8}-[0-9a-f]{4}-`).FindString(scrape); own != "" {
		t.Errorf("a label holds %s", own)
	}
	checkNamed(t, scrape, "alerts.yml")
	checkNamed(t, scrape, "monitoring.md")
}

// checkNamed holds that every metric that a file in docs names is exported.
func checkNamed(t *testing.T, scrape, file string) {
	text, err := os.ReadFile("../../../../docs/" + file)
	names := regexp.MustCompile(`qsched_[a-z_]+`).FindAllString(string(text), -1)
	if len(names) == 0 {
		t.Fatalf("%s names no metric: %v", file, err)
	}
	for _, name := range names {
		if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(scrape) {
			t.Errorf("%s names %s, which is not exported", file, name)
		}
	}
}
