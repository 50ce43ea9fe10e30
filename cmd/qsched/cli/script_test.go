package cli_test

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// patience bounds a wait for something that should come at once.
const patience = 2 * time.Minute

// TestScripts runs each file of testdata against the real binary, as the admin "owner" of a tenant named after the file.
func TestScripts(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	down := testenv.Proxy(t, strings.TrimPrefix(node.URL, "http://"))
	down.Refuse(true)
	redirecting := httptest.NewServer(http.RedirectHandler(node.URL, http.StatusFound))
	t.Cleanup(redirecting.Close)
	hangingUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangingUp.Close)
	cutting := cuttingProxy(t, node.URL)

	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			tenant := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			api := node.As(env.T().(testing.TB), tenant, "owner", schedule.Admin)
			env.Values[apiKey{}] = api
			env.Vars = append(env.Vars, "PATH="+pathWithBinary(t), "TZ=UTC", "SECRET="+e2e.Secret,
				"QSCHED_URL="+node.URL, "QSCHED_TOKEN="+strings.TrimPrefix(api.Header.Get("Authorization"), "Bearer "),
				"DOWN_URL=http://"+down.Addr, "REDIRECTING_URL="+redirecting.URL, "CUTTING_URL="+cutting, "HANGING_UP_URL="+hangingUp.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "eventually": eventually, "post": post, "terminal": terminal,
		},
	})
}

func pathWithBinary(t *testing.T) string {
	return filepath.Dir(e2e.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// cuttingProxy drops the connection part of the way through each result, and through the reply to a disable.
func cuttingProxy(t *testing.T, target string) string {
	address, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(reply *http.Response) error {
		if last := filepath.Base(reply.Request.URL.Path); last == "result" || last == "disable" {
			reply.Body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(io.LimitReader(reply.Body, 100), iotest.ErrReader(io.ErrClosedPipe)), reply.Body}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}

// exits STATUS PROGRAM ARGUMENT... is exec for a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	wantStatus(ts, args[0], ts.Exec(args[1], args[2:]...))
}

func wantStatus(ts *testscript.TestScript, want string, err error) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("the exit status is %d, want %s", got, want)
	}
}

// capture VARIABLE keeps the first id that the last program printed.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	id := regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`).FindString(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if id == "" {
		ts.Fatalf("no id was printed")
	}
	ts.Setenv(args[0], id)
}

// eventually PATTERN PROGRAM ARGUMENT... runs a program until its output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); time.Sleep(50 * time.Millisecond) {
		ts.Check(ts.Exec(args[1], args[2:]...))
		if regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", args[0])
}

type apiKey struct{}

// post PATH FILE creates something through the API.
func post(ts *testscript.TestScript, _ bool, args []string) {
	ts.Value(apiKey{}).(*e2e.Client).Post(args[0], ts.ReadFile(args[1])).Want(http.StatusCreated)
}

// terminal STATUS [PROMPT KEYS]... -- PROGRAM ARGUMENT... runs a program at a terminal of 80 columns, and types
// the keys, which may hold Go's escapes, after each prompt. All that the terminal was sent becomes stdout.
func terminal(ts *testscript.TestScript, _ bool, args []string) {
	dashes := slices.Index(args, "--")
	program := exec.Command("sh", append([]string{"-c", `exec "$@"`, "sh"}, args[dashes+1:]...)...)
	program.Dir = ts.MkAbs(".")
	for _, name := range []string{"PATH", "TZ", "TMPDIR", "EDITOR", "NO_COLOR", "QSCHED_URL", "QSCHED_TOKEN", "GOCOVERDIR"} {
		program.Env = append(program.Env, name+"="+ts.Getenv(name))
	}
	screen, err := pty.StartWithSize(program, &pty.Winsize{Rows: 24, Cols: 80})
	ts.Check(err)
	defer screen.Close()
	defer time.AfterFunc(patience, func() { _ = program.Process.Kill() }).Stop()

	var shown strings.Builder
	for turn := range slices.Chunk(args[1:dashes], 2) {
		keys, err := strconv.Unquote(`"` + turn[1] + `"`)
		ts.Check(err)
		if readUntil(io.TeeReader(screen, &shown), turn[0]) == nil {
			_, err = screen.WriteString(keys)
			ts.Check(err)
		}
	}
	_, _ = io.Copy(&shown, screen) // a terminal ends with an error, not with EOF
	_, _ = io.WriteString(ts.Stdout(), strings.ReplaceAll(shown.String(), "\r\n", "\n"))
	wantStatus(ts, args[0], program.Wait())
}

// readUntil reads no further than the end of some text.
func readUntil(from io.Reader, text string) error {
	var seen strings.Builder
	for !strings.HasSuffix(seen.String(), text) {
		if _, err := io.CopyN(&seen, from, 1); err != nil {
			return errors.New("the output ended without " + text + ":\n" + seen.String())
		}
	}
	return nil
}
