package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

const (
	revenue = `{"name": "Daily Revenue", "dataSource": "db", "cronExpression": "0 6 1 1 *", "timezone": "Europe/Paris",
		"queryText": "SELECT {{big}} + n AS total FROM generate_series(0, 249) AS n", "parameters": {"big": 9007199254740993}}`
	load = `{"name": "load", "inputs": {"n": 1}, "steps": [{"parallel": [[{"name": "count", "sql": "SELECT {{n}} AS n", "dataSource": "db", "result": true}],
		{"name": "bulky", "script": "'x'.repeat(70000)"}]}]}`
	loading = `{"name": "Loading", "workflowName": "load", "cronExpression": "0 6 1 1 *"}`
)

func TestEveryTool(t *testing.T) {
	bothWays(t, func(s site) {
		owner := s.as("acme", "owner", schedule.Editor)
		owner.expect("preview_schedule", `{"cronExpression": "0 6 * * MON", "timezone": "europe/paris", "after": "2031-03-20", "count": 2}`,
			"times", `["2031-03-24T05:00:00Z","2031-03-31T04:00:00Z"]`)
		id := owner.expect("create_schedule", revenue, "owner", "owner").Get("id").Str
		owner.expect("get_schedule", `{"schedule": " daily REVENUE"}`, "parameters.big", "9007199254740993")
		owner.expect("pause_schedule", `{"schedule": "`+id+`", "reason": "audit"}`, "[status,statusReason]", `["PAUSED","audit"]`)
		owner.expect("list_schedules", `{"status": "paused", "q": "reven"}`, "items.#.name", `["Daily Revenue"]`)
		owner.expect("resume_schedule", `{"schedule": "Daily Revenue"}`, "status", "ACTIVE")
		owner.expect("list_schedules", `{"status": "paused"}`, "items", "[]")

		first := owner.call("trigger_schedule", `{"schedule": "Daily Revenue"}`).Get("id").Str
		owner.expect("get_execution", `{"execution": "`+first+`", "waitSeconds": 50}`, "[status,rowCount]", `["SUCCESS",250]`)
		second := owner.run(`"schedule": "Daily Revenue"`)
		page := owner.expect("get_history", `{"schedule": "Daily Revenue", "limit": 1}`, "[successCount,items.#.id,items.0.attemptCount]", `[2,["`+second+`"],1]`)
		owner.expect("get_history", `{"schedule": "Daily Revenue", "cursor": `+page.Get("nextCursor").Raw+`}`, "items.#.id", `["`+first+`"]`)
		owner.expect("get_result", `{"execution": "`+first+`"}`, "[rows.0.0,rows.#,rowCount,truncated,nextOffset]", "[9007199254740993,100,250,true,100]")
		owner.expect("get_result", `{"schedule": "Daily Revenue", "offset": 248}`, "[executionId,rows,truncated]", `["`+second+`",[[9007199254741241],[9007199254741242]],false]`)

		saved := owner.expect("save_workflow", load, "version", "1")
		owner.expect("save_workflow", strings.Replace(saved.Raw, `"n":1`, `"n":2`, 1), "version", "2")
		owner.expect("list_workflows", `{}`, "items.#.[name,version,steps]", `[["load",2]]`)
		owner.expect("get_workflow", `{"workflow": "LOAD", "version": 1}`, "inputs.n", "1")
		owner.call("create_schedule", loading)
		run := owner.run(`"schedule": "Loading", "parameters": {"n": 9007199254740995}`)
		owner.expect("get_result", `{"execution": "`+run+`"}`, "rows", "[[9007199254740995]]")
		owner.expect("get_steps", `{"execution": "`+run+`"}`, `[workflow.version,items.#(name=="count").status,items.#(name=="bulky").[outputLeftOut,output]]`, `[2,"SUCCESS",[true]]`)

		owner.expect("update_schedule", `{"name": "daily revenue", "queryText": "SELECT nope"}`, "[name,queryText,timezone,revision]", `["Daily Revenue","SELECT nope","Europe/Paris",2]`)
		owner.expect("trigger_schedule", `{"schedule": "Daily Revenue", "waitSeconds": 50}`, "status", "FAILED")
		owner.expect("list_schedules", `{"failing": true}`, "items.#.name", `["Daily Revenue"]`)
		owner.mustHaveUsedEveryTool()
	})
}

