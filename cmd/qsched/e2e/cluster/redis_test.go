package cluster

import (
	"strconv"
	"strings"
	"testing"

	"qsched/scripts/testenv"
)

func TestFailoverLosesNoRun(t *testing.T) {
	t.Parallel()
	for kind, startGroup := range map[string]func(testing.TB) *testenv.RedisGroup{"Sentinel": testenv.StartRedisSentinel, "Cluster": testenv.StartRedisCluster} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			group := startGroup(t)
			start(t, group.URL, direct).wantEachSlotOnce(20, group.Primary.Stop)

			successor := testenv.RedisClient(t, group.Replica)
			testenv.Eventually(t, "the nodes to take timers from the new primary", patience, func() bool {
				return strings.Contains(successor.Info(t.Context(), "commandstats").Val(), "cmdstat_zrange:")
			})
		})
	}
}

func TestRedisThatRefusesOrForgetsLosesNoRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command []any
		// sign appears in INFO once the nodes have met the fault, and mend in their logs.
		sign, mend string
	}{
		"out of memory": {[]any{"CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "noeviction"}, "errorstat_OOM", "maxmemory"},
		"evicting":      {[]any{"CONFIG", "SET", "maxmemory", 1, "maxmemory-policy", "allkeys-lru"}, "evicted_keys:1", ""},
		"read-only":     {[]any{"REPLICAOF", "127.0.0.1", strconv.Itoa(testenv.FreePort(t))}, "errorstat_READONLY", "replica"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartRedis(t)
			redis, nodes := testenv.RedisClient(t, server), start(t, server.URL, direct)
			nodes.wantEachSlotOnce(12, func() { must(t, redis.Do(t.Context(), c.command...).Err()) })
			testenv.Eventually(t, "Redis to report "+c.sign+", and a node to name the mend", patience, func() bool {
				return strings.Contains(redis.Info(t.Context()).Val(), c.sign) && strings.Contains(nodes.nodes[0].Log()+nodes.nodes[1].Log(), c.mend)
			})
		})
	}
}
