package conductor

import (
	"net/http"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	t.Parallel()
	c := ownerOf(t, e2e.Start(t, e2e.Embedded(t)))
	c.register("w")
	refused := func(path, body, field, word string) {
		t.Helper()
		r := c.want(http.StatusBadRequest, http.MethodPost, path, body)
		holds(t, r.Get(`validationErrors.#(path=="`+field+`").message`).Str, word)
	}
	const nap = `{"taskReferenceName":"b","type":"WAIT","inputParameters":{"duration":"1s"}}`
	for _, task := range []struct{ fields, field, word string }{
		{`"type":"SUB_WORKFLOW"`, "tasks[0].type", "SUB_WORKFLOW"},
		{`"type":"FORK_JOIN","forkTasks":[[` + nap + `,{"taskReferenceName":"c"}]]`, "tasks[0].forkTasks[0][1].type", "SIMPLE"},
		{`"type":"FORK_JOIN","forkTasks":[[` + nap + `]]},{"taskReferenceName":"j","type":"JOIN"`, "tasks[1].joinOn", "add b"},
		{`"type":"JOIN"`, "tasks[0].type", "FORK_JOIN"},
		{`"type":"WAIT"`, "tasks[0].inputParameters.duration", "signals"},
		{`"type":"WAIT","optional":true`, "tasks[0].optional", "optional"},
		{`"type":"WAIT","retryCount":2`, "tasks[0].retryCount", "retryCount"},
		{`"type":"WAIT","inputParameters":{"duration":"${PATH}"}`, "tasks[0].inputParameters.duration", "${PATH}"},
		{`"type":"WAIT","inputParameters":{"duration":"${x.output.a[*]}"}`, "tasks[0].inputParameters.duration", "INLINE"},
		{`"type":"WAIT","inputParameters":{"duration":"${x.output.a}"}`, "tasks[0].inputParameters", "no step named x"},
		{`"type":"HTTP","inputParameters":{"uri":"${workflow.input.url}"}`, "tasks[0].inputParameters.http_request.uri", "host"},
		{`"type":"INLINE","inputParameters":{"evaluatorType":"python","expression":"1"}`, "tasks[0].inputParameters.evaluatorType", "python"},
		{`"type":"DO_WHILE","loopCondition":"if (","loopOver":[` + nap + `]`, "tasks[0].loopCondition", "SyntaxError"},
		{`"type":"JDBC","inputParameters":{"type":"PROCEDURE","statement":"CALL p()"}`, "tasks[0].inputParameters.type", "PROCEDURE"},
		{`"type":"JDBC","inputParameters":{"type":"SELECT","statement":"SELECT ${workflow.input.a}"}`, "tasks[0].inputParameters.statement", "parameters"},
		{`"type":"JDBC","inputParameters":{"type":"SELECT","statement":"SELECT ?"}`, "tasks[0].inputParameters.parameters", "list of 1"},
	} {
		refused("/metadata/workflow", `{"name":"x","tasks":[{"taskReferenceName":"a",`+task.fields+`}]}`, task.field, task.word)
	}
	refused("/metadata/workflow", `{"name":"x","failureWorkflow":"f","tasks":[`+nap+`]}`, "failureWorkflow", "failureWorkflow")
	refused("/metadata/workflow", `{"name":"x","tasks":7}`, "tasks", "number")
	refused("/workflow", `{"name":"w","idempotencyKey":"k"}`, "idempotencyKey", "idempotencyKey")
	refused(schedules, yearly("s", "w", `"cronExpression":"0 61 * * * *"`), "cronExpression", "61")
	refused(schedules, yearly("s", "w", `"zoneId":"Mars/Olympus"`), "zoneId", "Mars")
	refused(schedules, yearly("s", "w", `"cronSchedules":[{},{}]`), "cronSchedules", "one cron")
	refused(schedules, yearly("s", "w", `"scheduleEndTime":1900000000`), "scheduleEndTime", "not seconds")
	refused(schedules, yearly("s", "w", `"cronExpression":""`), "cronExpression", "six fields")
	refused(schedules, yearly("s", "none"), "startWorkflowRequest.name", "none")
	refused(schedules, yearly("search", "w"), "name", "route")
	refused(schedules, yearly("On demand: w", "w"), "name", "on demand")
	for _, body := range []string{"{", "[]", "", yearly("s", "w", `"scheduleEndTime":"soon"`), yearly(`s\u0000`, "w")} {
		c.want(http.StatusBadRequest, http.MethodPost, schedules, body)
	}
	for _, path := range []string{"/nextFewSchedules", "/search/executions?sort=size", "/schedules/search?size=-1", "/schedules/%00"} {
		c.want(http.StatusBadRequest, http.MethodGet, "/scheduler"+path, "")
	}
	c.want(http.StatusBadRequest, http.MethodPut, "/scheduler/bulk/resume", "[]")
}

