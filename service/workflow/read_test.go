package workflow

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/secret"
)

var testBox, _ = secret.NewBox(strings.Repeat("k", secret.MinKeyBytes))

func readYAML(t testing.TB, text string, old *Definition) (*Definition, schedule.FieldErrors) {
	t.Helper()
	var draft Draft
	body, err := manifest.ToJSON([]byte(text))
	if err := cmp.Or(err, json.Unmarshal(body, &draft)); err != nil {
		t.Fatal(err)
	}
	return readDraft(t, draft, old)
}

func readDraft(t testing.TB, draft Draft, old *Definition) (*Definition, schedule.FieldErrors) {
	t.Helper()
	var bad schedule.FieldErrors
	definition, err := Read(t.Context(), draft, Setting{
		Tenant: "acme", Box: testBox, Old: old, Limits: Limits{Steps: 20, Nesting: 3}, SQLBytes: 100,
		Source: func(_, dataSource string, _ schedule.Session) (*schedule.Source, schedule.FieldErrors) {
			if dataSource == "none" {
				return nil, schedule.FieldErrors{{Field: "dataSource", Message: "there is no such source"}}
			}
			return &schedule.Source{Engine: schedule.Postgres}, nil
		},
	}, &bad)
	if err != nil {
		t.Fatal(err)
	}
	return definition, bad
}

func mustRead(t testing.TB, text string, old *Definition) *Definition {
	t.Helper()
	definition, bad := readYAML(t, text, old)
	if len(bad) > 0 {
		t.Fatal(bad)
	}
	return definition
}

func TestFaultsAreBlamedByPath(t *testing.T) {
	for steps, want := range map[string]string{
		``:                                      "steps: it must be a list",
		`SELECT 1`:                              "steps[0]: a step must be an object",
		`{name: a}`:                             "steps[0]: a step has exactly one",
		`{sql: SELECT 1, wait: 1s}`:             "this has sql and wait",
		`{sql: ""}`:                             "steps[0].sql: the SQL is empty",
		`{wait: ""}`:                            "steps[0].wait:",
		`{http: ""}`:                            "steps[0].http:",
		`{script: " "}`:                         "steps[0].script: it cannot be empty",
		`{sql: SELECT 1, datasource: a}`:        "steps[0].datasource: there is no such field; did you mean dataSource?",
		`{wait: 1s, body: 1}`:                   "steps[0].body: wait steps do not take it",
		`{sql: SELECT 1, dataSource: none}`:     "steps[0].dataSource: there is no such source",
		`{sql: SELEC 1}`:                        "did you mean SELECT?",
		`{sql: "SELECT 1; SELECT 2"}`:           "make each a step",
		`{sql: "SELECT '{{steps.a.b}}'"}`:       "is inside quotes",
		`{sql: "SELECT {{regoin}}"}`:            "did you mean region?",
		`{sql: "SELECT {{input.other}}"}`:       "other is not in inputs",
		`{name: a, wait: 1s}, {wait: "{{a}}"}`:  "did you mean steps.a?",
		`{wait: "{{steps.wait2}}"}, {wait: 1s}`: "steps[0].wait: the step wait2 has not ended",
		`{parallel: [{wait: 1s}, [{wait: "{{steps.wait1}}"}]]}`:                          "steps[0].parallel[1][0].wait: the step wait1 has not ended",
		`{name: load, wait: 1s}, {wait: 1s, if: steps.laod.ok}`:                          "steps[1].if: there is no step named laod; did you mean load?",
		`{repeat: [{parallel: [{wait: 1s}, {wait: "{{steps.wait1}}"}]}], while: "true"}`: "steps[0].repeat[0].parallel[1].wait: the step wait1 is in another branch",
		`{name: a, wait: 1s}, {name: a, wait: 1s}`:                                       "steps[1].name: steps[0] is also named a",
		`{name: "a#1", wait: 1s}`:                                                        "steps[0].name:",
		`{repeat: [{wait: soon}], while: "true"}`:                                        `steps[0].repeat[0].wait: "soon" is not a duration`,
		`{repeat: [{wait: 1s}]}`:                                                         "steps[0].while: it is required",
		`{repeat: [{sql: SELECT 1, result: true}], while: "false"}`:                      "cannot be the result",
		`{sql: SELECT 1, result: true}, {sql: SELECT 2, result: true}`:                   "steps[1].result: steps[0] is already",
		`{script: "1 +"}`:                                                    "steps[0].script: it is not valid JavaScript: SyntaxError",
		`{wait: 1s, if: "{{tick}} > 0"}`:                                     "without the braces",
		`{script: "{a: 1, b: 2}"}`:                                           "in parentheses",
		`{script: return 1}`:                                                 "with no return",
		`{name: a-b, wait: 1s}, {script: steps.a-b.row}`:                     `write steps["a-b"]`,
		`{sql: SELECT 1}, {wait: "{{steps.sql1.output.row}}"}`:               "has no output; it has rowCount, row, rows",
		`{http: {url: "https://example.com"}}`:                               "the method and the URL together",
		`{http: "https://example.com", body: 1}`:                             "it needs its method",
		`{wait: "` + strings.Repeat("{{tick}}", 2001) + `"}`:                 "more than 2000",
		`{wait: until tomorrow}`:                                             "steps[0].wait:",
		`{http: "https://{{region}}.example.com/"}`:                          "host written out",
		`{http: "https://example.com{{region}}"}`:                            "host written out",
		`{http: "https://example.com:{{region}}/"}`:                          "host written out",
		`{http: "file:///a"}`:                                                "host written out",
		`{http: "https://u:p@example.com"}`:                                  "Authorization header",
		`{http: "FETCH https://example.com"}`:                                "not FETCH",
		`{http: "https://example.com", headers: {host: a}}`:                  "steps[0].headers.host:",
		`{http: "https://example.com", secretHeaders: {a: "{{b}}"}}`:         "sent as it is written",
		`{parallel: [{parallel: [{parallel: [{parallel: [{wait: 1s}]}]}]}]}`: "nested more than 3 deep",
		strings.Repeat(`{wait: 1s},`, 21):                                    "steps: there are more than 20",
	} {
		_, bad := readYAML(t, "inputs: {region: EU}\nsteps: ["+steps+"]", nil)
		if len(bad) != 1 || !strings.Contains(bad.As(schedule.Invalid).Error(), want) {
			t.Errorf("%s: got %v, want only %q", steps, bad, want)
		}
	}
	if _, bad := readYAML(t, `{anyInput: true, inputs: {tick: 1, b: "{{input.c}}"}, timeout: 0s, steps: [{wait: x}, {sql: "'"}], outputs: [1]}`, nil); len(bad) != 6 {
		t.Errorf("every fault should be listed at once: %v", bad)
	}
}

