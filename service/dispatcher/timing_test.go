package dispatcher_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// visit runs a node for a few seconds around each step of a span. Under catchUp ALL, a slot that fell
// between two visits would be run late, so none can hide.
func (c *cluster) visit(from, to, step time.Duration) {
	for at := from; at <= to; at += step {
		c.jumpTo(at - second)
		c.runTo(at + second)
	}
}

func TestClockChange(t *testing.T) {
	for _, test := range []struct{ date, cron, want string }{
		{"2031-03-09", "30 2 * * *", "7h0m0s"},
		{"2031-11-02", "30 1 * * *", "5h30m0s"},
	} {
		t.Run(test.date, func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.beginAt(test.date + "T00:00:00Z")
				c.start()
				report := c.create("report", nil, fields{"cronExpression": test.cron, "timezone": "America/New_York", "catchUp": "ALL"})
				c.visit(5*hour, 8*hour, 30*minute)
				c.visit(day, day, day)
				report.wantSent(test.want)
				report.wantHistory(test.want + " SUCCESS")
			})
		})
	}
}

func TestMonthEnd(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.beginAt("2031-04-01T00:00:00Z")
		c.start()
		timing := fields{"cronExpression": "0 7 31 * *"}
		preview := must(c.api().Preview(c.t.Context(), operator(acme), timing.json()))
		previewed := each(preview.Times[:2], scheduling.Time.String)
		equal(c, "the preview", previewed, []string{"2031-05-31T07:00:00Z", "2031-07-31T07:00:00Z"})

		report := c.create("report", nil, timing, fields{"catchUp": "ALL"})
		for _, days := range []int{29, 30, 60, 90, 91, 121, 122} {
			morning := time.Duration(days)*day + 7*hour
			c.visit(morning, morning, day)
		}
		equal(c, "the runs", each(report.sent(), func(s statement) string { return scheduling.Time(s.sent).String() }), previewed)
	})
}

func TestTwoNodes(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		report := c.create("report", takes(100*ms), every(2*second))
		c.runTo(61 * second)
		var sent, history []string
		for slot := 2 * second; slot <= minute; slot += 2 * second {
			sent, history = append(sent, slot.String()), append(history, slot.String()+" SUCCESS")
		}
		report.wantSent(sent...)
		report.wantHistory(history...)
	})
}

func TestResume(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.jumpTo(9*hour + 5*minute)
		report := c.create("report", nil, fields{"cronExpression": "0 * * * *", "catchUp": "ALL"})
		c.jumpTo(9*hour + 10*minute)
		report.do(scheduling.Pause)
		c.visit(10*hour, 12*hour, hour)
		c.jumpTo(12*hour + 20*minute)
		report.do(scheduling.Resume)
		report.wantNext(13 * hour)
		c.visit(13*hour, 13*hour, hour)
		report.wantHistory("13h0m0s SUCCESS")
	})
}

func TestEdit(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", nil, fields{"cronExpression": "0 6 * * *", "catchUp": "ALL"})
		c.visit(6*hour, 6*hour, hour)
		c.jumpTo(15 * hour)
		report.patch(fields{"cronExpression": "0 6,12,18 * * *"})
		report.wantNext(18 * hour)
		c.visit(18*hour, 18*hour, hour)
		report.wantHistory("6h0m0s SUCCESS", "18h0m0s SUCCESS")
	})
}

func TestChangeJustBeforeASlotDecidesIt(t *testing.T) {
	for _, margin := range []time.Duration{time.Microsecond, 50 * ms, 900 * ms} {
		t.Run(margin.String(), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				create := func(name string) job { return c.create(name, nil, every(10*second)) }
				edited, paused, deleted, untouched := create("edited"), create("paused"), create("deleted"), create("untouched")
				c.start()
				c.runTo(10*second - margin)
				c.setTimersAway(true) // so the first node hears nothing of the changes
				edited.patch(fields{"parameters": fields{"version": 2}})
				paused.do(scheduling.Pause)
				deleted.delete()
				untouched.wantHistory()
				untouched.wantNext(10 * second)

				c.runTo(12 * second)
				equal(c, "versions sent", each(edited.sent(), func(s statement) int { return s.version }), []int{2})
				paused.wantSent()
				paused.wantHistory()
				deleted.wantSent()
				untouched.wantHistory("10s SUCCESS")
			})
		})
	}
}

