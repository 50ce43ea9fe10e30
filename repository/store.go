// Package repository keeps all state, on PostgreSQL or SQLite, behind [schedule.Store].
// Each statement is written once; the little that differs between the two is in a dialect.
package repository

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jmoiron/sqlx"

	"qsched/service/schedule"
)

// statementTimeout ends the wait for a server that has gone silent.
const statementTimeout = 30 * time.Second

// Store is a database, or one transaction in it.
type Store struct {
	*database
	tx *transaction
}

type database struct {
	dialect
	// SQLite has one connection that writes, beside those that read. PostgreSQL has one pool for both.
	reader, writer *sqlx.DB
	definitions    *definitionCache
}

type transaction struct {
	conn        *sqlx.Conn
	afterCommit []func()
	// revised is set once a revision is written: what is read from then on may yet be rolled back.
	revised bool
}

var _ schedule.Store = (*Store)(nil)

// dialect is what differs between the databases.
type dialect interface {
	begin() string
	// locking returns a row-locking clause if the database needs one.
	locking(clause string) string
	// now is an expression for the database's clock.
	now() string
	// holds is a condition that a text column holds the text of one argument.
	holds(column string) string
	// in and at are conditions that find rows by an indexed column: from the values of a query, or from a value of
	// another relation. Unlike IN and =, they cannot be planned the other way round, however wrong the statistics are.
	in(column, query string) string
	at(column, value string) string
	// relation turns rows in memory into a table named u.
	relation(columns []vector) (expression string, args []any)
	claim(ctx context.Context, s *Store, wanted []*lineCount, lease schedule.Lease) ([]uuid.UUID, error)
	lockPermits(ctx context.Context, s *Store) error
	faultOf(err error) fault
}

// fault is a kind of database error that callers can act on.
type fault int

const (
	otherFault fault = iota
	unreachable
	duplicateKey
	brokenReference
	diskFull
)

// Close closes the connections.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := selectValues[int](ctx, s, `SELECT 1`)
	return err
}

// Atomically implements [schedule.Store].
func (s *Store) Atomically(ctx context.Context, work func(schedule.Store) error) error {
	return s.transact(ctx, func(tx *Store) error { return work(tx) })
}

// AfterCommit implements [schedule.Store].
func (s *Store) AfterCommit(call func()) {
	if s.tx == nil {
		call()
		return
	}
	s.tx.afterCommit = append(s.tx.afterCommit, call)
}

// transact begins by hand, not through sql.Tx, so that a dialect can send its settings in the same trip.
func (s *Store) transact(ctx context.Context, work func(tx *Store) error) error {
	if s.tx != nil {
		return work(s)
	}
	tx, err := s.beginTransaction(ctx)
	if err != nil {
		return err
	}
	if err := tx.commitAfter(ctx, work); err != nil {
		return err
	}
	for _, call := range tx.tx.afterCommit {
		call()
	}
	return nil
}

// beginTransaction tries again if it was handed a pooled connection that had died.
func (s *Store) beginTransaction(ctx context.Context) (*Store, error) {
	waiting, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	for spare := s.writer.Stats().Idle; ; spare-- {
		conn, err := s.writer.Connx(waiting)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		tx := &Store{database: s.database, tx: &transaction{conn: conn}}
		if _, err = tx.exec(waiting, s.begin()); err == nil {
			return tx, nil
		}
		discard(conn)
		if spare <= 0 || schedule.CodeOf(err) != schedule.Unavailable {
			return nil, err
		}
	}
}

func (s *Store) commitAfter(ctx context.Context, work func(tx *Store) error) error {
	// A caller that gives up must not leave the end of the transaction in doubt.
	ending, committed := context.WithoutCancel(ctx), false
	defer func() {
		if !committed {
			if _, err := s.exec(ending, `ROLLBACK`); err != nil {
				discard(s.tx.conn)
			}
		}
		s.tx.conn.Close()
	}()
	if err := work(s); err != nil {
		return err
	}
	_, err := s.exec(ending, `COMMIT`)
	committed = err == nil
	return err
}

// discard keeps a connection whose state is unknown out of the pool.
func discard(conn *sqlx.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// exec returns the number of rows changed.
func (s *Store) exec(ctx context.Context, query string, args ...any) (int64, error) {
	var on sqlx.ExecerContext = s.writer
	if s.tx != nil {
		on = s.tx.conn
	}
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	result, err := on.ExecContext(ctx, s.writer.Rebind(query), args...)
	if err != nil {
		return 0, s.explain(ctx, err)
	}
	return result.RowsAffected()
}

// query calls scan for each row. Outside a transaction, the statement must only read.
func (s *Store) query(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	var on sqlx.QueryerContext = s.reader
	if s.tx != nil {
		on = s.tx.conn
	}
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	rows, err := on.QueryContext(ctx, s.reader.Rebind(query), args...)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return s.explain(ctx, err)
		}
	}
	return s.explain(ctx, rows.Err())
}

// selectValues reads a query of one column.
func selectValues[V any](ctx context.Context, s *Store, query string, args ...any) ([]V, error) {
	var values []V
	err := s.query(ctx, query, args, func(rows *sql.Rows) error {
		values = append(values, *new(V))
		return rows.Scan(&values[len(values)-1])
	})
	return values, err
}

func (s *Store) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled): // the driver calls this a bad connection
		return ctx.Err()
	case s.faultOf(err) == diskFull:
		return &schedule.Error{Code: schedule.Unavailable, Message: "the state database's disk is full; its operator must free some space", Cause: err}
	case s.faultOf(err) == unreachable || errors.Is(err, context.DeadlineExceeded):
		// A failover may have lost revisions, whose numbers will be used again.
		s.definitions.clear()
		return &schedule.Error{Code: schedule.Unavailable, Message: "the state database is not available; try again shortly", Cause: err}
	default:
		return fmt.Errorf("state database: %w", err)
	}
}

// one returns the only row, or a NotFound error that names what was looked for.
func one[T any](rows []*T, err error, format string, args ...any) (*T, error) {
	if err == nil && len(rows) == 0 {
		err = schedule.Errorf(schedule.NotFound, format, args...)
	}
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

func pointers[T any](values []T) []*T {
	rows := make([]*T, len(values))
	for i := range values {
		rows[i] = &values[i]
	}
	return rows
}

func values[T any](rows []*T, err error) ([]T, error) {
	copies := make([]T, len(rows))
	for i, row := range rows {
		copies[i] = *row
	}
	return copies, err
}
