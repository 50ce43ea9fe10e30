package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"qsched/scripts/testenv/property"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestToJSONKeepsValuesAsWritten(t *testing.T) {
	for document, want := range map[string]string{
		"[no, on, y, 007, 0x1F, 1_000, 12:30, .inf]":                     `["no","on","y","007","0x1F","1_000","12:30",".inf"]`,
		"[1.10, -0, 1E3, 12345678901234567890123, a]":                    `[1.10,-0,1E3,12345678901234567890123,"a"]`,
		"[2027-03-01, 2027-03-01 09:00:00, True, NULL]":                  `["2027-03-01","2027-03-01 09:00:00",true,null]`,
		`["1", 'true', !!str 5, "", a<b]`:                                `["1","true","5","","a<b"]`,
		"b:\n1: x\n":                                                     `{"b":null,"1":"x"}`,
		"\uFEFFa: |\r\n  x\r\n  y\r\n":                                   `{"a":"x\ny\n"}`,
		utf16("a: é\r\n"):                                                `{"a":"é"}`,
		utf16(`{"a": "\ud83d\ude00"}`):                                   `{"a": "\ud83d\ude00"}`,
		"- &d {a: 1, b: 2}\n- {<<: *d, b: 3}":                            `[{"a":1,"b":2},{"b":3,"a":1}]`,
		"---\na: 1\n---\n":                                               `{"a":1}`,
		"sql: >\n  SELECT '--'\n  FROM t -- a\n\n  WHERE b -- c\n":       `{"sql":"SELECT '--' FROM t -- a\nWHERE b -- c\n"}`,
		"sql: 'SELECT 1 -- it''s'":                                       `{"sql":"SELECT 1 -- it's"}`,
		"sql: \"SELECT 1 -- a\\\n  \\ \\u00e9\\nFROM\n  t -- b\n\n  c\"": `{"sql":"SELECT 1 -- a é\nFROM t -- b\nc"}`,
		"[{é: \"ü\", sql: \"a -- b\"}, {sql: !!str \"c -- \\\"d\"}]":     `[{"é":"ü","sql":"a -- b"},{"sql":"c -- \"d"}]`,
		"sql: >\n  SELECT a #> b\n  FROM t":                              `{"sql":"SELECT a #> b FROM t"}`,
		"# nothing":                                                      `null`,
	} {
		if got, err := ToJSON([]byte(document)); string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", document, got, err, want)
		}
	}
}

