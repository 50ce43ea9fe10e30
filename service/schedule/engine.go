package schedule

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// EngineType is a kind of SQL engine.
type EngineType string

// The engines.
const (
	Trino    EngineType = "TRINO"
	DuckDB   EngineType = "DUCKDB"
	Postgres EngineType = "POSTGRES"
	MySQL    EngineType = "MYSQL"
)

// EngineTypes lists every engine.
var EngineTypes = []EngineType{Trino, DuckDB, Postgres, MySQL}

// Access says whether a statement may change anything.
type Access string

// The kinds of access.
const (
	Read  Access = "READ"
	Write Access = "WRITE"
)

// Session is where, and with which options, a statement runs. Empty fields mean the source's own.
type Session struct {
	Catalog    string            `json:"catalog,omitempty"`
	Schema     string            `json:"schema,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// Query is one attempt's statement, with all that an engine needs to run it.
type Query struct {
	Tenant    TenantID
	Execution uuid.UUID
	RunAs     User
	// SQL is one statement as its author wrote it: it may end in a semicolon and hold {{names}}.
	SQL string
	// Values has an entry for each {{name}} in SQL, and perhaps others.
	Values  map[string]Value
	Zone    *time.Location
	Session Session
	// Access Read must be enforced by the engine.
	Access Access
}

// Engine runs statements on one data source. Its methods are safe for concurrent use.
type Engine interface {
	// Run returns the number of rows that the statement produced or, if it produces none, changed.
	// When ctx ends, Run stops the statement on the engine before it returns.
	// Every error is a *Failure; one that the observer returned is passed on,
	// with Uncertain set if a write may have taken effect.
	Run(ctx context.Context, query Query, observer Observer) (rows int64, err error)
	// Cancel stops a statement that another node sent, given the id that its observer was told.
	// A statement that has already ended is not an error.
	Cancel(ctx context.Context, query Query, engineQueryID string) error
	// Ping returns a *Failure unless the source answers a trivial statement.
	Ping(ctx context.Context) error
	// CheckSession blames each of the fields catalog, schema and sessionProperties
	// that this source would not accept. It does not contact the source.
	CheckSession(session Session) FieldErrors
	Close() error
}

// Observer follows one statement. Engines never call it after Run has returned.
type Observer interface {
	// Sending is called once, when the engine holds a connection and is about to
	// send the statement. If it returns an error, nothing may be sent.
	Sending() *Failure
	// Identified passes on the engine's name for the statement, as soon as it is known.
	Identified(engineQueryID string)
	RowSink
}

// FailureKind decides what happens after a failed attempt.
type FailureKind int

// The kinds of failure.
const (
	// Transient failures may pass, so they are retried.
	Transient FailureKind = iota
	// Permanent failures (syntax, permission, a missing table, bad data) are not retried.
	Permanent
	// Unreachable means that no connection to the source could be made, or it is not yet serving.
	Unreachable
	// Interrupted attempts were ended through no fault of theirs, and use up no retry.
	Interrupted
)

// Failure is why an attempt did not succeed. The whole tenant may read it, so it never holds a credential.
type Failure struct {
	Kind FailureKind `json:"-"`
	// Uncertain is set when a write was sent and the engine has not said that it had no effect.
	Uncertain bool `json:"-"`
	// Code is the engine's own name for the error, or one of the Code constants below.
	Code    string `json:"code"`
	Message string `json:"message"`
	// Line and Column locate the error in the author's SQL, from 1, when the engine says where it is.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
}

// Codes for failures that no engine names.
const (
	CodeUnreachable    = "SOURCE_UNREACHABLE"
	CodeAddressRefused = "ADDRESS_NOT_ALLOWED"
	CodeConnectionLost = "CONNECTION_LOST"
	CodeStopped        = "STOPPED" // the context ended; the dispatcher knows why
	CodeTimeout        = "TIMEOUT"
	CodeInterrupted    = "INTERRUPTED"
	CodeOutOfMemory    = "OUT_OF_MEMORY"
	CodeReadOnly       = "READ_ONLY_VIOLATION"
	CodeResultTooLarge = "RESULT_TOO_LARGE"
	CodeResultStorage  = "RESULT_STORAGE"
	CodeNoSource       = "SOURCE_MISSING"
	CodeInternal       = "INTERNAL"
)

// Failuref returns a failure whose effect on the source is certain: none.
func Failuref(kind FailureKind, code, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return f.Code + ": " + f.Message }
