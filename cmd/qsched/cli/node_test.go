package cli_test

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// The manual's examples run as a newcomer would run them: beside the demo, with no token.
func TestManualsExamples(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	demo := e2e.StartCommand(t, "demo", e2e.Settings{"DATA_DIR": filepath.Join(folder, "qsched-data")})
	manual, err := os.ReadFile("../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		shell := exec.CommandContext(t.Context(), "sh", "-exc", string(example[1]))
		shell.Dir, shell.Env = folder, append(e2e.Settings{"URL": demo.URL}.Environment(), "PATH="+pathWithBinary(t))
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, output)
		}
	}
}

func TestRunWaitsThroughARestart(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	api := node.As(t, "acme", "owner", schedule.Editor)
	api.Post("/v1/workflows", `{"name": "nap", "steps": [{"name": "nap", "wait": "1h"}]}`).Want(http.StatusCreated)
	api.Post("/v1/schedules", `{"name": "nap", "workflowName": "nap", "cronExpression": "0 6 * * *", "paused": true}`).Want(http.StatusCreated)

	run := exec.CommandContext(t.Context(), e2e.Binary(t), "run", "nap")
	run.Env = e2e.Settings{"URL": node.URL, "TOKEN": strings.TrimPrefix(api.Header.Get("Authorization"), "Bearer ")}.Environment()
	notes, err := run.StderrPipe()
	if err := errors.Join(err, run.Start(), readUntil(notes, "Waiting for")); err != nil {
		t.Fatal(err)
	}
	node.Stop()
	if err := readUntil(notes, "not answering"); err != nil {
		t.Fatal(err)
	}
	node.Start()
	api.Post("/v1/executions/"+api.Get("/v1/executions").Text("items.0.id")+"/cancel", nil).Want(http.StatusOK)
	if err := readUntil(notes, "ended as CANCELLED"); err != nil {
		t.Fatal(err)
	}
	if err := run.Wait(); run.ProcessState.ExitCode() != 5 {
		t.Errorf("got %v, want the exit status 5", err)
	}
}
