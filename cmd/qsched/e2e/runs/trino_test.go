package runs

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// endless sends rows for far longer than any test lasts.
const endless = "SELECT orderkey, comment FROM tpch.sf1000.orders"

// queryOf selects from Trino's record of an execution's first attempt.
func queryOf(execution e2e.Reply, columns string) string {
	return fmt.Sprintf("SELECT %s FROM system.runtime.queries WHERE query_id = '%s'", columns, execution.Text("attempts.0.engineQueryId"))
}

func trinoQuery(t *testing.T, execution e2e.Reply, columns string) string {
	t.Helper()
	return e2e.Only(t, "queries on Trino", askTrino(t, "UTC", queryOf(execution, columns)))
}

const cancelledOnTrino = `["FAILED","USER_CANCELED"]`

func TestTimeoutWhileRowsFlow(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, withTrino(t, cluster(t)))
	execution := s.run(s.Create(e2e.Object{"queryText": endless, "timeoutSeconds": 2, "maxRetries": 0}), schedule.TimedOut)

	e2e.Equal(t, "the query on Trino", trinoQuery(t, execution, "state, error_code"), cancelledOnTrino)
	e2e.Equal(t, "the error", execution.Text("error.code"), schedule.CodeTimeout)
	s.Do(http.MethodGet, pathOf(execution.Result)+"/result", nil).Want(http.StatusNotFound)
	e2e.Equal(t, "files left behind", len(resultFiles(t, s.node.Settings)), 0)
	e2e.Only(t, "mails to the owner", mailTo(box.WaitFor(t, 1), "owner@example.com", "timed out"))
}

func TestCancelAndDeleteStopTheQueryOnTrino(t *testing.T) {
	t.Parallel()
	settings := withTrino(t, cluster(t))
	s := start(t, settings)
	path := s.Create(e2e.Object{"queryText": endless, "storeResults": false})
	stopBy := func(stop func(execution string)) {
		execution := s.Trigger(path)
		running := s.until(execution, `attempts.#(engineQueryId%"2*")#|#`, "1")
		stop(execution)
		testenv.Eventually(t, "Trino to end the query", patience, func() bool {
			return trinoQuery(t, running, "state, error_code") == cancelledOnTrino
		})
	}
	stopBy(func(execution string) {
		start(t, settings).Post(execution+"/cancel", nil).Want(http.StatusOK) // on a node that is not running it
		s.Await(execution, schedule.Cancelled)
	})
	e2e.Equal(t, "statistics", s.Get(path+"/executions").Text("[executionCount,failureCount]"), "[0,0]")
	stopBy(func(string) { s.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent) })
}

func TestTrinoUnderTheDocumentedRules(t *testing.T) {
	t.Parallel()
	s := start(t, cluster(t).With(e2e.Settings{"TRINO_URL": testenv.StartSecuredTrino(t).PasswordURL}))
	t.Run("tenants are kept apart", func(t *testing.T) { testTenantsAreKeptApart(t, s.in(t)) })
	t.Run("Timeout while queued", func(t *testing.T) { testTimeoutWhileQueued(t, s.in(t)) })
	password, _ := mustParse(t, s.node.Settings["TRINO_URL"]).User.Password()
	lacks(t, "the log", s.node.Log(), password)
}

func statement(text string) e2e.Object { return e2e.Object{"queryText": text} }

func testTenantsAreKeptApart(t *testing.T, acme site) {
	globex := acme.as("globex", "owner", schedule.Admin)
	globex.succeed(statement("CREATE SCHEMA globex"))
	globex.succeed(statement("CREATE TABLE globex.payroll AS SELECT 'merger-plan' AS note"))
	e2e.Equal(t, "globex's own table", globex.rows(statement("SELECT * FROM globex.payroll")), `[["merger-plan"]]`)

	for _, fields := range []e2e.Object{
		statement("SELECT * FROM globex.payroll"),
		statement("INSERT INTO globex.payroll VALUES 'forged'"),
		statement("DESCRIBE globex.payroll"),
		{"queryText": "SELECT * FROM payroll", "schema": "globex"},
	} {
		execution := acme.run(acme.Create(fields), schedule.Failed)
		e2e.Equal(t, fmt.Sprint(fields), execution.Text("[error.code,attempts.#]"), `["PERMISSION_DENIED",1]`)
	}
	lacks(t, "acme's view of the tables", acme.rows(statement("SELECT table_schema, table_name FROM information_schema.tables")), "globex", "payroll")

	queries := statement("SELECT query FROM system.runtime.queries")
	e2e.Holds(t, "globex's view of the queries", globex.rows(queries), "merger-plan")
	lacks(t, "acme's view of the queries", acme.rows(queries), "merger-plan")
}

func testTimeoutWhileQueued(t *testing.T, s site) {
	s = s.as("acme", "queued", schedule.Editor)
	for _, text := range []string{"SHOW CATALOGS", "CREATE TABLE acme.never AS SELECT 1 AS n"} {
		execution := s.run(s.Create(e2e.Object{"queryText": text, "timeoutSeconds": 2, "maxRetries": 0}), schedule.TimedOut)
		seen := s.rows(statement(queryOf(execution, "state, error_code")))
		e2e.Equal(t, "Trino's record of "+strings.Fields(text)[0], seen, "["+cancelledOnTrino+"]")
	}
}
