package cluster

import (
	"strings"
	"testing"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestStateAndSourceBehindPgBouncer(t *testing.T) {
	t.Parallel()
	c := start(t, testenv.Redis(t), func(postgresURL string) string {
		// With few processes, taken in turn, a connection seldom meets the same one twice running.
		return testenv.PgBouncer(t, postgresURL, "default_pool_size=4", "server_round_robin=1").URL
	})
	c.wantEachSlotOnce(15, func() {})

	operator := c.operator(0)
	read := operator.Trigger(operator.Create(onWarehouse("SELECT count(*) > 0 AS loaded FROM loads")))
	operator.Await(read, schedule.Success)
	if got := strings.Fields(string(c.operator(1).Get(read + "/result?format=csv").Body)); len(got) != 2 || got[1] != "true" {
		t.Errorf("got the result %q", got)
	}

	const sleepers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
	slow := operator.Trigger(operator.Create(onWarehouse("SELECT pg_sleep(600)")))
	testenv.Eventually(t, "the statement to run", patience, func() bool { return c.count(sleepers) == 1 })
	c.operator(1).Post(slow+"/cancel", nil)
	operator.Await(slow, schedule.Cancelled)
	testenv.Eventually(t, "the statement to stop", patience, func() bool { return c.count(sleepers) == 0 })

	for _, node := range c.nodes {
		if strings.Contains(node.Log(), "SQLSTATE") {
			t.Error("a node logged an error from its database")
		}
	}
}
