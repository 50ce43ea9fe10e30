package limits

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// noise returns a function that runs a query for so many rows, each of which is a megabyte that hardly compresses.
func (s site) noise() func(rows int) e2e.Reply {
	s.Post("/v1/data-sources", object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(s.t)}).Want(http.StatusCreated)
	const query = `WITH noise AS MATERIALIZED (SELECT string_agg(encode(sha256(int8send(i)), 'base64'), '') FROM generate_series(1, 24000) i)
		SELECT noise.* FROM noise, (SELECT generate_series(1, %d)) AS copies`
	return func(rows int) (execution e2e.Reply) {
		path := s.Trigger(s.Create(object{"dataSource": "db", "queryText": fmt.Sprintf(query, rows)}))
		testenv.Eventually(s.t, "the run to end", patience, func() bool {
			execution = s.Get(path + "?wait=1m")
			return schedule.ExecutionStatus(execution.Text("status")).Ended()
		})
		return execution
	}
}

const endless = 1_000_000_000

func TestSizeOfAResult(t *testing.T) {
	t.Parallel()
	settings := e2e.Settings{}
	most := lowered(settings, "MAX_RESULT_BYTES", 10<<30, 32<<20)
	s := visit(t, start(t, settings), usualCap)
	run := s.noise()
	run(1)
	rowBytes := s.usage("resultBytes")
	within := run(most / rowBytes)
	if stored := s.usage("resultBytes") - rowBytes; within.Text("status") != "SUCCESS" || stored < most/100*95 {
		t.Errorf("%d bytes were stored, of %d: %s", stored, most, within.Body)
	}
	s.wantFailure(run(endless), "QSCHED_MAX_RESULT_BYTES")
}

// No test can store a tebibyte, so this one sets the count of what the tenant has stored.
func TestResultsOfATenant(t *testing.T) {
	t.Parallel()
	const most, room = 1 << 40, 4 << 20
	s := visit(t, start(t, nil), usualCap)
	run := s.noise()
	run(0)
	s.whileStopped(func(st state) { st.exec(`UPDATE tenants SET result_bytes = %d`, most-room) })
	if within := run(3); within.Text("status") != "SUCCESS" {
		t.Errorf("what fits got %s", within.Body)
	}
	s.wantFailure(run(2), "maxResultBytes")
	s.wantFailure(run(endless), "maxResultBytes")
	if used := s.usage("resultBytes"); used > most || used < most-room/2 {
		t.Errorf("the tenant uses %d bytes, of %d", used, most)
	}
}

func TestSizeOfAnAttachment(t *testing.T) {
	t.Parallel()
	const rowBytes, most = 1 << 10, 10 << 20
	for name, row := range map[string]struct {
		bytes    int
		attached bool
	}{"within": {most - rowBytes, true}, "over": {most + rowBytes, false}, "far over": {10 * most, false}} {
		t.Run(name, func(t *testing.T) {
			s := visit(t, start(t, nil), usualCap)
			s.Post("/v1/data-sources", object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(t)}).Want(http.StatusCreated)
			query := fmt.Sprintf("SELECT repeat('x', %d) AS x FROM generate_series(1, %d)", rowBytes-len("\r\n"), row.bytes/rowBytes)
			execution := s.Trigger(s.Create(object{"dataSource": "db", "queryText": query, "attachResult": "CSV", "notificationEmails": "reader@example.com"}))
			testenv.Eventually(t, "the mail", patience, func() bool { return s.Get(execution+"/deliveries").Text("items.0.status") == "SAVED_LOCALLY" })
			files, err := filepath.Glob(filepath.Join(s.node.Settings["DATA_DIR"], "mail", "*.eml"))
			if err != nil || len(files) != 1 {
				t.Fatalf("the mail is %v, %v", files, err)
			}
			mail, err := os.ReadFile(files[0])
			s.must(err)
			explained := strings.Contains(strings.ReplaceAll(string(mail), "=\r\n", ""), "QSCHED_MAX_ATTACHMENT_BYTES")
			if attached := len(mail) > most; attached != row.attached || explained == row.attached {
				t.Errorf("the mail has %d bytes; that it names the limit is %t", len(mail), explained)
			}
		})
	}
}

// wantHistory waits for the tidying that a node does as it starts.
func (s site) wantHistory(path string, kept, counted int) {
	s.t.Helper()
	db := s.openState().db
	defer db.Close()
	var left int
	testenv.Eventually(s.t, "the history to be cut", patience, func() bool {
		time.Sleep(time.Duration(left) * 10 * time.Microsecond) // counting is slow
		s.must(db.QueryRowContext(s.t.Context(), `SELECT count(*) FROM executions`).Scan(&left))
		return left <= kept
	})
	if total := int(s.Get(path + "/executions?limit=1").Get("successCount").Int()); left != kept || total != counted {
		s.t.Errorf("%d are kept and %d counted, want %d and %d", left, total, kept, counted)
	}
}

func TestAgeOfHistory(t *testing.T) {
	t.Parallel()
	const days, recent, old = 90, 100, 2000
	s := visit(t, start(t, nil), usualCap)
	path := s.Create(object{"storeResults": false})
	model := s.Trigger(path)
	s.Await(model, schedule.Success)
	s.whileStopped(func(st state) {
		edge := time.Now().UTC().AddDate(0, 0, -days)
		st.addHistory(copies{model, recent, edge.Add(time.Hour)})
		st.addHistory(copies{model, old / 2, edge.Add(-time.Hour)})
		st.addHistory(copies{model, old / 2, edge.AddDate(-10, 0, 0)})
	})
	s.wantHistory(path, 1+recent, 1+recent+old)
}

func TestLengthOfHistory(t *testing.T) {
	t.Parallel()
	const excess = 10_000
	settings := e2e.Settings{}
	most := lowered(settings, "MAX_HISTORY_PER_SCHEDULE", 1_000_000, 1000)
	s := visit(t, start(t, settings), usualCap)
	path := s.Create(object{"storeResults": false})
	newest := s.Trigger(path)
	s.Await(newest, schedule.Success)
	s.whileStopped(func(st state) { st.addHistory(copies{newest, most + excess, yesterday()}) })
	s.wantHistory(path, most, 1+most+excess)
	s.Get(newest)
}
