package runs

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/cmd/qsched/e2e"
	"qsched/repository"
	"qsched/repository/resultstore"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestHistoryGrowth(t *testing.T) {
	t.Parallel()
	executions := 10_000
	if *large {
		executions = 500_000
	}
	settings := cluster(t)
	s := start(t, settings)
	s.addSource("warehouse", schedule.Postgres, testenv.Postgres(t))
	path := s.Create(e2e.Object{"dataSource": "warehouse", "queryText": tooLargeToInline})
	recent := pathOf(s.run(path, schedule.Success).Result)
	recentFile := e2e.Only(t, "files", resultFiles(t, settings))
	operator := s.as("acme", "root", schedule.Operator)
	usage := func() int64 { return operator.Get("/v1/admin/tenants/acme").Get("usage.resultBytes").Int() }
	recentBytes, id := usage(), uuid.MustParse(s.Get(path).Text("id"))

	s.node.Stop()
	addOldHistory(t, settings["DATABASE_URL"], filepath.Dir(filepath.Dir(recentFile)), id, executions)
	e2e.Equal(t, "files", len(resultFiles(t, settings)), 1+executions/oneFileIn)
	s.node.Start() // a node tidies as it starts
	heartbeat, began := s.heartbeat(), time.Now()

	levels := map[int64]bool{}
	testenv.Eventually(t, "the old executions to go", 10*patience, func() bool {
		time.Sleep(50 * time.Millisecond)
		levels[usage()] = true
		return s.Get(path+"/executions?limit=2").Text("items.#") == "1"
	})
	t.Logf("removing %d executions took %.1f s, and usage was seen at %d levels", executions, time.Since(began).Seconds(), len(levels))
	if *large && len(levels) < 10 {
		t.Errorf("the results went in %d steps, not in small batches", len(levels))
	}
	s.wantHeartbeats(heartbeat, began, schedule.Later(time.Now(), began.Add(time.Second)))

	e2e.Equal(t, "counters", s.Get(path+"/executions").Text("[executionCount,successCount]"), fmt.Sprintf("[%d,%[1]d]", executions+1))
	e2e.Equal(t, "files", resultFiles(t, settings), []string{recentFile})
	e2e.Equal(t, "bytes in use", usage(), recentBytes)
	s.Do(http.MethodGet, recent+"/result?limit=1", nil).Want(http.StatusOK)
}

// oneFileIn is how many old results there are for each that is a file.
const oneFileIn = 100

// addOldHistory writes the executions and results that a schedule would have left a year ago, one a second.
func addOldHistory(t *testing.T, databaseURL, resultsDir string, id uuid.UUID, executions int) {
	ctx := t.Context()
	store, err := repository.OpenPostgres(ctx, databaseURL, 2)
	must(t, err)
	defer store.Close()
	files, err := resultstore.Open(ctx, "file://"+resultsDir)
	must(t, err)

	const batch = 5000
	first := schedule.Now().AddDate(-1, 0, 0)
	for done := 0; done < executions; done += batch {
		must(t, store.Atomically(ctx, func(tx schedule.Store) error {
			locked, err := tx.LockSchedules(ctx, []uuid.UUID{id})
			must(t, err)
			writes := &schedule.Writes{Touched: locked}
			for i := done; i < done+batch; i++ {
				addOldRun(t, writes, files, first.Add(time.Duration(i)*time.Second), i%oneFileIn == 0)
			}
			return tx.Write(ctx, writes)
		}))
	}
}

func addOldRun(t *testing.T, writes *schedule.Writes, files schedule.ResultStore, slot time.Time, asFile bool) {
	s, id, expiry := writes.Touched[0], schedule.NewID(), slot.AddDate(0, 0, 30)
	copy(id[:6], binary.BigEndian.AppendUint64(nil, uint64(slot.UnixMilli()))[2:]) // ids start with the time of their making

	value := []byte("x")
	if asFile {
		value = make([]byte, 20_000)
		rand.Read(value)
	}
	writer := files.Create(t.Context(), id, uuid.New(), 1<<20)
	if writer.Columns([]schedule.Column{{Name: "noise", Type: "text"}}) != nil || writer.Row(fmt.Appendf(nil, `["%x"]`, value)) != nil {
		t.Fatal("an old result could not be written")
	}
	data, failure := writer.Commit()
	if failure != nil {
		t.Fatal(failure)
	}

	writes.Added = append(writes.Added, &schedule.Run{Execution: schedule.Execution{
		ID: id, Schedule: s.ID, Tenant: s.Tenant, Revision: s.Revision, RunAs: s.Owner.ID, Trigger: schedule.BySchedule,
		Status: schedule.Success, ScheduledAt: slot, StartedAt: slot, FinishedAt: slot, RowCount: 1, ResultExpiresAt: expiry,
	}})
	writes.Results = append(writes.Results, schedule.Result{
		ResultData: data, Execution: id, Schedule: s.ID, Tenant: s.Tenant, ScheduledAt: slot, ExpiresAt: expiry,
	})
	writes.UsageOf(s.Tenant).ResultBytes += data.Size
	s.SuccessCount++
	s.HistoryLength++
}
