package dispatcher_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// bulky rows do not compress enough to be kept inline, so they become a file.
var bulky = func() (rows []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		rows = append(rows, strconv.FormatInt(random.Int64(), 10))
	}
	return rows
}()

// wantFiles takes the executions that should have one.
func (c *cluster) wantFiles(want ...uuid.UUID) {
	c.t.Helper()
	var got []string
	for file, err := range c.config.Results.Files(c.t.Context()) {
		c.check(err)
		got = append(got, file.Execution.String())
	}
	equal(c, "files", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(each(want, uuid.UUID.String))))
}

func TestResultGoesAfterItsRetention(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		brief := c.create("brief", always(reply{rows: bulky}), byHand, fields{"resultRetentionDays": 1})
		lasting := c.create("lasting", always(reply{rows: bulky}), byHand, fields{"resultRetentionDays": 2})
		gone, kept := brief.trigger(), lasting.trigger()
		synctest.Wait()
		c.jumpTo(day - ms)
		c.wantFiles(gone, kept)
		both := c.usage(acme).ResultBytes
		c.runTo(day + minute)
		c.wantFiles(kept)
		equal(c, "bytes used", c.usage(acme).ResultBytes, both/2)
		brief.wantHistory("0s SUCCESS")
	})
}

func TestDeleteStopsRunsAndRemovesResults(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		play := byTick(reply{rows: bulky}, reply{takes: minute})
		doomed := c.create("doomed", play, every(second), fields{"overlap": "QUEUE"})
		kept := c.createFor(globex, "kept", always(reply{rows: bulky}), byHand).trigger()
		c.runTo(3500 * ms)
		c.wantFiles(doomed.history()[0].ID, kept)
		doomed.delete()
		c.runTo(6 * second)
		doomed.wantSent("1s", "2s")
		equal(c, "the end of its statement", doomed.sent()[1].ended.Sub(c.epoch), 3500*ms)
		c.wantFiles(kept)
		used := c.usage(acme)
		equal(c, "usage", []int64{used.Schedules, used.UnfinishedRuns, used.ResultBytes}, []int64{0, 0, 0})
		equal(c, "what is left of it", must(c.store.LockSchedules(c.t.Context(), []uuid.UUID{doomed.id})), nil)
	})
}

func TestFileOfACrashedAttemptIsSweptOnceThatIsClosed(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		report := c.create("report", always(reply{takes: 2 * second, rows: bulky}), byHand)
		id := report.trigger()
		c.runTo(second)
		doomed.become(crashed)
		c.runTo(3 * second)
		c.start() // a node sweeps when it starts
		c.wantFiles(id)
		c.runTo(25 * second)
		c.wantFiles(id, id)
		c.jumpTo(hour)
		c.wantFiles(id)
		reader := must(c.api().OpenResult(c.t.Context(), acme, id))
		defer reader.Close()
		equal(c, "rows", reader.RowCount(), int64(len(bulky)))
	})
}

func TestHistoryGrowth(t *testing.T) {
	scenario(t, func(c *cluster) {
		const runs, keep = 1200, 10
		c.config.Limits.HistoryPerSchedule = keep
		c.start()
		old := c.create("old", always(reply{rows: bulky}), byHand, fields{"overlap": "ALLOW"})
		first := old.trigger()
		c.runTo(second)
		c.engine.play(old.name, nil)
		old.triggerMany(runs - 1)
		c.runTo(2 * second)
		c.wantFiles(first)

		live := c.create("live", nil, every(100*ms), fields{"startTime": c.timeAt(hour + 5*ms), "maxRuns": 3})
		c.jumpTo(hour)
		equal(c, "removal goes in batches", len(old.history()) > keep, true)
		c.runTo(hour + second)
		live.wantSent("1h0m0.005s", "1h0m0.105s", "1h0m0.205s")
		equal(c, "executions", len(old.history()), keep)
		equal(c, "successes", old.statistics().SuccessCount, runs)
		c.wantFiles()
	})
}

// An execution's age is read from its id, and ids never go back in time within a process.
// So this test runs alone, and begins after the time that other tests' clocks have reached.
func TestOldHistoryIsKeptAsLongAsItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.beginAt(time.Unix(schedule.NewID().Time().UnixTime()).Add(day).Format(time.RFC3339))
		c.start()
		brief, lasting := c.create("brief", nil, byHand), c.create("lasting", nil, byHand, fields{"resultRetentionDays": 100})
		brief.trigger()
		lasting.trigger()
		c.runTo(second)
		for _, step := range []struct {
			age  time.Duration
			want []int
		}{{89 * day, []int{1, 1}}, {91 * day, []int{0, 1}}, {101 * day, []int{0, 0}}} {
			c.jumpTo(step.age)
			c.runTo(step.age + second)
			equal(c, "executions", []int{len(brief.history()), len(lasting.history())}, step.want)
		}
		equal(c, "successes", brief.statistics().SuccessCount, 1)
	})
}
