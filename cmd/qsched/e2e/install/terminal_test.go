// Package install takes the ways in which a newcomer gets qsched: the README's quick start, a release archive, and go install.
package install

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"qsched/scripts/testenv"
)

// checkout is the root of the repository.
const checkout = "../../../.."

// patience bounds each wait. It is long because a wait may take in a build.
const patience = 8 * time.Minute

// terminal is a user's shell in a folder. It differs from a newcomer's only in where the node listens and keeps its data,
// and in where go install puts programs.
type terminal struct {
	t                      *testing.T
	dir, url, bin, dataDir string
	environment            []string
}

func newTerminal(t *testing.T, dir string) terminal {
	address := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	term := terminal{t: t, dir: dir, url: "http://" + address, bin: t.TempDir(), dataDir: t.TempDir()}
	term.environment = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "QSCHED_") }),
		"QSCHED_LISTEN="+address, "QSCHED_URL="+term.url, "QSCHED_DATA_DIR="+term.dataDir, "GOBIN="+term.bin, "PATH="+term.bin+":"+os.Getenv("PATH"))
	return term
}

// shell ends with the test, and so does all that it starts. The arguments are $1, $2 and so on.
func (term terminal) shell(script string, args ...string) *exec.Cmd {
	shell := exec.CommandContext(term.t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	shell.Dir, shell.Env, shell.SysProcAttr = term.dir, term.environment, &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	return shell
}

// run returns what a script prints. It must succeed.
func (term terminal) run(script string, args ...string) string {
	term.t.Helper()
	output, err := term.shell(script, args...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// serve leaves a node running, and returns what it printed on the way to being ready.
func (term terminal) serve(script string) string {
	term.t.Helper()
	log, err := os.Create(filepath.Join(term.t.TempDir(), "log"))
	must(term.t, err)
	defer log.Close()
	shell, ended := term.shell(script), make(chan struct{})
	shell.Stdout, shell.Stderr = log, log
	must(term.t, shell.Start())
	go func() {
		defer close(ended)
		_ = shell.Wait() // it is killed
	}()
	term.t.Cleanup(func() { <-ended })

	probe := http.Client{Timeout: time.Second}
	testenv.Eventually(term.t, script+" to be ready", patience, func() bool {
		select {
		case <-ended:
			term.t.Fatalf("%s ended:\n%s", script, read(term.t, log.Name()))
		default:
		}
		response, err := probe.Get(term.url + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return read(term.t, log.Name())
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
