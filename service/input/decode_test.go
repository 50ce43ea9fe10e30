package input

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qsched/service/schedule"
)

type hook struct {
	URL string `json:"url"`
}

type form struct {
	Name           string            `json:"name"`
	CronExpression string            `json:"cronExpression"`
	CronDialect    string            `json:"cronDialect"`
	Retries        *int              `json:"retries"`
	Backoff        *float64          `json:"backoff"`
	Paused         *bool             `json:"paused"`
	Emails         List              `json:"emails"`
	Value          Scalar            `json:"value"`
	Hooks          []hook            `json:"hooks"`
	Values         map[string]Scalar `json:"values"`
}

type facts struct {
	ID string `json:"id"`
}

func decode(t *testing.T, body string) (got form, bad schedule.FieldErrors) {
	t.Helper()
	if err := Decode[facts]([]byte(body), &got, &bad); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return got, bad
}

func TestDecode(t *testing.T) {
	for body, want := range map[string]form{
		"":                                      {},
		"\uFEFF {\"name\": \"é\"}\r\n":          {Name: "é"},
		`{"retries": null, "id": [1]}`:          {},
		`{"retries": 0, "paused": false}`:       {Retries: new(0), Paused: new(false)},
		`{"retries": 30.0, "backoff": 10.05}`:   {Retries: new(30), Backoff: new(10.05)},
		`{"retries": " 3 ", "backoff": "1.50"}`: {Retries: new(3), Backoff: new(1.5)},
		`{"paused": "True", "name": "3.0"}`:     {Paused: new(true), Name: "3.0"},
		`{"emails": ["a", "b"], "value": 1.50}`: {Emails: "a\nb", Value: "1.50"},
		`{"hooks": [{"url": "u"}]}`:             {Hooks: []hook{{"u"}}},
	} {
		if got, bad := decode(t, body); !cmp.Equal(got, want) || bad != nil {
			t.Errorf("%s: %v\n%s", body, bad, cmp.Diff(want, got))
		}
	}
}

func TestDecodeBlames(t *testing.T) {
	for body, want := range map[string]string{
		`{"retries": 1.5, "paused": 1}`:     "retries: it must be a whole number; paused: it must be true or false",
		`{"retries": "null"}`:               "retries: it must be a whole number",
		`{"retries": 99999999999999999999}`: "retries: it must be a whole number",
		`{"retries": 1.000}`:                "retries: it must be a whole number",
		`{"values": {"a": 1, "a": 2}}`:      "values.a: it is given twice; keep one",
		`{"backoff": "1,5"}`:                "backoff: it must be a number",
		`{"name": "a", "name": "b"}`:        "name: it is given twice; keep one",
		`{"Name": "a"}`:                     "Name: there is no such field; did you mean name?",
		`{"cron": null}`:                    "cron: there is no such field; did you mean cronExpression?",
		`{"hooks": [{}, {"id": "x"}]}`:      "hooks[1].id: there is no such field; /openapi.yaml lists the fields",
		`{"hooks": ["a secret"]}`:           "hooks[0]: it must be an object in braces",
		`{"emails": [1]}`:                   "emails: it must be text in quotes, or a list of such",
		`{"value": {}}`:                     "value: it must be text, a number, true or false",
	} {
		got, bad := decode(t, body)
		if err := bad.As(schedule.Invalid); err == nil || err.Error() != want || got.Retries != nil {
			t.Errorf("%s: got %v and %+v, want %s", body, err, got, want)
		}
	}
}

func TestComplaintsAreBounded(t *testing.T) {
	if _, bad := decode(t, `{"hooks": [`+strings.Repeat(`{"a": 1, "url": 1},`, 999)+`{}]}`); len(bad) != MaxComplaints {
		t.Errorf("got %d complaints, want %d", len(bad), MaxComplaints)
	}
}

func TestUnreadableBodies(t *testing.T) {
	for body, want := range map[string]string{
		"{\n\"é\": 1,}": "line 2, column 8", `{"a": `: "unexpected end", "{\"a\": \"\xe9\"}": "not UTF-8", "[]": "JSON object", "null": "JSON object",
	} {
		if _, err := Clean([]byte(body)); schedule.CodeOf(err) != schedule.Unreadable || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
}
