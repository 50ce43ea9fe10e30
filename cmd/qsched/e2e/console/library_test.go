package console

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func (b *browser) save(notice string) {
	b.t.Helper()
	b.click("#save")
	b.await(".toast", notice)
}

func (b *browser) upload(name, content string) {
	b.t.Helper()
	file := filepath.Join(b.downloads, name)
	must(b.t, os.WriteFile(file, []byte(content), 0o600))
	b.do(chromedp.SetUploadFiles(chromedp.CSS(named(name)), []string{file}))
}

func library(b *browser, api *e2e.Client, _ *e2e.Node) {
	t := b.t
	b.visit("/saved-queries/new")
	b.fill("name", "Answer")
	b.fill("queryText", "SELECT 42")
	b.save("Saved Answer")
	b.click("[href*=savedQueryId]")
	b.await("h1", "New schedule")
	b.fill("name", "Shared")
	b.click("[name=scheduleType][value=WEEKLY]")
	e2e.Equal(t, "the start offered", strings.HasSuffix(b.value("startTime"), "T09:00"), true)
	b.click("[name=scheduleType][value=INTERVAL]")
	e2e.Equal(t, "an interval's start", b.value("startTime"), "")
	b.fill("interval", "2")
	b.choose("unit", "86400")
	b.await("#preview", "Every 2 days")
	b.save("Saved Shared")
	b.await(".listing", "SELECT 42")

	b.visit("/calendars/new")
	b.fill("name", "new")
	b.fill("dates", "December 25, 2091\n2091/12/26,")
	b.upload("ical", "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART;VALUE=DATE:20910101\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n")
	b.save("with 3 dates")
	b.click("tbody a")
	e2e.Equal(t, "the dates", b.value("dates"), "2091-01-01\n2091-12-25\n2091-12-26")

	b.visit("/data-sources/new")
	b.fill("name", "EU sales")
	b.fill("url", "postgres://report:hunter2@"+closedAddress(t)+"/sales")
	b.save("Saved EU sales")
	b.click("tbody button")
	b.await(".toast.bad", "did not answer")
	b.click("tbody a")
	e2e.Equal(t, "the password is shown", strings.Contains(b.value("url"), "hunter2"), false)
	b.confirm("#delete")
	b.await(".toast", "deleted")

	b.visit("/transfer")
	exported := b.download("[href$=export]", "qsched.yaml")
	b.upload("file", strings.Replace(exported, "name: Shared", "name: Copy", 1))
	b.await(".editor pre", "name: Copy")
	b.fill("document", strings.Replace(b.value("document"), "name: Copy", "name: Mended", 1))
	b.click("[data-ask]")
	b.await("#report", "1 to create, 0 to update")
	b.await("#report", "Mended")
	b.save("1 created")
	b.awaitCount("tbody tr", 2)

	b.visit("/admin")
	b.fill("maxSchedules", "7")
	b.fill("allowedMailDomains", "example.com, example.org")
	b.fill("maxResultBytes", "2 GiB")
	b.click("[action*=tenants] .primary")
	b.await("main", "2 of 7 used")
	b.await("main", "of 2.0 GiB used")
	e2e.Equal(t, "the domains", api.Get("/v1/admin/tenants/the%20library").Get("allowedMailDomains").Raw, `["example.com","example.org"]`)

	b.visit("/reference")
	b.click("details:has(#createSchedule) summary")
	b.click("#createSchedule a[href='#object-Schedule']")
	b.await("#object-Schedule", "ScheduleDefinition")
}

const workflowYAML = `name: load
inputs: {regions: null}
steps:
  - name: both
    parallel:
      - [{name: nap, wait: 500ms}]
      - [{name: count, script: "$.n", with: {n: "{{regions}}"}}]
  - name: report
    sql: SELECT missing
  - name: never
    wait: WAIT
`

