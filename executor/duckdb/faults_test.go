//go:build cgo && (linux || darwin)

package duckdb

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

const (
	slowWrite = "INSERT INTO t " + slow
	// lethal fits in DuckDB, and then runs Go out of memory as it is encoded, which ends the process.
	lethal = "SELECT repeat('x', 16000000 + range::INT)::BLOB::BIT FROM range(1)"
)

var (
	wasInterrupted = schedule.Failure{Kind: schedule.Interrupted, Code: schedule.CodeInterrupted}
	wasStopped     = schedule.Failure{Code: schedule.CodeStopped}
	wasOutOfMemory = schedule.Failure{Kind: schedule.Permanent, Code: schedule.CodeOutOfMemory, Message: memorySetting}
)

func uncertain(failure schedule.Failure) schedule.Failure {
	failure.Uncertain = true
	return failure
}

func processIDs(engine *Engine) map[schedule.TenantID]int {
	engine.pool.mu.Lock()
	defer engine.pool.mu.Unlock()
	ids := map[schedule.TenantID]int{}
	for tenant, child := range engine.pool.processes {
		ids[tenant] = child.command.Process.Pid
	}
	return ids
}

func signalProcess(t *testing.T, engine *Engine, signal syscall.Signal) {
	t.Helper()
	id, ok := processIDs(engine)["acme"]
	if !ok {
		t.Fatal("the tenant has no process")
	}
	err := syscall.Kill(id, signal)
	if err == nil && signal == syscall.SIGSTOP {
		_, err = syscall.Wait4(id, nil, syscall.WUNTRACED, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// launch returns once the query is being sent.
func launch(ctx context.Context, t *testing.T, engine *Engine, query schedule.Query) (wait func() error) {
	sending := make(chan struct{})
	wait = enginetest.Start(ctx, t, engine, query, &enginetest.Recorder{OnSending: func() *schedule.Failure {
		close(sending)
		return nil
	}})
	<-sending
	return wait
}

// stall starts an endless read whose observer blocks at the first row. finish ends it, and returns its error.
func stall(t *testing.T, engine *Engine, tenant schedule.TenantID) (finish func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	stalled := make(chan struct{})
	announce := sync.OnceFunc(func() { close(stalled) })
	wait := enginetest.Start(ctx, t, engine, as(tenant, read(endless)), &enginetest.Recorder{OnRow: func() *schedule.Failure {
		announce()
		<-ctx.Done()
		return nil
	}})
	<-stalled
	return func() error {
		cancel()
		return wait()
	}
}

func TestSlowReaderBlocksNobody(t *testing.T) {
	engine := open(t, Config{MemoryBytes: minMemory})
	finish := stall(t, engine, "acme")
	before := processIDs(engine)["acme"]
	mustWrite(t, engine, "CREATE TABLE t AS SELECT 1")
	enginetest.WantRows(t, engine, read("FROM t"), "[1]")
	wantFailure(t, finish(), wasStopped)
	if processIDs(engine)["acme"] != before {
		t.Error("stopping the reader cost the tenant its process")
	}
}

func needKernelCap(t *testing.T) {
	build, _ := debug.ReadBuildInfo()
	if runtime.GOOS != "linux" || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("needs Linux's memory cap, without the race detector's shadow memory counted against it")
	}
}

func TestGreedyStatements(t *testing.T) {
	needKernelCap(t)
	engine := open(t, Config{MemoryBytes: minMemory})
	mustWrite(t, engine, "CREATE TABLE t AS SELECT 1 AS n")
	finish := stall(t, engine, "globex")
	for name, sql := range map[string]string{
		"counted by DuckDB": "SELECT len(list(range)) FROM range(2000000000)",
		"not counted":       "SELECT length(repeat('x', 2000000000 + range::INT)) FROM range(3)",
		"in many pieces":    "SELECT sum(length(repeat('x', 1000000 + range::INT))) FROM range(4000)",
		"while encoding":    lethal,
	} {
		t.Run(name, func(t *testing.T) {
			query := read(sql)
			wantFailure(t, enginetest.MustFail(t, engine, query), schedule.Failure{Kind: schedule.Transient, Code: schedule.CodeOutOfMemory})
			wantFailure(t, enginetest.MustFail(t, engine, query), wasOutOfMemory)
			enginetest.WantRows(t, engine, read("FROM t"), "[1]")
		})
	}
	wantFailure(t, finish(), wasStopped)
}

func TestWorkLargerThanMemorySpills(t *testing.T) {
	needKernelCap(t)
	engine := open(t, Config{MemoryBytes: minMemory})
	rows, err := engine.Run(t.Context(), read("SELECT repeat(md5(range::VARCHAR), 10) FROM range(1000000) ORDER BY hash(range)"), schedule.Unobserved)
	if rows != 1_000_000 || err != nil {
		t.Errorf("got %d rows, %v", rows, err)
	}
	enginetest.WantRows(t, engine, read("SELECT current_setting('max_temp_directory_size')"), `["2.5 GiB"]`)
}

func TestGreedyStatementIsBlamedOnlyOnceAlone(t *testing.T) {
	needKernelCap(t)
	engine := open(t, Config{MemoryBytes: minMemory})
	mustWrite(t, engine, "CREATE TABLE t (n BIGINT)")
	innocent, greedy := read("SELECT sleep_ms(60000)"), read(lethal)
	reader := launch(t.Context(), t, engine, innocent)
	writer := launch(t.Context(), t, engine, write(slowWrite))
	wantFailure(t, enginetest.MustFail(t, engine, greedy), wasInterrupted)
	wantFailure(t, reader(), wasInterrupted)
	wantFailure(t, writer(), uncertain(wasInterrupted))

	innocent.SQL = "SELECT sleep_ms(300)"
	reader = launch(t.Context(), t, engine, innocent)
	wantFailure(t, enginetest.MustFail(t, engine, greedy), wasOutOfMemory)
	if err := reader(); err != nil {
		t.Errorf("the innocent read's second attempt: %v", err)
	}
}

func TestCrash(t *testing.T) {
	engine := open(t, Config{})
	query := read(slow)
	for _, want := range []schedule.Failure{wasInterrupted, {Code: schedule.CodeConnectionLost, Message: "crashed"}} {
		wait := launch(t.Context(), t, engine, query)
		signalProcess(t, engine, syscall.SIGKILL)
		wantFailure(t, wait(), want)
	}

	// The death of an idle process costs nobody anything.
	mustWrite(t, engine, "CREATE TABLE t AS SELECT 1")
	signalProcess(t, engine, syscall.SIGKILL)
	mustWrite(t, engine, "INSERT INTO t VALUES (2)")
	enginetest.WantRows(t, engine, read("FROM t"), "[1] [2]")
}

func TestStoppedWrite(t *testing.T) {
	engine := open(t, Config{})
	mustWrite(t, engine, "CREATE TABLE t (n BIGINT)")
	ctx, cancel := context.WithCancel(t.Context())
	wait := launch(ctx, t, engine, write(slowWrite))
	cancel()
	wantFailure(t, wait(), wasStopped)

	// A process that does not answer is killed, and cannot say what became of the write.
	ctx, cancel = context.WithCancel(t.Context())
	wait = launch(ctx, t, engine, write(slowWrite))
	bystander := launch(t.Context(), t, engine, read(slow))
	signalProcess(t, engine, syscall.SIGSTOP)
	cancel()
	wantFailure(t, wait(), uncertain(wasStopped))
	wantFailure(t, bystander(), wasInterrupted)
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")
}

func TestObserverFailsDuringWrite(t *testing.T) {
	engine := open(t, Config{})
	full := schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge, "too large")
	for _, count := range []int{1, 1_000_000} {
		mustWrite(t, engine, "CREATE OR REPLACE TABLE t (n BIGINT)")
		insert := write(fmt.Sprintf("INSERT INTO t FROM range(%d) RETURNING n", count))
		_, err := engine.Run(t.Context(), insert, &enginetest.Recorder{OnRow: func() *schedule.Failure { return full }})
		want := *full
		want.Uncertain = enginetest.MustRun(t, engine, read("SELECT count(*) FROM t")).Rows[0] != "[0]"
		wantFailure(t, err, want)
	}
}

func TestWriteConflictIsTransient(t *testing.T) {
	engine := open(t, Config{})
	mustWrite(t, engine, "CREATE TABLE t AS SELECT range AS n FROM range(500000)")
	var second error
	overlap := sync.OnceFunc(func() { _, second = engine.Run(t.Context(), write("UPDATE t SET n = 0"), schedule.Unobserved) })
	if _, err := engine.Run(t.Context(), write("UPDATE t SET n = n + 1 RETURNING n"), &enginetest.Recorder{OnRow: func() *schedule.Failure {
		overlap()
		return nil
	}}); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, second, schedule.Failure{Kind: schedule.Transient, Code: "TRANSACTIONCONTEXT_ERROR", Message: "onflict"})
}

