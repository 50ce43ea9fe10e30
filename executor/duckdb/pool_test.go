//go:build cgo && (linux || darwin)

package duckdb

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

func awaitQueue(t *testing.T, engine *Engine, length int) {
	t.Helper()
	enginetest.Eventually(t, fmt.Sprint(length, " statements wait"), func() bool {
		engine.pool.mu.Lock()
		defer engine.pool.mu.Unlock()
		return len(engine.pool.queue) == length
	})
}

func TestIdleProcessEndsAndItsTablesStay(t *testing.T) {
	engine := open(t, Config{IdleTimeout: 50 * time.Millisecond})
	mustWrite(t, engine, "CREATE TABLE t AS SELECT 1")
	enginetest.Eventually(t, "the process has ended", func() bool { return len(processIDs(engine)) == 0 })
	enginetest.WantRows(t, engine, read("FROM t"), "[1]")
}

func TestLongestIdleProcessMakesRoom(t *testing.T) {
	engine := open(t, Config{MaxProcesses: 2})
	for _, tenant := range []schedule.TenantID{"a", "b", "a", "c"} {
		enginetest.MustRun(t, engine, as(tenant, read("SELECT 1")))
	}
	if ids := processIDs(engine); len(ids) != 2 || ids["a"] == 0 || ids["c"] == 0 {
		t.Errorf("got the processes %v, want those of a and c", ids)
	}
}

func TestTenantsWaitInTurn(t *testing.T) {
	engine := open(t, Config{MaxProcesses: 1})
	finish := stall(t, engine, "busy")
	time.Sleep(minTurn)

	impatient, giveUp := context.WithCancel(t.Context())
	gaveUp := enginetest.Start(impatient, t, engine, as("impatient", write("SELECT 1")), &enginetest.Recorder{})
	awaitQueue(t, engine, 1)
	giveUp()
	wantFailure(t, gaveUp(), wasStopped)

	served := make(chan schedule.TenantID, 3)
	tenants := []schedule.TenantID{"first", "second", "busy"}
	var waits []func() error
	for i, tenant := range tenants {
		waits = append(waits, enginetest.Start(t.Context(), t, engine, as(tenant, read("SELECT 1")),
			&enginetest.Recorder{OnSending: func() *schedule.Failure {
				served <- tenant
				return nil
			}}))
		awaitQueue(t, engine, i+1)
	}
	wantFailure(t, finish(), wasStopped)
	for i, tenant := range tenants {
		if err := waits[i](); err != nil {
			t.Fatal(err)
		}
		if got := <-served; got != tenant {
			t.Errorf("turn %d went to %s, want %s", i+1, got, tenant)
		}
	}
}

func TestManyStatementsOfManyTenants(t *testing.T) {
	engine := open(t, Config{MaxProcesses: 2, MemoryBytes: minMemory})
	const tenants, workers, rounds = 3, 20, 5
	for i := range tenants {
		enginetest.MustRun(t, engine, as(schedule.TenantID(fmt.Sprint(i)), write("CREATE TABLE t (n INT)")))
	}
	var runs sync.WaitGroup
	for i := range tenants * workers {
		runs.Go(func() {
			for range rounds {
				insert := write(fmt.Sprintf("INSERT INTO t VALUES (%d)", i%tenants))
				if _, err := engine.Run(t.Context(), as(schedule.TenantID(fmt.Sprint(i%tenants)), insert), schedule.Unobserved); err != nil {
					t.Error(err)
				}
				if ids := processIDs(engine); len(ids) > 2 {
					t.Errorf("too many processes: %v", ids)
				}
			}
		})
	}
	runs.Wait()
	for i := range tenants {
		enginetest.WantRows(t, engine, as(schedule.TenantID(fmt.Sprint(i)), read("SELECT n, count(*) FROM t GROUP BY n")), fmt.Sprintf("[%d,%d]", i, workers*rounds))
	}
}

func TestClose(t *testing.T) {
	engine := open(t, Config{})
	wait := launch(t.Context(), t, engine, read(slow))
	engine.Close()
	if ids := processIDs(engine); len(ids) > 0 {
		t.Errorf("processes are left: %v", ids)
	}
	wantFailure(t, wait(), wasInterrupted)
	wantFailure(t, engine.Ping(t.Context()), schedule.Failure{Kind: schedule.Unreachable, Code: schedule.CodeUnreachable})
}
