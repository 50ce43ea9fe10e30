// Package operations does what an operator does: backups, changes of key, upgrades, and recovery from a full disk.
package operations

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"qsched/cmd/qsched/e2e"
	"qsched/executor/duckdb"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// patience bounds each wait. It is long because machines under test are busy.
const patience = 2 * time.Minute

type object = e2e.Object

// site is a node, and an operator in one of its tenants.
type site struct {
	*e2e.Client
	t    *testing.T
	node *e2e.Node
	// checker hears of replies that do not match openapi.yaml.
	checker testing.TB
}

func start(t *testing.T, settings e2e.Settings) site {
	t.Helper()
	return site{t: t, node: e2e.Start(t, settings), checker: t}.in("acme")
}

func (s site) in(tenant string) site {
	s.Client = s.node.As(s.checker, tenant, "owner", schedule.Operator)
	return s
}

func embedded(t *testing.T) e2e.Settings {
	t.Helper()
	if !duckdb.Available {
		t.Skip("DuckDB needs a build with cgo")
	}
	return e2e.Embedded(t)
}

func cluster(t *testing.T) e2e.Settings {
	t.Helper()
	return e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t))
}

func (s site) shutDown() {
	s.t.Helper()
	s.node.Signal(syscall.SIGTERM)
	e2e.Equal(s.t, "the node's exit status", s.node.Wait(), 0)
}

// add posts something new, and returns its path.
func (s site) add(list string, fields object) string {
	s.t.Helper()
	return s.Post(list, fields).Want(http.StatusCreated).Header.Get("Location")
}

func (s site) edit(path string, fields object) e2e.Reply {
	s.t.Helper()
	return s.Do(http.MethodPatch, path, fields).Want(http.StatusOK)
}

// run triggers the schedule at a path, and returns the path of the execution, which must end with the status.
func (s site) run(path string, status schedule.ExecutionStatus) string {
	s.t.Helper()
	execution := s.Trigger(path)
	s.Await(execution, status)
	return execution
}

// execute runs a statement on the default engine.
func (s site) execute(statement string) string {
	s.t.Helper()
	return s.run(s.Create(object{"queryText": statement}), schedule.Success)
}

func (s site) rows(query string) string {
	s.t.Helper()
	return s.Get(s.execute(query) + "/result").Get("rows|@ugly").Raw
}

// until waits for a part of a reply to have the value.
func (s site) until(path, part, value string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%s of %s to be %s", part, path, value), patience, func() bool { return s.Get(path).Text(part) == value })
}

// awaitSuccesses waits for the schedule at a path to succeed so many more times.
func (s site) awaitSuccesses(path string, more int64) {
	s.t.Helper()
	count := func() int64 { return s.Get(path + "/executions?limit=1").Get("successCount").Int() }
	wanted := count() + more
	testenv.Eventually(s.t, path+" to run", patience, func() bool { return count() >= wanted })
}

func (s site) awaitDeliveries(execution string) {
	s.t.Helper()
	s.until(execution+"/deliveries", `items.#(status=="PENDING")#|#`, "0")
}

// succeeds runs a command of qsched, and returns what it printed.
func succeeds(t *testing.T, settings e2e.Settings, args ...string) string {
	t.Helper()
	output, err := command(t, settings, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("qsched %s: %v\n%s", args, err, output)
	}
	return string(output)
}

func fails(t *testing.T, settings e2e.Settings, args ...string) string {
	t.Helper()
	refused := command(t, settings.With(e2e.Settings{"LISTEN": "127.0.0.1:0"}), args...)
	var output strings.Builder
	refused.Stdout, refused.Stderr = &output, &output
	must(t, refused.Start())
	defer time.AfterFunc(patience, func() { _ = refused.Process.Kill() }).Stop()
	if _ = refused.Wait(); refused.ProcessState.ExitCode() != 1 {
		t.Fatalf("qsched %s should fail with a message, and ended with %s:\n%s", args, refused.ProcessState, &output)
	}
	return output.String()
}

func command(t *testing.T, settings e2e.Settings, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), e2e.Binary(t), args...)
	command.Env = settings.Environment()
	return command
}

func tool(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), testenv.Program(t, name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// stateOf opens a node's own database.
func stateOf(t *testing.T, settings e2e.Settings) *sql.DB {
	t.Helper()
	if url := settings["DATABASE_URL"]; url != "" {
		return openDatabase(t, "pgx", url)
	}
	return openDatabase(t, "sqlite", filepath.Join(settings["DATA_DIR"], "state.db"))
}

func openDatabase(t *testing.T, driver, source string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, source)
	must(t, err)
	db.SetMaxIdleConns(0) // so that the files are a node's alone between statements
	t.Cleanup(func() { db.Close() })
	return db
}

func change(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	must(t, err)
}

func value(t *testing.T, db *sql.DB, query string) (found string) {
	t.Helper()
	must(t, db.QueryRowContext(t.Context(), query).Scan(&found))
	return found
}

// digests maps each file under a folder to a digest of its content.
func digests(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[name] = digest(read(t, filepath.Join(dir, name)))
		}
		return err
	}))
	return found
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func glob(t *testing.T, parts ...string) []string {
	t.Helper()
	matches, err := filepath.Glob(filepath.Join(parts...))
	must(t, err)
	return matches
}

// receiver keeps the requests that it is sent.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	received []received
}

type received struct {
	header http.Header
	body   []byte
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a short body fails the test that reads it
		r.mu.Lock()
		defer r.mu.Unlock()
		r.received = append(r.received, received{request.Header, body})
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) requests() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.received)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
