package runs

import (
	"database/sql"
	"net/http"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestWriteIsCountedAndReadIsEnforced(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		table := e.newTable("n INTEGER")
		insert := "INSERT INTO " + table + " VALUES (1), (2), (3); -- three rows"
		write := e.Create(e.query(insert))
		e2e.Equal(t, "access", e.Get(write).Text("access"), "WRITE")
		e2e.Equal(t, "rows changed", e.run(write, schedule.Success).Text("rowCount"), "3")

		for _, text := range []string{insert, "DROP TABLE " + table} {
			execution := e.run(e.Create(e.query(text, e2e.Object{"access": "READ"})), schedule.Failed)
			e2e.Equal(t, "a read that writes", execution.Text("[error.code,attempts.#]"), `["READ_ONLY_VIOLATION",1]`)
		}
		e2e.Equal(t, "rows in the table", e.rows(e.query("SELECT count(*) FROM "+table)), "[[3]]")
	})
}

func TestReadCannotWriteThroughAFunction(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		if e.kind == schedule.Trino {
			t.Skip("Trino has no function that writes")
		}
		next := "SELECT nextval('tickets')"
		if e.kind == schedule.MySQL {
			next = "SELECT nextval(tickets)"
		}
		e.succeed(e.query("CREATE SEQUENCE tickets"))
		e2e.Equal(t, "the error", e.run(e.Create(e.query(next, e2e.Object{"access": "READ"})), schedule.Failed).Text("error.code"), schedule.CodeReadOnly)
		e2e.Equal(t, "as a write", e.rows(e.query(next, e2e.Object{"access": "WRITE"})), "[[1]]")
	})
}

func TestFailingWrite(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		table := e.newTable("n INTEGER")
		path := e.Create(e.query("INSERT INTO "+table+" VALUES ('seven')", e2e.Object{"intervalMs": 200, "maxRetries": 3, "retryDelaySeconds": 0}))

		e.until(path, "status", "DISABLED")
		e2e.Equal(t, "attempts of each run", e.Get(path+"/executions?status=FAILED").Text("items.#.attempts.#"), "[1,1,1,1,1]")
		e.run(path, schedule.Failed)
		e.allDelivered(path)
		e2e.Only(t, "mails of the disabling", mailTo(e.mail.Messages(t), "owner@example.com", "disabled"))
		e2e.Equal(t, "rows in the table", e.rows(e.query("SELECT count(*) FROM "+table)), "[[0]]")
	})
}

// slowly selects one number, after far longer than any test lasts.
var slowly = map[schedule.EngineType]string{
	schedule.Trino:    "SELECT max(linenumber) FROM tpch.sf1000.lineitem",
	schedule.DuckDB:   "SELECT max(hash(range) % 7) FROM range(1000000000000)",
	schedule.Postgres: "SELECT 1 FROM pg_sleep(600)",
	schedule.MySQL:    "SELECT SLEEP(600)",
}

func TestStoppedWriteIsNotUnknownIfTheEngineConfirms(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		table := e.newTable("n INTEGER")
		path := e.Create(e.query("INSERT INTO "+table+" "+slowly[e.kind], e2e.Object{"timeoutSeconds": 1, "maxRetries": 0}))
		e.run(path, schedule.TimedOut)

		e.edit(path, e2e.Object{"timeoutSeconds": 60})
		execution := e.Trigger(path)
		e.until(execution, "status", "RUNNING")
		e.Post(execution+"/cancel", nil).Want(http.StatusOK)
		e.Await(execution, schedule.Cancelled)
		e2e.Equal(t, "rows in the table", e.rows(e.query("SELECT count(*) FROM "+table)), "[[0]]")
	})
}

// gate holds an INSERT on the server, so that a test can break the connection at a known point.
type gate struct{ shut, insert, waiting, open string }

