package sqldb

import (
	"crypto/rand"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A pooler such as PgBouncer may lend a connection a server process for one transaction only, and then pass it
// to a stranger. So behind one, a run keeps a transaction open from its first request until its session is reset.
// A connection that is closed instead makes the pooler drop the process. Nothing is prepared by name.

// queueBorrow opens that transaction, and sets up what a connection of our own would keep.
func (r *pgRun) queueBorrow() {
	if !r.reads() {
		r.conn.queue("BEGIN")
		r.ahead++
	}
	r.conn.queue(baseline, r.settingsAreLocal())
	r.ahead++
	// The process's id would also name its next borrower's statements, so the run is found by a mark.
	r.conn.id = "qsched-" + rand.Text()
	r.queueSetting("application_name", r.conn.id+" "+r.engine.config.RuntimeParams["application_name"])
}

// queueStepOut lets a write run outside a transaction block. The pooler does not see the
// transaction end, as it looks only when a request does.
func (r *pgRun) queueStepOut() {
	r.conn.queue("COMMIT")
	r.ahead++
}

// queueStepIn follows a write with a second request in the same packet. The pooler keeps the
// process for it, however the write ends.
func (c *pgConn) queueStepIn() {
	c.wire.SendSync(&pgproto3.Sync{})
	c.queue("BEGIN")
	c.unread = true
}
