package sqldb

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var postgres = openerOf(OpenPostgres)

const pgSleepers = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"

var postgresTypes = []enginetest.Type{
	{Expression: "true", Name: "boolean", JSON: `true`},
	{Expression: "-1::int2", Name: "smallint", JSON: `-1`},
	{Expression: "1.50::numeric(38,10)", Name: "numeric(38,10)", JSON: `"1.5000000000"`},
	{Expression: "'NaN'::numeric", Name: "numeric", JSON: `"NaN"`},
	{Expression: "0.1::float8 + 0.2", Name: "double precision", JSON: `0.30000000000000004`},
	{Expression: "'{1.1,NaN,-Infinity,1e30}'::real[]", Name: "real[]", JSON: `[1.1,"NaN","-Infinity",1e+30]`},
	{Expression: "'a'::char(3)", Name: "character(3)", JSON: `"a  "`},
	{Expression: `'\x00ff10'::bytea`, Name: "bytea", JSON: `"AP8Q"`},
	{Expression: "'0044-03-15 BC'::date", Name: "date", JSON: `"0044-03-15 BC"`},
	{Expression: "'infinity'::timestamp(3)", Name: "timestamp(3) without time zone", JSON: `"infinity"`},
	{Expression: "'2027-03-01 23:30:00.123456Z'::timestamptz", Name: "timestamp with time zone", JSON: `"2027-03-02 05:15:00.123456+05:45"`},
	{Expression: "'14 months 3 days 1 s'::interval", Name: "interval", JSON: `"1 year 2 mons 3 days 00:00:01"`},
	{Expression: "'{\"a\": 1.10,\n\"a\": [9007199254740993]}'::json", Name: "json", JSON: `{"a":1.10,"a":[9007199254740993]}`},
	{Expression: `ARRAY['{"a": "b\"c"}'::jsonb, NULL]`, Name: "jsonb[]", JSON: `[{"a":"b\"c"},null]`},
	{Expression: `ARRAY[['NULL', NULL, ''], ['a "b" \', '{,}', 'é']]`, Name: "text[]", JSON: `[["NULL",null,""],["a \"b\" \\","{,}","é"]]`},
	{Expression: "'[0:1]={1,2}'::int[]", Name: "integer[]", JSON: `[1,2]`},
	{Expression: "'{}'::varchar(5)[]", Name: "character varying(5)[]", JSON: `[]`},
	{Expression: "ARRAY['(1,1),(0,0)'::box, '(2,2),(0,0)']", Name: "box[]", JSON: `["(1,1),(0,0)","(2,2),(0,0)"]`},
	{Expression: "'1 2'::int2vector", Name: "int2vector", JSON: `"1 2"`},
	{Expression: "int4range(1, 5)", Name: "int4range", JSON: `"[1,5)"`},
	{Expression: `ROW(1, NULL, '', 'a "b" \')`, Name: "record", JSON: `["1",null,"","a \"b\" \\"]`},
	{Expression: "'calm'::mood", Name: "mood", JSON: `"calm"`},
	{Expression: `ARRAY[ROW('"', ARRAY[1, 2]::tally[], NULL)::entry]`, Name: "entry[]", JSON: `[{"label":"\"","counts":[1,2],"mood":null}]`},
}

var postgresLeaks = []enginetest.Leak{
	{Set: "SET ROLE pg_monitor", Probe: "SELECT current_user"},
	{Set: "SET SESSION AUTHORIZATION pg_monitor", Probe: "SELECT session_user"},
	{Set: "SELECT set_config('role', 'pg_monitor', false)", Probe: "SELECT current_user"},
	{Set: "SELECT set_config('TimeZone', 'Asia/Tokyo', false)", Probe: "SHOW TimeZone"},
	{Set: "SET search_path = nowhere", Probe: "SHOW search_path"},
	{Set: "SELECT set_config('app.user', 'analyst', false)", Probe: "SELECT coalesce(current_setting('app.user', true), '')"},
	{Set: "SET client_encoding = 'LATIN1'", Probe: "SELECT length('é')"},
	{Set: "RESET ALL", Probe: "SHOW extra_float_digits"},
	{Set: "CREATE TEMP TABLE scratch (n int)", Probe: "SELECT * FROM scratch"},
	{Set: "SELECT pg_advisory_lock(1)", Probe: "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"},
	{Set: "SELECT pg_advisory_lock(1), 1 / (random() * 0)", Probe: "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"},
	{Set: "BEGIN ISOLATION LEVEL SERIALIZABLE", Probe: "SHOW transaction_isolation"},
	{Set: "PREPARE kept AS SELECT 1", Probe: "EXECUTE kept"},
	{Set: "DEALLOCATE ALL", Probe: "SELECT 1"},
	{Set: "SELECT forget()", Probe: "SELECT 1"},
	{Set: "DECLARE kept CURSOR WITH HOLD FOR SELECT 1", Probe: "FETCH kept"},
	{Set: "LISTEN news", Probe: "SELECT pg_listening_channels()"},
}

