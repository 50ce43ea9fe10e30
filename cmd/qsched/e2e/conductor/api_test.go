package conductor

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestRoutes(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *e2e.Node) {
		for name, test := range map[string]func(client){
			"schedules": scheduleRoutes, "history": historyRoutes, "versions": versions, "at once": atOnce, "deletion": deletion,
		} {
			t.Run(name, func(t *testing.T) { test(as(t, node, name, "owner", schedule.Admin)) })
		}
	})
}

func scheduleRoutes(c client) {
	t := c.t
	c.register("load")
	c.register("other")
	created := c.post(schedules, `{"name":"Nightly","description":"d","cronExpression":"0 0 9 * * MON-FRI","zoneId":"America/New_York",
		"scheduleStartTime":0,"scheduleEndTime":"4102444800000","paused":true,"pausedReason":"not yet","novel":1,
		"startWorkflowRequest":{"name":"load","version":1,"priority":99,"correlationId":"c","taskToDomain":{},"input":{"aB":{"id":9007199254740993}}}}`)
	e2e.Equal(t, "the saved schedule", created.Get(`[paused,pausedReason,scheduleStartTime,scheduleEndTime,cronSchedules,createdBy,startWorkflowRequest]`).Raw,
		`[true,"not yet",4102444800000,[],"owner",{"name":"load","version":1,"input":{"aB":{"id":9007199254740993}},"correlationId":"c","priority":99}]`)
	e2e.Equal(t, "as /v1 has it", c.v1.Get("/v1/schedules").Get("items.0.[cronDialect,overlap,maxRetries,disableAfterFailures,catchUp,workflowName]").Raw,
		`["SPRING","ALLOW",0,0,"LATEST","load"]`)
	replaced := c.post(schedules, yearly("Nightly", "load"))
	e2e.Equal(t, "the replaced schedule", replaced.Get("[createTime,description,paused,zoneId]").Raw, `[`+created.Get("createTime").Raw+`,false,"UTC"]`)

	c.post(schedules, yearly("a/b", "other"))
	c.addSource()
	c.v1.Create(e2e.Object{"name": "plain", "dataSource": "db"})
	c.post("/workflow", `{"name":"load"}`)
	for _, method := range []string{http.MethodGet, http.MethodPut} {
		c.want(http.StatusNotFound, method, schedules+"/a%2Fb/resume", "")
		c.want(http.StatusOK, method, schedules+"/a%2Fb/pause?reason=why", "")
		e2e.Equal(t, "the reason", c.get(schedules+"/a%2Fb").Get("pausedReason").Str, "why")
		c.want(http.StatusOK, method, schedules+"/a%2Fb/resume", "")
	}
	bulk := c.want(http.StatusOK, http.MethodPut, "/scheduler/bulk/pause", `["Nightly","none","plain",""]`)
	e2e.Equal(t, "the bulk pause", bulk.Get("[bulkSuccessfulResults,bulkErrorResults.@keys]").Raw, `[["Nightly"],["","none","plain"]]`)
	for query, want := range map[string]string{
		"": `[2,["a/b","Nightly"]]`, "paused=TRUE": `[1,["Nightly"]]`, "paused=false": `[1,["a/b"]]`, "start=1&size=1&freeText=*": `[2,["Nightly"]]`,
		"scheduleName=IGHT": `[1,["Nightly"]]`, "workflowName=other": `[1,["a/b"]]`, "workflowName=oth": `[0,[]]`,
	} {
		e2e.Equal(t, "search?"+query, c.get(schedules+"/search?"+query).Get("[totalHits,results.#.name]").Raw, want)
	}
	e2e.Equal(t, "the list", c.get(schedules+"?workflowName=load").Get("#.name").Raw, `["Nightly"]`)
	e2e.Equal(t, "the preview", c.get("/scheduler/nextFewSchedules?cronExpression=0+0+*+*+*+*&limit=9&scheduleStartTime=4102444800000&scheduleEndTime=4102448400000").body,
		`[4102444800000,4102448400000]`)

	c.want(http.StatusConflict, http.MethodPost, schedules, yearly("plain", "load"))
	for range 2 {
		c.want(http.StatusOK, http.MethodDelete, schedules+"/Nightly", "")
	}
	c.want(http.StatusNotFound, http.MethodGet, schedules+"/Nightly", "")
}

