package sqltext_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"qsched/service/sqltext"
)

var (
	every        = []sqltext.Dialect{sqltext.Trino, sqltext.DuckDB, sqltext.Postgres, sqltext.MySQL}
	trino        = every[0:1]
	duckDB       = every[1:2]
	postgres     = every[2:3]
	mySQL        = every[3:4]
	postgresLike = every[1:3]
	standard     = every[0:3]
	locking      = every[2:4]
)

func mustParse(t *testing.T, dialect sqltext.Dialect, sql string) *sqltext.Statement {
	t.Helper()
	statement, err := sqltext.Parse(dialect, sql)
	if err != nil {
		t.Fatalf("%s: Parse(%q): %v", dialect, sql, err)
	}
	return statement
}

func bracketed(name string) string { return "<" + name + ">" }

func TestRender(t *testing.T) {
	const same = ""
	cases := []struct {
		dialects  []sqltext.Dialect
		sql, want string
	}{
		{every, "\ufeffSELECT 1\r\n;; -- done\r\n/* really; */", "SELECT 1\r\n"},
		{every, ";WITH a AS (SELECT 1) TABLE a", " WITH a AS (SELECT 1) TABLE a"},
		{every, "SELECT {{a}}, {{ B_2\t}},\n{{A}}", "SELECT <a>, <b_2>,\n<a>"},
		{every, "SELECT 1 LIMIT{{n}}OFFSET 1", "SELECT 1 LIMIT <n> OFFSET 1"},
		{every, "SELECT 'it''s; {{a}} ?', \"b\"\";{{a}}\" /* ; {{a}} ' */ -- ; {{a}} '", same},
		{every, "\u00a0SELECT\u00a0'a\u00a0b',\u200b{{a}}\u3000/*\u00a0*/\ufeffAS \"c\u00a0d\";\u00a0", " SELECT 'a\u00a0b', <a> /*\u00a0*/ AS \"c\u00a0d\""},
		{standard, `SELECT 'C:\', {{a}}`, `SELECT 'C:\', <a>`},
		{standard, "SELECT 1 --x\r+ {{a}}", "SELECT 1 --x\r+ <a>"},
		{standard, "SELECT $$;'{{a}}$$, $é$ $$; $é$", same},
		{postgresLike, `SELECT E'\';{{a}}', date'\', {{a}}`, `SELECT E'\';{{a}}', date'\', <a>`},
		{postgresLike, "SELECT e'a' -- goes on\n  '\\';{{a}}'", same},
		{postgresLike, "SELECT 1 /* a /* b */ ; {{a}} */", same},
		{postgresLike, "SELECT a$$, {{a}}, b$1", "SELECT a$$, <a>, b$1"},
		{postgres, "SELECT doc ? 'a', doc ?| keys, 1 # {{a}}", "SELECT doc ? 'a', doc ?| keys, 1 # <a>"},
		{postgres, "CREATE FUNCTION f(int) RETURNS int BEGIN ATOMIC SELECT CASE WHEN $1 > 0 THEN 1 END; END", same},
		{duckDB, "SELECT {'a': {'b': {{a}}}}, MAP {{{a}}: 1}, MAP {{'k': 1}: 2}", "SELECT {'a': {'b': <a>}}, MAP {<a>: 1}, MAP {{'k': 1}: 2}"},
		{trino, "SELECT 1 /* /* */ + {{a}}", "SELECT 1 /* /* */ + <a>"},
		{trino, "SELECT * FROM t MATCH_RECOGNIZE (PATTERN (a (b | c)? d{2,}?) DEFINE a AS true)", same},
		{trino, "WITH FUNCTION f(n int) RETURNS int BEGIN IF n > 0 THEN RETURN 1; END IF; RETURN 0; END SELECT f(1)", same},
		{mySQL, "SELECT '\\';', \"\\\";\", `a``;\\` # ; {{a}}", same},
		{mySQL, "SELECT 1--{{a}} --", "SELECT 1--<a> --"},
		{mySQL, "SELECT /*+ {{a}} */ 1 /*!50000 + {{a}} */;", "SELECT /*+ {{a}} */ 1 /*!50000 + <a> */"},
		{mySQL, "SELECT $$, {{a}}, $1", "SELECT $$, <a>, $1"},
		{mySQL, "BEGIN NOT ATOMIC CASE WHEN 1 THEN DO 1; END CASE; DO 2; END", same},
	}
	for _, c := range cases {
		if c.want == same {
			c.want = c.sql
		}
		for _, dialect := range c.dialects {
			if got := mustParse(t, dialect, c.sql).Render(bracketed); got != c.want {
				t.Errorf("%s: %q rendered as %q, want %q", dialect, c.sql, got, c.want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	cases := []struct {
		dialects  []sqltext.Dialect
		sql, want string
	}{
		{every, "", "the SQL is empty"},
		{every, "\ufeff ; -- nothing\n/* here */;", "the SQL is empty"},
		{every, "SELECT 1;\nSELECT 2", "line 1, column 9: a schedule runs one statement"},
		{every, "BEGIN; SELECT 1; END", "line 1, column 6: a schedule runs one statement"},
		{every, "CREATE TABLE event (begin int); SELECT 1", "a schedule runs one statement"},
		{every, "CREATE FUNCTION f() BEGIN END; SELECT 1", "a schedule runs one statement"},
		{every, "\ufeffSELECT 'é',\r\n  'é', 'open", "line 2, column 8: this string is never closed"},
		{every, "SELECT 1 /*/", "line 1, column 10: this comment is never closed"},
		{every, "SELECT '\x00'", "line 1, column 9: the SQL holds a NUL"},
		{every, "SELECT {{}}", "line 1, column 8: malformed {{…}}"},
		{every, "SELECT {{1st}}", "malformed"},
		{every, "SELECT {{start date}}", "malformed"},
		{every, "SELECT {{a}", "malformed"},
		{every, "SELECT {{\na}}", "malformed"},
		{standard, `SELECT "a`, "this quoted name is never closed"},
		{standard, "SELECT $a$ b $A$", "this string is never closed"},
		{postgresLike, "SELECT 1 /* /* */", "this comment is never closed"},
		{postgresLike, `SELECT E'\'`, "this string is never closed"},
		{postgresLike, "SELECT $12", "line 1, column 8: $12 is a parameter marker"},
		{duckDB, "SELECT $day", "$day is a parameter marker"},
		{slices.Concat(trino, duckDB, mySQL), "SELECT ?", "line 1, column 8: ? is a parameter marker"},
		{mySQL, "SELECT 1 /*! ; DROP TABLE t */", "a schedule runs one statement"},
		{mySQL, "SELECT 1 /*! + 1", "line 1, column 10: this comment is never closed"},
		{mySQL, "SELECT 1 --; SELECT 2", "a schedule runs one statement"},
	}
	for _, c := range cases {
		for _, dialect := range c.dialects {
			if _, err := sqltext.Parse(dialect, c.sql); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: Parse(%q) = %v, want %q", dialect, c.sql, err, c.want)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for _, dialect := range every {
		statement := mustParse(t, dialect, "SELECT {{B}}, {{a}}, {{ b }}, '{{ Day }} {{1,2}} {{day}} {{a}}' -- {{c}}")
		if got, want := statement.Names(), []string{"b", "a"}; !slices.Equal(got, want) {
			t.Errorf("%s: Names() = %q, want %q", dialect, got, want)
		}
		if got, want := statement.QuotedNames(), []string{"day", "a"}; !slices.Equal(got, want) {
			t.Errorf("%s: QuotedNames() = %q, want %q", dialect, got, want)
		}
	}
}

func TestVerb(t *testing.T) {
	if got := mustParse(t, sqltext.Postgres, "/* SELECT */ call p()").Verb(); got != "CALL" {
		t.Errorf("Verb() = %q, want CALL", got)
	}
}

func TestUnknownVerb(t *testing.T) {
	for sql, want := range map[string]string{"/* a */ SELCT 1": "SELCT", "((selec 1))": "selec", "vacuum": "", "(SELECT 1)": "", "(": ""} {
		if got := mustParse(t, sqltext.Postgres, sql).UnknownVerb(); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestPasteFault(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1\nWHERE a=‘b’":           "line 2, column 9: ‘ is a typographic quote",
		"SELECT 1 AS “total”":             "“ is a typographic quote",
		"SELECT a – b":                    "– is a typographic dash",
		"```sql\nSELECT 1\n```":           "is Markdown",
		`SELECT '‘a’', "“b”", l’été -- —`: "<nil>",
	} {
		for _, dialect := range every {
			if got := fmt.Sprint(mustParse(t, dialect, sql).PasteFault()); !strings.Contains(got, want) {
				t.Errorf("%s: %q: got %s, want %s", dialect, sql, got, want)
			}
		}
	}
}

func TestRenderingTracesPositions(t *testing.T) {
	statement := mustParse(t, sqltext.Postgres, "\ufeffSELECT {{first_value}},\r\n  'é', {{n}}, oops")
	rendering := statement.Rendering(func(string) string { return "$1::int8" })
	oops, marker := sqltext.Position{Line: 2, Column: 15}, sqltext.Position{Line: 2, Column: 8}
	cases := map[string]struct{ got, want sqltext.Position }{
		"byte":             {rendering.AtByte(strings.Index(rendering.Text, "oops")), oops},
		"character":        {rendering.AtCharacter(36), oops},
		"line":             {rendering.AtLine(2, 18), oops},
		"inside a marker":  {rendering.AtLine(2, 12), marker},
		"before a marker":  {rendering.AtLine(2, 3), sqltext.Position{Line: 2, Column: 3}},
		"before the start": {rendering.AtByte(-5), sqltext.Position{Line: 1, Column: 1}},
		"past the end":     {rendering.AtLine(9, 9), sqltext.Position{Line: 2, Column: 19}},
	}
	for name, c := range cases {
		if c.got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, c.got, c.want)
		}
	}
}

// FuzzParse checks that rendering keeps lines, and that its output is still the same single statement.
func FuzzParse(f *testing.F) {
	f.Add("WITH a AS (SELECT {{x}}, E'\\'' /* c */) INSERT INTO t SELECT $q$;$q$ FOR UPDATE;\n-- end")
	f.Add("EXPLAIN (ANALYZE) WITH RECURSIVE a AS (VALUES (1)) CYCLE x SET y USING z SELECT `a` /*!1 {{ b }} */ # c")
	f.Fuzz(func(t *testing.T, sql string) {
		for _, dialect := range every {
			statement, err := sqltext.Parse(dialect, sql)
			if err != nil {
				continue
			}
			rendering := statement.Rendering(func(name string) string { return "{{" + name + "}}" })
			again := mustParse(t, dialect, "\ufeff"+rendering.Text+";")
			if again.Writes() != statement.Writes() || !slices.Equal(again.Names(), statement.Names()) {
				t.Errorf("%s: %q changed meaning as %q", dialect, sql, rendering.Text)
			}
			if got, want := rendering.AtByte(len(rendering.Text)).Line, strings.Count(rendering.Text, "\n")+1; got != want {
				t.Errorf("%s: %q ends on line %d, and its rendering on line %d", dialect, sql, got, want)
			}
		}
	})
}

// BenchmarkParse gives the speed on 1 MB of ordinary SQL, and of the shapes that would make a careless parser quadratic.
func BenchmarkParse(b *testing.B) {
	for _, piece := range []string{
		"SELECT a, 'b', {{c}} /* d */ ", "WITH a AS (", "substring(", "(", "E'' ", "'{{a'", "$1 ", "/* /* */ */",
		"a\u00a0", "'{{a.' ", "E''--\n", " $a",
	} {
		sql := "SELECT " + strings.Repeat(piece, 1<<20/len(piece))
		if strings.HasPrefix(piece, "WITH") {
			sql = strings.TrimPrefix(sql, "SELECT ")
		}
		b.Run(piece, func(b *testing.B) {
			b.SetBytes(int64(len(sql)))
			for b.Loop() {
				_, _ = sqltext.Parse(sqltext.Postgres, sql)
			}
		})
	}
}
