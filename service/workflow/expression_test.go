package workflow

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var sample = scope{
	zone:   time.UTC,
	output: func(string, string) value { return value{} },
	names: map[string]value{
		"x":   {json: `{"big":12345678901234567890.10,"list":[1,"é",null],"a b":{"}}":true},"at":"1970-01-01T00:00:01Z"}`},
		"key": {json: `"list"`},
	},
}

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
		document := encode(map[string][]string{text: {text}})
		if v, err := sample.document(document); err == nil && !json.Valid([]byte(v.json)) {
			t.Errorf("%s came to %s, which is not JSON", document, v.json)
		}
		if got, err := sample.text(Literal(text)); got != text || err != nil {
			t.Errorf("as a literal, %q came to %q, %v", text, got, err)
		}
	})
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1d 2h": 26 * time.Hour, " 2 Hours, 5 mins": 125 * time.Minute, "1.5s250ms": 1750 * time.Millisecond,
		"": -1, "5": -1, "-1s": -1, "PT5M": -1, "1 month": -1, "367d": -1, strings.Repeat("9", 400) + "s": -1,
	} {
		if got, err := parseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
