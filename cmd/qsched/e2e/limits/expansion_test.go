package limits

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

func nested(opening, closing string, depth int) string {
	return strings.Repeat(opening, depth) + "1" + strings.Repeat(closing, depth)
}

// yamlEntrances each save a workflow, which is given as a YAML mapping on one line.
var yamlEntrances = map[string]func(s site, workflow string) answer{
	"REST":   func(s site, workflow string) answer { return s.post("/v1/workflows", workflow) },
	"import": func(s site, workflow string) answer { return s.post("/v1/import", "workflows:\n- "+workflow) },
	"console": func(s site, workflow string) answer {
		return s.post("/workflows", url.Values{"document": {workflow}}.Encode())
	},
	"console import": func(s site, workflow string) answer {
		return s.post("/transfer/import", url.Values{"document": {"workflows:\n- " + workflow}}.Encode())
	},
}

func withOutputs(outputs string) string {
	return "{name: one, steps: [{wait: 1s}], outputs: {" + outputs + "}}"
}

// laughs has ten to the power of its levels in values.
func laughs(levels int) string {
	outputs := "l0: &l0 ha"
	for level := 1; level <= levels; level++ {
		outputs += fmt.Sprintf(", l%d: &l%[1]d [%s]", level, strings.Repeat(fmt.Sprintf("*l%d, ", level-1), 10))
	}
	return outputs
}

func TestYAMLThatExpands(t *testing.T) {
	t.Parallel()
	for name, save := range yamlEntrances {
		t.Run(name, func(t *testing.T) {
			s := visit(t, start(t, nil), yamlCap)
			for _, row := range []struct{ outputs, words string }{
				{"deep: " + nested("[", "]", 101), "deep"},
				{"deep: " + nested("[", "]", 900_000), "deep|depth"},
				{"deep: " + nested("{a: ", "}", 300_000), "deep|depth"},
				{"self: &self [*self]", "refers to itself"},
				{laughs(30), "aliases"},
				{"text: &text " + strings.Repeat("x", 1<<20) + ", copies: [" + strings.Repeat("*text, ", 100_000) + "]", "aliases"},
			} {
				save(s, withOutputs(row.outputs)).wantRefused(row.words)
			}
			save(s, withOutputs(laughs(3)+", deep: "+nested("[", "]", 90))).wantAccepted()
		})
	}
}

// A workflow is stored with its aliases written out, and must fit a request to be edited again.
func TestAliasesDoNotPassTheRequestLimit(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	workflow := withOutputs("text: &text " + strings.Repeat("x", 100_000) + ", copies: [" + strings.Repeat("*text, ", 50) + "]")
	yamlEntrances["REST"](s, workflow).wantRefused(requestSetting)
	yamlEntrances["console"](s, workflow).wantRefused(requestSetting)
}

func TestDeepJSON(t *testing.T) {
	t.Parallel()
	node := start(t, nil)
	workflow := func(value string) string {
		return `{"name": "one", "steps": [{"wait": "1s"}], "outputs": {"deep": ` + value + `}}`
	}
	for name, save := range map[string]func(s site, value string) answer{
		"REST":    func(s site, value string) answer { return s.post("/v1/workflows", workflow(value)) },
		"import":  func(s site, value string) answer { return s.post("/v1/import", `{"workflows": [`+workflow(value)+`]}`) },
		"console": func(s site, value string) answer { return yamlEntrances["console"](s, workflow(value)) },
		"MCP":     func(s site, value string) answer { return s.post("/mcp", toolCall("save_workflow", workflow(value))) },
		"Conductor": func(s site, value string) answer {
			return s.post("/api/metadata/workflow", `{"name": "one", "tasks": `+encode(tasksOf([]object{{}}, new(0)))+`, "outputParameters": {"deep": `+value+`}}`)
		},
		"a trigger's input": func(s site, value string) answer {
			s.post("/v1/import", `{"workflows": [{"name": "one", "anyInput": true, "steps": [{"wait": "1s"}]}]}`).wantAccepted()
			return s.post(s.Create(object{"workflowName": "one"})+"/trigger", `{"parameters": {"deep": `+value+`}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := visit(t, node, usualCap)
			for _, value := range []string{nested("[", "]", 101), nested("[", "]", 9900), nested(`{"a":`, "}", 9900), nested("[", "]", 1_000_000)} {
				save(s, value).wantRefused("deep|depth|nest")
			}
			save(s, nested("[", "]", 90)).wantAccepted()
		})
	}
}

// numbered is a JSON import of schedules that run only on leap days.
func numbered(from, count int) string {
	return encode(object{"schedules": listOf(count, func(i int) object {
		return object{"name": fmt.Sprint("s", from+i), "queryText": "SELECT 1", "cronExpression": "0 0 29 2 *"}
	})})
}

func TestYAMLMarks(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), 1400)
	values := func(count int) string { return "{schedules: [], x-values: [" + strings.Repeat("a,", count) + "]}" }
	s.post("/v1/import", values(666_667)).wantRefused("colons, commas")
	s.post("/v1/import", values(30_000_000)).wantRefused("colons, commas")
	if *large {
		s.post("/v1/import", values(666_660)).wantAccepted()
	}
}

// Without turns, these would all be in memory together.
func TestImportsAtOnce(t *testing.T) {
	t.Parallel()
	const imports, bytes = 16, 24 << 20
	s := visit(t, start(t, nil), usualCap)
	document := numbered(0, 10) + strings.Repeat(" ", bytes)
	var running sync.WaitGroup
	for i := range imports {
		editor := s.node.As(t, fmt.Sprint("tenant", i), "editor", schedule.Editor)
		running.Go(func() {
			if reply, err := editor.Try(http.MethodPost, "/v1/import", document); err != nil || reply.Text("created") != "10" {
				t.Errorf("import %d got %v %.300s", i, err, reply.Body)
			}
		})
	}
	running.Wait()
}

func TestLargeImport(t *testing.T) {
	onlyIfLarge(t)
	const count = 100_000
	items := listOf(count, func(i int) string {
		return fmt.Sprintf("- name: s%d\n  queryText: SELECT 1\n  cronExpression: 0 0 29 2 *\n", i)
	})
	for format, document := range map[string]string{"JSON": numbered(0, count), "YAML": "schedules:\n" + strings.Join(items, "")} {
		t.Run(format, func(t *testing.T) {
			s := visit(t, start(t, nil), 750)
			if reply := s.post("/v1/import", document); gjson.Get(reply.text, "created").Int() != count {
				t.Errorf("got %.300s", reply.text)
			}
		})
	}
}
