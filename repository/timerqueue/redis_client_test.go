package timerqueue

import (
	"context"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// awaitService returns once a timer that one node adds is taken by the other, and each hears the other.
func awaitService(t *testing.T, a, b *Redis) {
	t.Helper()
	testenv.Eventually(t, "a timer to pass between the nodes", time.Minute, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		if a.Add(ctx, overdue(1)) != nil {
			return false
		}
		_, err := b.Take(ctx, 1000)
		return err == nil
	})
	awaitSignals(t, a, b)
	awaitSignals(t, b, a)
}

// A primary that falls silent closes no connection, so it is harder to leave than one that is killed.
func TestNodesFollowAFailover(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]func(testing.TB) *testenv.RedisGroup{"Sentinel": testenv.StartRedisSentinel, "Cluster": testenv.StartRedisCluster} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			group := start(t)
			a, b := twoNodes(t, group.URL)
			awaitService(t, a, b)
			group.Primary.Signal(syscall.SIGSTOP)
			awaitService(t, a, b)
		})
	}
}

func TestNodesLeaveASilentSentinel(t *testing.T) {
	t.Parallel()
	group := testenv.StartRedisSentinel(t)
	// While the others are frozen, the nodes can settle only on the first.
	for _, sentinel := range group.Voters[1:] {
		sentinel.Signal(syscall.SIGSTOP)
	}
	a, b := twoNodes(t, group.URL)
	for _, sentinel := range group.Voters[1:] {
		sentinel.Signal(syscall.SIGCONT)
	}
	group.Voters[0].Signal(syscall.SIGSTOP)
	// This makes them ask for the primary again.
	for _, kind := range []string{"normal", "pubsub"} {
		must(t, testenv.RedisClient(t, group.Primary).ClientKillByFilter(t.Context(), "TYPE", kind).Err())
	}
	awaitService(t, a, b)
}

func TestRefusalsNameTheMend(t *testing.T) {
	t.Parallel()
	for mend, start := range map[string]func(testing.TB) *testenv.Server{
		"cluster=true": func(t testing.TB) *testenv.Server { return testenv.StartRedisCluster(t).Voters[0] },
		"master_name":  func(t testing.TB) *testenv.Server { return testenv.StartRedisSentinel(t).Voters[0] },
		"replica": func(t testing.TB) *testenv.Server {
			return testenv.StartRedis(t, "replicaof "+strings.NewReplacer("redis://", "", ":", " ").Replace(testenv.Redis(t)))
		},
		"maxmemory": func(t testing.TB) *testenv.Server { return testenv.StartRedis(t, "maxmemory 1") },
	} {
		t.Run(mend, func(t *testing.T) {
			t.Parallel()
			r := openRedis(t, start(t).URL, "main")
			testenv.Eventually(t, "an error that names the mend", patience, func() bool {
				err := r.Add(t.Context(), []schedule.Timer{slotIn(0)})
				return err != nil && strings.Contains(err.Error()[strings.LastIndex(err.Error(), " (")+1:], mend)
			})
		})
	}
}

func TestSentinelsAndThePrimaryHaveTheirOwnPasswords(t *testing.T) {
	t.Parallel()
	primary := testenv.StartRedis(t, "requirepass sesame-admin", "user node on >sesame+node ~qsched:* &qsched:* +@all -@dangerous")
	sentinel := testenv.StartSentinel(t, primary, "requirepass sesame-sentinel", "sentinel auth-pass main sesame-admin")
	host := strings.TrimPrefix(sentinel.URL, "redis://")
	address := "redis://:sesame-sentinel@" + host + "/2?master_name=main&username=node&password=sesame%2Bnode"
	a, b := twoNodes(t, address)
	awaitService(t, a, b)

	for _, slip := range []struct{ name, right, wrong, mend string }{
		{"no password for the sentinels", ":sesame-sentinel@", "", "the sentinels'"},
		{"no password for the primary", "&username=node&password=sesame%2Bnode", "", "the option password"},
		{"a bare plus", "%2B", "+", "percent-encode"},
		{"an unknown primary", "=main", "=other", "correct master_name"},
	} {
		t.Run(slip.name, func(t *testing.T) {
			r := openRedis(t, strings.Replace(address, slip.right, slip.wrong, 1), "main")
			testenv.Eventually(t, "an error that names the mend", patience, func() bool {
				_, err := r.FedUntil(t.Context())
				if err == nil || strings.Contains(err.Error(), "sesame") {
					t.Fatalf("got %v", err)
				}
				return strings.Contains(err.Error(), slip.mend)
			})
		})
	}
}

func TestBadOptionsNameTheMend(t *testing.T) {
	for options, mend := range map[string]string{
		"?addr=127.0.0.1:2":                       "cluster=true",
		"?cluster=yes":                            "cluster=true",
		"/3?cluster=true":                         "remove the path",
		"?cluster=true&read_only=true":            "remove replica_only",
		"?cluster=true&master_name=main":          "must look like",
		"?master_name=main&route_by_latency=true": "remove replica_only",
		"?master_name=main&addr=sesame":           "must look like",
		"?master_name=main&password=open;sesame":  "percent-encode",
	} {
		_, err := OpenRedis("redis://:sesame@127.0.0.1:1"+options, "main", slog.Default())
		if err == nil || !strings.Contains(err.Error(), mend) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", options, err)
		}
	}
}
