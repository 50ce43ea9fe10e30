package dispatcher_test

import (
	"fmt"
	"testing"
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func TestRetriesBackOff(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", always(reply{takes: second, failure: transient}), byHand, fields{"retryDelaySeconds": 2, "retryBackoff": 3})
		report.trigger()
		c.runTo(28 * second)
		report.wantHistory("0s RETRYING")
		equal(c, "executions counted", report.statistics().ExecutionCount, 0)
		c.runTo(40 * second)
		report.wantSent("0s", "0s at 3s", "0s at 10s", "0s at 29s")
		report.wantHistory("0s FAILED")
		report.wantTold("FAILED at 30s")
		equal(c, "failures counted", report.statistics().FailureCount, 1)
	})
}

func TestLateRetry(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.beginAt("2031-01-31T23:58:59Z")
		c.start()
		report := c.create("report", byTry(reply{failure: transient}, reply{}), fields{"cronExpression": "59 23 * * *", "retryDelaySeconds": 90})
		c.runTo(2 * minute)
		report.wantSent("1s", "1s at 1m31s")
		first, retry := report.sent()[0], report.sent()[1]
		equal(c, "scheduled_date", first.Values["scheduled_date"].Text, "2031-01-31")
		equal(c, "the retry's values", retry.Values, first.Values)
	})
}

func TestTimeout(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		policy := fields{"timeoutSeconds": 2, "maxRetries": 1, "retryDelaySeconds": 1}
		read, confirmed := c.create("read", takes(10*minute), byHand, policy), c.create("confirmed", takes(10*minute), writes, byHand, policy)
		unconfirmed := c.create("unconfirmed", always(reply{takes: 10 * minute, deaf: true}), writes, byHand, policy)
		for _, j := range []job{read, confirmed, unconfirmed} {
			j.trigger()
		}
		c.runTo(10 * second)
		for _, j := range []job{read, confirmed} {
			j.wantHistory("0s TIMEOUT")
			equal(c, "when statements ended", each(j.sent(), func(s statement) time.Duration { return s.ended.Sub(c.epoch) }), []time.Duration{2 * second, 5 * second})
		}
		unconfirmed.wantHistory("0s UNKNOWN")
		unconfirmed.wantSent("0s")
	})
}

func TestFailingWrite(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		load := c.create("load", always(reply{failure: permanent}), writes, every(2*second), fields{"maxRetries": 3, "retryDelaySeconds": 0})
		c.runTo(20 * second)
		load.wantSent("2s", "4s", "6s", "8s", "10s")
		load.wantStatus(schedule.Disabled)
		load.wantTold("FAILED at 2s", "FAILED at 4s", "FAILED at 6s", "FAILED at 8s", "DISABLED at 10s")
	})
}

func TestLostReply(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		play, policy := byTry(reply{lost: true}, reply{}), fields{"retryDelaySeconds": 1}
		load, idempotent := c.create("load", play, writes, byHand, policy), c.create("idempotent", play, writes, byHand, policy, fields{"idempotent": true})
		load.trigger()
		idempotent.trigger()
		c.runTo(20 * second)
		load.wantSent("0s")
		load.wantHistory("0s UNKNOWN")
		load.wantTold("UNKNOWN at 0s")
		idempotent.wantAttempts(schedule.CodeConnectionLost, "")
	})
}

func TestCancelStopsAStatementOnAnotherNode(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		read, confirmed := c.create("read", takes(minute), byHand), c.create("confirmed", takes(minute), writes, byHand)
		unconfirmed := c.create("unconfirmed", always(reply{takes: minute, deaf: true}), writes, byHand)
		outcomes := map[job]string{read: "0s CANCELLED", confirmed: "0s CANCELLED", unconfirmed: "0s UNKNOWN"}
		for j := range outcomes {
			j.trigger()
		}
		c.runTo(2500 * ms)
		c.start()
		for j := range outcomes {
			c.check(j.cancel(j.history()[0].ID))
		}
		c.runTo(5 * second)
		for j, want := range outcomes {
			j.wantHistory(want)
			equal(c, "the end of "+j.name, j.sent()[0].ended.Sub(c.epoch), 2500*ms)
		}
	})
}

func TestPauseLetsARunningStatementFinish(t *testing.T) {
	// A read counts as started once it is shown as RUNNING, after 25 ms. A write does from the moment that it is sent.
	for running, readEnds := range map[time.Duration]string{10 * ms: "10s SKIPPED", 30 * ms: "10s SUCCESS"} {
		t.Run(running.String(), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				read, load := c.create("read", takes(second), every(10*second)), c.create("load", takes(second), writes, every(10*second))
				c.runTo(10*second + running)
				read.do(scheduling.Pause)
				load.do(scheduling.Pause)
				c.runTo(25 * second)
				read.wantHistory(readEnds)
				load.wantHistory("10s SUCCESS")
			})
		})
	}
}

