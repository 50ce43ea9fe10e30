package api

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// The client fails a test on any reply that openapi.yaml does not describe, a 500 included.
// These tests send each documented field and parameter what nobody should.

func withstands(t *testing.T, reply e2e.Reply) {
	t.Helper()
	if reply.Status >= 500 || reply.Status >= 400 && len(reply.Body) > 64<<10 {
		t.Errorf("got %d, with %d bytes: %.300s", reply.Status, len(reply.Body), reply.Body)
	}
}

func hostileFields(t *testing.T, a *tenant) {
	values := []string{
		`"a\u0000b"`, `"\ud800"`, `"` + strings.Repeat("é", 5000) + `"`, `9223372036854775807`, `-1e999`, `[null]`, `["\u0000"]`,
		`{"\u0000": "\u0000"}`, `{"a": 1e999}`, strings.Repeat("[", 2000) + strings.Repeat("]", 2000),
	}
	own := a.oneOfEach(t)
	for _, row := range accessTable(t, a) {
		method, path, _ := strings.Cut(row.route, " ")
		body := e2e.Document().Paths.Value(path).GetOperation(method).RequestBody
		if body == nil || path == "/v1/admin/workers" || row.route == "PUT /v1/schedules/{id}" {
			continue
		}
		schema, caller, good := body.Value.Content["application/json"].Schema.Value, a.admin, row.body
		if schema.AllOf != nil {
			schema = schema.AllOf[0].Value
		}
		if row.right == operators {
			caller = a.operator
		}
		for field, property := range schema.Properties {
			for _, value := range values {
				row.body = object{}
				maps.Copy(row.body, good)
				if row.body[field] = json.RawMessage(value); !property.Value.ReadOnly {
					withstands(t, row.call(caller, own[row.kind()]))
				}
			}
		}
	}
	withstands(t, a.save(object{"queryText": "SELECT '\x00'"}))
	for _, list := range []string{"schedules", "saved-queries", "workflows", "calendars", "data-sources", "executions"} {
		a.Get("/v1/" + list)
	}
}

func hostileQueries(t *testing.T, a *tenant) {
	values := []string{"\x00", "\xff", "9223372036854775807", "-1", "'%_\\", "9999-12-31", base64.RawURLEncoding.EncodeToString([]byte("99999999999"))}
	own := a.oneOfEach(t)
	for _, row := range accessTable(t, a) {
		path, isRead := strings.CutPrefix(row.route, "GET ")
		if !isRead {
			continue
		}
		caller := a.node.As(t, a.id, "operator", schedule.Operator)
		for _, value := range values {
			withstands(t, row.call(caller, url.PathEscape(value)))
			for _, parameter := range e2e.Document().Paths.Value(path).Get.Parameters {
				query := url.Values{parameter.Value.Name: {value}}
				_, target := row.of(own[row.kind()])
				withstands(t, caller.Do("GET", target+"?"+query.Encode(), nil))
			}
		}
	}
}

func hostileBodies(t *testing.T, a *tenant) {
	path := a.create(nil)
	strays := make([]string, 100_000)
	for i := range strays {
		strays[i] = fmt.Sprintf(`"x%d": 1`, i)
	}
	stray, wide := "{"+strings.Join(strays[:30], ",")+"}", "{"+strings.Join(strays, ",")+"}"
	for body, status := range map[string]int{
		"{\"name\": \"\xff\"}": 400, "\xff\xfe{\x00}\x00": 400, `{"name": "x"} {}`: 400, `null`: 400, `{"name": `: 400,
		strings.Repeat(`{"alert":`, 100_000) + "1" + strings.Repeat("}", 100_000): 400,
		strings.Repeat(`{"alert":`, 9000) + "1" + strings.Repeat("}", 9000):       422,
		`{"webhooks": [` + strings.Repeat(stray+",", 999) + stray + `]}`:          422,
		wide: 422, `{"parameters": ` + wide + `}`: 422, `{"sessionProperties": ` + wide + `}`: 422,
		`{"name": "x", "name": "y"}`: 422,
	} {
		withstands(t, a.Post("/v1/schedules", body).Want(status))
		withstands(t, patch(a.Client, path, body).Want(status))
	}
	blames(t, a.With("Idempotency-Key", "\xff").Post(path+"/trigger", nil), "Idempotency-Key")
}

// distantTimes stay within what RFC 3339 can spell, so that one schedule cannot break its tenant's list.
func distantTimes(t *testing.T, a *tenant) {
	for _, zone := range []string{"America/New_York", "Asia/Tokyo", "UTC"} {
		forever := a.create(object{"endTime": "9999-12-31", "timezone": zone})
		expect(t, a.Do("PUT", forever, string(a.Get(forever).Body)), "revision", "1")
		withstands(t, a.Post(forever+"/backfill", object{"from": "2024-01-01", "to": "9999-12-31", "force": true}).Want(202))
		withstands(t, a.save(object{"startTime": "9999-12-31 23:59", "timezone": zone}))
		withstands(t, a.save(object{"startTime": "9999-12-31 23:59", "timezone": zone, "cronExpression": nil, "scheduleType": "DAILY"}))
		withstands(t, a.save(object{"timezone": zone, "parameters": object{"until": object{"type": "TIMESTAMP", "value": "9999-12-31 23:59"}}}))
	}
	withstands(t, a.Post("/v1/schedules/preview", object{"intervalSeconds": 3_000_000_000, "count": 1000}))
	withstands(t, a.Post("/v1/schedules/preview", object{"intervalSeconds": 60, "after": "9999-12-31 23:58"}))
	a.Get("/v1/schedules")
}
