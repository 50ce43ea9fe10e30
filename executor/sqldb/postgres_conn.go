package sqldb

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"qsched/service/schedule"
)

const (
	// heedInterval is how often a waiting connection looks up from its socket. A read deadline
	// does the waking, so a quick statement pays for no goroutine, timer or context callback.
	heedInterval = 100 * time.Millisecond
	// identifyAfter is how long a statement runs before it gets an id, which costs its connection.
	identifyAfter = time.Second
)

// The names of the statements that every connection keeps prepared.
const (
	beginRead = "qsched_begin"
	configure = "qsched_configure"
	unlockAll = "qsched_unlock"
	rollBack  = "qsched_rollback"
)

var helperStatements = map[string]string{
	beginRead: "BEGIN READ ONLY",
	configure: "SELECT pg_catalog.set_config($1, $2, $3)",
	unlockAll: "SELECT pg_catalog.pg_advisory_unlock_all()",
	rollBack:  "ROLLBACK",
}

// baseline fixes how values are spelled, and has the server end a statement whose node has gone.
// Servers before version 14, and those on Windows, cannot look for that. $1 keeps it to the transaction.
const baseline = `
	SELECT set_config(name, value, $1) FROM (VALUES
		('client_encoding', 'UTF8'), ('TimeZone', 'UTC'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('bytea_output', 'hex'),
		('extra_float_digits', '3'), ('standard_conforming_strings', 'on'),
		('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
		('client_connection_check_interval', '2s')
	) AS settings (name, value)
	WHERE current_setting(name, true) IS NOT NULL
		AND (name <> 'client_connection_check_interval' OR strpos(version(), 'Visual C') + strpos(version(), 'windows') = 0)`

// backendID names a row of pg_stat_activity for ever, though process ids are reused.
const backendID = `concat(pid, to_char(backend_start AT TIME ZONE 'UTC', '-YYYYMMDD-HH24MISS.US'))`

// pgConn speaks the wire protocol itself, so that a statement and all that surrounds it share one round trip.
type pgConn struct {
	driver *pgconn.PgConn
	wire   *pgproto3.Frontend
	id     string
	// borrows means that the other end is a pooler, which lends it server processes.
	borrows bool
	// unread means that the reply to a request has yet to be read.
	unread bool

	inTransaction bool
	// reused is set once the connection has lain in the pool, where it may have died unnoticed.
	reused bool
	// dirty means that the session needs a reset, and retired that it must be closed.
	dirty, retired bool
	// row is a buffer for encoding.
	row []byte
}

// watch is what an exchange heeds while it waits, and what it has seen.
type watch struct {
	ctx context.Context
	// observer is told the connection's id. Upkeep has none.
	observer schedule.Observer
	// halt, once set, asks for the statement to be stopped.
	halt *schedule.Failure

	progress
}

// progress is how far one use of a connection has come.
type progress struct {
	began, cancelled time.Time
	// delivered reports whether the last request left the node whole.
	delivered  bool
	answered   bool
	identified bool
}

func (c *pgConn) queueHelper(name string, arguments ...string) {
	if c.borrows {
		c.queue(helperStatements[name], arguments...)
	} else {
		c.queuePrepared(name, arguments...)
	}
}

func (c *pgConn) queuePrepared(name string, arguments ...string) {
	bind := pgproto3.Bind{PreparedStatement: name}
	for _, argument := range arguments {
		bind.Parameters = append(bind.Parameters, []byte(argument))
	}
	c.wire.SendBind(&bind)
	c.wire.SendExecute(&pgproto3.Execute{})
}

func (c *pgConn) queue(sql string, arguments ...string) {
	c.wire.SendParse(&pgproto3.Parse{Query: sql})
	c.queuePrepared("", arguments...)
}

func (c *pgConn) queueBaseline() {
	c.queue(baseline, "false")
	for name, sql := range helperStatements {
		c.wire.SendParse(&pgproto3.Parse{Name: name, Query: sql})
	}
}

// value sends what is queued and then sql, and returns the first value of the last row.
func (c *pgConn) value(w *watch, sql string, arguments ...string) (value []byte, err error) {
	c.queue(sql, arguments...)
	err = c.exchange(w, func(message pgproto3.BackendMessage) {
		if row, ok := message.(*pgproto3.DataRow); ok && len(row.Values) > 0 {
			value = bytes.Clone(row.Values[0])
		}
	})
	return value, err
}