func historyRoutes(c client) {
	c.register("alpha")
	c.register("beta")
	var ids []string
	for _, name := range []string{"one", "two", "one"} {
		c.post(schedules, yearly(name, map[string]string{"one": "beta", "two": "alpha"}[name]))
		run := c.v1.Trigger("/v1/schedules/" + c.v1.Get("/v1/schedules?name="+name).Text("items.0.id"))
		ids = append(ids, c.v1.Await(run, schedule.Success).Text("id"))
	}
	c.ended(c.post("/workflow", `{"name":"alpha"}`).body, "COMPLETED")
	for _, search := range []struct{ query, more, want string }{
		{"", "", "3: one two one"},
		{"", "&sort=workflowName:asc,executionTime&size=2", "3: two one"},
		{"", "&sort=scheduleName:ASC,state&start=2", "3: two"},
		{"", "&freeText=tw", "1: two"},
		{"scheduleName IN (one,none) AND state IN (EXECUTED,FAILED)", "", "2: one one"},
		{"two", "", "1: two"},
		{"state IN (POLLED)", "", "0: "},
		{"workflowName=lph AND scheduledTime>1000", "", "1: two"},
		{"scheduledTime<1000", "", "0: "},
		{"executionId='" + ids[1] + "'", "", "1: two"},
		{"executionId=x", "", "0: "},
	} {
		found := c.get("/scheduler/search/executions?query=" + url.QueryEscape(search.query) + search.more)
		e2e.Equal(c.t, search.query+search.more, found.Get("totalHits").Raw+": "+strings.Join(texts(found.Get("results.#.scheduleName")), " "), search.want)
	}
}

func versions(c client) {
	version := func(number int, says string) string {
		return fmt.Sprintf(`{"name":"w","version":%d,"tasks":[{"taskReferenceName":"say","type":"INLINE","inputParameters":{"expression":"'%s'"}}]}`, number, says)
	}
	says := func(request string) string {
		return c.ended(c.post("/workflow", request).body, "COMPLETED").Get("output.result").Str
	}
	c.post("/metadata/workflow", version(1, "first"))
	c.post("/metadata/workflow", version(7, "seventh"))
	c.want(http.StatusConflict, http.MethodPost, "/metadata/workflow", version(1, "again"))
	e2e.Equal(c.t, "version 1, then the newest", says(`{"name":"w","version":1}`)+" "+says(`{"name":"w"}`), "first seventh")
	c.post("/metadata/workflow?overwrite=true", version(1, "again"))
	e2e.Equal(c.t, "versions 1 and 7", says(`{"name":"w","version":1}`)+" "+says(`{"name":"w","version":"7"}`), "again seventh")
	c.want(http.StatusNotFound, http.MethodPost, "/workflow", `{"name":"w","version":2}`)
	for i, started := range c.together(12, "/workflow", func(i int) string { return fmt.Sprintf(`{"name":"w","version":%d}`, 1+i%2*6) }) {
		e2e.Equal(c.t, "versions started together", c.ended(started.body, "COMPLETED").Get("output.result").Str, []string{"again", "seventh"}[i%2])
	}

	c.v1.Post("/v1/workflows", `{"name":"native","inputs":{"n":null},"steps":[{"script":"input.n + 1"}],"outputs":{"result":"{{steps.script1}}!"}}`).Want(http.StatusCreated)
	e2e.Equal(c.t, "a workflow of our own", says(`{"name":"native","input":{"n":1}}`), "2!")
	c.want(http.StatusBadRequest, http.MethodPost, "/workflow", `{"name":"native"}`)
}

func deletion(c client) {
	c.post("/metadata/workflow", strings.Replace(definition("w"), "0s", "${workflow.input.nap}", 1))
	c.ended(c.post("/workflow", `{"name":"w","input":{"nap":"0s"}}`).body, "COMPLETED")
	running := c.post("/workflow", `{"name":"w","input":{"nap":"1h"}}`).body
	refused := func(cause string) {
		c.t.Helper()
		holds(c.t, string(c.v1.Do(http.MethodDelete, "/v1/workflows/w", nil).Want(http.StatusConflict).Body), cause)
	}
	refused("has not ended")
	c.v1.Post("/v1/executions/"+running+"/cancel", nil).Want(http.StatusOK)
	c.post(schedules, yearly("nightly", "w"))
	refused("nightly")
	c.ended(running, "TERMINATED")

	c.want(http.StatusOK, http.MethodDelete, schedules+"/nightly", "")
	c.v1.Do(http.MethodDelete, "/v1/workflows/w", nil).Want(http.StatusNoContent)
	e2e.Equal(c.t, "schedules left", c.v1.Get("/v1/schedules").Text("items.#"), "0")
}

