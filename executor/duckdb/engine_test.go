//go:build cgo && (linux || darwin)

package duckdb

import (
	"cmp"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

// slow computes for many minutes, and endless streams rows for as long.
const (
	slow    = "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 7"
	endless = "SELECT range FROM range(1000000000000)"
)

var read, write = enginetest.Read, enginetest.Write

func TestMain(m *testing.M) {
	ServeIfChild()
	if dir := os.Getenv(nodeDirVariable); dir != "" {
		actAsNode(dir)
	}
	os.Exit(m.Run())
}

func open(t testing.TB, config Config) *Engine {
	t.Helper()
	config.Dir = cmp.Or(config.Dir, t.TempDir())
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	engine, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

func as(tenant schedule.TenantID, query schedule.Query) schedule.Query {
	query.Tenant = tenant
	return query
}

func mustWrite(t testing.TB, engine *Engine, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		enginetest.MustRun(t, engine, write(sql))
	}
}

// wantFailure compares all but the message, of which want holds a part.
func wantFailure(t testing.TB, err error, want schedule.Failure) {
	t.Helper()
	got := *enginetest.AsFailure(t, err)
	if strings.Contains(got.Message, want.Message) {
		want.Message = got.Message
	}
	if want.Line == 0 {
		want.Line, want.Column = got.Line, got.Column
	}
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestConformance(t *testing.T) {
	enginetest.Run(t, enginetest.Subject{
		Engine: open(t, Config{}),
		Types:  types,
		Series: "SELECT * FROM generate_series(1, {{n}})",
		Slow:   slow,
		Leaks: []enginetest.Leak{
			{Set: "CREATE TEMP TABLE scratch AS SELECT 1", Probe: "FROM scratch"},
			{Set: "CREATE TEMP MACRO twice(n) AS 2 * n", Probe: "SELECT twice(1)"},
			{Set: "SET VARIABLE x = 1", Probe: "SELECT getvariable('x')"},
			{Set: "USE temp.main", Probe: "SELECT current_catalog"},
			{Set: "SET search_path = 'temp.main'", Probe: "SELECT current_catalog"},
			{Set: "ATTACH ':memory:' AS other", Probe: "SHOW DATABASES"},
			{Set: "SET TimeZone = 'Asia/Tokyo'", Probe: "SELECT current_setting('TimeZone')"},
			{Set: "SET GLOBAL TimeZone = 'Asia/Tokyo'", Probe: "SELECT current_setting('TimeZone')"},
			{Set: "SET GLOBAL integer_division = true", Probe: "SELECT 5 / 2"},
			{Set: "PREPARE one AS SELECT 1", Probe: "EXECUTE one"},
			{Set: "BEGIN", Probe: "COMMIT"},
			{Set: "CREATE SECRET token (TYPE http, BEARER_TOKEN 'abc')", Probe: "SELECT name FROM duckdb_secrets()"},
			{Set: "EXPLAIN ANALYZE CREATE OR REPLACE SECRET (TYPE http)", Probe: "SELECT name FROM duckdb_secrets()"},
			{Set: "FROM register_external_resource_type('k', kind := 'catalog', create_function := 'f')", Probe: "FROM duckdb_external_resource_types()"},
			{Set: "FROM register_external_resource('k', 'r', MAP {'a': 'b'})", Probe: "FROM duckdb_external_resources()"},
		},
	})
}

func TestOpenRefusesTooLittleMemory(t *testing.T) {
	if _, err := Open(Config{Dir: t.TempDir(), MemoryBytes: 1 << 20}); err == nil || !strings.Contains(err.Error(), memorySetting) {
		t.Errorf("got %v, want an error that names the setting", err)
	}
}

func TestSession(t *testing.T) {
	engine := open(t, Config{})
	mustWrite(t, engine, `CREATE SCHEMA "Q1.""sales"""`, `CREATE TABLE "Q1.""sales""".totals AS SELECT 7`)
	query := read("FROM totals")
	query.Session.Schema = `Q1."sales"`
	enginetest.WantRows(t, engine, query, "[7]")

	query.Session.Schema = "nowhere"
	wantFailure(t, enginetest.MustFail(t, engine, query), schedule.Failure{Kind: schedule.Permanent, Code: "CATALOG_ERROR", Message: "nowhere"})

	bad := engine.CheckSession(schedule.Session{Catalog: "hive", Schema: "main", Properties: map[string]string{"threads": "9"}})
	if !bad.Has("catalog") || !bad.Has("sessionProperties") || bad.Has("schema") {
		t.Errorf("got %v, want the catalog and the properties blamed", bad)
	}
}

func TestParametersWhereOnlyDuckDBTakesThem(t *testing.T) {
	engine := open(t, Config{})
	values := map[string]schedule.Value{
		"days": {Type: schedule.IntegerValue, Text: "2"}, "file": {Type: schedule.StringValue, Text: "out.csv"},
		"day": {Type: schedule.StringValue, Text: "2027-03-01"}, "rate": {Type: schedule.DecimalValue, Text: "-0.050"},
		"none": {Type: schedule.DateValue, Null: true}, "zero": {Type: schedule.DecimalValue, Text: "0"},
	}
	for _, c := range []struct{ sql, want string }{
		{"SELECT DATE '2027-03-03' - INTERVAL {{days}} DAY", `["2027-03-01 00:00:00"]`},
		{"SELECT DATE '2027-03-03' > {{day}}, {{rate}}, {{zero}}, typeof({{none}})", `[true,"-0.050","0","DATE"]`},
		{"COPY (SELECT {{days}} AS n) TO {{file}}", ""},
		{"FROM read_csv({{file}})", "[2]"},
	} {
		query := write(c.sql)
		query.Values = values
		enginetest.WantRows(t, engine, query, c.want)
	}
}

func TestFailures(t *testing.T) {
	engine := open(t, Config{MemoryBytes: 8 << 30}) // room for the huge rows under the race detector
	mustWrite(t, engine, "CREATE TABLE keyed (id INTEGER PRIMARY KEY)", "INSERT INTO keyed VALUES (1)")
	const badLateRow = "SELECT (CASE WHEN range < 500000 THEN '1' ELSE 'x' END)::INT FROM range(600000)"
	for sql, want := range map[string]schedule.Failure{
		"SELECT 'é',\n  'é', nope FROM keyed":       {Code: "BINDER_ERROR", Message: `"nope"`, Line: 2, Column: 8},
		"INSERT INTO keyed VALUES (1)":              {Code: "CONSTRAINT_ERROR", Message: "Duplicate key"},
		"FROM read_csv('missing.csv')":              {Code: "IO_ERROR", Message: "missing.csv"},
		"SELECT error('mine')":                      {Code: "INVALID_INPUT_ERROR", Message: "mine"},
		"SELECT repeat('x', 100000)::INT":           {Code: "CONVERSION_ERROR", Message: "x…"},
		"SELECT repeat('x', 70000000)":              {Code: schedule.CodeResultTooLarge, Message: "16 MiB"},
		"SELECT [range(3000000)]":                   {Code: schedule.CodeResultTooLarge, Message: "row 1"},
		"DELETE FROM keyed \x00 WHERE false":        {Code: codeInvalidStatement, Message: "NUL"},
		badLateRow:                                  {Code: "CONVERSION_ERROR", Message: "'x'"},
		"COPY (" + badLateRow + ") TO 'partly.csv'": {Code: "CONVERSION_ERROR", Uncertain: true},
	} {
		t.Run(want.Code, func(t *testing.T) {
			want.Kind = schedule.Permanent
			_, err := engine.Run(t.Context(), write(sql), schedule.Unobserved)
			wantFailure(t, err, want)
		})
	}
}

func BenchmarkSelectOne(b *testing.B) {
	engine := open(b, Config{})
	run := func() {
		if _, err := engine.Run(b.Context(), read("SELECT 1"), schedule.Unobserved); err != nil {
			b.Error(err)
		}
	}
	run()
	b.Run("serial", func(b *testing.B) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "queries/s")
	})
	b.Run("parallel", func(b *testing.B) {
		b.SetParallelism(4)
		b.RunParallel(func(next *testing.PB) {
			for next.Next() {
				run()
			}
		})
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "queries/s")
	})
}

func BenchmarkMillionRows(b *testing.B) {
	engine := open(b, Config{})
	mustWrite(b, engine, `CREATE TABLE orders AS SELECT range AS id, 'customer ' || range AS name,
		(range / 100)::DECIMAL(12,2) AS total, TIMESTAMP '2027-01-01' + to_seconds(range) AS placed FROM range(1000000)`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := engine.Run(b.Context(), read("FROM orders"), schedule.Unobserved); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(1e6*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}

func BenchmarkColdStart(b *testing.B) {
	engine := open(b, Config{IdleTimeout: time.Nanosecond})
	for b.Loop() {
		enginetest.MustRun(b, engine, read("SELECT 1"))
		for len(processIDs(engine)) > 0 {
			time.Sleep(time.Millisecond)
		}
	}
}