func TestPostgresConforms(t *testing.T) {
	t.Parallel()
	directAndPooled(t, postgresConforms)
}

func postgresConforms(t *testing.T, direct, address string) {
	admin := postgres.at(t, direct)
	database := "ALTER DATABASE " + mustParseURL(t, address).Path[1:]
	execute(t, admin,
		"CREATE TYPE mood AS ENUM ('calm')", "CREATE DOMAIN tally AS int", "CREATE TYPE entry AS (label text, counts tally[], mood mood)",
		"CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql AS 'BEGIN DEALLOCATE ALL; END'",
		// The server's own habits must not show in results.
		database+" SET DateStyle = 'German'", database+" SET bytea_output = 'escape'", database+" SET TimeZone = 'Asia/Tokyo'",
		database+" SET extra_float_digits = 0", database+" SET standard_conforming_strings = off")
	enginetest.Run(t, enginetest.Subject{
		Engine:  postgres.at(t, address),
		Types:   postgresTypes,
		Series:  "SELECT generate_series(1, {{n}})",
		Slow:    "SELECT pg_sleep(60)",
		Running: func(t *testing.T) bool { return rowsOf(t, admin, pgSleepers) != "[0]" },
		Leaks:   postgresLeaks,
	})
}

func TestPostgresFamiliarReadIsOneRoundTrip(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	engine := postgres.with(t, Config{URL: testenv.Postgres(t), MaxConnections: 1, Dial: onWrite(func([]byte) { requests.Add(1) })})
	query := withValues(read("SELECT {{n}}::numeric(5,1), current_setting('TimeZone'), current_schemas(false), current_setting('work_mem')"),
		map[string]schedule.Value{"n": {Type: schedule.IntegerValue, Text: "7"}})
	query.Zone, _ = time.LoadLocation("Europe/Paris")
	query.Session = schedule.Session{Schema: "information_schema, Public", Properties: map[string]string{"Work_Mem": "17MB"}}
	// A run that a busy machine stretches past identifyAfter costs a new connection.
	enginetest.Eventually(t, "a run makes one request", func() bool {
		requests.Store(0)
		enginetest.WantRows(t, engine, query, `["7.0","Europe/Paris",["information_schema","public"],"17MB"]`)
		return requests.Load() == 1
	})
	enginetest.WantRows(t, engine, read("SELECT current_setting('TimeZone'), current_schemas(false)"), `["UTC",["public"]]`)
}

func TestPostgresFollowsDDL(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	engine, admin := postgres.at(t, address), postgres.at(t, address)
	query := read("SELECT * FROM t")
	query.Session.Schema = "early, public"
	for _, step := range []struct{ ddl, column, rows string }{
		{"CREATE TABLE t AS SELECT 1 AS n", "n integer", `[1]`},
		{"ALTER TABLE t ALTER n TYPE numeric(7,2)", "n numeric(7,2)", `["1.00"]`},
		{"CREATE SCHEMA early CREATE VIEW t AS SELECT t AS whole FROM public.t", "whole public.t", `[{"n":"1.00"}]`},
		{"ALTER TABLE t ADD flag bool DEFAULT true", "whole public.t", `[{"n":"1.00","flag":true}]`},
	} {
		execute(t, admin, step.ddl)
		for range 2 {
			got := enginetest.MustRun(t, engine, query)
			if column := got.Header[0].Name + " " + got.Header[0].Type; column != step.column || strings.Join(got.Rows, " ") != step.rows {
				t.Errorf("after %s: got %s %s, want %s %s", step.ddl, column, got.Rows, step.column, step.rows)
			}
		}
	}
}

func TestPostgresParametersFitWhereLiteralsDo(t *testing.T) {
	t.Parallel()
	engine := postgres.at(t, testenv.Postgres(t))
	values := map[string]schedule.Value{
		"id":   {Type: schedule.StringValue, Text: "00000000-0000-0000-0000-000000000001"},
		"unit": {Type: schedule.StringValue, Text: "year"},
		"days": {Type: schedule.IntegerValue, Text: "1"},
	}
	for sql, want := range map[string]string{
		"SELECT gen_random_uuid() = {{id}}, DATE '2027-03-01' - {{days}}":                                       `[false,"2027-02-28"]`,
		"SELECT concat({{unit}}, 's')":                                                                          `["years"]`,
		"SELECT date_part({{unit}}, d) FROM (VALUES (DATE '2027-03-01')) t (d) GROUP BY date_part({{unit}}, d)": `[2027]`,
	} {
		for _, query := range []schedule.Query{read(sql), read(sql), write(sql)} {
			enginetest.WantRows(t, engine, withValues(query, values), want)
		}
	}
}

