package faults

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"qsched/scripts/testenv"
)

// engine is the PostgreSQL that schedules run on, where a test sees what was really sent.
// Its function gate(n) waits for as long as the test keeps gate n shut, and returns the id of its server process.
type engine struct {
	t    *testing.T
	conn *pgx.Conn
	// url leads through the relay.
	url   string
	relay *testenv.Relay
}

const engineSchema = `
	CREATE TABLE loads (execution text NOT NULL, slot timestamptz NOT NULL,
		began timestamptz DEFAULT statement_timestamp(), ended timestamptz DEFAULT clock_timestamp());
	CREATE FUNCTION gate(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
		PERFORM pg_advisory_lock_shared(n);
		PERFORM pg_advisory_unlock_shared(n);
		RETURN pg_backend_pid();
	END $$`

const (
	load      = "INSERT INTO loads SELECT {{execution_id}}, {{scheduled_time}}"
	gatedLoad = load + " FROM gate(1)"
	gatedRead = "SELECT gate(1)"
)

func newEngine(t *testing.T) *engine {
	t.Helper()
	direct := testenv.Postgres(t)
	conn, err := pgx.Connect(t.Context(), direct)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.WithoutCancel(t.Context())) })
	e := &engine{t: t, conn: conn}
	e.relay, e.url = relayTo(t, direct)
	e.exec(engineSchema)
	return e
}

// relayTo returns a relay to a server, and the server's URL by way of it.
func relayTo(t *testing.T, server string) (*testenv.Relay, string) {
	t.Helper()
	address, err := url.Parse(server)
	must(t, err)
	relay := testenv.Proxy(t, address.Host)
	address.Host = relay.Addr
	return relay, address.String()
}

func (e *engine) exec(statement string) {
	e.t.Helper()
	_, err := e.conn.Exec(e.t.Context(), statement)
	must(e.t, err)
}

func query[T any](e *engine, statement string, scan pgx.RowToFunc[T]) []T {
	e.t.Helper()
	rows, err := e.conn.Query(e.t.Context(), statement)
	must(e.t, err)
	found, err := pgx.CollectRows(rows, scan)
	must(e.t, err)
	return found
}

func (e *engine) shut(gate int) { e.exec("SELECT pg_advisory_lock(" + strconv.Itoa(gate) + ")") }
func (e *engine) open(gate int) { e.exec("SELECT pg_advisory_unlock(" + strconv.Itoa(gate) + ")") }

// waiting returns the server processes that are at a gate.
func (e *engine) waiting() []int64 {
	e.t.Helper()
	return query(e, `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory' ORDER BY pid`, pgx.RowTo[int64])
}

func (e *engine) awaitWaiting(count int) (processes []int64) {
	e.t.Helper()
	eventually(e.t, strconv.Itoa(count)+" statements at the engine's gates", func() bool {
		processes = e.waiting()
		return len(processes) == count
	})
	return processes
}

// loads returns the slots in the table's rows, by the execution that inserted them.
func (e *engine) loads() map[string][]time.Time {
	e.t.Helper()
	type row struct {
		Execution string
		Slot      time.Time
	}
	slots := map[string][]time.Time{}
	for _, r := range query(e, `SELECT execution, slot FROM loads`, pgx.RowToStructByPos[row]) {
		slots[r.Execution] = append(slots[r.Execution], r.Slot)
	}
	return slots
}

// peakLoads is the most inserts that were under way at one moment, by the engine's own clock.
func (e *engine) peakLoads() int {
	e.t.Helper()
	return query(e, `SELECT max((SELECT count(*) FROM loads other WHERE other.began <= l.began AND l.began < other.ended)) FROM loads l`, pgx.RowTo[int])[0]
}

func (e *engine) wantOneRow() {
	e.t.Helper()
	if count := query(e, `SELECT count(*) FROM loads`, pgx.RowTo[int])[0]; count != 1 {
		e.t.Errorf("the engine's table has %d rows, want 1", count)
	}
}

// stopOnTrino keeps a query from outliving a test that failed.
func stopOnTrino(t *testing.T, source, queryID string) {
	t.Helper()
	address, err := url.Parse(source)
	must(t, err)
	request, err := http.NewRequestWithContext(context.WithoutCancel(t.Context()), http.MethodDelete, "http://"+address.Host+"/v1/query/"+queryID, nil)
	must(t, err)
	request.Header.Set("X-Trino-User", address.User.Username())
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	response.Body.Close()
}