func workflowSteps(b *browser, api *e2e.Client, _ *e2e.Node) {
	b.expectRefusals("422")
	b.visit("/workflows/new")
	b.fill("document", workflowYAML)
	b.click("#save")
	b.await(".error", "Line 11, steps[2].wait")
	b.fill("document", strings.Replace(workflowYAML, "WAIT", "1s", 1))
	b.save("Saved version 1 of load")
	e2e.Equal(b.t, "the editor pins a step's access", strings.Contains(b.value("document"), "access"), false)

	b.click("[href*=workflowName]")
	b.await("h1", "New schedule")
	b.fill("name", "Load")
	b.click("[data-rows=parameters] [data-add-row]")
	b.fill("parameters[].name", "regions")
	b.choose("parameters[].type", "JSON")
	b.fill("parameters[].value", `["EMEA", 7]`)
	b.save("Saved Load")
	page := b.path()
	b.click("#edit")
	b.await("h1", "Edit the schedule")
	b.save("Saved Load")
	e2e.Equal(b.t, "the schedule", api.Get("/v1"+page).Get("[revision,parameters]").Raw, `[1,{"regions":["EMEA",7]}]`)

	b.click("#trigger")
	b.await("#steps .failure", "missing")
	b.awaitCount("#steps [data-status=success]", 3)
	b.awaitCount("#steps .timeline rect", 4)
	b.await("#steps li:last-child", "Not begun")
	b.click("#steps li:nth-child(3) summary")
	b.await("#steps li:nth-child(3) pre", "EMEA")
}

func colleagueSavesFirst(b *browser, api *e2e.Client, _ *e2e.Node) {
	b.expectRefusals("412")
	api.Post("/v1/calendars", e2e.Object{"name": "closed", "dates": []string{"2091-12-25"}}).Want(http.StatusCreated)
	source := e2e.Object{"name": "sales", "engineType": "POSTGRES", "url": "postgres://report@" + closedAddress(b.t) + "/sales"}
	api.Post("/v1/data-sources", source).Want(http.StatusCreated)
	source["maxConcurrency"] = 2
	for _, form := range []struct {
		page, path, field, mine string
		theirs                  e2e.Object
	}{
		{"/calendars/named/closed", "/v1/calendars/closed", "description", "mine", e2e.Object{"name": "closed", "dates": []string{"2091-12-26"}}},
		{"/data-sources/named/sales", "/v1/data-sources/sales", "maxConcurrency", "3", source},
		{"/admin", "/v1/admin/tenants/overtaken", "share", "3", e2e.Object{"share": 2}},
	} {
		save := "form:has(" + named("revision") + ") .primary"
		b.visit(form.page)
		b.fill(form.field, form.mine)
		theirs := api.Do(http.MethodPut, form.path, form.theirs).Want(http.StatusOK).Text(form.field)
		b.click(save)
		b.await("[data-problem]", "changed while you were editing")
		e2e.Equal(b.t, form.path+", after the refusal", api.Get(form.path).Text(form.field), theirs)
		b.click(save)
		b.await(".toast", "aved")
		e2e.Equal(b.t, form.path+", after saving again", api.Get(form.path).Text(form.field), form.mine)
	}
}

func phoneWidth(b *browser, api *e2e.Client, _ *e2e.Node) {
	long := strings.Repeat("unbroken", 20)
	path := api.Create(e2e.Object{"name": long, "description": long, "queryText": "SELECT '" + long + "' AS a, 1 AS " + long + " FROM range(3)"})
	execution := api.Trigger(path)
	api.Await(execution, schedule.Success)
	b.do(chromedp.EmulateViewport(360, 740))
	defer b.do(chromedp.EmulateViewport(width, height))
	fill := strings.NewReplacer("/schedules/:id", pageOf(path), "/executions/:id", pageOf(execution))
	for _, row := range accessTable {
		page, isPage := strings.CutPrefix(fill.Replace(row.route), "GET ")
		if isPage && !strings.Contains(page, ":") && !strings.HasSuffix(page, "download") && !strings.HasSuffix(page, "export") {
			b.visit(page)
			e2e.Equal(b.t, page+" is too wide by", until[int](b, `() => document.documentElement.scrollWidth - document.documentElement.clientWidth`), 0)
		}
	}
	b.click(".menu-button")
	b.click("#menu [href='/executions']")
	b.await("h1", "Executions")
}
