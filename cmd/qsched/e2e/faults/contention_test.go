package faults

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestMaxConcurrencyHoldsAcrossNodes(t *testing.T) {
	t.Parallel()
	// No node can reach the limit alone, and together they could pass it.
	const limit, runs = 5, 150
	c := newCluster(t).with(e2e.Settings{"WORKERS": "3", "LEASE": ""})
	u := c.start(3).acme()
	u.patch(sourcePath, e2e.Object{"maxConcurrency": limit})
	c.engine.shut(1)
	path := u.schedule(gatedLoad+", pg_sleep(0.02)", e2e.Object{"overlap": "ALLOW"})
	for i := range runs {
		c.nodes[i%len(c.nodes)].acme().Trigger(path)
	}
	eventually(t, "the source to fill", func() bool { return len(c.engine.waiting()) >= limit })

	c.engine.open(1)

	eventually(t, "every run to succeed", func() bool { return u.history(path).SuccessCount == runs })
	if peak := c.engine.peakLoads(); peak != limit {
		t.Errorf("the engine ran up to %d statements at once, want %d", peak, limit)
	}
}

// postTogether sends one request several times to every node at once, and counts the replies by status.
func (c *cluster) postTogether(path string, body e2e.Object) map[int]int {
	var (
		calls    sync.WaitGroup
		mu       sync.Mutex
		statuses = map[int]int{}
		start    = make(chan struct{})
	)
	for _, n := range slices.Repeat(c.nodes, callsPerNode) {
		u := n.acme()
		calls.Go(func() {
			<-start
			reply, err := u.Try(http.MethodPost, path, body)
			if err != nil {
				c.t.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			statuses[reply.Status]++
		})
	}
	close(start)
	calls.Wait()
	return statuses
}

const callsPerNode = 5

func TestConcurrentCreatesOfOneNameGiveOneSchedule(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	u := c.start(3).acme()

	statuses := c.postTogether("/v1/schedules", e2e.Object{
		"name": "revenue", "queryText": "SELECT 1", "engineType": "POSTGRES", "dataSource": "warehouse", "intervalSeconds": 3600,
	})

	if saved := u.Get("/v1/schedules").Get("items.#").Int(); saved != 1 || statuses[http.StatusCreated] != 1 || statuses[http.StatusConflict] != 3*callsPerNode-1 {
		t.Errorf("got %d schedules and the statuses %v, want one created and conflicts for the rest", saved, statuses)
	}
}

func TestConcurrentResumesGiveOneRun(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.start(3)
	once := &series{tenant: "acme", statement: load, interval: time.Second, slots: 2, offset: time.Second, fields: e2e.Object{"paused": true}}
	c.save(once)

	if statuses := c.postTogether(once.path+"/resume", e2e.Object{}); statuses[http.StatusOK] != 3*callsPerNode {
		t.Errorf("got the statuses %v, want 200 for each resume", statuses)
	}

	n.audit(c.engine, []*series{once}, nil)
}

func TestFiftySchedulesOnOneTickEachFireOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t).with(e2e.Settings{"LEASE": ""})
	u := c.start(3).acme()
	paths := make([]string, 50)
	for i := range paths {
		paths[i] = u.schedule(load, e2e.Object{"scheduleType": "CRON", "cronExpression": "* * * * * *"})
	}
	tick := time.Now().Truncate(time.Second).Add(time.Second)

	for _, path := range paths {
		var runs []execution
		eventually(t, "a run after the tick to succeed", func() bool {
			runs = u.history(path).Items
			return slices.ContainsFunc(runs, func(e execution) bool { return e.ScheduledAt.After(tick) && e.Status == schedule.Success })
		})
		runs = slices.DeleteFunc(runs, func(e execution) bool { return !e.ScheduledAt.Equal(tick) })
		if len(runs) != 1 || runs[0].Status != schedule.Success || len(c.engine.loads()[runs[0].ID]) != 1 {
			t.Errorf("%s should have one success on the tick, with one row: %+v", path, runs)
		}
	}
}

func TestTwoNodesRunThirtySlotsOnceEach(t *testing.T) {
	t.Parallel()
	c := newCluster(t).with(e2e.Settings{"LEASE": ""})
	n := c.start(2)

	all := c.save(&series{tenant: "acme", statement: load, interval: 100 * time.Millisecond, slots: 30})

	n.audit(c.engine, all, nil)
}