func TestPostgresReadCannotUndoReadOnly(t *testing.T) {
	t.Parallel()
	directAndPooled(t, postgresReadCannotUndoReadOnly)
}

func postgresReadCannotUndoReadOnly(t *testing.T, _, address string) {
	engine := postgres.at(t, address)
	execute(t, engine, "CREATE TABLE t (n int)",
		"CREATE FUNCTION add() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (1)'",
		"CREATE PROCEDURE add_anew() LANGUAGE plpgsql AS 'BEGIN COMMIT; INSERT INTO t VALUES (1); END'")
	for _, sql := range []string{
		"SELECT add()", "CALL add_anew()", "COMMIT", "SET TRANSACTION READ WRITE", "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
		"SELECT set_config('transaction_read_only', 'off', true), add()",
		"DO 'BEGIN RESET transaction_read_only; INSERT INTO t VALUES (1); END'",
		"INSERT INTO t VALUES (1)",
	} {
		_, _ = engine.Run(t.Context(), read(sql), &enginetest.Recorder{}) // some fail, and the rest must change nothing
		if got := rowsOf(t, engine, "SELECT count(*) FROM t"); got != "[0]" {
			t.Fatalf("the read %q wrote", sql)
		}
	}
}

func TestPostgresRunsWhatNeedsNoTransaction(t *testing.T) {
	t.Parallel()
	directAndPooled(t, postgresRunsWhatNeedsNoTransaction)
}

func postgresRunsWhatNeedsNoTransaction(t *testing.T, _, address string) {
	engine := postgres.at(t, address)
	for _, sql := range []string{
		"CREATE TABLE t (n int)", "VACUUM t", "CREATE INDEX CONCURRENTLY ON t (n)", "DO 'BEGIN INSERT INTO t VALUES (1); COMMIT; END'",
	} {
		query := write(sql)
		query.Session.Schema = "public"
		if got := enginetest.MustRun(t, engine, query); got.Header != nil {
			t.Errorf("%s has the columns %v", sql, got.Header)
		}
	}
	enginetest.WantRows(t, engine, write("UPDATE t SET n = n + 1 RETURNING n"), `[2]`)
}

func TestPostgresCancelSparesTheNextStatement(t *testing.T) {
	t.Parallel()
	directAndPooled(t, postgresCancelSparesTheNextStatement)
}

func postgresCancelSparesTheNextStatement(t *testing.T, _, address string) {
	engine, otherNode := postgres.at(t, address), postgres.at(t, address)
	query := read("SELECT pg_sleep(1.5)")
	id := enginetest.MustRun(t, engine, query).ID()
	if id == "" {
		t.Fatal("a slow statement got no id")
	}
	wait := enginetest.Start(t.Context(), t, engine, query, &enginetest.Recorder{OnSending: func() *schedule.Failure {
		if err := otherNode.Cancel(t.Context(), query, id); err != nil {
			t.Error(err)
		}
		return nil
	}})
	if err := otherNode.Cancel(t.Context(), query, id); err != nil {
		t.Error(err)
	}
	if err := wait(); err != nil {
		t.Errorf("the next statement failed: %v", err)
	}
}

func TestPostgresClosesIdleConnections(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	name := rand.Text()
	engine, admin := postgres.at(t, address+"&application_name="+name).(*Postgres), postgres.at(t, address)
	connections := "SELECT count(*) FROM pg_stat_activity WHERE application_name = '" + name + "'"
	enginetest.Eventually(t, "a connection stays", func() bool {
		rowsOf(t, engine, "SELECT 1")
		engine.closeIdle(time.Hour)
		return rowsOf(t, admin, connections) == "[1]"
	})
	engine.closeIdle(0)
	awaitRows(t, admin, connections, "[0]")
}

// FuzzPostgresValues feeds the encoders what a server that is not PostgreSQL might send.
func FuzzPostgresValues(f *testing.F) {
	for _, seed := range []string{`{{1,NULL},{"a\"",b}}`, `(1,"{""x""}")`, `{"`, "1\n", `("a"b,`, "\"\xff\"", `}{`, ""} {
		f.Add([]byte(seed))
	}
	list := arrayEncoder(appendNumber, ',')
	encoders := []encoder{list, compositeEncoder([]compositeField{{[]byte(`"a"`), appendJSON}, {[]byte(`"b"`), list}})}
	for _, encode := range scalarEncoders {
		encoders = append(encoders, encode)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, encode := range encoders {
			if got := string(encode(nil, text)); !json.Valid([]byte(got)) || strings.ContainsAny(got, "\r\n") || strings.ToValidUTF8(got, "") != got {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}
