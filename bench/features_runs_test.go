package bench

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parquet-go/parquet-go"

	"qsched/cmd/qsched/e2e"
)

const usualColumns = 12

// rowsIn counts the rows of a file in each format.
var rowsIn = map[string]func(file string) (int, error){
	"JSON": func(file string) (int, error) {
		var result struct{ Rows []json.RawMessage }
		err := json.Unmarshal([]byte(file), &result)
		return len(result.Rows), err
	},
	"NDJSON": func(file string) (rows int, err error) {
		for objects := json.NewDecoder(strings.NewReader(file)); err == nil && objects.More(); rows++ {
			err = objects.Decode(&struct{}{})
		}
		return rows, err
	},
	"CSV": func(file string) (int, error) {
		records, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		return len(records) - 1, err
	},
	"XLSX": func(file string) (int, error) {
		archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
		if err != nil {
			return 0, err
		}
		sheet, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
		return bytes.Count(sheet, []byte("</row>")) - 1, err
	},
	"Parquet": func(file string) (int, error) {
		opened, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
		if err != nil {
			return 0, err
		}
		return int(opened.NumRows()), nil
	},
}

func (t *trial) hasRows(format string, want int) func(file string) bool {
	return func(file string) bool {
		rows, err := rowsIn[format](file)
		check(t.b, err)
		return rows == want
	}
}

func (t *trial) report(rows, columns int, more e2e.Object) stored {
	return t.create(merged(t.schedule(), e2e.Object{"queryText": table(rows, columns)}, more))
}

func tryLongResult(t *trial) {
	tryResult(t, "a long result", t.size, usualColumns, "JSON", "NDJSON", "CSV", "XLSX", "Parquet")
	for _, alert := range []struct {
		name, state string
		rule        e2e.Object
	}{
		{"a threshold", "TRIGGERED", e2e.Object{"when": "THRESHOLD", "column": "Überweisungen 2", "operator": ">", "value": 0.1}},
		{"a change", "OK", e2e.Object{"when": "CHANGED"}},
	} {
		t.time("Run, and watch for "+alert.name, func() attempt {
			s := t.report(t.size, usualColumns, e2e.Object{"alert": alert.rule})
			return attempt{ways: t.running(s), proof: t.holds(s.path, "alertState", alert.state)}
		})
	}
}

func tryWideResult(t *trial) { tryResult(t, "a wide result", 200, t.size, "CSV", "XLSX", "Parquet") }

func tryResult(t *trial, what string, rows, columns int, formats ...string) {
	s := t.report(rows, columns, nil)
	t.timeAsIs("Trigger, and wait for "+what, attempt{ways: t.running(s), proof: t.holds("/v1/executions", "items.0.rowCount", rows)})
	id, middle := t.get("/v1/executions").json("items.0.id").Str, fmt.Sprint(rows/2)
	t.timeAsIs("Read 50 rows of "+what, attempt{says: rowLabel(rows/2 + 1), ways: ways{
		rest: t.get(s.path + "/result?limit=50&offset=" + middle), cli: t.qsched("result", id, "--limit", "50", "--offset", middle),
		console: t.open("/executions/" + id + "?offset=" + middle), mcp: t.tool("get_result", e2e.Object{"execution": id, "limit": 50, "offset": rows / 2}),
	}})
	for _, format := range formats {
		t.timeAsIs("Download "+what+" as "+format, attempt{proof: t.hasRows(format, rows), ways: ways{
			rest: t.get(s.path + "/result?format=" + format), cli: t.qsched("result", id, "-o", strings.ToLower(format)),
			console: t.open("/executions/" + id + "/download?format=" + format),
		}})
	}
}

// backfill is a schedule, and a span of as many of its slots as the trial's size.
type backfill struct {
	stored
	from, to string
	span     e2e.Object
}

func (t *trial) newBackfill(work e2e.Object) backfill {
	s := t.create(merged(work, e2e.Object{"name": t.name(), "cronExpression": "*/5 * * * *", "paused": true}))
	last := time.Now().UTC().Add(-time.Hour).Truncate(time.Hour)
	from, to := last.Add(time.Duration(1-t.size)*5*time.Minute).Format(time.RFC3339), last.Format(time.RFC3339)
	return backfill{s, from, to, e2e.Object{"from": from, "to": to}}
}

func (t *trial) backfilling(b backfill, flags ...string) ways {
	return ways{
		rest: t.post(b.path+"/backfill", b.span), console: t.submit(b.page+"/backfill", b.span),
		cli: t.qsched(append([]string{"backfill", b.name, "--from", b.from, "--to", b.to}, flags...)...),
	}
}