func TestEditKeepsASlotThatWasDue(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", nil, every(10*second))
		c.stopAll()
		c.runTo(12 * second)
		report.patch(fields{"intervalMs": 5000, "parameters": fields{"version": 2}})
		c.emptyTimers()
		c.start()
		c.runTo(18 * second)
		report.wantSent("10s at 12s", "17s")
		equal(c, "versions", each(report.sent(), func(s statement) int { return s.version }), []int{1, 2})
	})
}

func TestCatchUp(t *testing.T) {
	for _, test := range []struct {
		rule          string
		back          time.Duration
		history, sent []string
	}{
		{"LATEST", 17 * minute, []string{"5m0s..10m0s SKIPPED", "15m0s SUCCESS"}, []string{"15m0s at 17m0s"}},
		{"NONE", 16*minute - second, []string{"5m0s..10m0s SKIPPED", "15m0s SUCCESS"}, []string{"15m0s at 15m59s"}},
		{"NONE", 16*minute + second, []string{"5m0s..15m0s SKIPPED"}, nil},
		{"ALL", 17 * minute, []string{"5m0s SUCCESS", "10m0s SUCCESS", "15m0s SUCCESS"}, []string{"5m0s at 17m0s", "10m0s at 17m1s", "15m0s at 17m2s"}},
	} {
		t.Run(fmt.Sprint(test.rule, " at ", test.back), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				report := c.create("report", takes(second), every(5*minute), fields{"catchUp": test.rule})
				c.jumpTo(test.back)
				c.runTo(test.back + 5*second)
				report.wantHistory(test.history...)
				report.wantSent(test.sent...)
				report.wantNext(20 * minute)
			})
		})
	}
}

func TestOverlap(t *testing.T) {
	for rule, want := range map[string]struct{ history, sent []string }{
		"SKIP":    {[]string{"4s SUCCESS", "8s SKIPPED", "12s SKIPPED", "16s SUCCESS"}, []string{"4s", "16s"}},
		"QUEUE":   {[]string{"4s SUCCESS", "8s SUCCESS", "12s SUCCESS", "16s SUCCESS"}, []string{"4s", "8s at 13s", "12s at 14s", "16s"}},
		"ALLOW":   {[]string{"4s SUCCESS", "8s SUCCESS", "12s SUCCESS", "16s SUCCESS"}, []string{"4s", "8s", "12s", "16s"}},
		"REPLACE": {[]string{"4s CANCELLED", "8s SUCCESS", "12s SUCCESS", "16s SUCCESS"}, []string{"4s", "8s", "12s", "16s"}},
	} {
		t.Run(rule, func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				report := c.create("report", byTick(reply{takes: 9 * second}, reply{takes: second}), every(4*second), fields{"overlap": rule})
				c.runTo(18 * second)
				report.wantHistory(want.history...)
				report.wantSent(want.sent...)
				if rule == "REPLACE" {
					equal(c, "the end of the replaced statement", report.sent()[0].ended.Sub(c.epoch), 8*second)
				}
			})
		})
	}
}

func TestRunThatEndsJustBeforeASlotDoesNotSkipIt(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", takes(4*second-ms), every(4*second))
		c.runTo(13 * second)
		report.wantSent("4s", "8s", "12s")
	})
}

