package cluster

import (
	"database/sql"
	"net/http"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const (
	patience = time.Minute
	interval = 200 * time.Millisecond
)

// cluster is two nodes, and a tenant with a PostgreSQL source.
type cluster struct {
	t     *testing.T
	nodes [2]*e2e.Node
	// warehouse is the source's database, reached directly.
	warehouse *sql.DB
}

// start has the nodes reach each database at the URL that route gives for it.
func start(t *testing.T, redisURL string, route func(postgresURL string) string) *cluster {
	warehouseURL := testenv.Postgres(t)
	warehouse, err := sql.Open("pgx", warehouseURL)
	must(t, err)
	t.Cleanup(func() { warehouse.Close() })
	_, err = warehouse.ExecContext(t.Context(), "CREATE SCHEMA sales CREATE TABLE loads (slot timestamptz)")
	must(t, err)

	c := &cluster{t: t, warehouse: warehouse}
	settings := e2e.Cluster(t, route(testenv.Postgres(t)), redisURL)
	for i := range c.nodes {
		c.nodes[i] = e2e.Start(t, settings)
	}
	source := e2e.Object{"name": "warehouse", "engineType": "POSTGRES", "url": route(warehouseURL), "maxConcurrency": 10}
	c.operator(0).Post("/v1/data-sources", source).Want(http.StatusCreated)
	return c
}

func direct(postgresURL string) string { return postgresURL }

func (c *cluster) operator(node int) *e2e.Client {
	return c.nodes[node].As(c.t, "acme", "operator", schedule.Operator)
}

func onWarehouse(statement string) e2e.Object {
	return e2e.Object{"queryText": statement, "engineType": "POSTGRES", "dataSource": "warehouse", "schema": "sales", "maxRetries": 0}
}

func (c *cluster) count(query string, arguments ...any) (count int) {
	c.t.Helper()
	must(c.t, c.warehouse.QueryRowContext(c.t.Context(), query, arguments...).Scan(&count))
	return count
}

// wantEachSlotOnce starts a series of writes, disturbs the cluster, and follows the series for some more slots.
func (c *cluster) wantEachSlotOnce(slots int, disturb func()) {
	c.t.Helper()
	fields := onWarehouse("INSERT INTO loads VALUES ({{scheduled_time}})")
	fields["scheduleType"], fields["intervalMs"] = "INTERVAL", interval.Milliseconds()
	fields["catchUp"], fields["overlap"] = "ALL", "QUEUE"
	c.operator(0).Create(fields)

	testenv.Eventually(c.t, "the first load", patience, func() bool { return c.count("SELECT count(*) FROM sales.loads") > 0 })
	disturb()
	end := time.Now().Add(time.Duration(slots) * interval)
	testenv.Eventually(c.t, "the last load", patience, func() bool {
		return c.count("SELECT count(*) FROM sales.loads WHERE slot > $1", end) > 0
	})
	const uneven = `SELECT count(*) FROM (SELECT slot - lag(slot) OVER (ORDER BY slot) AS gap FROM sales.loads) AS gaps WHERE gap <> $1`
	if count := c.count(uneven, interval); count > 0 {
		c.t.Errorf("slots were lost or doubled in %d places", count)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
