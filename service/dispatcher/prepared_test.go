package dispatcher_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// prepared reports whether the schedule's next run has been prepared, which the API does not show.
func (j job) prepared() bool {
	return must(j.store.Schedule(j.t.Context(), j.tenant, j.id)).Prepared != [16]byte{}
}

func TestPreparedRunIsInvisible(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		must(c.api().SetTenant(c.t.Context(), operator(acme), acme, fields{"maxWaitingExecutions": 1}.json(), scheduling.Precondition{}))
		report, other := c.create("report", nil, every(20*second)), c.create("other", nil, byHand)
		c.runTo(19 * second)
		equal(c, "prepared", report.prepared(), true)
		report.wantHistory()
		equal(c, "nextScheduledAt", report.view().NextScheduledAt.String(), c.timeAt(20*second))
		equal(c, "waiting executions", c.usage(acme).UnfinishedRuns, 0)
		other.trigger()
		c.runTo(21 * second)
		report.wantSent("20s")
	})
}

func TestChangeJustBeforeAPreparedSlotWins(t *testing.T) {
	for name, test := range map[string]struct {
		change func(job)
		sent   int
	}{
		"pause":  {func(j job) { j.do(scheduling.Pause) }, 0},
		"delete": {job.delete, 0},
		"edit":   {func(j job) { j.patch(fields{"startTime": j.timeAt(22 * second)}) }, 1},
		"suspension": {func(j job) {
			must(j.api().SetTenant(j.t.Context(), operator(acme), acme, fields{"suspended": true}.json(), scheduling.Precondition{}))
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				report := c.create("report", nil, every(20*second))
				c.runTo(20*second - time.Microsecond)
				equal(c, "prepared", report.prepared(), true)
				c.setTimersAway(true) // so that no signal helps
				test.change(report)
				c.runTo(22*second - ms)
				report.wantSent()
				c.runTo(25 * second)
				equal(c, "statements", len(report.sent()), test.sent)
			})
		})
	}
}

func TestSlowCommitsAndPreparedSlots(t *testing.T) {
	for commitTime, mostLate := range map[time.Duration]time.Duration{
		60 * ms:  0,
		100 * ms: 50 * ms,  // the rest of a late look
		300 * ms: 600 * ms, // the claim that is under way, and then the run's own
	} {
		t.Run(fmt.Sprint(commitTime), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.commitTime = commitTime
				c.start()
				const reports = 80
				for i := range reports {
					c.create(fmt.Sprint("report ", i), nil, every(time.Hour), fields{"startTime": c.timeAt(60*second + time.Duration(i)*25*ms)})
				}
				c.runTo(65 * second)
				lags := each(c.engine.statements(func(statement) bool { return true }), func(s statement) time.Duration { return s.sent.Sub(s.slot) })
				equal(c, "statements", len(lags), reports)
				c.wantBetween("the longest lag", slices.Max(lags), 0, mostLate)
			})
		})
	}
}

func TestLookLeavesAPermitForARunThatIsStarting(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.commitTime, c.checkTime = 10*ms, 30*ms
		c.start()
		c.addSource(acme, 1)
		starting := c.create("starting", nil, every(20*second), fields{"dataSource": ownSource})
		c.create("looked for meanwhile", nil, every(20*second+80*ms))
		c.runTo(22 * second)
		starting.wantSent("20s at 20.03s")
	})
}

func TestPreparedSlotOfADeadNodeFollowsTheCatchUpRule(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		report := c.create("report", nil, every(5*second))
		c.runTo(5*second - 200*ms)
		equal(c, "prepared", report.prepared(), true)
		doomed.become(crashed)
		c.runTo(16 * second)
		c.start()
		c.runTo(17 * second)
		report.wantSent("15s at 16s")
		history := report.history()
		equal(c, "the missed slots", []schedule.ExecutionStatus{history[0].Status, history[1].Status}, []schedule.ExecutionStatus{schedule.Skipped, schedule.Success})
		equal(c, "the tick", *history[1].Tick, 1)
	})
}

func TestSlotThatADeadNodeWasAboutToStartStillRuns(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		report := c.create("report", nil, every(10*second))
		c.runTo(10*second - ms)
		doomed.become(crashed)
		c.runTo(11 * second)
		c.start()
		c.runTo(19 * second)
		equal(c, "statements", len(report.sent()), 1)
		equal(c, "its status", report.history()[0].Status, schedule.Success)
	})
}

func TestStoppingJustBeforeASlotDoesNotStartItEarly(t *testing.T) {
	scenario(t, func(c *cluster) {
		stopping := c.start()
		report := c.create("report", nil, every(10*second))
		c.runTo(5 * second)
		c.start()
		c.runTo(10*second - 20*ms)
		stopping.stop()
		c.runTo(11 * second)
		report.wantSent("10s")
	})
}

func TestRunsThatWereTakenBackDoNotHoldUpTheRest(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		const moreThanOneClaim = 4100
		c.check(c.api().Apply(c.t.Context(), func(_ schedule.Store, changes *schedule.Changes) error {
			definition := schedule.Definition{
				Owner: operator(acme).User, Statement: schedule.Statement{SQL: "SELECT 1", Engine: schedule.DuckDB, Access: schedule.Read},
				Timing: schedule.Timing{Type: schedule.Interval, Zone: "UTC", IntervalSeconds: 3600, Anchor: c.epoch.Add(10 * second)},
			}
			for i := range moreThanOneClaim {
				definition.Name = fmt.Sprint("paused ", i)
				changes.Create(acme, new(definition), "owner", false)
			}
			return nil
		}))
		report := c.create("report", nil, every(10*second))
		c.runTo(5 * second)
		must(c.api().Bulk(c.t.Context(), operator(acme), fields{"action": "pause", "filter": fields{"q": "paused"}}.json()))
		c.runTo(12 * second)
		equal(c, "statements", len(report.sent()), 1)
		c.wantBetween("the start", report.sent()[0].sent.Sub(c.epoch), 10*second, 10*second+10*ms)
	})
}

func TestLinesBeyondOnePageAreReachedAtOnce(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		for i := range 600 {
			tenant := schedule.TenantID(fmt.Sprintf("a%03d", i))
			stuck := c.createFor(tenant, string(tenant), nil, byHand)
			c.check(c.store.Atomically(c.t.Context(), func(tx schedule.Store) error {
				api := c.api()
				api.Store = tx
				must(api.Trigger(c.t.Context(), operator(tenant), stuck.id, nil))
				return tx.SaveTenant(c.t.Context(), schedule.Tenant{ID: tenant, Suspended: true})
			}))
		}
		last := c.createFor(globex, "last", nil, byHand)
		c.runTo(1100 * ms)
		last.trigger()
		c.runTo(1200 * ms)
		last.wantSent("1.1s")
	})
}

func TestEditDuringAPreparedRunLeavesOtherSlotsOnTime(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		edited, other := c.create("edited", takes(10*ms), every(5*second)), c.create("other", nil, every(5500*ms))
		c.runTo(5*second + 5*ms)
		edited.patch(fields{"description": "changed as it ran"})
		c.runTo(9 * second)
		edited.wantHistory("5s SUCCESS")
		other.wantSent("5.5s")
	})
}

func TestSlotsAreFiredWhileAPreparedRunIsConnecting(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.engine.connecting = 9 * second
		c.start()
		report := c.create("report", nil, every(2*second), fields{"overlap": "QUEUE"})
		c.runTo(2*second - ms)
		equal(c, "prepared", report.prepared(), true)
		c.runTo(7 * second)
		report.wantHistory("2s QUEUED", "4s QUEUED", "6s QUEUED")
	})
}
