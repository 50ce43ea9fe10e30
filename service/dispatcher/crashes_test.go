package dispatcher_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

func TestNodeLoss(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		report := c.create("report", nil, every(10*second))
		c.runTo(9*second - ms)
		survivor := c.start()
		c.runTo(9 * second)
		doomed.become(crashed)
		c.runTo(19 * second)
		report.wantHistory("10s SUCCESS")
		equal(c, "nodes", each(report.sent(), func(s statement) string { return s.node.Node }), []string{survivor.Node})
		// The dead node had reserved the run, and that lapses within three seconds.
		c.wantBetween("the start", report.sent()[0].sent.Sub(c.epoch), 10*second, 12500*ms)
	})
}

func TestRestarts(t *testing.T) {
	for _, how := range []string{"stopped", "killed"} {
		t.Run(how, func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.config.Sole = true
				n := c.start()
				report := c.create("report", nil, every(6*second))
				for at := 2 * second; at < 19*second; at += 2 * second {
					c.runTo(at - ms)
					if how == "killed" {
						n.become(crashed)
					} else {
						n.stop()
					}
					c.emptyTimers()
					c.runTo(at + ms)
					n = c.start()
				}
				c.runTo(19 * second)
				report.wantHistory("6s SUCCESS", "12s SUCCESS", "18s SUCCESS")
				equal(c, "statements", len(report.sent()), 3)
			})
		})
	}
}

func TestLongQuery(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		report := c.create("report", takes(4*c.config.Lease), byHand)
		report.trigger()
		c.runTo(5 * c.config.Lease)
		report.wantSent("0s")
		report.wantAttempts("")
	})
}

func TestStuckRun(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		report := c.create("report", takes(minute), every(100*second), fields{"startTime": c.timeAt(second), "maxRetries": 0})
		c.runTo(6 * second)
		doomed.become(crashed)
		c.start()
		c.runTo(102 * second)
		report.wantHistory("1s SUCCESS", "1m41s RUNNING")
		report.wantAttempts(schedule.CodeInterrupted, "")
		orphan, again := report.sent()[0], report.sent()[1]
		c.wantBetween("the second attempt", again.sent.Sub(c.epoch), 6*second+c.config.Lease/2, 7*second+c.config.Lease)
		c.wantBetween("the cancel of the first", orphan.ended.Sub(c.epoch), 6*second, again.sent.Sub(c.epoch))
	})
}

func TestWriteOnANodeThatDies(t *testing.T) {
	scenario(t, func(c *cluster) {
		doomed := c.start()
		plain := c.create("plain", takes(second), writes, byHand, fields{"notifyOnFailure": false})
		idempotent := c.create("idempotent", takes(second), writes, byHand, fields{"idempotent": true})
		plain.trigger()
		idempotent.trigger()
		c.runTo(ms)
		doomed.become(crashed)
		c.start()
		c.runTo(30 * second)
		plain.wantHistory("0s UNKNOWN")
		plain.wantSent("0s")
		equal(c, "notices", each(plain.notices(), func(d schedule.Delivery) schedule.Event { return d.Notice.Event }), []schedule.Event{schedule.EventUnknown})
		idempotent.wantAttempts(schedule.CodeInterrupted, "")
	})
}

func TestFrozenNodeIsFencedOut(t *testing.T) {
	scenario(t, func(c *cluster) {
		sleeper := c.start()
		report := c.create("report", byTry(reply{takes: 2 * second, failure: permanent}, reply{takes: 20 * second}), byHand)
		report.trigger()
		c.runTo(second)
		sleeper.become(frozen)
		c.start()
		c.runTo(25 * second)
		sleeper.become(healthy)
		c.runTo(40 * second)
		report.wantAttempts(schedule.CodeInterrupted, "")
		equal(c, "executions counted", report.statistics().ExecutionCount, 1)
	})
}

func TestStoreOutage(t *testing.T) {
	for _, lease := range []time.Duration{15 * second, 3 * second} {
		t.Run(fmt.Sprint("lease of ", lease), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.config.Lease = lease
				c.start()
				c.start()
				load := c.create("load", takes(2*second), writes, every(20*second))
				c.runTo(22*second - ms)
				c.setStoreAway(true)
				c.runTo(32 * second)
				c.setStoreAway(false)
				c.runTo(33 * second)
				load.wantHistory("20s SUCCESS")
				equal(c, "its end", load.history()[0].FinishedAt.String(), c.timeAt(22*second))
				c.runTo(45 * second)
				load.wantSent("20s", "40s")
			})
		})
	}
}

func TestSourceLimitHoldsThroughAStoreOutage(t *testing.T) {
	for _, length := range []time.Duration{5 * second, 20 * second} {
		t.Run(length.String(), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.engine.concurrency = 2
				holder := c.start()
				report := c.create("report", takes(minute), byHand, fields{"overlap": "ALLOW"})
				for range 4 {
					report.trigger()
				}
				c.runTo(second)
				c.start()
				c.setStoreAway(true)
				c.runTo(second + length)
				// The other node is the first to find that the store is back.
				c.change(func() { c.storeAway, holder.state = false, cutOff })
				c.runTo(2*second + length)
				holder.become(healthy)
				c.runTo(50 * second)
				report.wantSent("0s", "0s")
			})
		})
	}
}

