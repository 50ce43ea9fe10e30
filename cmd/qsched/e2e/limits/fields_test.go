package limits

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// fieldLimit is a limit on one field, at its default.
type fieldLimit struct {
	name  string
	kinds []*kind
	field string
	// sized returns a value of a size. Far is about as far over as a request has room for.
	sized     func(size int) any
	most, far int
	words     string
	// farWords may be said of what is far over, by a wider limit that it meets first.
	farWords string
}

func letters(size int) any { return strings.Repeat("é", size) }

func statement(bytes int) any {
	const start = "SELECT 1 /*"
	return start + strings.Repeat("x", bytes-len(start)-2) + "*/"
}

func addresses(count int) any {
	return listOf(count, func(i int) string { return fmt.Sprintf("reader%d@example.com", i) })
}

// webhooks are never called, as nothing that has them runs.
func webhooks(count int) any {
	return listOf(count, func(i int) object { return object{"url": fmt.Sprint("http://127.0.0.1:1/", i)} })
}

func parameters(count int) any {
	all := map[string]string{}
	for i := range count {
		all[fmt.Sprint("p", i)] = "x"
	}
	return all
}

func dates(count int) any {
	return listOf(count, func(i int) string { return time.Date(1970, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) })
}

func steps(count int) any { return listOf(count, func(int) object { return object{"wait": "1s"} }) }

func nestedSteps(depth int) any {
	inner := []object{{"wait": "1s"}}
	for range depth {
		inner = []object{{"repeat": inner, "while": "false"}}
	}
	return inner
}

var (
	everyKind = []*kind{schedules, savedQueries, workflows, calendars}
	withSQL   = []*kind{schedules, savedQueries}
)

// formFields is the console's refusal of a form with over 10,000 fields, which Go does not read.
const formFields = "cannot be read"

var fieldLimits = []fieldLimit{
	{"name", everyKind, "name", letters, 200, 900_000, `\b200\b`, ""},
	{"description", everyKind, "description", letters, 4000, 900_000, `\b4,?000\b`, ""},
	{"SQL", withSQL, "queryText", statement, 1 << 20, 2_000_000, "QSCHED_MAX_SQL_BYTES", ""},
	{"SQL in a step", []*kind{workflows}, "steps", func(bytes int) any { return []object{{"sql": statement(bytes)}} }, 1 << 20, 2_000_000, "QSCHED_MAX_SQL_BYTES", ""},
	{"recipients", []*kind{schedules}, "notificationEmails", addresses, 100, 70_000, "QSCHED_MAX_RECIPIENTS", ""},
	{"failure recipients", []*kind{schedules}, "failureEmails", addresses, 100, 70_000, "QSCHED_MAX_RECIPIENTS", ""},
	{"webhooks", []*kind{schedules}, "webhooks", webhooks, 10, 50_000, "QSCHED_MAX_WEBHOOKS", "far too many|" + formFields},
	{"parameters", withSQL, "parameters", parameters, 1000, 100_000, `\b1,?000\b`, formFields},
	{"dates", []*kind{calendars}, "dates", dates, 20_000, 80_000, `\b20,?000\b`, ""},
	{"steps", []*kind{workflows}, "steps", steps, 200, 20_000, "QSCHED_MAX_WORKFLOW_STEPS", ""},
	{"nesting", []*kind{workflows}, "steps", nestedSteps, 10, 4000, "QSCHED_MAX_WORKFLOW_NESTING", "nest|depth"},
}

func TestFields(t *testing.T) {
	t.Parallel()
	for _, limit := range fieldLimits {
		node := start(t, nil)
		for _, k := range limit.kinds {
			for _, w := range ways {
				if w.takes(k, limit.field) {
					t.Run(limit.name+"/"+k.section+"/"+w.name, func(t *testing.T) { limit.try(visit(t, node, yamlCap), k, w) })
				}
			}
		}
		node.Stop()
	}
}