func TestTriggerWaitsItsTurnAndSurvivesAPause(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", takes(10*second), every(4*second), fields{"overlap": "QUEUE"})
		c.runTo(9 * second)
		report.trigger()
		report.do(scheduling.Pause)
		c.runTo(30 * second)
		report.wantHistory("4s SUCCESS", "8s SKIPPED", "9s SUCCESS")
		report.wantSent("4s", "9s at 14s")
	})
}

func TestJitterIsAStableDelay(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		var reports []job
		for i := range 8 {
			reports = append(reports, c.create(fmt.Sprint("report ", i), nil, every(10*second), fields{"jitterSeconds": 5}))
		}
		c.runTo(26 * second)
		delays := map[time.Duration]bool{}
		for _, report := range reports {
			report.wantHistory("10s SUCCESS", "20s SUCCESS")
			late := each(report.sent(), func(s statement) time.Duration { return s.sent.Sub(s.slot) })
			c.wantBetween("the delay", late[0], 0, 5*second)
			equal(c, "the second delay", late[1], late[0])
			delays[late[0]] = true
		}
		equal(c, "schedules have different delays", len(delays) > 1, true)
	})
}

func TestMaxRunsLeavesOutSkippedSlots(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", takes(3*second), every(2*second), fields{"maxRuns": 3})
		c.runTo(12 * second)
		report.wantStatus(schedule.Active)
		c.runTo(13 * second)
		report.wantStatus(schedule.Completed)
		c.runTo(20 * second)
		report.wantHistory("2s SUCCESS", "4s SKIPPED", "6s SUCCESS", "8s SKIPPED", "10s SUCCESS")
		equal(c, "ticks", each(report.sent(), func(s statement) int { return s.tick }), []int{1, 2, 3})
	})
}

func TestScheduleComesToItsEnd(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		once := c.create("once", takes(second), fields{"scheduleType": "ONCE", "startTime": c.timeAt(3 * second)})
		window := c.create("window", nil, every(2*second), fields{"startTime": c.timeAt(2 * second), "endTime": c.timeAt(4 * second)})
		missed := c.create("missed", nil, every(10*second), fields{"endTime": c.timeAt(15 * second)})
		c.runTo(3500 * ms)
		once.wantStatus(schedule.Active)
		window.wantStatus(schedule.Active)
		c.runTo(5 * second)
		once.wantStatus(schedule.Completed)
		once.wantSent("3s")
		window.wantStatus(schedule.Expired)
		window.wantSent("2s", "4s")
		c.jumpTo(30 * second)
		missed.wantStatus(schedule.Expired)
		missed.wantSent("10s at 30s")
	})
}

func TestCalendarSkipsDatesInTheSchedulesZone(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		must(c.api().CreateCalendar(c.t.Context(), operator(acme), fields{"name": "holidays", "dates": []string{"2031-01-07"}}.json()))
		load := c.create("load", nil, writes, fields{"cronExpression": "0 22 * * *", "timezone": "America/New_York", "calendar": "holidays"})
		c.visit(3*hour, day+3*hour, day)
		load.wantNext(3*day + 3*hour)
		c.visit(2*day+3*hour, 3*day+3*hour, day)
		load.wantHistory("3h0m0s SUCCESS", "27h0m0s SUCCESS", "51h0m0s SKIPPED", "75h0m0s SUCCESS")
		equal(c, "the reason names the calendar", strings.Contains(*load.history()[2].Reason, "holidays"), true)
		load.wantTold()
	})
}

func TestLastSuccessTimeFollowsAQueuedChain(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		play := byTick(reply{takes: 10 * second}, reply{}, reply{failure: permanent}, reply{})
		load := c.create("load", play, writes, every(2*second), fields{"maxRuns": 5})
		c.runTo(15 * second)
		equal(c, "last_success_time", each(load.sent(), func(s statement) string { return s.Values["last_success_time"].Text }),
			[]string{"", c.timeAt(2 * second), c.timeAt(4 * second), c.timeAt(4 * second), c.timeAt(8 * second)})
	})
}
