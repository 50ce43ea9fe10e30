//go:build cgo && (linux || darwin)

package child

import (
	"context"
	"regexp"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"

	"qsched/executor/duckdb/internal/turnstile"
	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// mayWriteFiles errs on the side of yes. Rolling back does not remove a half-written file.
var mayWriteFiles = regexp.MustCompile(`(?is)\bcopy\b.*\bto\b|\bexport\s+database\b`)

// session is one statement's connection. Closing it rolls back, and drops all that the statement set.
type session struct {
	db   *database
	conn capi.Connection
}

func (db *database) connect() (*session, *wire.Error) {
	s := &session{db: db}
	if capi.Connect(db.handle, &s.conn) == capi.StateError {
		return nil, wire.Errorf(schedule.Transient, schedule.CodeInternal, "DuckDB refused a connection")
	}
	return s, nil
}

func (s *session) close() { capi.Disconnect(&s.conn) }

func (db *database) run(ctx context.Context, request wire.Request, out *wire.Conn) wire.Reply {
	if request.Write {
		leave, err := turnstile.Enter(ctx, db.root)
		if ctx.Err() != nil && err != nil {
			return wire.Reply{Error: errStopped()}
		} else if err != nil {
			return wire.Reply{Error: wire.Errorf(schedule.Transient, schedule.CodeInternal, "the write could not take its lock: %s", db.paths.Replace(err.Error()))}
		}
		defer leave()
	}
	s, failure := db.connect()
	if failure != nil {
		return wire.Reply{Error: failure}
	}
	defer s.close()
	if failure := s.exec(preamble(request)); failure != nil {
		return wire.Reply{Error: failure}
	}
	disarm := s.interruptWhenDone(ctx)
	rows, failure := s.execute(ctx, request, out)
	disarm()
	if failure == nil && request.Write {
		failure = s.commit()
	}
	return wire.Reply{Rows: rows, Error: failure}
}

func preamble(request wire.Request) string {
	// By default a statement buffers 10 MiB of rows, which many at once cannot afford.
	sql := "SET max_streaming_buffer_size = '1MiB'; SET SESSION TimeZone = " + quote(request.Zone, `'`) + ";"
	if request.Schema != "" {
		sql += "USE " + catalog + "." + quote(request.Schema, `"`) + ";"
	}
	if request.Write {
		return sql + "BEGIN"
	}
	return sql + "BEGIN READ ONLY"
}

// commit is never interrupted, so a write that was stopped has certainly been rolled back.
func (s *session) commit() *wire.Error {
	failure := s.exec("COMMIT")
	if failure != nil {
		// After any error but a refusal, the log may or may not have reached the disk.
		failure.Uncertain = failure.Code != codeTransaction && failure.Code != codeConstraint
	}
	return failure
}

// exec runs SQL of our own.
func (s *session) exec(sql string) *wire.Error {
	var result capi.Result
	defer capi.DestroyResult(&result)
	if capi.Query(s.conn, sql, &result) != capi.StateError {
		return nil
	}
	failure := s.db.classify(capi.ResultError(&result))
	failure.Offset = nil
	return failure
}

// interruptWhenDone interrupts over and over, since DuckDB forgets an interrupt as each step starts.
func (s *session) interruptWhenDone(ctx context.Context) (disarm func()) {
	disarmed, finished := make(chan struct{}), make(chan struct{})
	forestall := context.AfterFunc(ctx, func() {
		defer close(finished)
		for {
			capi.Interrupt(s.conn)
			select {
			case <-disarmed:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if !forestall() {
			close(disarmed)
			<-finished
		}
	}
}

func (s *session) execute(ctx context.Context, request wire.Request, out *wire.Conn) (rows int64, failure *wire.Error) {
	if failure := s.permitWords(request); failure != nil {
		return 0, failure
	}
	var prepared capi.PreparedStatement
	defer capi.DestroyPrepare(&prepared)
	if capi.Prepare(s.conn, request.SQL, &prepared) == capi.StateError { // it refuses several statements
		return 0, s.db.classify(capi.PrepareError(prepared))
	}
	if failure := permitKind(prepared, request.Write); failure != nil {
		return 0, failure
	}
	// A parameter that fails to bind is reported as missing when the statement runs.
	for i, argument := range request.Arguments {
		if argument.Null {
			capi.BindNull(prepared, capi.IdxT(i+1))
		} else {
			capi.BindVarchar(prepared, capi.IdxT(i+1), argument.Text)
		}
	}

	var result capi.Result
	defer capi.DestroyResult(&result)
	switch {
	case capi.ExecutePreparedStreaming(prepared, &result) == capi.StateError:
		failure = s.db.classify(capi.ResultError(&result))
	case capi.ResultReturnType(result) == capi.ResultTypeQueryResult:
		rows, failure = s.stream(ctx, &result, request.Zone, out)
	default:
		rows = int64(capi.RowsChanged(&result))
	}
	if failure == nil && ctx.Err() != nil {
		failure = errStopped()
	}
	if failure != nil && failure.Code != codePermission {
		failure.Uncertain = request.Write && mayWriteFiles.MatchString(request.SQL)
	}
	return rows, failure
}
