package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"

	"qsched/cmd/qsched/e2e"
)

func (c caller) token() string { return strings.TrimPrefix(c.header.Get("Authorization"), "Bearer ") }

// signIn returns a caller that has the console's cookies in place of a token.
func (r *rig) signIn(c caller) caller {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(c.url+"/sign-in", url.Values{"token": {c.token()}})
	check(r.b, err)
	check(r.b, response.Body.Close())
	signedIn := http.Request{Header: http.Header{}}
	for _, cookie := range response.Cookies() {
		signedIn.AddCookie(cookie)
	}
	c.header = signedIn.Header
	overview, err := c.send(http.MethodGet, "/", nil)
	check(r.b, err)
	if check(r.b, overview.Body.Close()); overview.Request.URL.Path != "/" {
		r.b.Fatalf("signing in led to %s", overview.Request.URL)
	}
	return c
}

// consolePages are timed until their HTML has arrived.
func (r *rig) consolePages(p population) (pages []look) {
	c, one := r.signIn(r.tenants[0]), "/schedules/"+p.scheduleID(p.schedules/2).String()
	for _, page := range [][2]string{
		{"overview", "/"},
		{"schedules", "/schedules"}, {"schedules, absent text", "/schedules?q=nowhere"}, {"schedules, paused", "/schedules?status=paused"},
		{"schedules, failing", "/schedules?status=failing"},
		{"a schedule", one}, {"its failures", one + "?status=failed,timeout,unknown"}, {"its editor", one + "/edit"}, {"its revisions", one + "/revisions"}, {"its backfill", one + "/backfill"},
		{"a new schedule", "/schedules/new"},
		{"executions", "/executions"}, {"executions, failed", "/executions?status=failed,timeout,unknown"},
		{"executions, unfinished", "/executions?status=queued,running,retrying"}, {"executions, uncommon text", "/executions?q=report-ab"},
		{"an execution", "/executions/" + p.executionID(p.executions/2).String()},
		{"saved queries", "/saved-queries"}, {"workflows", "/workflows"}, {"calendars", "/calendars"}, {"data sources", "/data-sources"},
		{"export and import", "/transfer"}, {"workers and quotas", "/admin"}, {"API reference", "/reference"},
	} {
		pages = append(pages, c.look(page[0], page[1]))
	}
	return pages
}

// commands are timed from the start of their process to its end.
func (r *rig) commands(p population) (commands []look) {
	c, binary := r.tenants[0], e2e.Binary(r.b)
	for _, line := range []string{"list", "list nowhere", "list --status paused", "show NAME", "history", "history NAME", "history --status failed", "queries", "calendars"} {
		commands = append(commands, look{"`qsched " + line + "`", func() error {
			command := exec.Command(binary, strings.Fields(strings.ReplaceAll(line, "NAME", p.someName()))...)
			command.Env = e2e.Settings{"URL": c.url, "TOKEN": c.token()}.Environment()
			if output, err := command.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w: %s", line, err, output)
			}
			return nil
		}})
	}
	return commands
}

func (r *rig) tools(p population) []look {
	c := r.tenants[0]
	c.header = c.header.Clone()
	c.header.Set("Content-Type", "application/json")
	c.header.Set("Accept", "application/json, text/event-stream")
	tool := func(name, remark string, arguments e2e.Object) look {
		return look{"`" + name + "`" + remark, func() error {
			var reply struct{ Result *struct{ IsError bool } }
			err := c.call(http.MethodPost, "/mcp", e2e.Object{
				"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": e2e.Object{"name": name, "arguments": arguments},
			}, &reply)
			if err == nil && (reply.Result == nil || reply.Result.IsError) {
				err = fmt.Errorf("%s was refused", name)
			}
			return err
		}}
	}
	named := e2e.Object{"schedule": p.someName()}
	return []look{
		tool("list_schedules", "", e2e.Object{}), tool("list_schedules", ", absent text", e2e.Object{"q": "nowhere"}),
		tool("get_schedule", "", named), tool("get_history", "", named),
	}
}