func TestAccess(t *testing.T) {
	onEachStore(t, func(t *testing.T, node *e2e.Node) {
		owner := ownerOf(t, node)
		owner.register("w")
		saved := yearly("owned", "w", `"paused":true`)
		owner.post(schedules, saved)
		run := owner.post("/workflow", `{"name":"w","input":{"n":7}}`).body
		owner.ended(run, "COMPLETED")
		owner.v1.Await(owner.v1.Trigger("/v1/schedules/"+owner.v1.Get("/v1/schedules?name=owned").Text("items.0.id")), schedule.Success)
		before := owner.get(schedules + "/owned").body

		cookie := owner
		cookie.header = http.Header{"Cookie": {"X-Authorization=" + owner.header.Get("X-Authorization")}}
		stranger := as(t, node, "globex", "owner", schedule.Operator)
		callers := []client{cookie, stranger, as(t, node, "acme", "nobody", schedule.NoRole), as(t, node, "acme", "viewer", schedule.Viewer), as(t, node, "acme", "colleague", schedule.Editor)}
		for _, row := range []struct {
			call, body string
			// statuses are for no token, another tenant, no role, a viewer and a colleague.
			statuses [5]int
		}{
			{"GET " + schedules, "", [5]int{401, 200, 403, 200, 200}},
			{"GET " + schedules + "/search", "", [5]int{401, 200, 403, 200, 200}},
			{"GET " + schedules + "/owned", "", [5]int{401, 404, 403, 200, 200}},
			{"GET " + schedules + "/owned/pause", "", [5]int{401, 404, 403, 403, 403}},
			{"PUT " + schedules + "/owned/resume", "", [5]int{401, 404, 403, 403, 403}},
			{"DELETE " + schedules + "/owned", "", [5]int{401, 200, 403, 403, 403}},
			{"POST " + schedules, yearly("owned", "w"), [5]int{401, 400, 403, 403, 403}},
			{"PUT /scheduler/bulk/pause", `["owned"]`, [5]int{401, 200, 403, 403, 200}},
			{"PUT /scheduler/bulk/resume", `["owned"]`, [5]int{401, 200, 403, 403, 200}},
			{"GET /scheduler/nextFewSchedules?cronExpression=0+0+0+*+*+*", "", [5]int{401, 200, 403, 200, 200}},
			{"GET /scheduler/search/executions", "", [5]int{401, 200, 403, 200, 200}},
			{"GET /workflow/" + run, "", [5]int{401, 404, 403, 200, 200}},
			{"POST /workflow", `{"name":"w"}`, [5]int{401, 404, 403, 403, 200}},
			{"POST /metadata/workflow?overwrite=true", definition("w"), [5]int{401, 200, 403, 403, 403}},
		} {
			method, path, _ := strings.Cut(row.call, " ")
			for i, caller := range callers {
				r := caller.want(row.statuses[i], method, path, row.body)
				if i == 1 && method == http.MethodGet && r.status == http.StatusOK && strings.Contains(r.body, "owned") || strings.Contains(r.body, `"got":7`) {
					t.Errorf("%s showed caller %d too much: %s", row.call, i, r.body)
				}
			}
		}
		e2e.Equal(t, "the schedule, after all that", owner.get(schedules+"/owned").body, before)
		// A colleague has started it, which must not keep its author from changing it.
		owner.post("/metadata/workflow?overwrite=true", strings.Replace(definition("w"), "0s", "1s", 1))

		token := owner.header.Get("X-Authorization")
		cookie.want(http.StatusUnauthorized, http.MethodPost, "/token", `{"keyId":"any","keySecret":"wrong"}`)
		e2e.Equal(t, "the token", cookie.post("/token", `{"keyId":"any","keySecret":"`+token+`"}`).Get("token").Str, token)
		owner.header = owner.v1.Header
		owner.get(schedules)
		owner.header = owner.v1.With("X-Tenant-ID", "globex").Header
		owner.want(http.StatusForbidden, http.MethodGet, schedules, "")
	})
}
