package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"time"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// killInterval parts one KILL from the next. A server forgets one that arrives before the statement.
const killInterval = 250 * time.Millisecond

// mysqlRun is one call of Run.
type mysqlRun struct {
	engine    *MySQL
	conn      *mysqlConn
	query     schedule.Query
	statement *sqltext.Statement
	observer  schedule.Observer

	id string
	// zone is the session's: the query's, or its present offset if the server has no zone tables.
	zone *time.Location
	sql  sqltext.Rendering
	// executed means that the order to run may have been sent.
	executed bool
	rows     int64
	// refusal is the observer's failure.
	refusal *schedule.Failure
}

func (r *mysqlRun) reads() bool { return r.query.Access != schedule.Write }

func (r *mysqlRun) run(ctx context.Context) *schedule.Failure {
	if err := r.setUp(ctx); err != nil {
		return r.failure(ctx, err)
	}
	arguments, failure := r.render()
	if failure != nil {
		return failure
	}
	if failure := r.observer.Sending(); failure != nil {
		return failure
	}
	r.observer.Identified(r.id)

	wanted, halt := context.WithCancel(ctx)
	defer halt()
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	var stopper sync.WaitGroup
	stopper.Go(func() { r.stopWhenUnwanted(running, wanted) })
	err := r.execute(wanted, halt, arguments)
	ended()
	stopper.Wait()

	// A read that was killed may seem to succeed, as SLEEP and BENCHMARK just return early.
	if err != nil || r.refusal != nil || r.reads() && ctx.Err() != nil {
		return r.failure(ctx, err)
	}
	return nil
}

func (r *mysqlRun) setUp(ctx context.Context) error {
	if err := r.setZone(ctx); err != nil {
		return err
	}
	for _, statement := range r.setUpStatements(ctx) {
		if _, err := r.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return r.conn.QueryRowContext(ctx, "SELECT "+threadID+" FROM information_schema.PROCESSLIST WHERE ID = CONNECTION_ID()").Scan(&r.id)
}

func (r *mysqlRun) setZone(ctx context.Context) error {
	r.zone = r.query.Zone
	if name := r.zone.String(); name != "UTC" {
		if _, err := r.conn.ExecContext(ctx, "SET time_zone = ?", name); errorNumber(err) != unknownTimeZone {
			return err
		}
	}
	now := time.Now().In(r.zone)
	_, offset := now.Zone()
	r.zone = time.FixedZone("", offset)
	_, err := r.conn.ExecContext(ctx, now.Format("SET time_zone = '-07:00'"))
	return err
}

func (r *mysqlRun) setUpStatements(ctx context.Context) []string {
	settings := "SET SESSION autocommit = 1"
	for name, value := range r.query.Session.Properties {
		settings += fmt.Sprintf(", %s = %s", name, value) // both have passed CheckSession
	}
	// The server's own timeout ends the statement if this node dies. Each kind of server skips the other's comment.
	if deadline, ok := ctx.Deadline(); ok {
		limit := max(0, time.Until(deadline)) + stopGrace
		settings += fmt.Sprintf(" /*M! , max_statement_time = %.3f */ /*!50708 , max_execution_time = %d */", limit.Seconds(), limit.Milliseconds())
	}
	statements := []string{settings}
	if schema := r.query.Session.Schema; schema != "" {
		statements = append(statements, "USE `"+strings.ReplaceAll(schema, "`", "``")+"`")
	}
	if r.reads() {
		statements = append(statements, "START TRANSACTION READ ONLY")
	}
	return statements
}

func (r *mysqlRun) render() (arguments []any, failure *schedule.Failure) {
	r.sql = r.statement.Rendering(func(name string) string {
		value := r.query.Values[name]
		argument, err := mysqlArgument(value, r.zone)
		if err != nil {
			failure = invalid("{{%s}} is not a valid %s", name, value.Type)
		}
		arguments = append(arguments, argument)
		return mysqlMarker(value)
	})
	return arguments, failure
}

// stopWhenUnwanted kills the statement, so that its reply tells whether it had an effect.
// It hangs up on a server that gives none.
func (r *mysqlRun) stopWhenUnwanted(running, wanted context.Context) {
	select {
	case <-running.Done():
		return
	case <-wanted.Done():
	}
	grace, cancel := context.WithTimeout(running, stopGrace)
	defer cancel()
	for grace.Err() == nil {
		_ = r.engine.kill(grace, "QUERY", r.id) // only the statement's own reply tells whether it worked
		select {
		case <-grace.Done():
		case <-time.After(killInterval):
		}
	}
	if running.Err() == nil {
		_ = r.conn.socket.Close()
	}
}

func (r *mysqlRun) execute(wanted context.Context, halt func(), arguments []any) error {
	rows, err := r.send(wanted, arguments)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	if len(types) > 0 {
		if err := r.stream(rows, types); err != nil {
			return err
		}
	}
	if r.refusal != nil {
		halt()
	}
	// The outcome follows the last row of the last result.
	for more := true; more; more = rows.NextResultSet() {
		for rows.Next() {
			r.conn.socket.sinceRow = 0
		}
	}
	if err := rows.Err(); err != nil || len(types) > 0 {
		return err
	}
	// The driver keeps a query's count to itself. The statement has succeeded even if this fails.
	_ = r.conn.QueryRowContext(wanted, "SELECT GREATEST(ROW_COUNT(), 0)").Scan(&r.rows)
	return nil
}

// send prepares even a statement without arguments, because the text protocol rounds floats.
func (r *mysqlRun) send(wanted context.Context, arguments []any) (*sql.Rows, error) {
	// If the driver saw the context end, it would hang up and the outcome would be lost.
	patient := context.WithoutCancel(wanted)
	prepared, err := r.conn.PrepareContext(patient, r.sql.Text) // closed with the connection
	if wanted.Err() != nil {
		return nil, wanted.Err()
	}
	if errorNumber(err) == notPreparable && len(arguments) == 0 {
		r.executed = true
		return r.conn.QueryContext(patient, r.sql.Text)
	}
	if err != nil {
		return nil, err
	}
	r.executed = true
	return prepared.QueryContext(patient, arguments...)
}

// stream passes on the first result, until it ends or the observer refuses.
func (r *mysqlRun) stream(rows *sql.Rows, types []*sql.ColumnType) error {
	columns, encoders := make([]schedule.Column, len(types)), make([]encoder, len(types))
	values, targets := make([][]byte, len(types)), make([]any, len(types))
	for i, columnType := range types {
		columns[i], encoders[i] = mysqlColumn(columnType)
		targets[i] = (*sql.RawBytes)(&values[i])
	}
	var row []byte
	for r.refusal = r.observer.Columns(columns); r.refusal == nil && rows.Next(); r.rows++ {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		r.conn.socket.sinceRow = 0
		row = appendRow(row[:0], encoders, values)
		r.refusal = r.observer.Row(row)
	}
	return nil
}
