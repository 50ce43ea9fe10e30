package limits

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

// header is what a client of a path sends. The console's has a session, and all others have the token.
func (s site) header(path string) http.Header {
	header := s.Header.Clone()
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Content-Type", jsonType)
	if strings.HasPrefix(path, "/v1/") || strings.HasPrefix(path, "/api/") || path == "/mcp" {
		return header
	}
	token := strings.TrimPrefix(header.Get("Authorization"), "Bearer ")
	header = http.Header{"Accept": {jsonType}, "Content-Type": {formType}}
	if path != "/sign-in" {
		response := s.roundTrip(http.MethodPost, "/sign-in", header, url.Values{"token": {token}}.Encode())
		defer response.Body.Close()
		for _, cookie := range response.Cookies() {
			header.Add("Cookie", cookie.Name+"="+cookie.Value)
		}
	}
	return header
}

func (s site) roundTrip(method, path string, header http.Header, body string) *http.Response {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, s.node.URL+path, strings.NewReader(body))
	s.must(err)
	request.Header = header
	response, err := http.DefaultTransport.RoundTrip(request)
	s.must(err)
	return response
}

func (s site) answerOf(response *http.Response, began time.Time) answer {
	s.t.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	toolRefused := gjson.GetBytes(body, "result.isError").Bool() || gjson.GetBytes(body, "error.code").Exists()
	return answer{s.t, response.StatusCode >= http.StatusBadRequest || toolRefused, response.StatusCode, string(body), time.Since(began)}
}

func (s site) send(method, path, body string) answer {
	s.t.Helper()
	header, began := s.header(path), time.Now()
	response := s.roundTrip(method, path, header, body) //nolint:bodyclose // answerOf closes it
	return s.answerOf(response, began)
}

func (s site) post(path, body string) answer {
	s.t.Helper()
	return s.send(http.MethodPost, path, body)
}

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func toolCall(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, name, arguments)
}

// kind is a kind of thing that can be saved.
type kind struct {
	// usual has the fields that it needs.
	usual object
	// section is its list in an import, and path its own under /v1 and in the console.
	section, path string
	// tool saves it over MCP, if any does.
	tool string
}

var (
	schedules    = &kind{object{"queryText": "SELECT 1", "cronExpression": "0 0 0 29 2 *"}, "schedules", "/schedules", "create_schedule"}
	savedQueries = &kind{object{"queryText": "SELECT 1"}, "savedQueries", "/saved-queries", ""}
	workflows    = &kind{object{"steps": []object{{"wait": "1s"}}}, "workflows", "/workflows", "save_workflow"}
	calendars    = &kind{object{"dates": []string{"2091-01-01"}}, "calendars", "/calendars", ""}
)

// way saves a thing, which is given as the REST API takes it.
type way struct {
	name string
	// takes says whether it has a place for a field of a kind.
	takes func(k *kind, field string) bool
	send  func(s site, k *kind, thing object) answer
}

func (w way) save(s site, k *kind, name string, fields object) answer {
	s.t.Helper()
	thing := object{"name": name}
	maps.Copy(thing, k.usual)
	maps.Copy(thing, fields)
	return w.send(s, k, thing)
}

func anything(*kind, string) bool { return true }

var ways = []way{
	{"REST", anything, func(s site, k *kind, thing object) answer { return s.post("/v1"+k.path, encode(thing)) }},
	{"import", anything, func(s site, k *kind, thing object) answer { return s.post("/v1/import", k.document(thing)) }},
	{"console", anything, func(s site, k *kind, thing object) answer { return s.post(k.path, k.form(thing).Encode()) }},
	{"console import", anything, func(s site, k *kind, thing object) answer {
		return s.post("/transfer/import", url.Values{"document": {k.document(thing)}}.Encode())
	}},
	{"MCP", func(k *kind, _ string) bool { return k.tool != "" }, func(s site, k *kind, thing object) answer {
		return s.post("/mcp", toolCall(k.tool, encode(thing)))
	}},
	{"Conductor", func(k *kind, field string) bool {
		return k == workflows || k == schedules && (field == "name" || field == "description" || field == "parameters")
	}, saveInConductor},
}

// document is YAML, as its key has no quotes.
func (k *kind) document(thing object) string { return k.section + ":\n- " + encode(thing) }

func (k *kind) form(thing object) url.Values {
	if k == workflows {
		return url.Values{"document": {encode(thing)}}
	}
	form := url.Values{}
	for field, value := range thing {
		switch value := value.(type) {
		case []string:
			form.Set(field, strings.Join(value, "\n"))
		case []object:
			for _, webhook := range value {
				form.Add("webhooks[].url", fmt.Sprint(webhook["url"]))
			}
		case map[string]string:
			for name, text := range value {
				form.Add("parameters[].name", name)
				form.Add("parameters[].type", "STRING")
				form.Add("parameters[].value", text)
			}
		default:
			form.Set(field, fmt.Sprint(value))
		}
	}
	return form
}

func saveInConductor(s site, k *kind, thing object) answer {
	saved := object{"name": thing["name"], "description": thing["description"]}
	if k == workflows {
		saved["tasks"] = tasksOf(thing["steps"].([]object), new(0))
		return s.post("/api/metadata/workflow", encode(saved))
	}
	s.post("/api/metadata/workflow?overwrite=true", encode(object{"name": "pause", "tasks": tasksOf([]object{{}}, new(0))})).wantAccepted()
	saved["cronExpression"], saved["startWorkflowRequest"] = thing["cronExpression"], object{"name": "pause", "input": thing["parameters"]}
	return s.post("/api/scheduler/schedules", encode(saved))
}

func tasksOf(steps []object, count *int) []object {
	return listOf(len(steps), func(i int) object {
		*count++
		task := object{"taskReferenceName": fmt.Sprint("t", *count)}
		switch step := steps[i]; {
		case step["sql"] != nil:
			task["type"], task["inputParameters"] = "JDBC", object{"type": "SELECT", "statement": step["sql"]}
		case step["repeat"] != nil:
			task["type"], task["loopCondition"], task["loopOver"] = "DO_WHILE", step["while"], tasksOf(step["repeat"].([]object), count)
		default:
			task["type"], task["inputParameters"] = "WAIT", object{"duration": cmp.Or(step["wait"], "1s")}
		}
		return task
	})
}
