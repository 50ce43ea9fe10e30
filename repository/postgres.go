package repository

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"

	"qsched/migrations"
	"qsched/service/schedule"
)

// OpenPostgres connects to a PostgreSQL database and brings its schema up to date.
func OpenPostgres(ctx context.Context, url string, connections int) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 3 * time.Second
	}
	if err := suitPooler(ctx, config); err != nil {
		return nil, err
	}
	db := sqlx.NewDb(stdlib.OpenDB(*config), "pgx")
	if err := migrations.Postgres(ctx, db.DB); err != nil {
		db.Close()
		return nil, err
	}
	// Only now, as the migrations' lock takes a second connection.
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &Store{database: &database{dialect: postgres{}, reader: db, writer: db, definitions: newDefinitionCache()}}, nil
}

type postgres struct{}

// begin makes its settings local to the transaction, so that they hold behind a pooler.
// The timeouts free the locks of a node that freezes. The planner is held to index lookups,
// which are right however stale the statistics are, as the queue's always are when a herd arrives.
func (postgres) begin() string {
	return `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = 5000; SET LOCAL tcp_user_timeout = 5000;
		SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
		SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
		SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan`
}

func (postgres) locking(clause string) string { return " " + clause }

func (postgres) now() string { return `(extract(epoch FROM statement_timestamp()) * 1000000)::bigint` }

func (postgres) holds(column string) string { return `strpos(` + column + `, ?) > 0` }

// in and at leave no equality to join on. With one, a table that was empty when last analysed would be read whole for every value.
func (postgres) in(column, query string) string { return column + ` = ANY (ARRAY(` + query + `))` }
func (postgres) at(column, value string) string { return column + ` = ANY (ARRAY[` + value + `])` }

// relation unnests in the select list, as in FROM each array would first be copied to a table of its own.
func (postgres) relation(columns []vector) (string, []any) {
	fields, args := make([]string, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		if c.uniform {
			fields[i], args[i] = "?::"+c.sqlType+" AS "+c.name, c.first()
		} else {
			fields[i], args[i] = "unnest(?::"+c.sqlType+"[]) AS "+c.name, c.array()
		}
	}
	return "(SELECT " + strings.Join(fields, ", ") + ") AS u", args
}

func (p postgres) claim(ctx context.Context, s *Store, wanted []*lineCount, lease schedule.Lease) ([]uuid.UUID, error) {
	lines, args := lineCounts.relation(s, wanted)
	first := `SELECT first.execution_id FROM ` + lines + `, LATERAL (SELECT execution_id FROM queue WHERE stage = 2 AND line = u.line
		ORDER BY priority, scheduled_at LIMIT u.count FOR UPDATE SKIP LOCKED) AS first`
	return selectValues[uuid.UUID](ctx, s, `UPDATE queue SET `+s.claimAssignments()+` WHERE `+p.in("execution_id", first)+` RETURNING execution_id`,
		append(claimArguments(lease), args...)...)
}

// lockPermits keys its lock by the table, so that instances in different schemas do not share it.
func (postgres) lockPermits(ctx context.Context, s *Store) error {
	_, err := s.exec(ctx, `SELECT pg_advisory_xact_lock('permits'::regclass::bigint)`)
	return err
}

func (postgres) faultOf(err error) fault {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return unreachable
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return faultOfState(refusal.Code)
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return unreachable
	}
	for _, lost := range []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed} {
		if errors.Is(err, lost) {
			return unreachable
		}
	}
	return otherFault
}

func faultOfState(state string) fault {
	switch state {
	case "23505":
		return duplicateKey
	case "23503":
		return brokenReference
	case "25006", "25P03": // a standby; a transaction ended for idling
		return unreachable
	}
	switch fmt.Sprintf("%.2s", state) {
	case "08", "40", "53", "57", "58": // connection, deadlock, resources, shutdown, input and output
		return unreachable
	}
	return otherFault
}
