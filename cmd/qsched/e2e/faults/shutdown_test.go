package faults

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestSIGTERMFinishesShortQueriesAndHandsBackLongOnes(t *testing.T) {
	t.Parallel()
	// No lease runs out during the test, so only a hand-back can move a run.
	c := newCluster(t).with(e2e.Settings{"LEASE": "10m", "SHUTDOWN_GRACE": "4s"})
	old := c.start(1)
	c.engine.shut(1)
	c.engine.shut(2)
	short, longRead, longWrite := old.acme().run("SELECT gate(2)"), old.acme().run(gatedRead), old.acme().run(gatedLoad)
	c.engine.awaitWaiting(3)

	old.Signal(syscall.SIGTERM)
	old.awaitReadiness(http.StatusServiceUnavailable)
	c.engine.open(2)
	unclaimed := old.acme().run("SELECT 1")
	old.awaitCleanExit()

	c.engine.awaitWaiting(0)
	c.engine.open(1)
	heir := c.addNode()
	u := heir.acme()
	u.wantEnd(short, schedule.Success, old.name)
	u.wantEnd(unclaimed, schedule.Success, heir.name)
	u.wantEnd(longRead, schedule.Success, old.name, interrupted, heir.name)
	u.wantEnd(longWrite, schedule.Success, old.name, interrupted, heir.name)
	c.engine.wantOneRow()
}

func TestRollingRestartLosesNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t).with(e2e.Settings{"LEASE": ""})
	c.start(3)
	const length = 5 * time.Second
	all := c.save(
		steady("SELECT 1", length), steady("SELECT 1 FROM pg_sleep(0.18)", length),
		steady(load, length), steady(load+" FROM pg_sleep(0.18)", length),
	)

	for time.Sleep(time.Until(all[0].first)); time.Now().Before(all[0].last()); {
		for _, n := range c.nodes {
			n.terminate()
			n.Start()
		}
	}

	if repeated := c.nodes[0].audit(c.engine, all, nil).repeated; repeated > 0 {
		t.Errorf("%d runs were interrupted, though each could finish within the grace period", repeated)
	}
}