var gates = map[schedule.EngineType]gate{
	schedule.Postgres: {
		shut:    "SELECT pg_advisory_lock(1)",
		insert:  "INSERT INTO loads SELECT 1 FROM pg_advisory_xact_lock(1)",
		waiting: "pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'",
		open:    "SELECT pg_advisory_unlock(1)",
	},
	schedule.MySQL: {
		shut:    "SELECT GET_LOCK(DATABASE(), 60)",
		insert:  "INSERT INTO loads VALUES (GET_LOCK(DATABASE(), 60))",
		waiting: "information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'",
		open:    "SELECT RELEASE_LOCK(DATABASE())",
	},
}

// lostReply is an INSERT that has committed, and whose connection dropped before the node heard so.
type lostReply struct {
	engine
	db              *sql.DB
	path, execution string
}

func forEachLostReply(t *testing.T, idempotent bool, test func(*testing.T, lostReply)) {
	t.Parallel()
	for kind, gate := range gates {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			address := mustParse(t, databases[kind](t))
			l := lostReply{engine: engine{kind: kind}, db: connect(t, address.String())}
			l.db.SetMaxOpenConns(1) // the gate belongs to a session
			relay := testenv.Proxy(t, address.Host)
			address.Host = relay.Addr
			l.site, l.mail = startWithMail(t, cluster(t))
			l.addSource("warehouse", kind, address.String())
			execute(t, l.db, "CREATE TABLE loads (n INTEGER)")
			execute(t, l.db, gate.shut)

			l.path = l.Create(l.query(gate.insert, e2e.Object{"idempotent": idempotent, "retryDelaySeconds": 0, "notifyOnFailure": false}))
			l.execution = l.Trigger(l.path)
			testenv.Eventually(t, "the INSERT to arrive", patience, func() bool { return count(t, l.db, gate.waiting) == 1 })
			relay.DropReplies(true)
			execute(t, l.db, gate.open)
			testenv.Eventually(t, "the INSERT to commit", patience, func() bool { return count(t, l.db, "loads") == 1 })
			relay.Cut()
			relay.DropReplies(false)
			test(t, l)
		})
	}
}

func TestLostReply(t *testing.T) {
	forEachLostReply(t, false, func(t *testing.T, l lostReply) {
		l.Await(l.execution, schedule.Unknown)
		e2e.Only(t, "mails, though notifyOnFailure is off", mailTo(l.mail.WaitFor(t, 1), "owner@example.com", "unknown"))

		l.node.Stop()
		l.node.Start()
		e2e.Equal(t, "rows in the table", l.rows(l.query("SELECT count(*) FROM loads")), "[[1]]")
		e2e.Equal(t, "failures and attempts", l.Get(l.path+"/executions").Text("[failureCount,items.#.attempts.#]"), "[1,[1]]")

		// A timetable whose one slot is that of the lost write.
		slot := l.Get(l.execution).Text("scheduledAt")
		l.edit(l.path, e2e.Object{"scheduleType": "DAILY", "startTime": slot})
		slots := func(rerun bool) string {
			return l.Post(l.path+"/backfill", e2e.Object{"from": slot, "to": slot, "force": true, "dryRun": true, "rerun": rerun}).Text("count")
		}
		e2e.Equal(t, "slots that a backfill would send", slots(false), "0")
		e2e.Equal(t, "with rerun", slots(true), "1")
		l.edit(l.path, e2e.Object{"idempotent": true})
		e2e.Equal(t, "once it is idempotent", slots(false), "1")
	})
}

func TestLostReplyOfAnIdempotentWrite(t *testing.T) {
	forEachLostReply(t, true, func(t *testing.T, l lostReply) {
		e2e.Equal(t, "the first error", l.Await(l.execution, schedule.Success).Text("attempts.0.error.code"), schedule.CodeConnectionLost)
		e2e.Equal(t, "times that it was sent", count(t, l.db, "loads"), 2)
		e2e.Equal(t, "deliveries", l.Get(l.execution+"/deliveries").Text("items.#"), "0")
	})
}
