package transfer

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

var (
	exampleFile    = regexp.MustCompile("(?s)\n`(schedules/\\S+)`:\n\n```\\w+\n(.*?)```")
	exampleCommand = regexp.MustCompile(`qsched (apply .* --var HOOK_URL)\n`)
)

func TestDocumentedExample(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/as-code.md")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for _, file := range exampleFile.FindAllSubmatch(page, -1) {
		path := filepath.Join(folder, string(file[1]))
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, file[2], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	node := e2e.Start(t, e2e.Embedded(t))
	owner := user{node.As(t, "docs", "owner", schedule.Editor), t}
	for _, want := range []string{"4 created", "4 unchanged"} {
		apply := exec.Command(e2e.Binary(t), strings.Fields(string(exampleCommand.FindSubmatch(page)[1]))...)
		apply.Dir, apply.Env = folder, []string{"QSCHED_URL=" + node.URL, "QSCHED_TOKEN=" + owner.Header.Get("Authorization"), "HOOK_URL=" + node.URL + "/hook"}
		if output, err := apply.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("%v: %s", err, output)
		}
	}
	for name, want := range map[string]string{"daily-revenue": "4620", "large-orders": "1"} {
		execution := owner.Trigger(owner.path(name))
		owner.Await(execution, schedule.Success)
		same(t, want, owner.Get(execution+"/result").Text("rows.0|@reverse|0"))
	}
}
