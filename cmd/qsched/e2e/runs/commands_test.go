package runs

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// qsched runs a command that should end by itself, and returns its output and whether it succeeded.
func qsched(t *testing.T, settings e2e.Settings, args ...string) (output string, ok bool) {
	t.Helper()
	binary := e2e.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Env = t.TempDir(), e2e.Settings{"LISTEN": "127.0.0.1:0"}.With(settings).Environment()
	printed, err := command.CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("qsched %s did not end:\n%s", args, printed)
	}
	return string(printed), err == nil
}

// refusal returns what a node says as it declines to start.
func refusal(t *testing.T, settings e2e.Settings) string {
	t.Helper()
	output, ok := qsched(t, settings, "serve")
	if ok || strings.Contains(output, "goroutine ") {
		t.Errorf("the node should fail with a message:\n%s", output)
	}
	return output
}

func TestDemoPrintsACurlLineThatWorks(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	node := e2e.StartCommand(t, "demo", e2e.Settings{"DATA_DIR": embedded(t)["DATA_DIR"]})
	toPaste := regexp.MustCompile(`(?m)^export .*\ncurl .*\n`)
	report := regexp.MustCompile(`^\x{FEFF}region,total\r\n(\w+,\d+\.\d\d\r\n){4}$`)
	paste := func(lines string) string {
		shell := exec.CommandContext(t.Context(), "sh", "-c", lines)
		shell.Env = e2e.Settings{}.Environment()
		output, err := shell.Output()
		must(t, err)
		return string(output)
	}
	for round := range 2 {
		node.Start()
		testenv.Eventually(t, "the lines to paste", patience, func() bool { return len(toPaste.FindAllString(node.Log(), -1)) > round })
		lines := toPaste.FindAllString(node.Log(), -1)[round]
		testenv.Eventually(t, "curl to print the report", patience, func() bool { return report.MatchString(paste(lines)) })
		list := regexp.MustCompile(`/v1/schedules/[^"]+`).ReplaceAllString(lines, "/v1/schedules")
		e2e.Equal(t, "schedules", strings.Count(paste(list), `"queryText"`), 3)
		node.Signal(syscall.SIGINT)
		e2e.Equal(t, "exit status", node.Wait(), 0)
	}
	lacks(t, "the log", node.Log(), "level=ERROR", "level=WARN", "failed")
}

func TestToken(t *testing.T) {
	t.Parallel()
	settings := e2e.Settings{"DATA_DIR": embedded(t)["DATA_DIR"]}
	token := func(settings e2e.Settings, more ...string) string {
		output, ok := qsched(t, settings, append([]string{"token", "--tenant", "acme", "--user", "owner"}, more...)...)
		if !ok {
			t.Fatal(output)
		}
		words := strings.Fields(output)
		return "Bearer " + words[len(words)-1]
	}
	beforeFirstStart := token(settings)
	client := e2e.Start(t, settings).Anonymous(t).With("X-Tenant-ID", "acme")

	editor := client.With("Authorization", beforeFirstStart)
	e2e.Equal(t, "the owner", editor.Get(editor.Create(nil)).Text("[tenantId,owner]"), `["acme","owner"]`)
	editor.Do(http.MethodGet, "/v1/admin/workers", nil).Want(http.StatusForbidden)
	client.With("Authorization", token(settings, "--role", "OPERATOR")).Get("/v1/admin/workers")
	client.With("Authorization", token(settings, "--role", "viewer")).Post("/v1/schedules", statement("SELECT 1")).Want(http.StatusForbidden)
	client.With("Authorization", token(e2e.Embedded(t))).Do(http.MethodGet, "/v1/schedules", nil).Want(http.StatusUnauthorized)

	elsewhere := e2e.Settings{"DATA_DIR": t.TempDir()}
	for _, isNew := range []bool{true, false} {
		output, _ := qsched(t, elsewhere, "token", "--tenant", "acme", "--user", "owner")
		e2e.Equal(t, "a note that the secret is new", strings.Contains(output, "--data-dir"), isNew)
	}

	for args, mend := range map[string]string{"--user owner": "tenant", "--tenant acme --user owner --role king": "viewer"} {
		output, ok := qsched(t, settings, strings.Fields("token "+args)...)
		e2e.Equal(t, args+" succeeds", ok, false)
		e2e.Holds(t, "the message", output, mend)
	}
}

func TestDataFolderIsPrivate(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(embedded(t)["DATA_DIR"], "new")
	node := e2e.StartCommand(t, "demo", e2e.Settings{"DATA_DIR": dir})
	for name, want := range map[string]fs.FileMode{".": 0o700, "jwt-secret": 0o600, "secret-key": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		e2e.Equal(t, "the mode of "+name, info.Mode().Perm(), want)
		if !info.IsDir() {
			key, err := os.ReadFile(filepath.Join(dir, name))
			must(t, err)
			e2e.Equal(t, name+" is long enough", len(key) > 32, true)
			lacks(t, "the log", node.Log(), strings.TrimSpace(string(key)))
		}
	}
}

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	t.Parallel()
	settings := embedded(t)
	s := start(t, settings)
	e2e.Holds(t, "the message", refusal(t, settings), "QSCHED_DATA_DIR", "another qsched", settings["DATA_DIR"])
	execution := s.succeed(statement("SELECT 1"))

	s.node.Stop()
	e2e.Equal(t, "the result after a crash", start(t, settings).storedRows(execution), "[[1]]")
}

func TestHealthAndReadiness(t *testing.T) {
	t.Parallel()
	postgres, redis := testenv.StartPostgres(t), testenv.StartRedis(t)
	s := start(t, e2e.Cluster(t, postgres.URL, redis.URL))
	status := func(path string) int { return s.node.Anonymous(t).Do(http.MethodGet, path, nil).Status }
	probes := func() [2]int { return [2]int{status("/healthz"), status("/readyz")} }

	e2e.Equal(t, "/openapi.yaml", status("/openapi.yaml"), http.StatusOK)
	e2e.Equal(t, "/v1/schedules", status("/v1/schedules"), http.StatusUnauthorized)
	redis.Stop()
	e2e.Equal(t, "without Redis", probes(), [2]int{http.StatusOK, http.StatusOK})
	postgres.Stop()
	e2e.Equal(t, "without PostgreSQL", probes(), [2]int{http.StatusOK, http.StatusServiceUnavailable})
	s.Do(http.MethodGet, "/v1/schedules", nil).Want(http.StatusServiceUnavailable)
	postgres.Start()
	testenv.Eventually(t, "readiness", patience, func() bool { return status("/readyz") == http.StatusOK })

	password, _ := mustParse(t, postgres.URL).User.Password()
	lacks(t, "the log", s.node.Log(), password)
}
