package sqltext_test

import (
	"testing"

	"qsched/service/sqltext"
)

type examples struct {
	dialects   []sqltext.Dialect
	statements []string
}

func checkWrites(t *testing.T, want bool, groups []examples) {
	t.Helper()
	for _, group := range groups {
		for _, dialect := range group.dialects {
			for _, sql := range group.statements {
				if got := mustParse(t, dialect, sql).Writes(); got != want {
					t.Errorf("%s: Writes() = %t for %q", dialect, got, sql)
				}
			}
		}
	}
}

func TestReads(t *testing.T) {
	checkWrites(t, false, []examples{
		{every, []string{
			"/* DELETE */ select 'INSERT INTO t'",
			"((SELECT 1) UNION (SELECT 2))",
			"VALUES (1)", "TABLE t", "SHOW CREATE TABLE t", "DESCRIBE t", "desc t",
			"SELECT update, delete, (insert), t.into, 1 AS into, t.for update, nextval FROM merge t",
			"SELECT substring(name FROM 1 FOR share) FROM t",
			"WITH update (delete) AS (SELECT 1), insert AS (SELECT 2) (SELECT * FROM update)",
			"WITH RECURSIVE a AS (WITH b AS (SELECT 1) SELECT * FROM b) SELECT * FROM f() AS (update int)",
			"WITH function AS (SELECT 1) SELECT 1",
			"EXPLAIN INSERT INTO t VALUES (1)", "EXPLAIN (FORMAT JSON) DELETE FROM t",
			"EXPLAIN ANALYZE VERBOSE SELECT 1", "EXPLAIN (ANALYZE, BUFFERS) SELECT 1", "EXPLAIN (SELECT 1)",
		}},
		{postgres, []string{
			"WITH a AS NOT MATERIALIZED (SELECT 1) SELECT 1",
			"WITH RECURSIVE a AS (SELECT 1) SEARCH DEPTH FIRST BY x, y SET o CYCLE x, y SET c USING p, b AS (SELECT 1) SELECT 1",
		}},
		{duckDB, []string{
			"FROM t", "SUMMARIZE t", "PIVOT t ON year USING sum(n)", "UNPIVOT t ON a, b INTO NAME k VALUE v",
			"FROM t PIVOT (sum(n) FOR share IN (1))", "WITH RECURSIVE a(k) USING KEY (k) AS (FROM t) FROM a", "SELECT\u00a01",
		}},
		{trino, []string{"WITH FUNCTION f() RETURNS int RETURN 1 SELECT f()", "SELECT * FROM t FOR VERSION AS OF 1"}},
		{mySQL, []string{
			"SELECT @into, 1into", "SELECT /*!40001 SQL_NO_CACHE */ 1", "EXPLAIN ANALYZE FORMAT=TREE SELECT 1",
			"WITH RECURSIVE a AS (SELECT 1) CYCLE x RESTRICT SELECT 1",
		}},
	})
}

func TestWrites(t *testing.T) {
	checkWrites(t, true, []examples{
		{every, []string{
			"insert into t values (1)", "-- SELECT\nDELETE FROM t", "CREATE TABLE t AS SELECT 1", "CALL p()", "SET x = 1",
			"ANALYZE t", "FROBNICATE", "{{statement}}", "(", "WITH a",
			"WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a",
			"WITH a AS (SELECT 1), b (n) AS MATERIALIZED (DELETE FROM t RETURNING n) SELECT * FROM b",
			"WITH a AS (WITH b AS (SELECT 1) UPDATE t SET n = 1) SELECT 1",
			"EXPLAIN ANALYZE INSERT INTO t VALUES (1)", "EXPLAIN (VERBOSE, ANALYSE true) UPDATE t SET n = 1",
		}},
		{locking, []string{
			"SELECT 1. INTO t", "SELECT * FROM t FOR UPDATE", "SELECT substring((SELECT a FROM t FOR SHARE) FROM 1)",
			"SELECT * FROM t FOR NO KEY UPDATE", "SELECT * FROM t FOR KEY SHARE", "EXPLAIN ANALYZE SELECT 1 INTO t",
		}},
		{postgresLike, []string{"SELECT nextval('s')"}},
		{postgres, []string{"FROM t"}},
		{mySQL, []string{"SELECT 1 /*!50000INTO OUTFILE 'x' */", "/*!999999 SELECT */ CALL p()", "DESC ANALYZE DELETE FROM t", "SELECT NEXT VALUE FOR s"}},
	})
}