func bomb(first, level string) string {
	document := "a0: &a0 " + first + "\n"
	for i := range 30 {
		document += fmt.Sprintf("a%d: &a%[1]d "+level+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return document
}

func TestToJSONRefusesWithLineAndMend(t *testing.T) {
	for _, c := range [][2]string{
		{"a: 1\na: 2", "line 2: a is also given at line 1"},
		{"a: 1\ncron: */5 * * * *", "starts with * in quotes"},
		{"a: 1\ncron: * * * * *", "starts with * in quotes"},
		{"a:\n\tb: 1", "indent with spaces"},
		{"a: 1\n\u00a0 b: 2", "line 2: it is indented with no-break spaces"},
		{"a:\u00a01\nb: 2", "has a no-break space"},
		{"```yaml\na: 1\n```", "which are Markdown"},
		{"a: 1\nqueryText: >\n  DELETE FROM t -- old\n  WHERE false\n", "line 2: queryText: YAML joins these lines"},
		{"steps:\r\n- sql: SELECT '--' -- a\r\n    FROM t -- b", "line 2: sql: YAML joins these lines"},
		{"query_text: 'SELECT 1 -- it''s\n  FROM t'", "YAML joins these lines"},
		{"a: 1\nsql: \"DELETE FROM t -- old\n  WHERE false\"", "line 2: sql: YAML joins these lines"},
		{"{é: \"-- old WHERE a\", sql: &s \"DELETE FROM \\\"t\\\" -- old\r\n  WHERE a\\n\"}", "YAML joins these lines"},
		{"sql: \"DELETE FROM t -- C:\\\\\n  WHERE false\"", "YAML joins these lines"},
		{"sql: >\n  DELETE FROM t # old\n  WHERE false\n", "YAML joins these lines"},
		{"sql: >\n  UPDATE t SET a = 'it\\'s' -- old\n  WHERE false\n", "YAML joins these lines"},
		{"sql: >\n  UPDATE t SET a = $$it's$$ -- old\n  WHERE false\n", "YAML joins these lines"},
		{"x: &a >-\n  -- a\n  SELECT 1\nsql: *a", "YAML joins these lines"},
		{"// b\n{\"a\":1}", "line 1: // does not start a comment"},
		{"a: 1\n// b: 2", "line 2: // does not start a comment"},
		{"{\n  // b\n  \"a\": 1\n}", "// does not start a comment"},
		{"a: {{day}}", "starts with {{ in quotes"},
		{"a: !include x", "line 1: the tag !include"},
		{"a: 1\n---\nb: 2", "line 3: a second document"},
		{"a: 1\nb: caf\xe9", "line 2: the text is not UTF-8"},
		{"a: &a [*a]", "refers to itself"},
		{"a: &a {<<: *a}", "refers to itself"},
		{"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested over 100 deep"},
		{"a: " + strings.Repeat("[", 100_000), "depth"},
		{bomb("x", "[%s]"), "aliases make the document far larger"},
		{bomb("{}", "{<<: [%s]}"), "aliases make the document far larger"},
		{"[" + strings.Repeat("a,", maxMarks/3+1) + "]", "send it as JSON"},
	} {
		if _, err := ToJSON([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestToYAMLIsReadable(t *testing.T) {
	got, err := ToYAML([]byte(` {"name":"a b","sql":"SELECT 1\nFROM t","cron":"*/5 * * * *","list":[{"n":1.10,"s":"no"},"007",1e400,123456789012345678901234],"none":{}}`))
	want := `name: a b
sql: |-
  SELECT 1
  FROM t
cron: "*/5 * * * *"
list:
  - "n": 1.10
    s: "no"
  - "007"
  - 1e400
  - 123456789012345678901234
none: {}
`
	if diff := cmp.Diff(want, string(got)); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestAnyTextSurvivesYAML(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "\n", "\r", "\t", "#", ":", "-", "---", "...", "'", `"`, "1", "e", "null", "<<", "\u2028", "\u0085", "\uFEFF", "😀", "\x00", "{", "*"})
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(pieces), func(p []string) string { return strings.Join(p, "") }))
	property.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "document")
		encoded, _ := json.Marshal(want)
		written, err := ToYAML(encoded)
		if err != nil {
			t.Fatal(err)
		}
		read, err := ToJSON(written)
		var got map[string][]string
		if err != nil || json.Unmarshal(read, &got) != nil || !cmp.Equal(want, got) {
			t.Fatalf("wrote\n%s\nread %s, %v", written, read, err)
		}
	})
}

// FuzzToJSON checks that whatever is read is JSON, and comes back the same from an export and from a file that is applied.
func FuzzToJSON(f *testing.F) {
	f.Add("x-a: &a {b: [1.10, no, ~]}\nschedules:\n  - <<: *a\n    queryText: >\n      SELECT 1 -- c\n\n      FROM t\n    d: |+\n      e\n\n")
	f.Add(`{"schedules": [{"sql": "a -- \u00e9\n", "b": [1e400, true, {}]}]}`)
	f.Fuzz(func(t *testing.T, document string) {
		read, err := ToJSON([]byte(document))
		if err != nil {
			return
		}
		if !json.Valid(read) {
			t.Fatalf("%q gave %s", document, read)
		}
		written, err := ToYAML(read)
		if err != nil {
			return // JSON is passed on however deep it is
		}
		again, err := ToJSON(written)
		if err != nil && strings.Contains(err.Error(), "is also given") {
			return // and with any repeated key, for the reader of its fields to refuse
		}
		if err != nil || !cmp.Equal(tokensOf(read), tokensOf(again)) {
			t.Fatalf("%s was written as\n%s\nand read as %s, %v", read, written, again, err)
		}
		if lists, err := Split(read); err == nil && !strings.Contains(string(read), "$") {
			compareWithApplied(t, document, lists)
		}
	})
}

func compareWithApplied(t *testing.T, document string, want Lists) {
	bundle, err := Load([]string{Stdin}, nil, strings.NewReader(document))
	if err != nil {
		return // a file may name SQL that is not there
	}
	got, _ := Split(bundle.JSON())
	for section, list := range want {
		if list.IsArray() && !cmp.Equal(tokensOf([]byte(list.Raw)), tokensOf([]byte(got[section].Raw))) {
			t.Fatalf("%q: the route reads %s, and apply %s", document, list.Raw, got[section].Raw)
		}
	}
}

func tokensOf(document []byte) (tokens []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		tokens = append(tokens, token)
	}
	return tokens
}

func TestAnExportQuotesKeysThatLookLikePastingSlips(t *testing.T) {
	for _, document := range []string{"{\"\u00a0a\":1}", `{"//a":1}`, `{"a":{"// b":1}}`} {
		written, _ := ToYAML([]byte(document))
		if read, err := ToJSON(written); string(read) != document {
			t.Errorf("%s was read as %s, %v", written, read, err)
		}
	}
}
