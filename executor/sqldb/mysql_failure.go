package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"qsched/service/schedule"
)

// The server's error numbers.
const (
	syntaxError      = 1064
	noSuchThread     = 1094
	notPreparable    = 1295
	unknownTimeZone  = 1298
	queryInterrupted = 1317
	writeInReadOnly  = 1792
)

// doubtfulErrors can come after a commit, or from a proxy that has lost the server.
var doubtfulErrors = []uint16{
	1053,                   // shutting down
	1158, 1159, 1160, 1161, // the network
	1180,       // during the commit
	1927, 3169, // the connection was killed
	2006, 2013, // the server has gone
}

// transientErrors may pass, as may doubtfulErrors.
var transientErrors = []uint16{
	1020, 1205, 1213, 1412, 3572, // conflicts, lock waits and deadlocks
	1021, 1037, 1038, 1041, 1114, 1135, 1206, // out of disk or memory
	1040, 1129, 1203, 1226, // too many connections
	1047,       // a cluster's node is not ready
	1290, 1836, // the server is read-only, as during a failover
	1615,                         // a table changed after the statement was prepared
	queryInterrupted, 1969, 3024, // killed or timed out
}

func errorNumber(err error) uint16 {
	if reported, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return reported.Number
	}
	return 0
}

// failure explains why a run ended. err is nil if the statement was unwanted, but ran to its end all the same.
func (r *mysqlRun) failure(ctx context.Context, err error) *schedule.Failure {
	reported, _ := errors.AsType[*mysql.MySQLError](err)
	var failure *schedule.Failure
	switch {
	case r.refusal != nil:
		failure = r.refusal
	case ctx.Err() != nil && (reported == nil || reported.Number == queryInterrupted):
		failure = stopped()
	case reported != nil:
		failure = r.reportedFailure(reported)
	case r.conn.socket.exceeded():
		failure = rowTooLarge()
	default:
		failure = connectionLost(err)
	}
	// A driver returns ErrBadConn only if it has sent nothing.
	sent := r.executed && !errors.Is(err, driver.ErrBadConn)
	return uncertainIf(!r.reads() && sent && !r.rolledBack(reported), failure)
}

// rolledBack reports whether the server's error shows that an executed write had no effect.
func (r *mysqlRun) rolledBack(reported *mysql.MySQLError) bool {
	if reported == nil || slices.Contains(doubtfulErrors, reported.Number) {
		return false
	}
	// Each step of a procedure commits by itself, so a retry would repeat the earlier ones.
	inSteps := slices.Contains([]string{"CALL", "BEGIN", "EXECUTE", "IF", "CASE", "FOR", "LOOP", "REPEAT", "WHILE"}, r.statement.Verb())
	return !inSteps || mysqlFailure(reported).Kind == schedule.Permanent
}

func (r *mysqlRun) reportedFailure(reported *mysql.MySQLError) *schedule.Failure {
	failure := mysqlFailure(reported)
	switch reported.Number {
	case writeInReadOnly:
		if r.reads() {
			failure.Code = schedule.CodeReadOnly
		}
	case unknownTimeZone:
		failure.Message += "; load the server's time zone tables"
	case syntaxError:
		if offset := syntaxErrorOffset(r.sql.Text, reported.Message); offset >= 0 {
			at := r.sql.AtByte(offset)
			failure.Line, failure.Column = at.Line, at.Column
		}
	}
	return failure
}

var syntaxErrorPlace = regexp.MustCompile(`(?s)near '(.*)' at line \d+$`)

// syntaxErrorOffset finds the text that the message quotes: all that follows the error, or
// the start of it. It returns -1 unless just one place fits.
func syntaxErrorOffset(sql, message string) int {
	match := syntaxErrorPlace.FindStringSubmatch(message)
	if match == nil {
		return -1
	}
	if before, found := strings.CutSuffix(strings.TrimRight(sql, " \t\r\n"), match[1]); found {
		return len(before)
	}
	quoted := strings.TrimSuffix(match[1], "...")
	if strings.Count(sql, quoted) != 1 {
		return -1
	}
	return strings.Index(sql, quoted)
}

func mysqlFailure(reported *mysql.MySQLError) *schedule.Failure {
	kind := schedule.Permanent
	if slices.Contains(transientErrors, reported.Number) || slices.Contains(doubtfulErrors, reported.Number) {
		kind = schedule.Transient
	}
	return schedule.Failuref(kind, strconv.Itoa(int(reported.Number)), "%s", reported.Message)
}

// mysqlConnectFailure tells a server that refuses the user or database from one that is not serving.
func mysqlConnectFailure(ctx context.Context, err error) *schedule.Failure {
	if reported, ok := errors.AsType[*mysql.MySQLError](err); ok {
		if failure := mysqlFailure(reported); failure.Kind == schedule.Permanent {
			return failure
		}
	}
	return unreachable(ctx, err)
}
