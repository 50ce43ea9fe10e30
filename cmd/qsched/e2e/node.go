// Package e2e runs the real qsched binary for tests, and calls its API as a user would.
// The tests themselves are in the folders below.
package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"qsched/scripts/testenv"
)

// Secret is every test node's JWT secret and secret key.
const Secret = "a secret for tests, and for nothing else"

// Settings are environment variables, without their QSCHED_ prefix. An empty value unsets one.
type Settings map[string]string

// With returns a copy with more settings.
func (s Settings) With(more Settings) Settings {
	all := maps.Clone(s)
	maps.Copy(all, more)
	return all
}

// Environment spells the settings as a process takes them.
func (s Settings) Environment() []string {
	environment := []string{"PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "GODEBUG=" + os.Getenv("GODEBUG")}
	for name, value := range s {
		environment = append(environment, "QSCHED_"+name+"="+value)
	}
	return environment
}

// Embedded returns the settings of a node that needs no server.
func Embedded(t testing.TB) Settings {
	return Settings{"DATA_DIR": t.TempDir(), "JWT_SECRET": Secret, "ALLOW_NETWORKS": "127.0.0.1"}
}

// Cluster returns settings that any number of nodes can share.
func Cluster(t testing.TB, postgresURL, redisURL string) Settings {
	return Embedded(t).With(Settings{
		"DATABASE_URL": postgresURL, "REDIS_URL": redisURL, "RESULTS_URL": "file://" + t.TempDir(), "SECRET_KEY": Secret, "SMTP_URL": "none",
	})
}

// Binary returns the path of qsched, built from this checkout, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build leaves a binary for each package of tests in the checkout, where the next run finds it up to date.
var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".build", filepath.Base(os.Args[0]), "qsched")
	if output, err := exec.Command("go", "build", fmt.Sprint("-race=", underRace()), "-o", path, "qsched/cmd/qsched").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build qsched: %w\n%s", err, output)
	}
	return path, nil
})

// underRace reports whether the tests were built with the race detector.
func underRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var raceReport = regexp.MustCompile(`(?s)WARNING: DATA RACE\n.*?(==================|$)`)

// Node is a qsched process. Stop kills it, and Start brings it back on the same address and settings.
type Node struct {
	*testenv.Server
	Settings Settings
	log      *syncBuffer
}

// Start runs qsched serve, and returns when it is ready. Its log is shown if the test fails, as a race in it does.
func Start(t testing.TB, settings Settings) *Node {
	t.Helper()
	return StartCommand(t, "serve", settings)
}

// StartCommand is Start for any command that serves.
func StartCommand(t testing.TB, command string, settings Settings) *Node {
	t.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	n := &Node{Settings: settings.With(Settings{"LISTEN": address}), log: &syncBuffer{}}
	t.Cleanup(func() {
		for _, report := range raceReport.FindAllString(n.Log(), -1) {
			t.Errorf("%s reported a race:\n%s", address, report)
		}
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", address, tail(n.Log(), 40))
		}
	})
	n.Server = testenv.StartProgram(t, []string{Binary(t), command}, n.Settings.Environment(), n.log, func() bool {
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	n.URL = "http://" + address
	return n
}

// Log is all that the node has printed, over all of its starts.
func (n *Node) Log() string { return n.log.String() }

func tail(text string, count int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
