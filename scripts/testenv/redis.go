package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Redis returns the URL of an empty Redis of the test's own.
func Redis(t testing.TB) string {
	t.Helper()
	return StartRedis(t).URL
}

// StartRedis starts a Redis that the test can stop and start. It saves nothing unless it is
// sent SAVE, so it comes back empty. Each setting is a line of redis.conf.
func StartRedis(t testing.TB, settings ...string) *Server {
	t.Helper()
	return startRedis(t, append([]string{`save ""`, "repl-diskless-sync-delay 0"}, settings...))
}

func startRedis(t testing.TB, settings []string, flags ...string) *Server {
	t.Helper()
	port := FreePort(t)
	server := &Server{
		URL:     "redis://" + loopback(port),
		t:       t,
		command: slices.Concat([]string{Program(t, "redis-server"), "redis.conf"}, flags, []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(port)}),
		dir:     t.TempDir(),
		crash:   syscall.SIGKILL,
		ready:   func() bool { return listening(loopback(port)) },
	}
	must(t, os.WriteFile(filepath.Join(server.dir, "redis.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600))
	return server.launch()
}

// RedisClient returns a client of one server, which is closed when the test ends.
func RedisClient(t testing.TB, server *Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: redisAddr(server), ReadTimeout: patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func redisAddr(server *Server) string { return strings.TrimPrefix(server.URL, "redis://") }

// hostAndPort spells a server's address as Redis's commands take it.
func hostAndPort(server *Server) string { return strings.Replace(redisAddr(server), ":", " ", 1) }

// RedisGroup is a Redis of several servers, in which the replica takes over when the primary falls silent.
type RedisGroup struct {
	// URL is for QSCHED_REDIS_URL.
	URL              string
	Primary, Replica *Server
	// Voters agree on a failover: the sentinels, or a cluster's other primaries.
	Voters []*Server
}

// failAfterMs is how long a server of a group may be silent.
const failAfterMs = "1000"

// StartSentinel starts one sentinel, which watches a primary under the name main. Each setting is a line of sentinel.conf.
func StartSentinel(t testing.TB, primary *Server, settings ...string) *Server {
	t.Helper()
	return startRedis(t, append([]string{"sentinel monitor main " + hostAndPort(primary) + " 2"}, settings...), "--sentinel")
}

// StartRedisSentinel starts a primary and its replica, with three sentinels that any two of can fail over.
func StartRedisSentinel(t testing.TB) *RedisGroup {
	t.Helper()
	g := &RedisGroup{Primary: StartRedis(t)}
	g.Replica = StartRedis(t, "replicaof "+hostAndPort(g.Primary))
	g.awaitReplica(t)
	for range 3 {
		g.Voters = append(g.Voters, StartSentinel(t, g.Primary, "sentinel down-after-milliseconds main "+failAfterMs, "sentinel failover-timeout main 2000"))
	}
	for _, sentinel := range g.Voters {
		awaitText(t, sentinel, "slaves=1,sentinels=3", "INFO", "sentinel")
	}
	g.URL = fmt.Sprintf("%s?master_name=main&addr=%s&addr=%s", g.Voters[0].URL, redisAddr(g.Voters[1]), redisAddr(g.Voters[2]))
	return g
}

// StartRedisCluster starts three primaries. The voters have a slot each, and the one with a replica has
// the rest. The URL names a voter alone, so a client has to find the others.
func StartRedisCluster(t testing.TB) *RedisGroup {
	t.Helper()
	var servers []*Server
	for range 4 {
		bus := strconv.Itoa(FreePort(t))
		server := StartRedis(t, "cluster-enabled yes", "cluster-port "+bus, "cluster-node-timeout "+failAfterMs, "cluster-replica-validity-factor 0")
		for _, earlier := range servers {
			tell(t, earlier, "CLUSTER MEET "+hostAndPort(server)+" "+bus)
		}
		servers = append(servers, server)
	}
	g := &RedisGroup{URL: servers[0].URL + "?cluster=true", Voters: servers[:2], Primary: servers[2], Replica: servers[3]}
	tell(t, g.Voters[0], "CLUSTER ADDSLOTS 0")
	tell(t, g.Voters[1], "CLUSTER ADDSLOTS 1")
	tell(t, g.Primary, "CLUSTER ADDSLOTSRANGE 2 16383")
	primary := tell(t, g.Primary, "CLUSTER MYID")
	awaitText(t, g.Replica, primary, "CLUSTER", "NODES")
	tell(t, g.Replica, "CLUSTER REPLICATE "+primary)
	g.awaitReplica(t)
	for _, server := range servers {
		awaitText(t, server, "cluster_state:ok", "CLUSTER", "INFO")
		awaitText(t, server, "slave "+primary, "CLUSTER", "NODES")
	}
	return g
}

func (g *RedisGroup) awaitReplica(t testing.TB) {
	t.Helper()
	awaitText(t, g.Replica, "master_link_status:up", "INFO", "replication")
}

func tell(t testing.TB, server *Server, command string) string {
	t.Helper()
	var words []any
	for word := range strings.FieldsSeq(command) {
		words = append(words, word)
	}
	reply, err := RedisClient(t, server).Do(t.Context(), words...).Text()
	must(t, err)
	return reply
}

func awaitText(t testing.TB, server *Server, text, command, subject string) {
	t.Helper()
	client := RedisClient(t, server)
	Eventually(t, server.URL+" to report "+text, patience, func() bool {
		reply, _ := client.Do(t.Context(), command, subject).Text()
		return strings.Contains(reply, text)
	})
}
