package schedule

import (
	"context"
	"iter"
	"time"

	"github.com/google/uuid"
)

// Column is a result's column. Names may repeat.
type Column struct {
	Name string `json:"name"`
	// Type is spelled as the engine spells it, such as decimal(38,10).
	Type string `json:"type"`
}

// RowSink takes a result as it streams from an engine.
type RowSink interface {
	// Columns is called once before any row, and also for an empty result.
	// It is not called for a statement that has no result.
	Columns(columns []Column) *Failure
	// Row takes one row as a JSON array, in UTF-8 and on one line, and does not keep the slice.
	// Values are exact: integers are numbers with all their digits; decimals, "NaN",
	// "Infinity" and "-Infinity" are strings; dates and times are strings at the engine's
	// precision; binary is base64; arrays, maps and rows are nested JSON.
	Row(row []byte) *Failure
}

// ResultData is a stored result's bytes, or their address. Exactly one of Inline and Key is set.
type ResultData struct {
	// Inline holds a small result whole, so that it is committed with its outcome and costs no file.
	Inline []byte
	Key    string
	// Size counts stored, compressed bytes.
	Size int64
}

// Result is the stored result of a successful execution.
type Result struct {
	ResultData
	Execution   uuid.UUID
	Schedule    uuid.UUID
	Tenant      TenantID
	ScheduledAt time.Time
	ExpiresAt   time.Time
}

// ResultStore keeps results, compressed.
type ResultStore interface {
	// Create starts the result of one attempt, which its claim's token names. It touches no
	// file until the result outgrows Inline. Past maxBytes, stored, the writer fails with CodeResultTooLarge.
	Create(ctx context.Context, execution, token uuid.UUID, maxBytes int64) ResultWriter
	// Open returns a Gone error if the result's file has been removed.
	Open(ctx context.Context, data ResultData) (ResultReader, error)
	// Remove deletes a file. One that is already gone is not an error.
	Remove(ctx context.Context, key string) error
	// Files lists every result file, finished or not.
	Files(ctx context.Context) iter.Seq2[ResultFile, error]
}

// ResultFile is a file in the result store, with the attempt that wrote it.
type ResultFile struct {
	Key              string
	Execution, Token uuid.UUID
}

// ResultWriter must be ended by Commit or Abort.
type ResultWriter interface {
	RowSink
	// Commit returns once the result is durable. If it fails, nothing is left behind.
	Commit() (ResultData, *Failure)
	Abort()
}

// ResultReader reads a stored result in flat memory.
type ResultReader interface {
	Columns() []Column
	RowCount() int64
	// Rows yields at most limit rows from offset on, without reading those before.
	// Each chunk holds whole rows, each ended by a newline, and may be overwritten by the caller or by the next.
	Rows(offset, limit int64) iter.Seq2[[]byte, error]
	Close() error
}
