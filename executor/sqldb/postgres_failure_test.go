package sqldb

import (
	"context"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestPostgresClassifiesErrors(t *testing.T) {
	t.Parallel()
	engine := postgres.at(t, testenv.Postgres(t))
	execute(t, engine, "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	timed := write("INSERT INTO t SELECT 1 FROM pg_sleep(60)")
	timed.Session.Properties = map[string]string{"statement_timeout": "50ms"}
	for _, c := range []struct {
		query schedule.Query
		want  verdict
	}{
		{read("SELECT 1 / (3 - n) FROM generate_series(1, 5) n"), verdict{schedule.Permanent, "22012", false}},
		{read("SELECT repeat('x', 65 << 20)"), verdict{schedule.Permanent, schedule.CodeResultTooLarge, false}},
		{write("COPY t FROM STDIN"), verdict{schedule.Permanent, codeInvalid, false}},
		{write("INSERT INTO t VALUES (1), (1)"), verdict{schedule.Permanent, "23505", false}}, // at the commit
		{timed, verdict{schedule.Transient, queryCanceled, false}},
		{write("INSERT INTO t SELECT 1 FROM pg_terminate_backend(pg_backend_pid()), pg_sleep(60)"), verdict{schedule.Transient, "57P01", false}},
		{write("DO 'BEGIN RAISE deadlock_detected; END'"), verdict{schedule.Transient, "40P01", false}},
		{write("DO 'BEGIN COMMIT; RAISE deadlock_detected; END'"), verdict{schedule.Transient, "40P01", true}},
		{write("CALL no_such_procedure()"), verdict{schedule.Permanent, "42883", false}},
	} {
		wantVerdict(t, enginetest.MustFail(t, engine, c.query), c.want)
		enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")
	}
}

func TestPostgresReplacesStaleConnections(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	engine, relay := postgres.behindRelay(t, address)
	admin := postgres.at(t, address)
	execute(t, engine, "CREATE TABLE t (n int)")
	terminate := func() {
		rowsOf(t, admin, `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'qsched' AND pid <> pg_backend_pid()`)
	}
	for _, spoil := range []func(){relay.Cut, terminate} {
		spoil()
		execute(t, engine, "INSERT INTO t VALUES (1)")
		for range 2 { // the second is familiar
			spoil()
			enginetest.WantRows(t, engine, read("SELECT 1"), "[1]")
		}
	}
	enginetest.WantRows(t, admin, read("SELECT count(*) FROM t"), "[2]")
}

func TestPostgresStatementEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	address := testenv.Postgres(t)
	engine, relay := postgres.behindRelay(t, address)
	admin := postgres.at(t, address)
	wait := enginetest.Start(t.Context(), t, engine, read("SELECT pg_sleep(60)"), &enginetest.Recorder{})
	awaitRows(t, admin, pgSleepers, "[1]")
	relay.Cut()
	wantVerdict(t, wait(), verdict{schedule.Transient, schedule.CodeConnectionLost, false})
	awaitRows(t, admin, pgSleepers, "[0]")
}

func TestPostgresObserverFailsDuringAWrite(t *testing.T) {
	t.Parallel()
	engine := postgres.at(t, testenv.Postgres(t))
	execute(t, engine, "CREATE TABLE t (n int)", "CREATE FUNCTION add() RETURNS void LANGUAGE sql AS 'INSERT INTO t VALUES (1)'")
	full := func() *schedule.Failure {
		return schedule.Failuref(schedule.Transient, schedule.CodeResultStorage, "full")
	}

	// The server sends its first rows when its buffer is full, and then sleeps until it is cancelled.
	_, err := engine.Run(t.Context(), write(`
		SELECT add(), repeat('x', 10000), pg_sleep(CASE n WHEN 5 THEN 30 ELSE 0 END) FROM generate_series(1, 5) n`), &enginetest.Recorder{OnRow: full})
	wantVerdict(t, err, verdict{schedule.Transient, schedule.CodeResultStorage, false})
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")

	_, err = engine.Run(t.Context(), write("INSERT INTO t VALUES (1) RETURNING n"), &enginetest.Recorder{OnRow: full})
	wantVerdict(t, err, verdict{schedule.Transient, schedule.CodeResultStorage, true})
}

func TestPostgresStopsAnEndlessResult(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := postgres.at(t, testenv.Postgres(t)).Run(ctx, read("SELECT generate_series(1, 1e15::int8)"),
		&enginetest.Recorder{OnRow: func() *schedule.Failure { cancel(); return nil }})
	wantVerdict(t, err, verdict{schedule.Transient, schedule.CodeStopped, false})
}