// exchange sends what is queued, and passes on each reply until the server is ready again.
// It returns the server's error, as a *pgconn.PgError, or else the network's.
func (c *pgConn) exchange(w *watch, handle func(pgproto3.BackendMessage)) error {
	if err := c.send(w); err != nil {
		c.retired = true
		return err
	}
	return c.await(w, handle)
}

func (c *pgConn) await(w *watch, handle func(pgproto3.BackendMessage)) error {
	var reported error
	for {
		message, err := c.receive(w)
		if err != nil {
			c.retired = true
			if reported != nil {
				return reported
			}
			return err
		}
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			c.inTransaction = message.TxStatus != 'I'
			return reported
		case *pgproto3.ErrorResponse:
			if reported == nil {
				reported = pgconn.ErrorResponseToPgError(message)
			}
		case *pgproto3.NoticeResponse:
		default:
			w.answered = true
			handle(message)
		}
	}
}

func (c *pgConn) send(w *watch) error {
	now := time.Now()
	w.delivered = false
	if w.began.IsZero() {
		w.began = now
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	_ = c.driver.Conn().SetWriteDeadline(now.Add(connectTimeout)) // a closed socket fails below
	c.wire.SendSync(&pgproto3.Sync{})
	err := c.wire.Flush()
	w.delivered = err == nil
	return err
}

func (c *pgConn) receive(w *watch) (pgproto3.BackendMessage, error) {
	for {
		message, err := c.wire.Receive()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return message, err
		}
		if err := c.heed(w); err != nil {
			return nil, err
		}
		if err := c.driver.Conn().SetReadDeadline(time.Now().Add(heedInterval)); err != nil {
			return nil, err
		}
	}
}

var errNoAnswer = errors.New("the server did not answer in time")

// heed names a statement that has run for long, and cancels one that is no longer wanted.
func (c *pgConn) heed(w *watch) error {
	if w.observer != nil && !w.identified && time.Since(w.began) >= identifyAfter {
		w.identified, c.retired = true, true
		w.observer.Identified(c.id)
	}
	switch {
	case w.halt == nil && w.ctx.Err() == nil:
		return nil
	case w.observer == nil:
		return errNoAnswer
	case w.cancelled.IsZero():
		// A cancel may land late, so no other statement may follow on this connection.
		w.cancelled, c.retired = time.Now(), true
	case time.Since(w.cancelled) > stopGrace:
		return errNoAnswer
	}
	// The server drops a cancel that arrives between two messages, so it is sent on every turn.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(w.ctx), w.cancelled.Add(stopGrace))
	defer cancel()
	_ = c.driver.CancelRequest(ctx) // only the statement's own reply tells whether it worked
	return nil
}

// reset makes the session as it was when new.
func (c *pgConn) reset() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	w := &watch{ctx: ctx}
	if c.unread {
		if err := c.await(w, ignore); err != nil {
			return err
		}
	}
	if c.inTransaction {
		c.queue("ROLLBACK")
	}
	c.queue("DISCARD ALL")
	if !c.borrows {
		c.queueBaseline()
	}
	c.dirty, c.unread = false, false
	return c.exchange(w, ignore)
}

func ignore(pgproto3.BackendMessage) {}

// setUp learns whether the server process is the connection's own, and if so names it and gives it the baseline.
func (c *pgConn) setUp(w *watch) error {
	process, err := c.value(w, "SELECT pg_catalog.pg_backend_pid()")
	// A pooler makes up the process id that it gives at login.
	if c.borrows = string(process) != strconv.FormatUint(uint64(c.driver.PID()), 10); c.borrows || err != nil {
		return err
	}
	c.queueBaseline()
	id, err := c.value(w, "SELECT "+backendID+" FROM pg_stat_activity WHERE pid = pg_backend_pid()")
	c.id = string(id)
	return err
}

// close says goodbye on the socket itself, as the driver would first send whatever is queued.
func (c *pgConn) close() {
	socket := c.driver.Conn()
	goodbye, _ := (&pgproto3.Terminate{}).Encode(nil)
	_ = socket.SetWriteDeadline(time.Now().Add(heedInterval))
	_, _ = socket.Write(goodbye)
	_ = socket.Close()
}
