package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
)

// action does something through one interface, and returns the answer. A refusal ends the benchmark.
type action func() string

// then gives the answer of the next action.
func (do action) then(next action) action {
	return func() string {
		do()
		return next()
	}
}

// json does the action now, and picks from its answer.
func (do action) json(path string) gjson.Result { return gjson.Get(do(), path) }

func (t *trial) must(answer string, err error) string {
	check(t.b, err)
	return answer
}

func (t *trial) request(method, path string, body e2e.Object) action {
	return t.requestWith(method, path, jsonOf(body))
}

func (t *trial) requestWith(method, path string, payload []byte) action {
	return func() string {
		reply, _, err := t.fetch(method, path, payload)
		return t.must(reply, err)
	}
}

func (t *trial) get(path string) action { return t.request(http.MethodGet, path, nil) }

func (t *trial) post(path string, body e2e.Object) action {
	return t.request(http.MethodPost, path, body)
}

func (t *trial) qsched(arguments ...string) action {
	return func() string { return t.must(t.command(t.b, 0, arguments...)) }
}

func (t *trial) tool(name string, arguments e2e.Object) action {
	return func() string { return t.must(t.callTool(name, arguments)) }
}

func (t *trial) browse(method, path, form string) action {
	return func() string {
		reply, page, err := t.browser.fetch(method, path, []byte(form))
		t.page = page
		return t.must(reply, err)
	}
}

// open ends when the console's page has arrived.
func (t *trial) open(path string) action { return t.browse(http.MethodGet, path, "") }

// submit sends a form of the console, and ends when the page that it leads to has arrived.
func (t *trial) submit(path string, fields e2e.Object) action {
	form := url.Values{}
	for name, value := range fields {
		form.Set(name, fmt.Sprint(value))
	}
	return t.browse(http.MethodPost, path, form.Encode())
}

// everyPage follows a list to its end, and gives the last page.
func (t *trial) everyPage(list func(cursor string) action) action {
	return func() (page string) {
		for cursor := ""; page == "" || cursor != ""; cursor = gjson.Get(page, "nextCursor").Str {
			page = list(cursor)()
		}
		return page
	}
}

// until asks less often as time goes by, since asking takes the processor from the work.
func (t *trial) until(done func() bool) action {
	return func() string {
		for began := time.Now(); !done(); time.Sleep(max(time.Millisecond, time.Since(began)/50)) {
			if time.Since(began) > 10*time.Minute {
				t.b.Fatal("the work has not ended in ten minutes")
			}
		}
		return ""
	}
}

func (t *trial) awaitRun(id string) action { return t.get("/v1/executions/" + id + "?wait=10m") }

// running triggers a schedule, and gives its ended execution. Conductor's API starts only workflows.
func (t *trial) running(s stored) ways {
	return ways{
		rest: func() string { return t.awaitRun(t.post(s.path+"/trigger", nil).json("id").Str)() },
		cli:  t.qsched("run", s.name, "-o", "json", "--limit", "100"),
		console: t.submit(s.page+"/trigger", nil).then(func() string {
			return t.awaitRun(filepath.Base(t.page)).then(t.open(t.page))()
		}),
		mcp: t.tool("trigger_schedule", e2e.Object{"schedule": s.name, "waitSeconds": 50}),
	}
}

// then adds a last action to each way.
func (w ways) then(last action) ways {
	for via, do := range w {
		w[via] = do.then(last)
	}
	return w
}

// stored is a schedule, with its paths in the REST API, the console and Conductor's API.
type stored struct{ id, name, path, page, conductorPath string }

func storedOf(view gjson.Result) stored {
	id, name := view.Get("id").Str, view.Get("name").Str
	return stored{id, name, "/v1/schedules/" + id, "/schedules/" + id, "/api/scheduler/schedules/" + url.PathEscape(name)}
}

// create makes a schedule. One that an attempt asks for is deleted after it, so that the tenant keeps its size.
func (t *trial) create(fields e2e.Object) stored {
	s := storedOf(t.post("/v1/schedules", fields).json("@this"))
	if t.via != "" {
		t.leftovers = append(t.leftovers, s.path)
	}
	return s
}

// named is empty if there is no such schedule.
func (t *trial) named(name string) gjson.Result {
	return t.get("/v1/schedules?name=" + url.QueryEscape(name)).json("items.0")
}

// made proves that an attempt has made a schedule, which is then deleted.
func (t *trial) made(name string) func(string) bool {
	return func(string) bool {
		view := t.named(name)
		t.leftovers = append(t.leftovers, storedOf(view).path)
		return view.Exists()
	}
}

// holds proves that the REST API now gives a value.
func (t *trial) holds(path, field string, want any) func(string) bool {
	return func(string) bool { return t.get(path).json(field).String() == fmt.Sprint(want) }
}

// count proves how many schedules a filter picks.
func (t *trial) count(filter string, want int) func(string) bool {
	return func(string) bool {
		found := 0
		t.everyPage(func(cursor string) action {
			page := t.get("/v1/schedules?limit=1000&cursor=" + cursor + "&" + filter)()
			found += int(gjson.Get(page, "items.#").Int())
			return func() string { return page }
		})()
		return found == want
	}
}

func (t *trial) tidy() {
	for _, path := range slices.Backward(t.leftovers) {
		if err := t.call(http.MethodDelete, path, nil, nil); err != nil && !strings.Contains(err.Error(), "not_found") {
			t.b.Error(err)
		}
	}
	t.leftovers = nil
}

// file is for the commands that read one.
func (t *trial) file(name, content string) string {
	path := filepath.Join(t.b.TempDir(), name)
	check(t.b, os.WriteFile(path, []byte(content), 0o600))
	return path
}