func (l fieldLimit) try(s site, k *kind, w way) {
	save := func(size int) answer { return w.save(s, k, "thing", object{l.field: l.sized(size)}) }
	save(l.most + 1).wantRefused(l.words)
	save(l.far).wantRefused(strings.TrimSuffix(l.words+"|"+l.farWords, "|"))
	save(l.most).wantAccepted()
	if stored := s.Get("/v1" + k.path).Get("items.#").Int(); stored != 1 {
		s.t.Errorf("%d were stored, not the one that is within the limit", stored)
	}
}

func TestSQLOfATrial(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	for path, body := range map[string]func(sql any) string{
		"/v1/queries/test": func(sql any) string { return encode(object{"queryText": sql}) },
		"/editor/test":     func(sql any) string { return url.Values{"queryText": {fmt.Sprint(sql)}}.Encode() },
	} {
		s.post(path, body(statement(1<<20))).wantAccepted()
		s.post(path, body(statement(1<<20+1))).wantRefused("QSCHED_MAX_SQL_BYTES")
		s.post(path, body(statement(2_000_000))).wantRefused("QSCHED_MAX_SQL_BYTES")
	}
}

func TestBulkActions(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	s.post("/v1/import", numbered(0, 10_000)).wantAccepted()
	var ids []string
	for cursor := ""; len(ids) == 0 || cursor != ""; {
		page := s.Get("/v1/schedules?limit=1000&cursor=" + cursor)
		for _, id := range page.Get("items.#.id").Array() {
			ids = append(ids, id.Str)
		}
		cursor = page.Text("nextCursor")
	}
	pause := func(ids []string) answer {
		return s.post("/v1/schedules/bulk", encode(object{"action": "pause", "ids": ids}))
	}
	tooMany := listOf(50_000, func(int) string { return uuid.NewString() })
	pause(tooMany[:10_001]).wantRefused(`\b10,?000\b`)
	pause(tooMany).wantRefused(`\b10,?000\b`)
	if paused := pause(ids); gjson.Get(paused.text, "count").Int() != 10_000 {
		t.Errorf("pausing 10,000 got %.600s", paused.text)
	}

	s.post("/schedules/bulk", url.Values{"action": {"resume"}, "ids": ids[:9999]}.Encode()).wantAccepted()
	s.post("/schedules/bulk", url.Values{"action": {"resume"}, "ids": tooMany}.Encode()).wantRefused(formFields)

	s.send(http.MethodPut, "/api/scheduler/bulk/pause", encode(tooMany[:1000])).wantAccepted()
	s.send(http.MethodPut, "/api/scheduler/bulk/pause", encode(tooMany[:1001])).wantRefused(`\b1,?000\b`)
	s.send(http.MethodPut, "/api/scheduler/bulk/pause", encode(tooMany)).wantRefused(`\b1,?000\b`)
}

func TestNumbersInRequests(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	execution := s.Trigger(s.Create(nil))
	for name, row := range map[string]struct {
		most int
		ask  func(number int) answer
	}{
		"page":     {1000, func(n int) answer { return s.send(http.MethodGet, fmt.Sprint("/v1/schedules?limit=", n), "") }},
		"MCP page": {1000, func(n int) answer { return s.post("/mcp", toolCall("list_schedules", encode(object{"limit": n}))) }},
		"Conductor's page": {1000, func(n int) answer {
			return s.send(http.MethodGet, fmt.Sprint("/api/scheduler/schedules/search?size=", n), "")
		}},
		"preview": {1000, func(n int) answer {
			return s.post("/v1/schedules/preview", encode(object{"intervalSeconds": 1, "count": n}))
		}},
		"MCP preview": {1000, func(n int) answer {
			return s.post("/mcp", toolCall("preview_schedule", encode(object{"intervalSeconds": 1, "count": n})))
		}},
		"wait": {600, func(n int) answer { return s.send(http.MethodGet, fmt.Sprint(execution, "?wait=", n), "") }},
	} {
		t.Log(name)
		row.ask(row.most).wantAccepted()
		row.ask(row.most + 1).wantRefused(`\b1,?000\b|10m`)
		row.ask(1 << 30).wantRefused(`\b1,?000\b|10m`)
	}
}
