package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// TestInABrowser has its scenarios take turns at one browser, each in a tenant of its own.
func TestInABrowser(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	b := openBrowser(t, node)
	for _, scenario := range []struct {
		name string
		run  func(*browser, *e2e.Client, *e2e.Node)
	}{
		{"a schedule's life", scheduleLife}, {"hostile text", hostileText}, {"many schedules", manySchedules}, {"backfill and cancel", backfillAndCancel},
		{"an untouched form", untouchedForm}, {"the library", library}, {"every page fits a phone", phoneWidth},
		// Those before must leave the console empty; these have requests refused on purpose.
		{"a workflow", workflowSteps}, {"overtaken", colleagueSavesFirst}, {"nothing typed is lost", nothingLost}, {"another tab", anotherTab},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			b.t = t
			api := node.As(t, scenario.name, "analyst", operator)
			b.visit("/sign-in")
			b.signIn(api)
			scenario.run(b, api, node)
		})
	}
}

func scheduleLife(b *browser, api *e2e.Client, _ *e2e.Node) {
	t := b.t
	b.await("main", "Nothing is on the timetable yet")
	b.click(".empty .primary")
	b.fill("name", "Daily squares")
	b.fill("queryText", "SELECT n, n * nn AS square\nFROM range({{count}}) t(n)")
	b.click("[data-rows=parameters] [data-add-row]")
	b.fill("parameters[].name", "count")
	b.choose("parameters[].type", "INTEGER")
	b.click("[data-ask]")
	b.awaitCount("[name='parameters[].value']:focus[aria-invalid]", 1)
	b.fill("parameters[].value", "120")
	b.click("[data-ask]")
	e2e.Equal(t, "the word at fault", b.await("#trial .blamed", ""), "nn")
	b.fill("queryText", "SELECT n, n * n AS square\nFROM range({{count}}) t(n)")
	b.do(chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.await("#trial", "The first 20 rows")
	b.await(".editor .placeholder", "{{count}}")
	b.fill("name", "Not to be saved")
	b.do(chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.await("#trial", "The first 20 rows")
	b.fill("name", "Daily squares")

	e2e.Equal(t, "the zone offered", b.value("timezone"), viewerZone)
	b.fill("cronExpression", "0 25 * * *")
	b.await("[data-field=cronExpression] .error", "25")
	b.fill("timezone", "europe/london")
	b.fill("cronExpression", "0 9 1 1,7 *")
	b.await("#preview .clock-change", "Clocks go forward 1 h")
	b.awaitCount("#preview li", 5)
	b.awaitCount(".error", 0)
	b.click("#save")
	b.await("h1", "Daily squares")
	b.await(".tile small", ":30:00") // nine o'clock in London, on the viewer's clock
	page := b.path()

	b.click("#trigger")
	b.await("#result", "Rows 1 to 50 of 120")
	b.await("#query header", "in Europe/London")
	b.await("#query .facts", "count120")
	b.await("#result .caption", "square by n")
	b.awaitCount("#result .chart rect", 50)
	b.click("[rel=next]")
	e2e.Equal(t, "the second page's first row", b.await("#result tbody tr", "2500"), "51502500")
	csv := b.download("a[href$=csv]", "*quares*.csv")
	e2e.Equal(t, "the download is whole", strings.HasPrefix(csv, "\uFEFFn,square\r\n0,0\r\n") && strings.HasSuffix(csv, "119,14161\r\n"), true)

	b.click(".up")
	b.click("#edit")
	b.fill("queryText", "SELECT n, n * n * n AS cube\nFROM range({{count}}) t(n)")
	b.click("#save")
	b.await(".toast", "Saved Daily squares")
	b.click(".tabs [href$=revisions]")
	b.await("del", "AS square")
	b.await("ins", "AS cube")

	b.visit("/schedules")
	b.awaitCount(".strip .good", 1)
	b.click(".switch")
	b.await("tbody .status", "Disabled")
	e2e.Equal(t, "the status", api.Get("/v1"+page).Text("status"), "DISABLED")
	b.awaitCount("form[aria-busy]", 0)
	b.do(chromedp.KeyEvent(" ")) // the switch has kept the focus
	b.await("tbody .status", "Active")

	b.click(".name a")
	b.confirm("#delete")
	b.await("main", "Nothing is on the timetable yet")
	api.Do(http.MethodGet, "/v1"+page, nil).Want(http.StatusNotFound)
	b.click(".sidebar form button")
	b.await("h1", "Sign in")
}

func hostileText(b *browser, api *e2e.Client, _ *e2e.Node) {
	const hostile = `</textarea></title>"><img src=x onerror=alert(1)><script>alert(2)</script>&amp;`
	sql := "SELECT '" + hostile + `' AS "<img src=y>", 9223372036854775807 AS big, -9007199254740995 AS small FROM range(2)`
	good := api.Create(e2e.Object{"name": hostile, "description": hostile, "queryText": sql, "parameters": e2e.Object{"p": hostile}})
	bad := api.Create(e2e.Object{"name": "bad " + hostile, "queryText": "SELECT error('" + hostile + "')", "maxRetries": 0})
	succeeded, failed := api.Trigger(good), api.Trigger(bad)
	api.Await(succeeded, schedule.Success)
	api.Await(failed, schedule.Failed)

	for page, place := range map[string]string{
		"/": ".items p", "/schedules": ".name a", "/executions": ".remark",
		pageOf(good): ".listing", pageOf(good) + "/revisions": "ins", pageOf(good) + "/edit": ".editor .literal",
		pageOf(succeeded): ".result td", pageOf(failed): ".failure pre",
	} {
		b.visit(page)
		b.await(place, hostile)
		b.awaitCount("main img, main script", 0)
	}
	b.visit(pageOf(succeeded))
	b.await(".result tbody tr", "9223372036854775807-9007199254740995")
	b.visit(pageOf(good) + "/edit")
	e2e.Equal(b.t, "the SQL in the editor", b.value("queryText"), sql)
	b.click("[data-ask]")
	b.await("#trial tbody tr", hostile+"9223372036854775807-9007199254740995")
	b.click("#save")
	b.await(".toast", hostile)
	b.click("#delete")
	b.await("dialog", hostile)
	b.awaitCount("img:not(.brand img), body script", 0)
}

func manySchedules(b *browser, api *e2e.Client, _ *e2e.Node) {
	api.Create(e2e.Object{"name": "odd one out"})
	for range 55 {
		api.Create(e2e.Object{"description": "herd"})
	}
	b.visit("/schedules")
	b.click(".pages a")
	b.awaitCount("tbody tr", 6)
	b.do(chromedp.KeyEvent("/"))
	b.awaitCount("[name=q]:focus", 1)
	b.fill("q", "ODD")
	b.awaitCount("tbody tr", 1)
	b.fill("q", "herd")
	b.awaitCount("tbody tr", 50)

	b.click("[name=ids]")
	b.do(chromedp.KeyEvent("\r\t\t\t\r")) // to the actions, and past two of them
	b.await(".toast", "Paused 1 schedule")
	b.awaitCount("tbody [data-status=active]", 49)
	b.awaitCount("form[aria-busy]", 0)
	b.click("[data-select-all]")
	b.await(".bulk", "50 selected")
	b.click("[name=all]")
	b.confirm(".bulk [value=delete]")
	b.await("main", "Nothing matches")
	e2e.Equal(b.t, "what is left", api.Get("/v1/schedules").Get("items.#.name").Raw, `["odd one out"]`)
}

func backfillAndCancel(b *browser, api *e2e.Client, _ *e2e.Node) {
	daily := api.Create(e2e.Object{"queryText": "SELECT {{scheduled_date}}", "cronExpression": "0 0 1 1 *"})
	b.visit(pageOf(daily) + "/backfill")
	b.fill("from", "2020-01-01")
	b.fill("to", "2022-01-01")
	b.await(".board", "3 slots")
	b.click("#span .primary")
	b.await("main", "3 succeeded")

	endless := api.Create(e2e.Object{"queryText": "SELECT sum(hash(n)) FROM range(1000000000000) t(n)"})
	b.visit(pageOf(api.Trigger(endless)))
	b.await("h1", "Running")
	b.click("#cancel")
	b.await("h1", "Cancelled")
}

func untouchedForm(b *browser, api *e2e.Client, _ *e2e.Node) {
	api.Post("/v1/calendars", e2e.Object{"name": "holidays", "dates": []string{"2091-12-25"}}).Want(http.StatusCreated)
	full := api.Create(e2e.Object{
		"queryText": "\n  SELECT 1 AS n\r\n", "description": "two\nlines", "intervalSeconds": 5400, "calendar": "holidays", "maxRuns": 9007199254740991,
		"timezone": "America/New_York", "startTime": "2091-11-04T06:30:00.123456Z", "endTime": "2092-01-01", "retryBackoff": 1.5,
		"notificationEmails": "a@example.com, b@example.com", "webhooks": []string{"https://hooks.example/secret-path"}, "storeResults": false,
		"alert": e2e.Object{"when": "THRESHOLD", "column": "n", "operator": "<=", "value": "9007199254740993.10"},
		"parameters": e2e.Object{
			"empty": "", "word": "NULL", "lines": "a\nb", "quoted": "'q'", "big": 9223372036854775807, "yes": true,
			"none": e2e.Object{"type": "DATE", "value": nil}, "price": e2e.Object{"type": "DECIMAL", "value": "1.50"},
		},
	})
	before := api.Get(full)
	b.visit(pageOf(full) + "/edit")
	b.click("#save")
	b.await(".toast", "Saved")
	e2e.Equal(b.t, "the schedule", string(api.Get(full).Body), string(before.Body))

	// What was left to its default follows the SQL.
	b.click("#edit")
	b.fill("queryText", "CREATE TABLE t AS SELECT {{scheduled_date}} AS n")
	b.click("[data-rows=parameters] [data-remove-row]")
	b.click("[data-rows=webhooks] [data-add-row]")
	b.fill("webhooks[].url", "https://hooks.example/another")
	e2e.Equal(b.t, "a credential outlasts the tab", until[bool](b, `() => JSON.stringify(localStorage).includes("another")`), false)
	b.click("#save")
	b.await("dialog", "whsec_")
	b.click("dialog [value=yes]")
	b.await(".toast", "Saved")
	e2e.Equal(b.t, "after the edit", api.Get(full).Get("[access,overlap,parameters.big,parameters.word,webhooks.#]").Raw, `["WRITE","QUEUE","NULL",2]`)
}

func nothingLost(b *browser, api *e2e.Client, node *e2e.Node) {
	b.expectRefusals("422", "401", "412", "net::ERR_")
	const typed = "SELECT {{region}}\n-- an afternoon's work"
	path := api.Create(e2e.Object{"name": "report"})
	isKept := func(after string) {
		b.t.Helper()
		b.await("h1", "Edit the schedule")
		e2e.Equal(b.t, "after "+after, b.value("queryText")+b.value("parameters[].value"), typed+"EMEA")
	}
	b.visit(pageOf(path) + "/edit")
	b.await("#preview", "Every 365 days") // its arrival moves the buttons
	b.fill("queryText", typed)
	b.click("[data-rows=parameters] [data-add-row]")
	b.fill("parameters[].name", "region")
	b.fill("parameters[].value", "EMEA")
	b.fill("failureEmails", "not an address")
	b.click("#save")
	b.await("[data-field=failureEmails] .error", "is not a mail address")
	b.awaitCount("[name=failureEmails]:focus[aria-invalid]", 1)
	isKept("a refusal")
	b.fill("failureEmails", "analyst@example.com")

	b.do(chromedp.Reload())
	b.await("[data-restored]", "It has not been saved")
	isKept("a reload")
	b.click("#menu [href='/calendars']")
	b.await("h1", "Calendars")
	b.do(chromedp.Evaluate[chromedp.Void](`sessionStorage.clear(); history.back()`))
	isKept("the back button, with only what a new tab would have")

	node.Stop()
	b.click("#save")
	b.await("[data-problem]", "did not answer")
	node.Start()

	api.Do(http.MethodPatch, path, e2e.Object{"priority": 2}).Want(http.StatusOK)
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	must(b.t, err)
	b.click("#save")
	b.await("[data-problem]", "Your sign-in has ended")
	b.click("[data-problem] a")
	b.signIn(api)
	isKept("signing in again")
	b.await("[data-overtaken]", "A newer version")

	b.click("#save")
	b.await("[data-problem]", "changed while you were editing")
	isKept("a stale revision")
	b.click("#save")
	b.await(".toast", "Saved report")
	saved := api.Get(path)
	e2e.Equal(b.t, "both changes", saved.Text("queryText")+saved.Text("parameters.region")+saved.Text("priority"), typed+"EMEA2")
	b.click("#edit")
	b.awaitCount("[data-restored][hidden]", 1)
}
