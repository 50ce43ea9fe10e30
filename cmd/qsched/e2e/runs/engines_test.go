package runs

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/executor/duckdb"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// engine is a site that can run statements on one kind of engine.
type engine struct {
	site
	kind schedule.EngineType
	mail *testenv.Mailbox
}

var databases = map[schedule.EngineType]func(testing.TB) string{schedule.Postgres: testenv.Postgres, schedule.MySQL: testenv.MariaDB}

// embedded returns the settings of a node whose default engine is DuckDB.
func embedded(t *testing.T) e2e.Settings {
	t.Helper()
	if !duckdb.Available {
		t.Skip("DuckDB needs a build with cgo")
	}
	return e2e.Embedded(t)
}

func forEachEngine(t *testing.T, test func(*testing.T, engine)) {
	t.Parallel()
	for _, kind := range schedule.EngineTypes {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			e := engine{kind: kind}
			switch kind {
			case schedule.DuckDB:
				e.site, e.mail = startWithMail(t, embedded(t))
			case schedule.Trino:
				e.site, e.mail = startWithMail(t, withTrino(t, e2e.Embedded(t)))
			default:
				e.site, e.mail = startWithMail(t, e2e.Embedded(t))
				e.addSource("warehouse", kind, databases[kind](t))
			}
			test(t, e)
		})
	}
}

// query returns the fields of a schedule that runs the statement on the engine.
func (e engine) query(statement string, more ...e2e.Object) e2e.Object {
	fields := e2e.Object{"queryText": statement, "engineType": e.kind}
	if databases[e.kind] != nil {
		fields["dataSource"] = "warehouse"
	}
	for _, object := range more {
		maps.Copy(fields, object)
	}
	return fields
}

// newTable makes a table, under a name of its own because Trino is shared.
func (e engine) newTable(columns string) string {
	e.t.Helper()
	name := "t_" + strings.ToLower(rand.Text())
	e.succeed(e.query("CREATE TABLE " + name + " (" + columns + ")"))
	return name
}

func mustParse(t *testing.T, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed
}

// connect opens a PostgreSQL or MySQL database, for the test to use behind the node's back.
func connect(t *testing.T, address string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if parsed := mustParse(t, address); parsed.Scheme == "mysql" {
		driver, address = "mysql", parsed.User.String()+"@tcp("+parsed.Host+")"+parsed.Path
	}
	db, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	must(t, err)
}

func count(t *testing.T, db *sql.DB, from string) (n int) {
	t.Helper()
	must(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// askTrino returns each row as the shared Trino sends it to a bare HTTP client.
func askTrino(t *testing.T, zone, statement string) (rows []string) {
	t.Helper()
	method, next := http.MethodPost, "http://"+mustParse(t, testenv.Trino(t)).Host+"/v1/statement"
	for next != "" {
		request, err := http.NewRequestWithContext(t.Context(), method, next, strings.NewReader(statement))
		must(t, err)
		request.Header = http.Header{
			"X-Trino-User": {"tests"}, "X-Trino-Catalog": {"memory"}, "X-Trino-Schema": {"default"}, "X-Trino-Time-Zone": {zone},
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		must(t, err)
		page := gjson.ParseBytes(body)
		if !json.Valid(body) || page.Get("error").Exists() {
			t.Fatalf("Trino answered %s: %.500s", response.Status, body)
		}
		rows = append(rows, spellings(page.Get("data"))...)
		method, next, statement = http.MethodGet, page.Get("nextUri").String(), ""
	}
	return rows
}

// spellings returns the JSON text of each row.
func spellings(rows gjson.Result) (texts []string) {
	for _, row := range rows.Array() {
		texts = append(texts, row.Get("@ugly").Raw)
	}
	return texts
}