func TestUnreadableDatabase(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(tenantDir(dir, "acme"), "tenant_db.duckdb"), 0o700); err != nil {
		t.Fatal(err)
	}
	recorder := &enginetest.Recorder{}
	_, err := open(t, Config{Dir: dir}).Run(t.Context(), write("CREATE TABLE t (n INT)"), recorder)
	wantFailure(t, err, schedule.Failure{Kind: schedule.Unreachable, Code: schedule.CodeUnreachable})
	if recorder.Sends > 0 {
		t.Error("Sending was called")
	}
}

const nodeDirVariable = "DUCKDB_TEST_NODE_DIR"

// actAsNode commits a row, says so, and keeps its tenant's process busy until it is killed.
func actAsNode(dir string) {
	engine, err := Open(Config{Dir: dir})
	if err == nil {
		_, err = engine.Run(context.Background(), write("CREATE TABLE t AS SELECT 1 AS n"), schedule.Unobserved)
	}
	if err == nil {
		_, err = engine.Run(context.Background(), write(slowWrite), &enginetest.Recorder{OnSending: func() *schedule.Failure {
			fmt.Println("busy")
			return nil
		}})
	}
	panic(err)
}

func TestNodeIsKilled(t *testing.T) {
	dir := t.TempDir()
	node := exec.CommandContext(t.Context(), os.Args[0])
	node.Env, node.Stderr = append(os.Environ(), nodeDirVariable+"="+dir), t.Output()
	output, err := node.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	_, err = bufio.NewReader(output).ReadString('\n')
	_ = node.Process.Kill()
	_ = node.Wait()
	if err != nil {
		t.Fatal(err)
	}
	// This needs the folder's lock, so it also shows that the orphan has left.
	enginetest.WantRows(t, open(t, Config{Dir: dir}), read("FROM t"), "[1]")
}