func TestSuccessEndsAStreakAndTellsOfRecovery(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		bad := reply{failure: permanent}
		report := c.create("report", byTick(bad, reply{}, reply{}, bad, bad, bad, reply{}), every(2*second), fields{"disableAfterFailures": 2})
		c.runTo(15 * second)
		report.wantStatus(schedule.Disabled)
		report.do(scheduling.Enable)
		equal(c, "the streak", report.statistics().ConsecutiveFailures, 0)
		c.runTo(21 * second)
		report.wantSent("2s", "4s", "6s", "8s", "10s", "16s", "18s", "20s")
		report.wantTold("FAILED at 2s", "RECOVERED at 4s", "FAILED at 8s", "DISABLED at 10s", "FAILED at 16s", "RECOVERED at 18s")
	})
}

func TestDisablingIsToldEvenIfFailuresAreNot(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		quiet := fields{"notifyOnFailure": false}
		report := c.create("report", always(reply{failure: permanent}), every(second), quiet)
		tireless := c.create("tireless", always(reply{failure: permanent}), every(second), quiet, fields{"disableAfterFailures": 0})
		c.runTo(10 * second)
		report.wantTold("DISABLED at 5s")
		tireless.wantTold()
		equal(c, "the streak", tireless.statistics().ConsecutiveFailures, 10)
	})
}

func TestSourceOutage(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		var reports []job
		for i := range 4 {
			emails := fields{"maxRetries": 0, "notificationEmails": fmt.Sprintf("all@example.com, team%d@example.com", i%2)}
			reports = append(reports, c.create(fmt.Sprint("report ", i), nil, every(2*second), emails))
		}
		told := func() map[string]int {
			counts := map[string]int{}
			for _, d := range c.deliveries() {
				counts[fmt.Sprint(d.Notice.Event, " to ", d.Recipient)]++
			}
			return counts
		}
		toEach := func(count int) map[string]int {
			return map[string]int{"SOURCE_DOWN to all@example.com": count, "SOURCE_DOWN to team0@example.com": count, "SOURCE_DOWN to team1@example.com": count}
		}
		c.engine.setDown(defaultSource, true)
		c.runTo(21 * second)
		equal(c, "notices", told(), toEach(1))
		for _, report := range reports {
			report.wantStatus(schedule.Disabled)
		}
		reports[0].do(scheduling.Disable)

		c.engine.setDown(defaultSource, false)
		c.runTo(31 * second)
		reports[0].wantStatus(schedule.Disabled)
		for _, report := range reports[1:] {
			report.wantStatus(schedule.Active)
			equal(c, "the last outcome", *report.statistics().LastExecutionStatus, schedule.Success)
		}
		c.engine.setDown(defaultSource, true)
		c.runTo(35 * second)
		equal(c, "notices after a second outage", told(), toEach(2))
	})
}

func TestSkippedWriteIsTold(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		skips := fields{"overlap": "SKIP"}
		load, report := c.create("load", takes(7*second), writes, every(2*second), skips), c.create("report", takes(7*second), every(2*second), skips)
		c.runTo(9 * second)
		load.wantTold("SKIPPED at 4s")
		report.wantTold()
	})
}

func TestBackfillRunsInOrderAndIsSummedUpOnce(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		load := c.create("load", func(s statement) reply {
			if s.slot.Equal(c.epoch.Add(-2 * minute)) {
				return reply{takes: second, failure: permanent}
			}
			return reply{takes: second, rows: []string{"1"}}
		}, writes, byHand, fields{"notifyOnSuccess": true, "alert": fields{"when": "ROWS"}})
		load.backfill(-3*minute, -minute)
		c.runTo(10 * second)
		load.wantSent("-3m0s at 0s", "-2m0s at 1s", "-1m0s at 2s")
		load.wantTold("BACKFILL_ENDED at 3s")
		summary := load.notices()[0].Notice.Backfill
		equal(c, "succeeded and failed", []int{summary.Succeeded, summary.Failed}, []int{2, 1})
		equal(c, "the streak", load.statistics().ConsecutiveFailures, 0)
		equal(c, "slots left to fill", load.backfill(-3*minute, -minute).Count, 1)
	})
}

func TestBackfillGivesWayToLiveWork(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Workers = 1
		c.start()
		load := c.create("load", takes(2*second), writes, byHand, fields{"priority": 1})
		live := c.create("live", takes(second), every(3*second), fields{"priority": 10, "maxRuns": 1})
		backfill := load.backfill(-5*minute, -minute)
		c.runTo(6 * second)
		must(c.api().CancelBackfill(c.t.Context(), operator(load.tenant), *backfill.ID, nil))
		c.runTo(15 * second)
		live.wantSent("3s at 4s")
		load.wantHistory("-5m0s SUCCESS", "-4m0s SUCCESS", "-3m0s CANCELLED", "-2m0s CANCELLED", "-1m0s CANCELLED")
		load.wantTold("BACKFILL_ENDED at 6s")
	})
}
