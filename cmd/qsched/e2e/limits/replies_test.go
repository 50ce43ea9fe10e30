package limits

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

func TestMCPListsAreCutByBytes(t *testing.T) {
	t.Parallel()
	const count, most = 40, 64 << 10
	s := visit(t, start(t, nil), usualCap)
	long := strings.Repeat("x", 4000)
	s.Post("/v1/import", object{
		"schedules": listOf(count, func(i int) object {
			return object{"name": fmt.Sprint("s", i), "description": long, "queryText": "SELECT 1", "cronExpression": "0 0 29 2 *"}
		}),
		"workflows": listOf(count, func(i int) object { return object{"name": fmt.Sprint("w", i), "description": long, "steps": steps(1)} }),
	}).Want(200)
	name := strings.Repeat("n", 100)
	s.Post("/v1/workflows", object{"name": "many", "steps": listOf(200, func(i int) object {
		return object{"name": fmt.Sprint(name, i), "wait": "0s"}
	})}).Want(201)
	stepped := s.Await(s.Trigger(s.Create(object{"workflowName": "many"})), schedule.Success).Text("id")
	s.holdRuns()
	busy := s.Create(object{"name": "busy", "cronExpression": "* * * * *", "paused": true})
	s.Post(busy+"/backfill", span(500)).Want(202)

	for tool, row := range map[string]struct {
		arguments object
		items     int
	}{
		"list_schedules": {object{}, count + 2},
		"list_workflows": {object{}, count + 1},
		"get_history":    {object{"schedule": "busy"}, 500},
		"get_steps":      {object{"execution": stepped}, 200},
	} {
		seen, pages := map[string]bool{}, 0
		for row.arguments["limit"] = 1000; row.arguments["cursor"] != ""; pages++ {
			page := gjson.Parse(gjson.Get(s.post("/mcp", toolCall(tool, encode(row.arguments))).text, "result.content.0.text").Str)
			if items := page.Get("items"); len(items.Raw) > most+len(`,"output":null`)*len(items.Array()) {
				t.Errorf("%s gave %d bytes of items", tool, len(items.Raw))
			}
			for _, item := range page.Get("items").Array() {
				seen[item.Raw] = true
			}
			row.arguments["cursor"] = page.Get("nextCursor").Str
		}
		if len(seen) != row.items || pages < 2 {
			t.Errorf("%s gave %d items in %d pages, want %d in several", tool, len(seen), pages, row.items)
		}
	}
}
