package faults

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestRunsGoOnWhateverHappensToRedis(t *testing.T) {
	t.Parallel()
	const outage = 3 * time.Second // longer than a run may be late
	for name, disturb := range map[string]func(*cluster){
		"emptied":   func(c *cluster) { c.flushRedis() },
		"restarted": func(c *cluster) { c.redis.Stop(); c.redis.Start() },
		"away":      func(c *cluster) { c.redis.Stop(); time.Sleep(outage); c.redis.Start() },
		"silent": func(c *cluster) {
			c.redis.Signal(syscall.SIGSTOP)
			time.Sleep(outage)
			c.redis.Stop()
			c.redis.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t).with(e2e.Settings{"LEASE": ""})
			n := c.start(2)
			// Nothing touches these again, so only a refill can bring their timers back.
			const idle = 20
			for range idle {
				n.acme().schedule("SELECT 1", e2e.Object{"scheduleType": "ONCE", "startTime": time.Now().Add(45 * time.Second)})
			}
			c.awaitTimers(idle)
			all := c.save(steady("SELECT 1", outage+time.Second), steady(load, outage+time.Second))
			time.Sleep(time.Until(all[0].slot(2)))

			disturb(c)

			c.awaitTimers(idle)
			latest := n.audit(c.engine, all, nil).late(100)
			if t.Logf("the latest run started %v after its slot", latest); latest > 2*time.Second {
				t.Error("no run should be over 2s late")
			}
		})
	}
}

// awaitTimers waits until Redis's sorted sets have at least so many members.
func (c *cluster) awaitTimers(count int64) {
	c.t.Helper()
	client, ctx := c.redisClient(), c.t.Context()
	eventually(c.t, "Redis to hold the timers", func() bool {
		var members int64
		for _, key := range client.Keys(ctx, "*").Val() {
			members += client.ZCard(ctx, key).Val() // 0 for a key of another type
		}
		return members >= count
	})
}

func TestPostgresOutageBlamesNobody(t *testing.T) {
	t.Parallel()
	c := newCrashableCluster(t)
	n := c.start(2)
	u := n.acme()
	c.engine.shut(1)
	read, write := u.run(gatedRead), u.run(gatedLoad)
	c.engine.awaitWaiting(2)
	touchy := steady("SELECT 1", 4*lease)
	touchy.fields = e2e.Object{"disableAfterFailures": 1}
	c.save(touchy)
	time.Sleep(time.Until(touchy.slot(2)))

	c.postgres.Stop()
	c.engine.open(1)
	for _, n := range c.nodes {
		n.acme().Do(http.MethodGet, "/v1/schedules", nil).Want(http.StatusServiceUnavailable)
		n.acme().Post(touchy.path+"/trigger", nil).Want(http.StatusServiceUnavailable)
		n.Anonymous(t).Do(http.MethodGet, "/readyz", nil).Want(http.StatusServiceUnavailable)
		n.Anonymous(t).Get("/healthz")
	}
	time.Sleep(3 * lease) // every lease lapses
	returned := time.Now()
	c.postgres.Start()

	for _, n := range c.nodes {
		n.awaitReadiness(http.StatusOK)
	}
	for _, path := range []string{read, write} {
		u.Await(path, schedule.Success)
		if e := u.execution(path); len(e.Attempts) != 1 || e.FinishedAt.After(returned) {
			t.Errorf("want the one attempt that ended during the outage: %+v", e)
		}
	}
	c.engine.wantOneRow()
	c.engine.exec("TRUNCATE loads")
	n.audit(c.engine, []*series{touchy}, nil)
}

func (n *node) awaitReadiness(status int) {
	n.t.Helper()
	eventually(n.t, n.name+"'s /readyz to answer "+http.StatusText(status), func() bool {
		return n.Anonymous(n.t).Do(http.MethodGet, "/readyz", nil).Status == status
	})
}
