package runs

import (
	"net/http"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestDuckDBQueryThatEatsMemoryFailsAlone(t *testing.T) {
	t.Parallel()
	acme := start(t, embedded(t).With(e2e.Settings{"DUCKDB_MEMORY": "256MiB"}))
	globex := acme.as("globex", "analyst", schedule.Editor)
	steady := globex.Create(e2e.Object{"intervalMs": 100, "maxRuns": 20, "catchUp": "ALL", "overlap": "QUEUE"})
	acme.succeed(statement("CREATE TABLE kept AS SELECT 7 AS n"))

	for _, greedy := range []string{
		"SELECT len(list(range)) FROM range(2000000000)",
		"SELECT length(repeat('x', 2000000000 + range::INT)) FROM range(3)", // DuckDB's own limit misses this one
	} {
		execution := acme.run(acme.Create(e2e.Object{"queryText": greedy, "retryDelaySeconds": 0}), schedule.Failed)
		e2e.Equal(t, greedy, execution.Text("error.code"), schedule.CodeOutOfMemory)
		globex.run(steady, schedule.Success)
	}

	e2e.Equal(t, "the tenant's table", acme.rows(statement("FROM kept")), "[[7]]")
	globex.until(steady, "status", "COMPLETED")
	history := globex.Get(steady + "/executions")
	e2e.Equal(t, "the other tenant's successes, failures and second attempts", history.Text("[successCount,failureCount,items.#.attempts.1]"), "[22,0,[]]")
	acme.node.Anonymous(t).Do(http.MethodGet, "/readyz", nil).Want(http.StatusOK)
}

func TestTenantsHaveTheirOwnDuckDB(t *testing.T) {
	t.Parallel()
	acme := start(t, embedded(t))
	acme.succeed(statement("CREATE TABLE payroll AS SELECT 90000 AS salary"))
	globex := acme.as("globex", "owner", schedule.Admin)
	e2e.Holds(t, "the error", globex.run(globex.Create(statement("FROM payroll")), schedule.Failed).Text("error.message"), "payroll", "does not exist")
}
