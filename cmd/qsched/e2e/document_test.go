package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCheckNoticesDrift(t *testing.T) {
	const (
		outcome  = `{"action": "pause", "matched": 1, "count": 1}`
		calendar = `{"name": "c", "dates": [], "owner": "o", "createdAt": "2031-01-01T00:00:00Z", "updatedAt": "2031-01-01T00:00:00Z"}`
	)
	for _, c := range []struct {
		path, sent string
		status     int
		body, want string
	}{
		{"/v1/schedules/bulk", `{"filter": {"q": "x"}}`, 200, outcome, ""},
		{"/v1/schedules/bulk", `{"filter": {"colour": "x"}}`, 200, outcome, "/filter/colour"},
		{"/v1/schedules/bulk", "", 200, `{"action": "pause", "matched": 1}`, `"count" is missing`},
		{"/v1/schedules/bulk", "", 200, strings.Replace(outcome, "{", `{"extra": 1,`, 1), `"extra" is unsupported`},
		{"/v1/schedules/bulk", "", 200, strings.Replace(outcome, "pause", "nap", 1), "allowed values"},
		{"/v1/schedules/bulk", "", 500, outcome, "status 500"},
		{"/v1/calendars", "", 201, calendar, "response header"},
		{"/v1/nowhere", "", 200, outcome, "status 200"},
		{"/v1/nowhere", "", 404, outcome, "content type"},
	} {
		reply := Reply{Status: c.status, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(c.body)}
		err := checkAgainstDocument(httptest.NewRequest(http.MethodPost, c.path, nil), []byte(c.sent), reply)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
