//go:build cgo && (linux || darwin)

package child

import (
	"context"
	"time"
	_ "time/tzdata" // the machine may have none

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/dustin/go-humanize"

	"qsched/executor/duckdb/internal/rowjson"
	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// stream sends a result as DuckDB produces it. When the node reads slowly, DuckDB pauses.
func (s *session) stream(ctx context.Context, result *capi.Result, zoneName string, out *wire.Conn) (int64, *wire.Error) {
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		return 0, wire.Errorf(schedule.Permanent, schedule.CodeInternal, "%v", err)
	}
	columns, encoder, err := rowjson.New(result, zone)
	if err != nil {
		return 0, wire.Errorf(schedule.Permanent, codeNotAllowed, "%v", err)
	}
	wire.QueueJSON(out, wire.Columns, columns)
	sender := rowSender{out: out, encoder: encoder}
	for chunk := capi.FetchChunk(*result); chunk.Ptr != nil; chunk = capi.FetchChunk(*result) {
		failure := sender.send(ctx, chunk)
		capi.DestroyDataChunk(&chunk)
		if failure != nil {
			return 0, failure
		}
	}
	if message := capi.ResultError(result); message != "" {
		return 0, s.db.classify(message)
	}
	out.Queue(wire.Rows, sender.batch)
	return sender.rows, nil
}

type rowSender struct {
	out     *wire.Conn
	encoder *rowjson.Encoder
	batch   []byte
	rows    int64
}

func (r *rowSender) send(ctx context.Context, chunk capi.DataChunk) *wire.Error {
	for row := range r.encoder.Load(chunk) {
		start := len(r.batch)
		r.batch = append(r.encoder.AppendRow(r.batch, row), '\n')
		r.rows++
		if len(r.batch)-start > wire.MaxRowBytes {
			return wire.Errorf(schedule.Permanent, schedule.CodeResultTooLarge,
				"row %d is larger than %s, the limit for one row", r.rows, humanize.IBytes(wire.MaxRowBytes))
		}
		if len(r.batch) >= wire.BatchBytes {
			r.out.Queue(wire.Rows, r.batch)
			r.batch = r.batch[:0]
			if r.out.Flush() != nil || ctx.Err() != nil {
				return errStopped()
			}
		}
	}
	return nil
}
