package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestToJSONKeepsValuesAsWritten(t *testing.T) {
	for document, want := range map[string]string{
		"[no, on, y, 007, 0x1F, 1_000, 12:30, .inf]":    `["no","on","y","007","0x1F","1_000","12:30",".inf"]`,
		"[1.10, -0, 1E3, 12345678901234567890123, a]":   `[1.10,-0,1E3,12345678901234567890123,"a"]`,
		"[2027-03-01, 2027-03-01 09:00:00, True, NULL]": `["2027-03-01","2027-03-01 09:00:00",true,null]`,
		`["1", 'true', !!str 5, "", a<b]`:               `["1","true","5","","a<b"]`,
		"b:\n1: x\n":                                    `{"b":null,"1":"x"}`,
		"\uFEFFa: |\r\n  x\r\n  y\r\n":                  `{"a":"x\ny\n"}`,
		utf16("a: é\r\n"):                               `{"a":"é"}`,
		utf16(`{"a": "\ud83d\ude00"}`):                  `{"a": "\ud83d\ude00"}`,
		"- &d {a: 1, b: 2}\n- {<<: *d, b: 3}":           `[{"a":1,"b":2},{"b":3,"a":1}]`,
		"---\na: 1\n---\n":                              `{"a":1}`,
		"# nothing":                                     `null`,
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
		{"[" + strings.Repeat("a,", maxMarks) + "]", "send it as JSON"},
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
	rapid.Check(t, func(t *rapid.T) {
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