// together sends the requests at the same moment.
func (c client) together(count int, path string, body func(i int) string) []reply {
	replies, begin := make([]reply, count), make(chan struct{})
	var sending sync.WaitGroup
	for i := range count {
		sending.Go(func() { <-begin; replies[i] = c.try(http.MethodPost, path, body(i)) })
	}
	close(begin)
	sending.Wait()
	for _, r := range replies {
		if r.status != http.StatusOK {
			c.t.Fatalf("POST %s: %d %s", path, r.status, r.body)
		}
	}
	return replies
}

func atOnce(c client) {
	const count = 25
	c.together(count, "/metadata/workflow?overwrite=true", func(int) string { return definition("w") })
	saves := c.together(count, schedules, func(i int) string { return yearly("same", "w", fmt.Sprintf(`"description":"%d"`, i)) })
	e2e.Equal(c.t, "schedules and revisions", c.v1.Get("/v1/schedules").Get("items.#.revision").Raw, fmt.Sprintf("[%d]", count))
	for _, saved := range saves {
		e2e.Equal(c.t, "createTime", saved.Get("createTime").Raw, saves[0].Get("createTime").Raw)
	}

	for i, started := range c.together(count, "/workflow", func(i int) string { return fmt.Sprintf(`{"name":"w","input":{"n":%d}}`, i) }) {
		holds(c.t, started.contentType, "text/plain")
		e2e.Equal(c.t, "its own input and output", c.ended(started.body, "COMPLETED").Get("[input,output]").Raw, fmt.Sprintf(`[{"n":%d},{"got":%[1]d}]`, i))
	}
	e2e.Equal(c.t, "schedules, with the one for starts", c.v1.Get("/v1/schedules").Text("items.#"), "2")
}

func TestTasks(t *testing.T) {
	t.Parallel()
	c := as(t, e2e.Start(t, e2e.Embedded(t)), "acme", "owner", schedule.Admin)
	c.addSource()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"uri":%q,"key":%q,"type":%q,"body":%s}`, r.RequestURI, r.Header.Get("X-Api-Key"), r.Header.Get("Content-Type"), body)
	}))
	defer echo.Close()
	jdbc := func(name, kind, statement, parameters string) string {
		return fmt.Sprintf(`{"taskReferenceName":%q,"type":"JDBC","inputParameters":{"connectionId":"db","type":%q,"statement":%q,"parameters":[%s]}},`, name, kind, statement, parameters)
	}
	c.post("/metadata/workflow", `{"name":"w","inputTemplate":{"pick":"who"},"tasks":[`+
		jdbc("make", "UPDATE", "CREATE TABLE people (who text, id bigint)", "")+
		jdbc("add", "UPDATE", "INSERT INTO people VALUES (?, ?), ('why?', 2)", `"Dr ${workflow.input.who}","${workflow.input.id}"`)+
		jdbc("read-back", "SELECT", "SELECT * FROM people ORDER BY id DESC", "")+`
		{"taskReferenceName":"past","type":"WAIT","inputParameters":{"until":"2020-01-01 10:00"}},
		{"taskReferenceName":"send","type":"HTTP","inputParameters":{"http_request":{"uri":"`+echo.URL+`/${workflow.input.who}","method":"POST","readTimeOut":60000,
			"headers":{"x-api-key":"s3cret"},"body":{"row":"${read-back.output.result[0]}","text":"{{x}} $${y} ${workflow.input.none}"}}}}],
		"outputParameters":{"added":"${add.output.update_count}","echo":"${send.output.response.body}",
			"picked":"${read-back.output.result[1].${workflow.input.pick}}","id":"${workflow.correlationId}"}}`)
	run := c.ended(c.post("/workflow", `{"name":"w","correlationId":"c1","input":{"who":"O'Hara","id":9007199254740993}}`).body, "COMPLETED")
	e2e.Equal(t, "the output", run.Get("output").Raw, `{"added":2,"echo":{"uri":"/O%27Hara","key":"s3cret","type":"application/json",`+
		`"body":{"row":{"who":"Dr O'Hara","id":9007199254740993},"text":"{{x}} ${y} null"}},"id":"c1","picked":"why?"}`)
	holds(t, c.v1.Get("/v1/workflows/w").Text("steps.4.secretHeaders.X-Api-Key"), "redacted-")

	c.post("/metadata/workflow", `{"name":"slow","timeoutPolicy":"TIME_OUT_WF","timeoutSeconds":1,
		"tasks":[{"taskReferenceName":"nap","type":"WAIT","inputParameters":{"duration":"1d 2h"}}]}`)
	c.ended(c.post("/workflow", `{"name":"slow"}`).body, "TIMED_OUT")
}
