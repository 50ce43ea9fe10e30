//go:build cgo && (linux || darwin)

package duckdb

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

func TestTenantsHaveTheirOwnTablesAndFiles(t *testing.T) {
	dir := t.TempDir()
	engine := open(t, Config{Dir: dir})
	mustWrite(t, engine, "CREATE TABLE totals AS SELECT 7 AS n", "COPY totals TO 'totals.csv'")
	enginetest.WantRows(t, engine, read("FROM 'totals.csv'"), "[7]")
	acme := tenantDir(dir, "acme")
	if text, err := os.ReadFile(filepath.Join(acme, "files", "totals.csv")); string(text) != "n\n7\n" {
		t.Errorf("the file holds %q, %v", text, err)
	}
	nodeFile := filepath.Join(dir, "node.key")
	if err := os.WriteFile(nodeFile, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}

	sibling := "../../" + filepath.Base(acme)
	for sql, code := range map[string]string{
		"FROM totals":                                     "CATALOG_ERROR",
		"FROM read_csv('totals.csv')":                     "IO_ERROR",
		"FROM '" + sibling + "/files/totals.csv'":         "PERMISSION_ERROR",
		"FROM read_blob('" + sibling + "/*.duckdb')":      "PERMISSION_ERROR",
		"FROM read_text('" + nodeFile + "')":              "PERMISSION_ERROR",
		"FROM glob('../../*')":                            "PERMISSION_ERROR",
		"COPY (SELECT 1) TO '../../node.key'":             "PERMISSION_ERROR",
		"EXPORT DATABASE '../../export'":                  "PERMISSION_ERROR",
		"ATTACH '" + sibling + "/tenant_db.duckdb'":       "NOT_SUPPORTED",
		"LOAD 'extension.duckdb_extension'":               "NOT_SUPPORTED",
		"SET enable_external_access = true":               "INVALID_INPUT_ERROR",
		"SET memory_limit = '1TB'":                        "INVALID_INPUT_ERROR",
		"PRAGMA add_parquet_key('k', '0123456789abcdef')": "NOT_SUPPORTED",
	} {
		if failure := enginetest.MustFail(t, engine, as("../acme", write(sql))); failure.Code != code || failure.Uncertain || strings.Contains(failure.Message, dir) {
			t.Errorf("%s: got %#v, want a certain %s without the node's paths", sql, failure, code)
		}
	}
}

func TestNoNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("DuckDB asked for %s", r.URL)
	}))
	defer server.Close()
	engine := open(t, Config{})
	for _, sql := range []string{"FROM read_csv('@/in.csv')", "COPY (SELECT 1) TO '@/out.csv'", "INSTALL httpfs FROM '@'"} {
		failure := enginetest.MustFail(t, engine, write(strings.ReplaceAll(sql, "@", server.URL)))
		if failure.Kind != schedule.Permanent {
			t.Errorf("%s: got %#v, want a permanent failure", sql, failure)
		}
	}
}

func TestProcessHasNoEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	engine := open(t, Config{})
	enginetest.MustRun(t, engine, read("SELECT 1"))
	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", processIDs(engine)["acme"])); err != nil || len(environment) > 0 {
		t.Errorf("got %d bytes of environment, %v", len(environment), err)
	}
}

func TestReadAccess(t *testing.T) {
	engine := open(t, Config{})
	mustWrite(t, engine, "CREATE TABLE t AS SELECT 1 AS n", "CREATE SEQUENCE ids", "CREATE MACRO next_id() AS nextval('ids')")
	for _, sql := range []string{
		"SELECT next_id()",
		"FROM query('SELECT nextval(''ids'')')",
		"FROM json_execute_serialized_sql(json_serialize_sql('WITH c AS (DELETE FROM t RETURNING n) FROM c'))",
		"FROM system.main.\"Query\" /* a */ -- b\n ('SELECT 1')",
		"FROM query\u00a0('SELECT 1')",
		"FROM destroy_external_resource('next_id', 1)",
		"FROM dbgen(sf = 0.001)",
		"COPY t TO 'out.csv'",
		"COPY (PIVOT t ON n) TO 'out.csv'",
		"WITH c AS (COPY t TO 'out.csv') FROM c",
		"WITH c AS (DELETE FROM t RETURNING n) FROM c",
		"EXPLAIN ANALYZE COPY t TO 'out.csv'",
		"EXPORT DATABASE 'backup'",
	} {
		if failure := enginetest.MustFail(t, engine, read(sql)); failure.Code != schedule.CodeReadOnly {
			t.Errorf("%s: got %v, want %s", sql, failure, schedule.CodeReadOnly)
		}
	}
	enginetest.WantRows(t, engine, write("SELECT next_id(), (FROM t), (SELECT count(*) FROM glob('*'))"), "[1,1,0]")

	for _, sql := range []string{"SELECT 'query(' AS query -- a query (daily)", "FROM query_table('t')", "FROM t", "PIVOT t ON n", "SUMMARIZE t", "DESCRIBE t", "SHOW TABLES", "EXPLAIN FROM t"} {
		if got := enginetest.MustRun(t, engine, read(sql)); len(got.Rows) != 1 {
			t.Errorf("%s: got %s, want one row", sql, got.Rows)
		}
	}
}

func TestWritesOfEveryKind(t *testing.T) {
	engine := open(t, Config{})
	for _, c := range []struct {
		sql  string
		rows int64
	}{
		{"CREATE TABLE t AS SELECT range AS n FROM range(5)", 5},
		{"ALTER TABLE t ADD COLUMN stamp TIMESTAMPTZ DEFAULT now()", 0},
		{"CREATE INDEX by_n ON t (n)", 0},
		{"CREATE VIEW v AS FROM t", 0},
		{"CREATE TYPE mood AS ENUM ('good')", 0},
		{"UPDATE t SET stamp = NULL WHERE n < 2", 2},
		{"DELETE FROM t WHERE n = 4 RETURNING n", 1},
		{"MERGE INTO t USING (SELECT 9 AS n) USING (n) WHEN NOT MATCHED THEN INSERT BY NAME", 1},
		{"COPY t TO 't.parquet'", 5},
		{"COPY t FROM 't.parquet'", 5},
		{"FROM query('FROM t')", 10},
		{"CHECKPOINT", 0},
		{"VACUUM ANALYZE t", 0},
		{"CALL dbgen(sf = 0.001)", 0},
		{"EXPORT DATABASE 'backup'", 0},
	} {
		if rows, err := engine.Run(t.Context(), write(c.sql), schedule.Unobserved); err != nil || c.rows > 0 && rows != c.rows {
			t.Errorf("%s: got %d rows, %v; want %d", c.sql, rows, err, c.rows)
		}
	}
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM v"), "[10]")
}