func TestSlotsRunWithoutTheTimerQueue(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		report := c.create("report", nil, every(10*second))
		c.runTo(5 * second)
		c.emptyTimers()
		c.runTo(15 * second)
		c.setTimersAway(true)
		c.runTo(25 * second)
		c.setTimersAway(false)
		c.emptyTimers()
		c.runTo(35 * second)
		report.wantHistory("10s SUCCESS", "20s SUCCESS", "30s SUCCESS")
		for i, late := range []time.Duration{0, second, 0} {
			s := report.sent()[i]
			c.wantBetween("the delay", s.sent.Sub(s.slot), 0, late)
		}
	})
}

func TestOneBadRow(t *testing.T) {
	scenario(t, func(c *cluster) {
		n := c.start()
		spoiled, sound := c.create("spoiled", nil, every(20*second)), c.create("sound", nil, every(10*second))
		c.check(n.Ledger().Apply(c.t.Context(), func(tx schedule.Store, changes *schedule.Changes) error {
			s := must(tx.LockSchedules(c.t.Context(), []uuid.UUID{spoiled.id}))[0]
			s.Definition = new(*s.Definition)
			s.Timing.Zone = "Mars/Olympus"
			s.Revision++
			changes.Touched = append(changes.Touched, s)
			changes.Revisions = append(changes.Revisions, schedule.Revision{Definition: s.Definition, Schedule: s.ID, Tenant: acme, Number: s.Revision, ChangedAt: changes.Now})
			return nil
		}))
		c.runTo(25 * second)
		sound.wantSent("10s", "20s")
		spoiled.wantSent()
		spoiled.wantStatus(schedule.Disabled)
		equal(c, "the reason names the zone", strings.Contains(*spoiled.view().StatusReason, "Mars/Olympus"), true)
		equal(c, "notices", each(spoiled.notices(), func(d schedule.Delivery) schedule.Event { return d.Notice.Event }), []schedule.Event{schedule.EventDisabled})
	})
}

func TestOnlyTheRunThatKillsItsNodesIsFailed(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Lease = 3 * second
		c.start()
		killer := c.create("killer", func(s statement) reply {
			time.AfterFunc(100*ms, func() { s.node.become(crashed) })
			return reply{takes: minute}
		}, byHand, fields{"priority": 1})
		var innocents []job
		for i := range 3 {
			innocents = append(innocents, c.create(fmt.Sprint("innocent ", i), takes(2*second), byHand, fields{"maxRetries": 0}))
			innocents[i].trigger()
		}
		killer.trigger()
		for c.now() < minute {
			if c.runTo(c.now() + second); len(c.serving()) == 0 {
				c.start()
			}
		}
		killer.wantHistory("0s FAILED")
		for _, innocent := range innocents {
			innocent.wantHistory("0s SUCCESS")
		}
	})
}

func TestStoppingNodeGivesItsStatementsTheGracePeriod(t *testing.T) {
	scenario(t, func(c *cluster) {
		leaving := c.start()
		short, long := c.create("short", takes(5*second), byHand), c.create("long", takes(20*second), byHand, fields{"maxRetries": 0})
		confirmed := c.create("confirmed", takes(20*second), writes, byHand)
		unconfirmed := c.create("unconfirmed", always(reply{takes: 20 * second, deaf: true}), writes, byHand)
		meanwhile := c.create("meanwhile", nil, every(3*second), fields{"maxRuns": 1})
		for _, j := range []job{short, long, confirmed, unconfirmed} {
			j.trigger()
		}
		c.runTo(second)
		staying := c.start()
		leaving.stop()
		equal(c, "the time of its exit", c.now(), second+c.config.Grace)

		c.runTo(35 * second)
		short.wantAttempts("")
		long.wantAttempts(schedule.CodeInterrupted, "")
		long.wantSent("0s", "0s at 11s")
		confirmed.wantAttempts(schedule.CodeInterrupted, "")
		unconfirmed.wantHistory("0s UNKNOWN")
		meanwhile.wantSent("3s")
		equal(c, "the node for new work", meanwhile.sent()[0].node.Node, staying.Node)
	})
}

func TestIdleNodeStopsAtOnce(t *testing.T) {
	scenario(t, func(c *cluster) {
		leaving := c.start()
		report := c.create("report", nil, every(10*second))
		c.runTo(10*second - 100*ms)
		c.start()
		leaving.stop()
		equal(c, "the time of its exit", c.now(), 10*second-100*ms)
		c.runTo(11 * second)
		report.wantSent("10s")
	})
}

func TestNodeFrozenBeforeSendingAWriteDoesNotSendItAfterTakeover(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.latency = func() time.Duration { return 10 * ms }
		sleeper := c.start()
		load := c.create("load", nil, writes, byHand)
		load.trigger()
		for load.history()[0].Status != schedule.Running {
			c.runTo(c.now() + ms)
		}
		sleeper.become(frozen) // its start is recorded, and the answer is on its way
		c.start()
		c.runTo(25 * second)
		sleeper.become(healthy)
		c.runTo(30 * second)
		load.wantHistory("0s UNKNOWN")
		load.wantSent()
	})
}

// A large import holds SQLite's one writer for longer than a lease.
func TestLongTransactionDoesNotCostANodeItsOwnRuns(t *testing.T) {
	for held := 16 * second; held < 22*second; held += 700 * ms {
		t.Run(held.String(), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.config.Sole = true
				c.start()
				report := c.create("report", takes(50*second), byHand)
				report.trigger()
				c.runTo(2*second + 100*ms)
				c.check(c.store.Atomically(c.t.Context(), func(schedule.Store) error { time.Sleep(held); return nil }))
				c.runTo(55 * second)
				equal(c, "statements", len(report.sent()), 1)
				equal(c, "its status", report.history()[0].Status, schedule.Success)
			})
		})
	}
}
