package workflow

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"qsched/service/schedule"
)

var sample = scope{
	zone:   time.UTC,
	output: func(string, string) (value, error) { return value{}, nil },
	names: map[string]value{
		"x":   {json: `{"big":12345678901234567890.10,"list":[1,"é",null],"a b":{"}}":true},"at":"1970-01-01T00:00:01Z"}`},
		"key": {json: `"list"`},
	},
}

const sampleDigits = "1234567890"

var templates = map[string]string{
	`{{x.big}}`:                         `12345678901234567890.10`,
	`{{ X . list [ -1 ] }}`:             `null`,
	`{{x[key].1.length()}}`:             `1`,
	`{{x["a b"]["}}"]}}`:                `true`,
	`{{x.at.millis()}}`:                 `1000`,
	`{{x.no.such?}}`:                    `null`,
	`{{{key}}: {{x.list}}} {{"{{"}}a}}`: `"{list: [1,\"é\",null]} {{a}}"`,
	`{{x.list[3]}}`:                     `has no value`,
	`{{x.Big}}`:                         `has no value`,
	`{{x.big.length()}}`:                `has no value`,
	`{{x.list.sum()}}`:                  `the only functions`,
	`{{x.big + 1}}`:                     `use a script step`,
	`{{}}`:                              `a name must come first`,
	`{{x.}}`:                            `a key must follow`,
	"{{" + strings.Repeat("x[", 20):     `nested too deeply`,
}

func TestTemplates(t *testing.T) {
	for text, want := range templates {
		got, err := sample.value(text)
		if err == nil && got.json != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", text, got.json, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for text := range templates {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // no definition holds such text
		}
		document := schedule.JSON(map[string][]string{text: {text}})
		if v, err := sample.document(document); err == nil && !json.Valid([]byte(v.json)) {
			t.Errorf("%s came to %s, which is not JSON", document, v.json)
		} else if err != nil && strings.Contains(err.Error(), sampleDigits) && !strings.Contains(text, sampleDigits) {
			t.Errorf("the error of %s quotes a value: %v", document, err)
		}
		if got, err := sample.text(Literal(text)); got != text || err != nil {
			t.Errorf("as a literal, %q came to %q, %v", text, got, err)
		}
	})
}

// Whatever a value holds, it arrives whole: it is not read as an expression, and cannot break out of a URL or a body.
func FuzzValueStaysData(f *testing.F) {
	for _, text := range []string{"plain", "{{x}}", `","admin":"\`, "a&b=c/../?#", "\x00\u2028😀", "0", ""} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, key, text string) {
		if !utf8.ValidString(key) || !utf8.ValidString(text) {
			return
		}
		use := "{{x[" + string(schedule.JSON(key)) + "]}}"
		step := task{Step: &Step{}, values: scope{names: map[string]value{"x": {json: string(schedule.JSON(map[string]string{key: text}))}}}}
		send := func(contentType string, body json.RawMessage) string {
			step.Body = body
			sent, err := step.body(http.Header{"Content-Type": {contentType}})
			if err != nil {
				t.Fatalf("%s: %v", body, err)
			}
			return sent
		}
		want := map[string]string{"whole": text, "part": "<" + text + ">"}
		for _, body := range []json.RawMessage{
			schedule.JSON(map[string]string{"whole": use, "part": "<" + use + ">"}), schedule.JSON(`{"whole": ` + use + `, "part": "<` + use + `>"}`),
		} {
			var got map[string]string
			if err := json.Unmarshal([]byte(send("application/json", body)), &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("the body %s gave %q, %v", body, got, err)
			}
		}
		if form, err := url.ParseQuery(send("application/x-www-form-urlencoded", schedule.JSON("a="+use))); err != nil || len(form) != 1 || form.Get("a") != text {
			t.Errorf("a form gave %q, %v", form, err)
		}
		address, refusal := step.address("https://example.com/" + use + "/end?a=" + use)
		parsed, err := url.Parse(address)
		if isDots := text == "." || text == ".."; isDots != (refusal != nil) ||
			!isDots && (err != nil || parsed.Path != "/"+text+"/end" || strings.Count(parsed.EscapedPath(), "/") != 2 || parsed.Query().Get("a") != text) {
			t.Errorf("a URL gave %q, %v, %v", address, refusal, err)
		}
	})
}

// The standard library is the judge of what a document's strings are.
func FuzzRewriteStrings(f *testing.F) {
	for _, document := range []string{`{"a" : ["b", {"c\"": "d\\"}], "e": 1.0}`, `"\ud83d\ude00\u0000"`, `["\ud800", ":"]`} {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		var want, got any
		if !utf8.ValidString(document) || json.Unmarshal([]byte(document), &want) != nil {
			return
		}
		rewritten, err := RewriteStrings(document, func(text string) (string, error) { return string(schedule.JSON(text)), nil })
		if err != nil || json.Unmarshal([]byte(rewritten), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s, %v", document, rewritten, err)
		}
	})
}
