package soak

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/redis/go-redis/v9"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// cluster is some nodes, and the test's own links to the servers behind them.
type cluster struct {
	nodes    []*node
	postgres *pgx.Conn
	redis    *redis.Client
}

// node gives its name to its connections, so that the servers can count them.
type node struct {
	*e2e.Node
	name string
}

func startCluster(t *testing.T, size int, more e2e.Settings) *cluster {
	postgresURL, redisURL := testenv.Postgres(t), testenv.Redis(t)
	c := &cluster{postgres: connectPostgres(t, postgresURL), redis: connectRedis(t, redisURL)}
	shared := e2e.Cluster(t, postgresURL, redisURL).With(more)
	for i := range size {
		name := "node-" + strconv.Itoa(i+1)
		c.nodes = append(c.nodes, &node{name: name, Node: e2e.Start(t, shared.With(e2e.Settings{
			"NODE_NAME": name, "DATABASE_URL": postgresURL + "&application_name=" + name, "REDIS_URL": redisURL + "?client_name=" + name,
			"METRICS_LISTEN": freeAddress(t), "PROFILE_LISTEN": freeAddress(t),
		}))})
	}
	return c
}

func freeAddress(t *testing.T) string { return fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t)) }

func connectPostgres(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.WithoutCancel(t.Context())) })
	return conn
}

func connectRedis(t *testing.T, url string) *redis.Client {
	options, err := redis.ParseURL(url)
	must(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { client.Close() })
	must(t, client.Ping(t.Context()).Err())
	return client
}

func (c *cluster) sample(t *testing.T) sample {
	clients, err := c.redis.ClientList(t.Context()).Result()
	must(t, err)
	s := sample{}
	for _, n := range c.nodes {
		n.collectGarbage(t)
		metrics := n.metrics(t)
		var sessions float64
		must(t, c.postgres.QueryRow(t.Context(),
			`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1`, n.name).Scan(&sessions))
		s[gauge{n.name, liveHeap}] = metrics["go_memstats_heap_alloc_bytes"] / 1e6
		s[gauge{n.name, resident}] = metrics["process_resident_memory_bytes"] / 1e6
		s[gauge{n.name, goroutines}] = metrics["go_goroutines"]
		s[gauge{n.name, descriptors}] = metrics["process_open_fds"]
		s[gauge{n.name, postgresConnections}] = sessions
		s[gauge{n.name, redisConnections}] = float64(strings.Count(clients, " name="+n.name+" "))
	}
	return s
}

// collectGarbage collects twice, which also empties the pools of spare buffers.
func (n *node) collectGarbage(t *testing.T) {
	for range 2 {
		n.profile(t, "heap?gc=1")
	}
}

func (n *node) profile(t *testing.T, kind string) string {
	return fetch(t, http.DefaultClient, "http://"+n.Settings["PROFILE_LISTEN"]+"/debug/pprof/"+kind)
}

func (c *cluster) saveProfiles(t *testing.T, period int) {
	for _, n := range c.nodes {
		for _, kind := range []string{"heap", "goroutine"} {
			path := filepath.Join(t.ArtifactDir(), fmt.Sprintf("%s-%s-%d.prof", n.name, kind, period))
			must(t, os.WriteFile(path, []byte(n.profile(t, kind)), 0o600))
		}
	}
}

// metrics returns the node's unlabelled gauges and counters, by name.
func (n *node) metrics(t *testing.T) map[string]float64 {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(fetch(t, http.DefaultClient, "http://"+n.Settings["METRICS_LISTEN"]+"/metrics")))
	must(t, err)
	values := map[string]float64{}
	for name, family := range families {
		first := family.GetMetric()[0]
		values[name] = first.GetGauge().GetValue() + first.GetCounter().GetValue()
	}
	return values
}

// fetch reads a page that is not part of the API.
func fetch(t *testing.T, client *http.Client, url string) string {
	t.Helper()
	response, err := client.Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s: %.500s", url, response.Status, body)
	}
	return string(body)
}
