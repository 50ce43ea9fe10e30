package manifest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inFolder makes files, given as names and contents, in a new working directory.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		_ = os.MkdirAll(filepath.Dir(files[i]), 0o700)
		if err := os.WriteFile(files[i], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func load(t *testing.T, variables Variables, paths ...string) *Bundle {
	t.Helper()
	bundle, err := Load(paths, variables, strings.NewReader("calendars: [{name: piped}]"))
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestLoadJoinsFilesAndPlacesFields(t *testing.T) {
	inFolder(t,
		"d/a.YML", "x-base: &base\n  priority: 1\nSchedules:\n  - name: a\n    <<: *base\n    Query_File: sql\\a.sql\n---\nschedules:\n  - name: b\n    webhooks:\n      - x\n      - URL: y\n",
		"d/sql/a.sql", utf16("SELECT\r\n1"),
		"d/sub/c.json", "\uFEFF{\"schedules\": [\n\t{\"name\": \"c\",\n\t\"alert\": {\n\"when\": 1}}]}",
		"d/sub/w.yaml", "workflows: [{steps: [{sqlFile: ../sql/a.sql}]}]",
		"d/.github/ci.yaml", "on: push", "d/README.md", "# no")
	bundle := load(t, nil, "d", Stdin)
	want := `{"calendars":[{"name":"piped"}],"schedules":[{"name":"a","queryText":"SELECT\n1","priority":1},` +
		`{"name":"b","webhooks":["x",{"URL":"y"}]},{"name":"c","alert":{"when":1}}],"workflows":[{"steps":[{"sql":"SELECT\n1"}]}]}`
	if got := string(bundle.JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for field, want := range map[string]string{
		"schedules[0].queryText": "d/a.YML:6", "schedules[0].priority": "d/a.YML:2", "schedules[1].webhooks[1].url": "d/a.YML:12",
		"schedules[1].scheduleType": "d/a.YML:9", "schedules[2].alert.when": "d/sub/c.json:4", "schedules[2]": "d/sub/c.json:2",
		"calendars[0].dates": "stdin:1", "schedules[9].name": "", "prune": "",
	} {
		if got, _ := bundle.Locate(field); got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
	}
}

func TestVariablesStayValues(t *testing.T) {
	inFolder(t, "q.sql", "FROM ${var.n} $${var.n} {{n}} ${other}", "a.yaml", `schedules:
  - a: ${var.hostile}
    b: ${var.n}
    c: "${var.n}"
    d: ${var.empty}
    e: ${var.null}
    queryFile: ${var.file}.sql`)
	bundle := load(t, Variables{"hostile": "x\"\nowner: ${var.n}", "n": "7", "empty": "", "null": "null", "file": "q"}, "a.yaml")
	want := `{"schedules":[{"a":"x\"\nowner: ${var.n}","b":7,"c":"7","d":"","e":"null","queryText":"FROM 7 ${var.n} {{n}} ${other}"}]}`
	if got := string(bundle.JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, text := range []string{"${var.n}", "$${var.n}", "$$${var.", "${var.${var.n}}"} {
		if got, err := (Variables{}).fill(Escape(text)); got != text || err != nil {
			t.Errorf("%s came back as %s, %v", text, got, err)
		}
	}
}

func TestLoadNamesEveryProblem(t *testing.T) {
	inFolder(t,
		"d/a.yaml", "schedules:\n  - name: ${var.nme}\n  - queryFile: gone.sql\n  - queryFile: ../key.pem\n  - name: ${var.name",
		"d/b.yaml", "\nschedule: []", "d/c.yaml", "schedules: {name: a}", "d/d.yaml", "", "d/e.json", "[1]", "d/f.json", "{\n\"a\": \"b\" \"c\"}",
		"key.pem", "secret", "empty/x.txt", "")
	_, err := Load([]string{"d", "missing.yaml"}, Variables{"name": "a"}, nil)
	for _, want := range []string{
		"d/a.yaml:2: ${var.nme} is not set; did you mean name?", "d/a.yaml:3: queryFile: d/gone.sql: no such file",
		"d/a.yaml:4: queryFile: it must be the path of a .sql file", "d/a.yaml:5: ${var.name lacks its closing brace",
		"d/b.yaml:2: schedule: there is no such section; did you mean schedules?", "d/c.yaml:1: schedules: it must be a list",
		"d/d.yaml: it is empty", "d/e.json:1: a document holds", "d/f.json:2: it is not YAML or JSON", "missing.yaml: no such file",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
	if _, err := Load([]string{"empty"}, nil, nil); err == nil {
		t.Error("a folder with no manifest was accepted")
	}
}

func link(t *testing.T, name, target string) {
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

func TestSQLComesOnlyFromTheFolders(t *testing.T) {
	naming := func(path string) string { return "schedules: [{queryFile: " + path + "}]" }
	inFolder(t, "private.sql", "private", "repo/.token", "private", "repo/sql/a.sql", "SELECT 1", "elsewhere/b.sql", "SELECT 2",
		"elsewhere/sub/b.yaml", naming("../b.sql"), "repo/prod/a.yaml", naming("../sql/a.sql"),
		"repo/up.yaml", naming("../private.sql"), "repo/out.yaml", naming("out.sql"), "repo/via.yaml", naming("via/private.sql"), "repo/token.yaml", naming("token.sql"))
	t.Chdir("repo")
	link(t, "out.sql", "../private.sql")
	link(t, "via", "..")
	link(t, "token.sql", ".token")
	if got, want := string(load(t, nil, "prod", "../elsewhere").JSON()), `{"schedules":[{"queryText":"SELECT 1"},{"queryText":"SELECT 2"}]}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for file, want := range map[string]string{"up.yaml": "is outside", "out.yaml": "is outside", "via.yaml": "is outside", "token.yaml": "not a .sql file"} {
		if _, err := Load([]string{file}, nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestLinkedFoldersAreRead(t *testing.T) {
	inFolder(t, "d/a.yaml", "calendars: [a]", "shared/b.yaml", "calendars: [b]")
	link(t, "d/more", "../shared")
	if got, want := string(load(t, nil, "d").JSON()), `{"calendars":["a","b"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	link(t, "d/loop", ".")
	if _, err := Load([]string{"d"}, nil, nil); err == nil {
		t.Error("a folder that holds itself was accepted")
	}
}

func TestOnlyAStepNamesAFile(t *testing.T) {
	inFolder(t, "a.sql", "1", "w.yaml",
		"workflows: [{inputs: {sqlFile: a.sql}, olderVersions: [{steps: [{body: {steps: [{sqlFile: a.sql}]}}, {parallel: [[{repeat: [{sqlFile: a.sql}]}]]}]}]}]")
	want := `{"workflows":[{"inputs":{"sqlFile":"a.sql"},"olderVersions":[{"steps":[{"body":{"steps":[{"sqlFile":"a.sql"}]}},{"parallel":[[{"repeat":[{"sql":"1"}]}]]}]}]}]}`
	if got := string(load(t, nil, "w.yaml").JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWrittenDocumentsSplitBack(t *testing.T) {
	items := [][2]string{{Schedules, `{"q":"a\n\n"}`}, {Schedules, `{"q":"a\nb\n"}`}, {Schedules, `{"q":"a\n\nb"}`}, {Calendars, `{"dates":["2027-01-01"]}`}}
	for _, format := range []Format{JSON, YAML} {
		for _, items := range [][][2]string{nil, items} {
			var text, want, got bytes.Buffer
			w := Writer{To: &text, Format: format}
			for _, item := range items {
				want.WriteString(item[0] + item[1])
				_ = w.Add(item[0], []byte(item[1]))
			}
			_ = w.Close()
			lists, err := Split(text.Bytes())
			for _, section := range sections {
				for item := range lists.Items(section) {
					got.WriteString(section + strings.Join(strings.Fields(string(item.JSON)), ""))
				}
			}
			if err != nil || got.String() != want.String() {
				t.Errorf("wrote\n%s\nread %s, %v", &text, &got, err)
			}
		}
	}
}