func TestDefinitionSaysWhatItUses(t *testing.T) {
	d := mustRead(t, `
inputs: {Region: null, day: "{{scheduled_date}}"}
steps:
  - {sql: "SELECT {{region}}, {{day}}", dataSource: db, result: true}
  - {http: "delete https://example.com/a", if: tick > 1}`, nil)
	if !slices.Equal(d.BuiltIns, []string{"scheduled_date", "tick"}) || d.Access != schedule.Write || !d.HasResult() {
		t.Errorf("got %s", d.Encode())
	}
	var bad schedule.FieldErrors
	d.CheckParameters(map[string]schedule.Value{"DAY": {}, "regin": {}}, &bad)
	if want := "parameters.regin: the workflow has no such input; did you mean Region?; parameters: the workflow needs a value for Region; add it"; bad.As(schedule.Invalid).Error() != want {
		t.Errorf("got %v", bad)
	}
}

func TestSecretHeaders(t *testing.T) {
	const given = `steps: [{http: "https://example.com/a", headers: {authorization: s3cret}, secretHeaders: {x-own: s3cret}}]`
	first := mustRead(t, given, nil)
	shown := string(schedule.JSON(first.Draft()))
	if strings.Contains(shown+string(first.Encode()), "s3cret") || strings.Contains(shown, string(first.Steps[0].SecretHeaders["X-Own"])) {
		t.Fatalf("a secret shows in %s or %s", shown, first.Encode())
	}
	exported := strings.ReplaceAll(given, "s3cret", Redacted)
	for _, again := range []string{given, shown, exported} {
		if next := mustRead(t, again, first); string(next.Encode()) != string(first.Encode()) {
			t.Errorf("%s changed the definition to %s", again, next.Encode())
		}
	}
	for _, redacted := range []string{shown, exported} {
		for _, elsewhere := range []string{"https://example.org", "http://example.com", "https://example.com:8443"} {
			if _, bad := readYAML(t, strings.Replace(redacted, "https://example.com", elsewhere, 1), first); len(bad) != 2 {
				t.Errorf("%s took over the secrets: %v", elsewhere, bad)
			}
		}
	}
}

func TestATypographicQuoteIsRefusedUnlessItIsStoredAlready(t *testing.T) {
	const steps = `steps: [{sql: SELECT 1 AS «a»}]`
	if _, bad := readYAML(t, steps, mustRead(t, `steps: [{sql: SELECT 1}]`, nil)); len(bad) != 1 || !strings.Contains(bad[0].Message, "typographic quote") {
		t.Errorf("got %v", bad)
	}
	mustRead(t, steps, &Definition{Steps: []Step{{SQL: "SELECT 1 AS «a»"}}})
}
