package faults

import (
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const interrupted = schedule.CodeInterrupted

func TestDeadNodesReadsRunElsewhereWithin20Seconds(t *testing.T) {
	t.Parallel()
	c := newCluster(t).with(e2e.Settings{"LEASE": "", "TRINO_URL": testenv.Trino(t)})
	dead := c.start(1)
	c.engine.shut(1)
	// This takes hours, but only one of Trino's threads.
	const endless = "SELECT sum(a * b) FROM UNNEST(sequence(1, 10000)) x (a), UNNEST(sequence(1, 10000)) y (b), UNNEST(sequence(1, 10000)) z (c) WHERE (a + b + c) % 9973 = 0"
	onTrino := dead.acme().Trigger(dead.acme().Create(e2e.Object{"queryText": endless, "maxRetries": 0, "timeoutSeconds": 60}))
	onPostgres := dead.acme().run(gatedRead)
	oldQuery := dead.acme().awaitRunningOn(onTrino, dead).EngineQueryID
	t.Cleanup(func() { stopOnTrino(t, c.settings["TRINO_URL"], oldQuery) })
	dead.acme().awaitRunningOn(onPostgres, dead)
	oldProcess := c.engine.awaitWaiting(1)[0]
	heir := c.addNode()

	dead.kill()
	died, u := time.Now(), heir.acme()

	for _, path := range []string{onTrino, onPostgres} {
		again := u.awaitRunningOn(path, heir)
		if path == onTrino {
			t.Cleanup(func() { stopOnTrino(t, c.settings["TRINO_URL"], again.EngineQueryID) })
		}
		took := again.StartedAt.Sub(died)
		if t.Logf("running again after %v", took); took > 20*time.Second {
			t.Errorf("%s ran again %v after its node died, want within 20s", path, took)
		}
	}
	eventually(t, "Trino to end the dead node's query", func() bool {
		state := fmt.Sprintf("SELECT state FROM system.runtime.queries WHERE query_id = '%s'", oldQuery)
		return u.Post("/v1/queries/test", e2e.Object{"queryText": state}).Want(http.StatusOK).Text("rows.0.0") == "FAILED"
	})
	u.Post(onTrino+"/cancel", nil).Want(http.StatusOK)
	if c.engine.awaitWaiting(1)[0] == oldProcess {
		t.Error("PostgreSQL still runs the dead node's query")
	}
	c.engine.open(1)
	u.wantEnd(onPostgres, schedule.Success, dead.name, interrupted, heir.name)
}

func TestFrozenNodesQueryIsCancelledOnTheEngine(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	frozen := c.start(1)
	c.engine.shut(1)
	read := frozen.acme().run(gatedRead)
	frozen.acme().awaitRunningOn(read, frozen)
	old := c.engine.awaitWaiting(1)[0]
	heir := c.addNode()

	// Its connection stays open, so the engine has no reason of its own to end the query.
	frozen.Signal(syscall.SIGSTOP)

	heir.acme().awaitRunningOn(read, heir)
	eventually(t, "the old query to end", func() bool { return !slices.Contains(c.engine.waiting(), old) })
	frozen.Signal(syscall.SIGCONT)
	frozen.terminate()
	c.engine.open(1)
	heir.acme().wantEnd(read, schedule.Success, frozen.name, interrupted, heir.name)
}

func TestNodeThatLostItsLeaseRecordsNothing(t *testing.T) {
	t.Parallel()
	for name, away := range map[string]mishap{
		"frozen":  freeze,
		"cut off": onLink(mishap{}, func(n *node) *testenv.Relay { return n.toPostgres })[0],
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			old := c.start(1)
			c.engine.shut(1)
			reader := old.acme().schedule(gatedRead, nil)
			read, write := old.acme().Trigger(reader), old.acme().run(gatedLoad)
			old.acme().awaitRunningOn(read, old)
			old.acme().awaitRunningOn(write, old)

			// Both statements succeed while the node is away, so it comes back with outcomes in hand.
			away.do(old)
			c.engine.open(1)
			eventually(t, "the write to commit", func() bool { return len(c.engine.loads()) == 1 })
			c.engine.awaitWaiting(0)
			c.engine.shut(1)
			heir := c.addNode()
			u := heir.acme()
			u.awaitRunningOn(read, heir)
			u.Await(write, schedule.Unknown)
			process := c.engine.awaitWaiting(1)[0]

			away.undo(old)
			old.terminate() // it tries to record all that it holds before it ends

			if e := u.execution(read); e.Status != schedule.Running {
				t.Fatalf("the old node changed the read: %+v", e)
			}
			c.engine.open(1)
			u.wantEnd(read, schedule.Success, old.name, interrupted, heir.name)
			u.wantEnd(write, schedule.Unknown, old.name, interrupted)
			if got := u.value(read); got != process {
				t.Errorf("the result is from the engine's process %d, want the second attempt's, %d", got, process)
			}
			if count := u.history(reader).ExecutionCount; count != 1 {
				t.Errorf("the read counts %d times, want once", count)
			}
			c.engine.wantOneRow()
		})
	}
}

func TestQueryFourLeasesLongIsSentOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	u := c.start(2).acme()
	c.engine.shut(1)
	read := u.run(gatedRead)
	first := c.engine.awaitWaiting(1)

	throughout(t, 4*lease, "the engine has the first query alone", func() bool { return slices.Equal(c.engine.waiting(), first) })

	c.engine.open(1)
	u.Await(read, schedule.Success)
	if e := u.execution(read); len(e.Attempts) != 1 || u.value(read) != first[0] {
		t.Errorf("want one attempt, with the result of the first query: %+v", e)
	}
}

func TestSlotOfANodeThatDiesJustBeforeItRunsOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	dead := c.start(2)
	all := c.save(&series{tenant: "acme", statement: load, interval: time.Second, slots: 2})

	time.Sleep(time.Until(all[0].first.Add(-time.Second)))
	dead.kill()

	c.nodes[1].audit(c.engine, all, nil)
}

func TestRunThatKeepsKillingItsNodeFailsAlone(t *testing.T) {
	t.Parallel()
	c := newEmbedded(t)
	n := c.start(1)
	u := n.acme()
	c.engine.shut(1)
	c.engine.shut(2)
	killer, innocent := u.run(gatedRead), u.run("SELECT gate(2)")
	var restarted time.Time
	runs := func(path string) bool {
		e := u.execution(path)
		return e.Status == schedule.Running && e.lastAttempt().StartedAt.After(restarted)
	}
	crash := func() {
		n.kill()
		restarted = time.Now()
		n.Start()
	}

	// After two deaths together they are tried apart, and the node dies only of the killer.
	for range 2 {
		eventually(t, "both to run", func() bool { return runs(killer) && runs(innocent) })
		crash()
	}
	eventually(t, "the killer to end", func() bool {
		if runs(killer) {
			crash()
		} else if runs(innocent) {
			c.engine.open(2)
		}
		return u.execution(killer).Status.Ended()
	})

	c.engine.open(2)
	u.Await(killer, schedule.Failed)
	u.Await(innocent, schedule.Success)
}

func TestWriteWhoseReplyIsLostIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.start(1)
	c.engine.shut(1)
	write := n.acme().Trigger(n.acme().schedule(gatedLoad, e2e.Object{"maxRetries": 3, "retryDelaySeconds": 0}))
	c.engine.awaitWaiting(1)

	c.engine.relay.DropReplies(true)
	c.engine.open(1)
	eventually(t, "the write to commit", func() bool { return len(c.engine.loads()) == 1 })
	c.engine.relay.Cut()
	c.engine.relay.DropReplies(false)

	n.acme().wantEnd(write, schedule.Unknown, n.name, schedule.CodeConnectionLost)
	c.engine.wantOneRow()
}