func tryHistory(t *trial) {
	// The first slot of such a backfill holds up the rest.
	t.post("/v1/workflows", e2e.Object{"name": "stall", "steps": []e2e.Object{{"wait": "30m"}, {"sql": t.sql(0), "dataSource": "db"}}})()
	stalling := func() backfill { return t.newBackfill(e2e.Object{"workflowName": "stall"}) }
	started := func(b backfill) (path string) { return "/backfills/" + t.backfilling(b)[rest].json("id").Str }
	cancelled := func() backfill {
		b := stalling()
		t.post("/v1"+started(b)+"/cancel", nil)()
		return b
	}
	t.time("Backfill: a dry run", func() attempt {
		b := stalling()
		w := t.backfilling(b, "--dry-run", "-o", "json")
		w[rest], w[console] = t.post(b.path+"/backfill?dryRun=true", b.span), t.submit(b.page+"/backfill/preview", b.span)
		return attempt{ways: w, proof: func(answer string) bool {
			return strings.Contains(strings.ReplaceAll(answer, ",", ""), fmt.Sprint(t.size))
		}}
	})
	t.time("Backfill: start", func() attempt {
		b := stalling()
		return attempt{ways: t.backfilling(b, "--no-wait"), proof: t.holds(b.path+"/executions?limit=1", "items.0.scheduledAt", b.to)}
	})
	t.time("Backfill: cancel", func() attempt {
		b := stalling()
		path := started(b)
		return attempt{proof: t.holds("/v1"+path, "cancelled", t.size), ways: ways{
			rest: t.post("/v1"+path+"/cancel", nil), cli: t.qsched("cancel", strings.TrimPrefix(path, "/backfills/")),
			console: t.submit(path+"/cancel", nil).then(t.open(path)),
		}}
	})
	b := cancelled()
	newest := t.get(b.path + "/executions").json("items.0.id").Str
	t.timeAsIs("A schedule's history", attempt{says: newest, ways: ways{
		rest: t.get(b.path + "/executions"), cli: t.qsched("history", b.name), console: t.open(b.page), mcp: t.tool("get_history", e2e.Object{"schedule": b.name}),
		conductor: t.get("/api/scheduler/search/executions?freeText=" + url.QueryEscape(b.name)),
	}})
	t.timeAsIs("Search all history", attempt{says: newest, ways: ways{
		rest: t.get("/v1/executions?status=cancelled"), cli: t.qsched("history", "--status", "cancelled"), console: t.open("/executions?status=cancelled"),
		conductor: t.get("/api/scheduler/search/executions?query=" + url.QueryEscape("workflowName = stall")),
	}})
	t.time("Delete a schedule with that history", func() attempt { return t.deleting(cancelled().stored) })
}

func tryBackfillToItsEnd(t *trial) {
	t.time("Backfill: run every slot", func() attempt {
		b := t.newBackfill(e2e.Object{"queryText": t.sql(500), "dataSource": "db"})
		succeeded := t.holds(b.path+"/executions?limit=1", "successCount", t.size)
		return attempt{ways: t.backfilling(b).then(t.until(func() bool { return succeeded("") })), proof: succeeded}
	})
}

func tryAttachment(t *trial) { t.timeMail("Run, and mail the result as XLSX", t.size, 1) }

func tryMail(t *trial) { t.timeMail("Run, and mail 100 rows to each recipient", 100, t.size) }

// timeMail ends when the mail server has every message.
func (t *trial) timeMail(feature string, rows, recipients int) {
	inbox := caller{url: t.mailbox.APIURL + "/api/v1/messages"}
	arrived := func() bool {
		var messages struct{ Total int }
		check(t.b, inbox.call(http.MethodGet, "?limit=1", nil, &messages))
		return messages.Total == recipients
	}
	t.time(feature, func() attempt {
		check(t.b, inbox.call(http.MethodDelete, "", nil, nil))
		readers := repeated(recipients, func(i int) string { return fmt.Sprintf("reader%d@example.com", i) })
		s := t.report(rows, usualColumns, e2e.Object{"notificationEmails": readers, "attachResult": "XLSX"})
		return attempt{ways: t.running(s).then(t.until(arrived)), proof: func(string) bool {
			attached := t.mailbox.Messages(t.b)[recipients-1].Attachments
			return len(attached) == 1 && t.hasRows("XLSX", rows)(string(attached[0].Content))
		}}
	})
}

func tryWebhooks(t *trial) {
	var told atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(rowLabel(1))) {
			told.Add(1)
		}
	}))
	defer receiver.Close()
	allTold := func(string) bool { return told.Load() == int64(t.size) }
	t.time("Run, and call each webhook", func() attempt {
		told.Store(0)
		webhooks := repeated(t.size, func(i int) e2e.Object {
			return e2e.Object{"url": fmt.Sprint(receiver.URL, "/", i), "format": []string{"JSON", "SLACK"}[i%2]}
		})
		s := t.report(100, usualColumns, e2e.Object{"webhooks": webhooks, "notifyOnSuccess": true})
		return attempt{ways: t.running(s).then(t.until(func() bool { return allTold("") })), proof: allTold}
	})
}
