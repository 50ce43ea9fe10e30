package faults

import (
	"fmt"
	"maps"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const (
	// lease is that of every node, unless a test sets its own.
	lease = 2 * time.Second
	// patience bounds each wait. It is long because machines under test are busy.
	patience = time.Minute
)

// cluster is the nodes of one instance, and the servers behind them.
type cluster struct {
	t        *testing.T
	settings e2e.Settings
	nodes    []*node
	engine   *engine
	// postgres is nil unless it is the test's own. In embedded mode, so is redis.
	postgres, redis *testenv.Server
}

// node reaches the cluster's servers through relays of its own, so that it alone can be cut off.
type node struct {
	*e2e.Node
	t                   *testing.T
	name                string
	toPostgres, toRedis *testenv.Relay
}

// newCluster returns a cluster with no nodes yet.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	return clusterOn(t, testenv.Postgres(t))
}

// newCrashableCluster is newCluster on a PostgreSQL that the test may stop.
func newCrashableCluster(t *testing.T) *cluster {
	t.Helper()
	postgres := testenv.StartPostgres(t)
	c := clusterOn(t, postgres.URL)
	c.postgres = postgres
	return c
}

func clusterOn(t *testing.T, postgresURL string) *cluster {
	t.Helper()
	c := &cluster{t: t, engine: newEngine(t), redis: testenv.StartRedis(t)}
	c.settings = e2e.Cluster(t, postgresURL, c.redis.URL).With(e2e.Settings{"LEASE": lease.String(), "DATABASE_CONNECTIONS": "10"})
	return c
}

func newEmbedded(t *testing.T) *cluster {
	t.Helper()
	return &cluster{t: t, engine: newEngine(t), settings: e2e.Embedded(t)}
}

func (c *cluster) with(settings e2e.Settings) *cluster {
	c.settings = c.settings.With(settings)
	return c
}

func (c *cluster) addNode() *node {
	c.t.Helper()
	n := &node{t: c.t, name: fmt.Sprint("node-", len(c.nodes)+1)}
	own := e2e.Settings{"NODE_NAME": n.name}
	if c.redis != nil {
		n.toPostgres, own["DATABASE_URL"] = relayTo(c.t, c.settings["DATABASE_URL"])
		n.toRedis, own["REDIS_URL"] = relayTo(c.t, c.redis.URL)
	}
	n.Node = e2e.Start(c.t, c.settings.With(own))
	c.nodes = append(c.nodes, n)
	return n
}

// start adds nodes, and gives the tenant acme its source. It returns the first node.
func (c *cluster) start(nodes int) *node {
	c.t.Helper()
	for range nodes {
		c.addNode()
	}
	c.addSource("acme")
	return c.nodes[0]
}

const sourcePath = "/v1/data-sources/warehouse"

func (c *cluster) addSource(tenant string) {
	c.t.Helper()
	source := e2e.Object{"name": "warehouse", "engineType": "POSTGRES", "url": c.engine.url, "maxConcurrency": 10}
	c.nodes[0].as(tenant).Post("/v1/data-sources", source).Want(http.StatusCreated)
}

func (c *cluster) redisClient() *redis.Client {
	options, err := redis.ParseURL(c.redis.URL)
	must(c.t, err)
	client := redis.NewClient(options)
	c.t.Cleanup(func() { client.Close() })
	return client
}

func (c *cluster) flushRedis() { must(c.t, c.redisClient().FlushAll(c.t.Context()).Err()) }

// terminate stops the node as a deploy would.
func (n *node) terminate() {
	n.t.Helper()
	n.Signal(syscall.SIGTERM)
	n.awaitCleanExit()
}

func (n *node) awaitCleanExit() {
	n.t.Helper()
	n.awaitExit(0)
}

// kill is kill -9. It fails the test if the node had already died by itself.
func (n *node) kill() {
	n.t.Helper()
	const bySignal = -1
	n.Signal(syscall.SIGKILL)
	n.awaitExit(bySignal)
}

func (n *node) awaitExit(want int) {
	n.t.Helper()
	if status := n.Wait(); status != want {
		log := n.Log()
		n.t.Errorf("%s ended with status %d, want %d. Its last words by %v:\n%s", n.name, status, want, time.Now().UTC(), log[max(0, len(log)-4000):])
	}
}

// user calls one node for one tenant.
type user struct {
	*e2e.Client
	t *testing.T
}

func (n *node) as(tenant string) user { return user{n.As(n.t, tenant, "ada", schedule.Operator), n.t} }
func (n *node) acme() user            { return n.as("acme") }

// schedule saves a statement on the engine, with no retries unless the fields give some, and returns its path.
func (u user) schedule(statement string, fields e2e.Object) string {
	u.t.Helper()
	all := e2e.Object{"queryText": statement, "engineType": "POSTGRES", "dataSource": "warehouse", "maxRetries": 0}
	maps.Copy(all, fields)
	return u.Create(all)
}

// run saves a statement, triggers it, and returns the path of the execution.
func (u user) run(statement string) string {
	u.t.Helper()
	return u.Trigger(u.schedule(statement, nil))
}

func (u user) patch(path string, fields e2e.Object) {
	u.t.Helper()
	u.Do(http.MethodPatch, path, fields).Want(http.StatusOK)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	testenv.Eventually(t, what, patience, done)
}

// throughout fails the test if something stops being true within a time.
func throughout(t *testing.T, length time.Duration, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if !holds() {
			t.Fatalf("it should have stayed true that %s", what)
		}
	}
}
