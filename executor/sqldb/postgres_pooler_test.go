package sqldb

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// directAndPooled runs a test on a new database, which it is to reach at address, and may watch at direct.
func directAndPooled(t *testing.T, test func(t *testing.T, direct, address string)) {
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		direct := testenv.Postgres(t)
		test(t, direct, direct)
	})
	for _, mode := range []string{"transaction", "session"} {
		t.Run("PgBouncer in "+mode+" mode", func(t *testing.T) {
			t.Parallel()
			direct := testenv.Postgres(t)
			test(t, direct, testenv.PgBouncer(t, direct, "pool_mode="+mode).URL)
		})
	}
}

func TestPooledWritesKeepTheirOwnSettings(t *testing.T) {
	t.Parallel()
	const schemas, writes = 6, 25
	address := testenv.PgBouncer(t, testenv.Postgres(t), "default_pool_size=2", "server_round_robin=1").URL
	engine := postgres.with(t, Config{URL: address, MaxConnections: schemas, Dial: loopback})
	var writers sync.WaitGroup
	for i := range schemas {
		execute(t, engine, fmt.Sprintf("CREATE SCHEMA s%d CREATE TABLE t (n int CHECK (n = %d))", i, i))
		insert := write(fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		insert.Session.Schema = fmt.Sprint("s", i)
		writers.Go(func() {
			for range writes {
				if rows, err := engine.Run(t.Context(), insert, &enginetest.Recorder{}); rows != 1 || err != nil {
					t.Errorf("%s: got %d rows, %v", insert.SQL, rows, err)
				}
			}
		})
	}
	writers.Wait()
	for i := range schemas {
		enginetest.WantRows(t, engine, read(fmt.Sprintf("SELECT count(*) FROM s%d.t", i)), fmt.Sprintf("[%d]", writes))
	}
}

func TestPoolersOtherClientsFindNothingLeftBehind(t *testing.T) {
	t.Parallel()
	address := testenv.PgBouncer(t, testenv.Postgres(t), "default_pool_size=1").URL
	engine := postgres.at(t, address)
	stranger, err := pgconn.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close(t.Context())
	session := func() string {
		results, err := stranger.Exec(t.Context(), `SELECT current_user, current_setting('search_path'), current_setting('work_mem'),
			current_setting('extra_float_digits'), current_setting('application_name'), to_regclass('pg_temp.scratch'),
			(SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_listening_channels()),
			(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())`).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprintf("%q", results[0].Rows)
	}

	want := session()
	statements := []string{"COMMIT", "SELECT FROM WHERE", "SELECT pg_sleep(60)"}
	for _, leak := range postgresLeaks {
		statements = append(statements, leak.Set)
	}
	for _, sql := range statements {
		for _, query := range []schedule.Query{read(sql), write(sql)} {
			query.Session = schedule.Session{Schema: "information_schema", Properties: map[string]string{"work_mem": "17MB"}}
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			_, _ = engine.Run(ctx, query, &enginetest.Recorder{}) // some fail, and one is stopped
			cancel()
			if got := session(); got != want {
				t.Fatalf("after the %s %q, another client finds %s instead of %s", query.Access, sql, got, want)
			}
		}
	}
}

func TestPooledWriteIsCancelledByID(t *testing.T) {
	t.Parallel()
	address := testenv.PgBouncer(t, testenv.Postgres(t)).URL
	engine, otherNode := postgres.at(t, address), postgres.at(t, address)
	execute(t, engine, "CREATE TABLE t (n int)")
	query, recorder := write("INSERT INTO t SELECT 1 FROM pg_sleep(600)"), &enginetest.Recorder{}
	wait := enginetest.Start(t.Context(), t, engine, query, recorder)
	enginetest.Eventually(t, "the write runs and has an id", func() bool { return recorder.ID() != "" && rowsOf(t, otherNode, pgSleepers) == "[1]" })
	if err := otherNode.Cancel(t.Context(), query, recorder.ID()); err != nil {
		t.Fatal(err)
	}
	_ = enginetest.AsFailure(t, wait())
	awaitRows(t, otherNode, pgSleepers, "[0]")
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")
}

func TestWriteIsInDoubtWhenThePoolerDies(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	pooler := testenv.PgBouncer(t, direct)
	engine, admin := postgres.at(t, pooler.URL), postgres.at(t, direct)
	wait := enginetest.Start(t.Context(), t, engine, write("SELECT pg_sleep(600)"), &enginetest.Recorder{})
	awaitRows(t, admin, pgSleepers, "[1]")
	pooler.Stop()
	wantVerdict(t, wait(), verdict{schedule.Transient, schedule.CodeConnectionLost, true})
	awaitRows(t, admin, pgSleepers, "[0]")
}

func TestPoolerInStatementModeIsSentNoWrite(t *testing.T) {
	t.Parallel()
	direct := testenv.Postgres(t)
	engine := postgres.at(t, testenv.PgBouncer(t, direct, "pool_mode=statement").URL)
	if failure := enginetest.MustFail(t, engine, write("CREATE TABLE t (n int)")); failure.Uncertain || !strings.Contains(failure.Message, "statement pooling") {
		t.Errorf("got %#v", failure)
	}
	enginetest.WantRows(t, postgres.at(t, direct), read("SELECT to_regclass('t')"), "[null]")
}
