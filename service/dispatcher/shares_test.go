package dispatcher_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// flood gives a tenant runs that are all ready at once.
func (c *cluster) flood(tenant schedule.TenantID, name string, runs int, length time.Duration, settings ...fields) job {
	j := c.createFor(tenant, name, takes(length), append(settings, byHand, fields{"overlap": "ALLOW", "storeResults": false})...)
	j.triggerMany(runs)
	return j
}

func (j job) triggerMany(runs int) {
	j.check(j.api().Apply(j.t.Context(), func(tx schedule.Store, changes *schedule.Changes) error {
		s := must(tx.LockSchedules(j.t.Context(), []uuid.UUID{j.id}))[0]
		for range runs {
			changes.Trigger(s)
		}
		return nil
	}))
}

func (j job) running() int {
	return len(j.engine.statements(func(s statement) bool { return s.name == j.name && s.ended.IsZero() }))
}

func (c *cluster) setWorkers(count int) {
	must(c.api().SetWorkerCount(c.t.Context(), operator(acme), fields{"count": count}.json()))
}

func TestPriorityOrdersATenantsRuns(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Workers = 1
		c.start()
		c.addSource(acme, 10)
		for _, priority := range []int{5, 10, 1, 7, 2} {
			source := []schedule.SourceName{"", ownSource}[priority%2]
			c.create(fmt.Sprint(priority), takes(second), every(10*second), fields{"priority": priority, "dataSource": source})
		}
		c.runTo(16 * second)
		order := each(c.engine.statements(func(statement) bool { return true }), func(s statement) string { return s.name })
		equal(c, "the order", order, []string{"1", "2", "5", "7", "10"})
	})
}

func TestAnotherTenantGetsTheNextFreeWorker(t *testing.T) {
	for _, length := range []time.Duration{2 * second, 10 * ms} {
		t.Run(fmt.Sprint("runs of ", length), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.config.Workers = 4 // too few to keep any in reserve
				c.start()
				busy := c.flood(acme, "busy", 10_000, length, fields{"priority": 1})
				quiet := c.createFor(globex, "quiet", nil, byHand, fields{"priority": 10})
				c.runTo(20*length + length/2)
				equal(c, "busy workers", busy.running(), 4)
				quiet.trigger()
				c.runTo(22 * length)
				quiet.wantSent(fmt.Sprint(20*length+length/2, " at ", 21*length))
			})
		})
	}
}

func TestWorkersAreSharedByWeight(t *testing.T) {
	for _, length := range []time.Duration{second, 10 * ms} {
		t.Run(fmt.Sprint("runs of ", length), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.config.Workers = 8
				c.start()
				must(c.api().SetTenant(c.t.Context(), operator(acme), globex, fields{"share": 3}.json(), scheduling.Precondition{}))
				light := c.flood(acme, "light", 2000, length)
				c.runTo(20*length + length/2)
				heavy := c.flood(globex, "heavy", 2000, length)
				headStart := len(light.sent())
				c.runTo(60*length + length/2)
				lightRuns, heavyRuns := len(light.sent())-headStart, len(heavy.sent())
				if share := float64(heavyRuns) / float64(lightRuns+heavyRuns); share < 0.68 || share > 0.82 {
					c.t.Errorf("weights of 1 and 3 got %d and %d runs", lightRuns, heavyRuns)
				}
				equal(c, "busy workers", light.running()+heavy.running(), 8)
			})
		})
	}
}

func TestReserveIsKeptForTenantsWithNothingRunning(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Workers = 20
		c.start()
		a, b := c.flood(acme, "a", 100, hour), c.flood(globex, "b", 100, hour)
		c.runTo(5 * second)
		equal(c, "busy workers", a.running()+b.running(), 18)
		newcomer := c.createFor("initech", "newcomer", takes(hour), every(second))
		c.runTo(7 * second)
		newcomer.wantSent("6s")
	})
}

func TestDeadSourceCannotHoldEveryWorker(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.addSource(acme, 1000)
		c.flood(acme, "hanging", 100, hour, fields{"dataSource": ownSource, "priority": 1})
		ours, theirs := c.create("ours", takes(second), every(5*second)), c.createFor(globex, "theirs", takes(second), every(5*second))
		c.runTo(12 * second)
		for _, j := range []job{ours, theirs} {
			j.wantHistory("5s SUCCESS", "10s SUCCESS")
		}
	})
}

func TestSourceLimitHoldsAcrossNodesAndIsUsed(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Workers = 2
		for range 3 {
			c.start()
		}
		c.addSource(acme, 5)
		report := c.flood(acme, "report", 50, second, fields{"dataSource": ownSource})
		c.runTo(12 * second)
		most, _ := mostAtOnce(report.sent())
		equal(c, "most at once", most, 5)
		equal(c, "successes", report.statistics().SuccessCount, 50)
	})
}

func TestSourceLimitHoldsForAStreamOfPreparedRuns(t *testing.T) {
	for _, commitTime := range []time.Duration{0, 30 * ms, 100 * ms} {
		t.Run(fmt.Sprint("commits of ", commitTime), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.commitTime, c.latency = commitTime, func() time.Duration { return ms }
				c.start()
				c.start()
				c.addSource(acme, 3)
				const reports = 60
				for i := range reports {
					c.create(fmt.Sprint("report ", i), takes(12*ms), every(time.Hour),
						fields{"dataSource": ownSource, "startTime": c.timeAt(20*second + time.Duration(i)*5*ms)})
				}
				c.runTo(22 * second)
				sent := c.engine.statements(func(statement) bool { return true })
				most, _ := mostAtOnce(sent)
				equal(c, "most at once", most, 3)
				equal(c, "statements", len(sent), reports)
			})
		})
	}
}

func TestWorkerCountIsLiveAndKept(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.config.Workers = 2
		c.start()
		c.start()
		report := c.flood(acme, "report", 100, 10*second)
		for _, step := range []struct {
			at            time.Duration
			running, then int
		}{{second, 4, 5}, {2 * second, 10, 1}, {9 * second, 10, 1}, {12 * second, 2, 0}, {25 * second, 0, 3}} {
			c.runTo(step.at)
			equal(c, "running", report.running(), step.running)
			c.setWorkers(step.then)
		}
		c.jumpTo(minute)
		equal(c, "running after a restart", report.running(), 3)
	})
}

func TestSuspendedTenantsRunsWait(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		ours, theirs := c.create("ours", nil, every(10*second)), c.createFor(globex, "theirs", nil, every(10*second))
		suspend := func(on bool) {
			must(c.api().SetTenant(c.t.Context(), operator(globex), acme, fields{"suspended": on}.json(), scheduling.Precondition{}))
		}
		c.runTo(10*second - ms)
		suspend(true)
		c.runTo(15 * second)
		suspend(false)
		c.runTo(16 * second)
		ours.wantSent("10s at 15s")
		theirs.wantSent("10s")
	})
}
