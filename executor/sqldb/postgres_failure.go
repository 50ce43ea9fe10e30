package sqldb

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"qsched/service/schedule"
)

// SQLSTATEs, and classes of them.
const (
	connectionException   = "08"
	readOnlyTransaction   = "25006"
	completionUnknown     = "40003"
	ambiguousParameter    = "42P08"
	indeterminateDatatype = "42P18"
	queryCanceled         = "57014"
)

// transientStates start the SQLSTATEs of errors that may pass.
var transientStates = []string{
	connectionException,
	"25P03", "25P04", // a transaction timed out
	"40",             // deadlock, serialization failure
	"53",             // out of memory, disk or connections
	"55006", "55P03", // an object or lock is in use
	"57", // cancelled, timed out, shutting down
	"58", // the server's own I/O
	"72", // snapshot too old
	"XX", // internal error
}

var mentionsCommit = regexp.MustCompile(`(?i)\b(commit|call)\b`)

// failure explains why an attempt ended, and decides whether there is to be another.
// err is nil if the statement was halted, but ran to its end all the same.
func (r *pgRun) failure(err error) *schedule.Failure {
	reported, _ := errors.AsType[*pgconn.PgError](err)
	var failure *schedule.Failure
	switch {
	case r.halt != nil:
		failure = r.halt
	case r.ctx.Err() != nil && (reported == nil || reported.Code == queryCanceled):
		failure = stopped()
	case reported != nil:
		failure = r.reportedFailure(reported)
		r.considerAgain(reported.Code)
	default:
		failure = connectionLost(err)
		if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
			failure = rowTooLarge()
		}
		r.considerAgain("")
	}
	return uncertainIf(!r.reads() && r.executed && !r.rolledBack(reported), failure)
}

// considerAgain asks for another attempt after either of two mishaps that the author need not see.
func (r *pgRun) considerAgain(state string) {
	switch {
	case r.encoders != nil || r.executed && !r.reads():
	case r.conn.reused && r.conn.retired && !r.answered && !r.identified && !r.reconnected:
		// The connection died in the pool, and its neighbours most likely with it.
		r.engine.pool.Reset()
		r.again, r.reconnected = true, true
	case (state == ambiguousParameter || state == indeterminateDatatype) && len(r.values) > 0 && !r.stringsAreText:
		r.again, r.stringsAreText, r.familiar = true, true, false
	}
}

// rolledBack reports whether the server's error shows that an executed write had no effect.
func (r *pgRun) rolledBack(reported *pgconn.PgError) bool {
	switch {
	case reported == nil:
		return false
	case reported.Code == completionUnknown || strings.HasPrefix(reported.Code, connectionException):
		return false // as a pooler says when it loses the server
	case r.completed && reported.SeverityUnlocalized != "ERROR":
		return false // the session ended as it was committing
	}
	// A procedure may have committed part of its work, which a retry would repeat.
	verb := r.statement.Verb()
	commits := verb == "CALL" || verb == "DO" && mentionsCommit.MatchString(r.sql.Text)
	return !commits || pgFailure(reported).Kind == schedule.Permanent
}

func (r *pgRun) reportedFailure(reported *pgconn.PgError) *schedule.Failure {
	failure := pgFailure(reported)
	if reported.Code == readOnlyTransaction && r.reads() {
		failure.Code = schedule.CodeReadOnly
	}
	if reported.Position > 0 {
		at := r.sql.AtCharacter(int(reported.Position))
		failure.Line, failure.Column = at.Line, at.Column
	}
	return failure
}

// pgFailure leaves out the error's detail, which quotes rows that not the whole tenant may read.
func pgFailure(reported *pgconn.PgError) *schedule.Failure {
	failure := schedule.Failuref(schedule.Permanent, reported.Code, "%s", reported.Message)
	if reported.Hint != "" {
		failure.Message += ". " + reported.Hint
	}
	if slices.ContainsFunc(transientStates, func(start string) bool { return strings.HasPrefix(reported.Code, start) }) {
		failure.Kind = schedule.Transient
	}
	return failure
}

// pgConnectFailure tells a server that refuses the user or database from one that is not serving.
func pgConnectFailure(ctx context.Context, err error) *schedule.Failure {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		if failure := pgFailure(reported); failure.Kind == schedule.Permanent {
			return failure
		}
		err = reported
	}
	return unreachable(ctx, err)
}
