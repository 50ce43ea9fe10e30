package bench

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
)

// pageLimit is the longest that a page or a list may take, in milliseconds.
const pageLimit = 100

// BenchmarkLargeTenant times the ways to look at one tenant's 100,000 schedules and million executions.
func BenchmarkLargeTenant(b *testing.B) {
	s := startServer(b)
	for _, database := range []string{"PostgreSQL", "SQLite"} {
		b.Run(database, func(b *testing.B) {
			state := ""
			if database == "PostgreSQL" {
				state = s.newDatabase()
			}
			r := startRig(b, state, s.url)
			p := r.seed(1, scaled(100_000), scaled(1_000_000))
			r.node.Start()
			b.Run("api", func(b *testing.B) { timeLooks(b, database, "API list", r.apiLists(p)) })
			b.Run("console", func(b *testing.B) { timeLooks(b, database, "console page", r.in(b).consolePages(p)) })
			b.Run("cli", func(b *testing.B) { timeLooks(b, database, "command", r.in(b).commands(p)) })
			b.Run("mcp", func(b *testing.B) { timeLooks(b, database, "MCP tool", r.tools(p)) })
		})
	}
}

// look is one request for a page or a list.
type look struct {
	name string
	do   func() error
}

// timeLooks gives each look a line in the table of timings, and the slowest a row in the main table.
func timeLooks(b *testing.B, database, kind string, looks []look) {
	slowest := 0.0
	for _, l := range looks {
		took := timeRounds(b, l.do)
		tenantTimings.add(kind+": "+l.name, database, took)
		slowest = max(slowest, took)
	}
	report(row{fmt.Sprintf("Large tenant on %s: slowest %s", database, kind), "ms", slowest, "limit", pageLimit, 1, lowerIsBetter})
}

func (c caller) look(name, path string) look {
	return look{name, func() error { return c.call(http.MethodGet, path, nil, nil) }}
}

func cursorAt(key string) string {
	return "cursor=" + base64.RawURLEncoding.EncodeToString([]byte(key))
}

// apiLists has each filter at its worst too: when it picks little or nothing, and so cannot stop early.
func (r *rig) apiLists(p population) []look {
	c, one := r.tenants[0], p.scheduleID(p.schedules/2).String()
	day := func(n int) string { return p.since.AddDate(0, 0, n).UTC().Format(time.DateOnly) }
	schedules := func(name, query string) look { return c.look("schedules, "+name, "/v1/schedules?"+query) }
	executions := func(name, query string) look { return c.look("executions, "+name, "/v1/executions?"+query) }
	return []look{
		schedules("first page", ""),
		schedules("deep page", cursorAt("report-f")),
		schedules("common status", "status=ACTIVE"),
		schedules("rare statuses", "status=PAUSED,DISABLED"),
		schedules("absent status", "status=EXPIRED"),
		schedules("failing", "failing=true"),
		schedules("disabled by failures", "autoDisabled=true"),
		schedules("absent owner", "owner=nobody"),
		schedules("common owner, absent status", "status=EXPIRED&owner="+seedOwner),
		schedules("by name", "name="+p.someName()),
		schedules("common text", "q=revenue"),
		schedules("absent text", "q=nowhere"),
		c.look("statistics", "/v1/schedules/"+one+"/executions"),
		c.look("statistics, absent status", "/v1/schedules/"+one+"/executions?status=TIMEOUT"),
		executions("first page", ""),
		executions("deep page", cursorAt(p.executionID(p.executions/100).String())),
		executions("common status", "status=SUCCESS"),
		executions("rare statuses", "status=FAILED,TIMEOUT,UNKNOWN"),
		executions("absent statuses", "status=QUEUED,RUNNING,RETRYING,CANCELLED"),
		executions("an early day", "from="+day(1)+"&to="+day(1)),
		executions("an early day's failures", "status=FAILED&from="+day(1)+"&to="+day(1)),
		executions("before the first", "to="+day(-1)),
		executions("after the last", "from="+day(40)),
		executions("common text", "q=revenue"),
		executions("uncommon text", "q=report-ab"),
		executions("rare text", "q="+p.someName()),
		executions("absent text", "q=nowhere"),
	}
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
	for _, line := range []string{"list", "list nowhere", "list --status paused", "show NAME", "history", "history NAME", "history --status failed", "queries", "calendars"} {
		commands = append(commands, look{"`qsched " + line + "`", func() error {
			_, err := r.tenants[0].command(r.b, 0, strings.Fields(strings.ReplaceAll(line, "NAME", p.someName()))...)
			return err
		}})
	}
	return commands
}

func (r *rig) tools(p population) []look {
	tool := func(name, remark string, arguments e2e.Object) look {
		return look{"`" + name + "`" + remark, func() error {
			_, err := r.tenants[0].callTool(name, arguments)
			return err
		}}
	}
	named := e2e.Object{"schedule": p.someName()}
	return []look{
		tool("list_schedules", "", e2e.Object{}), tool("list_schedules", ", absent text", e2e.Object{"q": "nowhere"}),
		tool("get_schedule", "", named), tool("get_history", "", named),
	}
}