func TestEveryToolHasTheCallersRights(t *testing.T) {
	bothWays(t, func(s site) {
		owner := s.as("acme", "owner", schedule.Editor)
		ofSchedule := `{"schedule": ` + owner.call("create_schedule", revenue).Get("id").Raw + `}`
		ofExecution := `{"execution": "` + owner.run(`"schedule": "Daily Revenue"`) + `"}`
		owner.call("save_workflow", load)

		const allowed, forbidden, unknown = "", schedule.Forbidden, schedule.NotFound
		viewer, editor, stranger := s.as("acme", "viewer", schedule.Viewer), s.as("acme", "colleague", schedule.Editor), s.as("globex", "owner", schedule.Operator)
		for _, row := range []struct {
			tool, arguments          string
			viewer, editor, stranger schedule.Code
		}{
			{"list_schedules", `{}`, allowed, allowed, allowed},
			{"get_schedule", ofSchedule, allowed, allowed, unknown},
			{"get_schedule", `{"schedule": "Daily Revenue"}`, allowed, allowed, unknown},
			{"preview_schedule", `{"intervalSeconds": 60}`, allowed, allowed, allowed},
			{"create_schedule", strings.Replace(revenue, "Daily", "Other", 1), forbidden, allowed, schedule.Invalid},
			{"update_schedule", `{"name": "Daily Revenue", "priority": 1}`, forbidden, forbidden, unknown},
			{"pause_schedule", ofSchedule, forbidden, forbidden, unknown},
			{"resume_schedule", ofSchedule, forbidden, forbidden, unknown},
			{"trigger_schedule", ofSchedule, forbidden, forbidden, unknown},
			{"get_history", ofSchedule, allowed, allowed, unknown},
			{"get_execution", ofExecution, allowed, allowed, unknown},
			{"get_result", ofExecution, forbidden, forbidden, unknown},
			{"get_result", ofSchedule, forbidden, forbidden, unknown},
			{"list_workflows", `{}`, allowed, allowed, allowed},
			{"get_workflow", `{"workflow": "load"}`, allowed, allowed, unknown},
			{"save_workflow", strings.Replace(load, `"n": 1`, `"n": 2`, 1), forbidden, forbidden, schedule.Invalid},
			{"get_steps", ofExecution, allowed, allowed, unknown},
		} {
			for who, code := range map[*assistant]schedule.Code{&viewer: row.viewer, &editor: row.editor, &stranger: row.stranger} {
				if code == allowed {
					who.call(row.tool, row.arguments)
				} else {
					who.refused(row.tool, row.arguments, code)
				}
			}
		}
		stranger.expect("list_schedules", `{}`, "items", "[]")
		stranger.expect("list_workflows", `{}`, "items", "[]")
		stranger.mustHaveUsedEveryTool()
	})
}

func TestResultsAreBoundedAndMistakesAreNamed(t *testing.T) {
	bothWays(t, func(s site) {
		owner := s.as("acme", "owner", schedule.Editor)
		owner.call("create_schedule", `{"name": "wide", "dataSource": "db", "intervalSeconds": 86400,
			"queryText": "SELECT repeat('x', size) FROM unnest(ARRAY[30000, 30000, 30000, 70000, 1]) AS size"}`)
		owner.run(`"schedule": "wide"`)
		for offset, want := range map[int]string{0: "[2,true,2]", 2: "[1,true,3]", 3: "[0,true,4]", 4: "[1,false]", 9: "[0,false]"} {
			reply := owner.expect("get_result", fmt.Sprintf(`{"schedule": "wide", "offset": %d}`, offset), "[rows.#,truncated,nextOffset]", want)
			if strings.Contains(reply.Get("note").Str, "64 KiB") != reply.Get("truncated").Bool() {
				s.t.Errorf("at %d, the note is %q", offset, reply.Get("note"))
			}
		}
		for _, mistake := range [][3]string{
			{"create_schedule", `{"name": "x", "dataSource": "db", "queryText": "SELECT 1", "intervalSeconds": 60, "timezon": "UTC", "priority": 11}`, `["timezon","priority"]`},
			{"save_workflow", `{"name": "x", "steps": [{"wait": "soon"}]}`, `["steps[0].wait"]`},
			{"save_workflow", `{"steps": [{"wait": "1s"}]}`, `["name"]`},
			{"trigger_schedule", `{"schedule": "wide", "waitSeconds": 51}`, `["waitSeconds"]`},
			{"pause_schedule", `{}`, `["schedule"]`},
			{"pause_schedule", `{"name": "wide"}`, `["name"]`},
			{"get_execution", `{"execution": "wide"}`, `["execution"]`},
			{"get_result", `{"limit": 1001}`, `["limit","execution"]`},
			{"get_workflow", `{"workflow": "\u0000"}`, `["workflow"]`},
		} {
			if reply := owner.refused(mistake[0], mistake[1], schedule.Invalid); reply.Get("errors.#.field").Raw != mistake[2] {
				s.t.Errorf("%s %s: got %s, want %s blamed", mistake[0], mistake[1], reply, mistake[2])
			}
		}
		owner.expect("get_history", `{"schedule": "wide"}`, "items.#", "1")
	})
}

func TestSchemasStandAloneAndTakeWhatTheToolsDo(t *testing.T) {
	s := site{t, e2e.Start(t, e2e.Embedded(t)), overHTTP}
	examples := map[string]string{"create_schedule": revenue, "save_workflow": load, "trigger_schedule": `{"schedule": "x", "waitSeconds": 5, "parameters": {"n": 1}}`}
	for name, tool := range s.as("acme", "viewer", schedule.Viewer).tools() {
		changes := !strings.HasPrefix(name, "get_") && !strings.HasPrefix(name, "list_") && name != "preview_schedule"
		if tool.Annotations.ReadOnlyHint == changes || *tool.Annotations.DestructiveHint != (changes && name != "pause_schedule") {
			t.Errorf("%s has the annotations %+v", name, tool.Annotations)
		}
		var schema jsonschema.Schema
		encoded, _ := json.Marshal(tool.InputSchema)
		if err := json.Unmarshal(encoded, &schema); err != nil || schema.Properties["id"] != nil || strings.Contains(string(encoded), `"nullable"`) {
			t.Errorf("%s: %v, or it has read-only fields or OpenAPI's keywords: %s", name, err, encoded)
		}
		resolved, err := schema.Resolve(nil)
		if example, ok := examples[name]; ok && err == nil {
			err = resolved.Validate(gjson.Parse(example).Value())
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if resolved.Validate(gjson.Parse(`{"name": "x", "steps": [{"repeat": [{"sleep": 1}]}]}`).Value()) == nil {
			t.Errorf("%s takes a field that no tool does", name)
		}
	}
}
