package faults

import (
	"net/http"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func withAndWithoutRedis(t *testing.T, test func(*testing.T, *cluster)) {
	t.Parallel()
	for name, away := range map[string]bool{"with Redis": false, "with Redis away": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t).with(e2e.Settings{"LEASE": ""})
			if away {
				c.redis.Stop()
			}
			test(t, c)
		})
	}
}

func TestCancelReachesAnotherNode(t *testing.T) {
	withAndWithoutRedis(t, func(_ *testing.T, c *cluster) {
		runner := c.start(1).acme()
		c.engine.shut(1)
		executions := []string{runner.run(gatedRead), runner.run(gatedLoad)}
		c.engine.awaitWaiting(2)
		other := c.addNode().acme()

		for _, path := range executions {
			other.Post(path+"/cancel", nil).Want(http.StatusOK)
		}

		c.engine.awaitWaiting(0)
		for _, path := range executions {
			other.Await(path, schedule.Cancelled)
		}
	})
}

func TestEditReachesAnotherNode(t *testing.T) {
	withAndWithoutRedis(t, func(t *testing.T, c *cluster) {
		runner := c.start(1)
		u := runner.acme()
		path := u.schedule("SELECT 1", nil)
		u.Await(u.Trigger(path), schedule.Success)

		editor := c.addNode()
		editor.acme().patch(path, e2e.Object{"queryText": "SELECT 2", "intervalSeconds": 1})
		editor.terminate()

		var edited execution
		eventually(t, "the first node to run the schedule at its new interval", func() bool {
			runs := u.history(path).Items
			edited = runs[len(runs)-1]
			return len(runs) > 1 && edited.Status == schedule.Success && edited.lastAttempt().Node == runner.name
		})
		if value := u.value("/v1/executions/" + edited.ID); value != 2 || edited.Revision != 2 {
			t.Errorf("revision %d gave %d, want revision 2 to give 2", edited.Revision, value)
		}
	})
}

func TestWorkerCountReachesEveryNodeAndSurvivesRestarts(t *testing.T) {
	withAndWithoutRedis(t, func(t *testing.T, c *cluster) {
		u := c.with(e2e.Settings{"WORKERS": "1", "SHUTDOWN_GRACE": "0s"}).start(2).acme()
		wantRunning := func(count int) {
			t.Helper()
			c.engine.awaitWaiting(count)
			throughout(t, 700*time.Millisecond, "no more run than there are workers", func() bool { return len(c.engine.waiting()) == count })
		}
		c.engine.shut(1)
		for range 10 {
			u.run(gatedRead)
		}
		wantRunning(2 * 1)

		u.Do(http.MethodPut, "/v1/admin/workers", e2e.Object{"count": 3}).Want(http.StatusOK)
		wantRunning(2 * 3)

		for _, n := range c.nodes {
			n.terminate()
		}
		c.engine.awaitWaiting(0)
		for _, n := range c.nodes {
			n.Start()
			if count := n.acme().Get("/v1/admin/workers").Get("count").Int(); count != 3 {
				t.Errorf("%s came back with %d workers, want 3", n.name, count)
			}
		}
		wantRunning(2 * 3)
	})
}
