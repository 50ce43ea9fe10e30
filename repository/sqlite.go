package repository

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"qsched/migrations"
	"qsched/service/schedule"
)

const sqliteReaders = 4

// OpenSQLite opens or creates a SQLite database and brings its schema up to date.
// The caller must see to it that no other process writes to it.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	writer := openSQLitePool(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "cache_size(-262144)", "wal_autocheckpoint(16384)")
	if err := migrations.SQLite(ctx, writer.DB); err != nil {
		writer.Close()
		return nil, nameFullDisk(err)
	}
	reader := openSQLitePool(path, sqliteReaders, "query_only(ON)")
	return &Store{database: &database{dialect: sqliteDialect{}, reader: reader, writer: writer, definitions: newDefinitionCache()}}, nil
}

// nameFullDisk is for errors from before there is a store to explain them.
func nameFullDisk(err error) error {
	if (sqliteDialect{}).faultOf(err) == diskFull {
		return fmt.Errorf("the disk is full; free some space (%w)", err)
	}
	return err
}

func openSQLitePool(path string, connections int, pragmas ...string) *sqlx.DB {
	options := url.Values{"_pragma": append(pragmas, "busy_timeout(10000)", "temp_store(MEMORY)")}
	db := sqlx.MustOpen("sqlite", "file:"+url.PathEscape(path)+"?"+options.Encode())
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// sqliteDialect needs no locks, as there is one writer.
type sqliteDialect struct{}

func (sqliteDialect) begin() string                             { return `BEGIN IMMEDIATE` }
func (sqliteDialect) locking(string) string                     { return "" }
func (sqliteDialect) lockPermits(context.Context, *Store) error { return nil }
func (sqliteDialect) holds(column string) string                { return `instr(` + column + `, ?) > 0` }
func (sqliteDialect) in(column, query string) string            { return column + ` IN (` + query + `)` }
func (sqliteDialect) at(column, value string) string            { return column + ` = ` + value }

// now uses the process's clock, which is the database's too.
func (sqliteDialect) now() string { return strconv.FormatInt(time.Now().UnixMicro(), 10) }

// relation sends the rows as one JSON array of arrays, less the uniform columns.
func (sqliteDialect) relation(columns []vector) (string, []any) {
	var varied []vector
	var args []any
	fields := make([]string, len(columns))
	for i, c := range columns {
		if c.uniform {
			fields[i], args = "? ->> '$'", append(args, string(c.appendJSON(nil, 0)))
		} else {
			fields[i], varied = "value ->> "+strconv.Itoa(len(varied)), append(varied, c)
		}
		if c.sqlType == "bytea" {
			fields[i] = "unhex(" + fields[i] + ")"
		}
		fields[i] += " AS " + c.name
	}
	rows := []byte{'['}
	for row := range columns[0].length {
		if row > 0 {
			rows = append(rows, ',')
		}
		rows = append(rows, '[')
		for i, c := range varied {
			if i > 0 {
				rows = append(rows, ',')
			}
			rows = c.appendJSON(rows, row)
		}
		rows = append(rows, ']')
	}
	return "(SELECT " + strings.Join(fields, ", ") + " FROM jsonb_each(?)) AS u", append(args, string(append(rows, ']')))
}

func (sqliteDialect) claim(ctx context.Context, s *Store, wanted []*lineCount, lease schedule.Lease) ([]uuid.UUID, error) {
	var claimed []uuid.UUID
	for _, w := range wanted {
		ids, err := selectValues[uuid.UUID](ctx, s, `UPDATE queue SET `+s.claimAssignments()+` WHERE execution_id IN (
				SELECT execution_id FROM queue WHERE stage = 2 AND line = ? ORDER BY priority, scheduled_at LIMIT ?)
			RETURNING execution_id`, append(claimArguments(lease), encodeLine(w.line), w.count)...)
		if err != nil {
			return nil, err
		}
		claimed = append(claimed, ids...)
	}
	return claimed, nil
}

func (sqliteDialect) faultOf(err error) fault {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return otherFault
	}
	switch refusal.Code() {
	case sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
		return duplicateKey
	case sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
		return brokenReference
	case sqlite3.SQLITE_IOERR_SHMSIZE: // the log's index, which is the first thing to need space, could not grow
		return diskFull
	}
	const primaryCode = 0xff
	switch refusal.Code() & primaryCode {
	case sqlite3.SQLITE_FULL:
		return diskFull
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
		return unreachable
	}
	return otherFault
}
