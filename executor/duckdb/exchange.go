//go:build cgo && (linux || darwin)

package duckdb

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// exchange is the node's half of one statement's conversation.
type exchange struct {
	conn *wire.Conn
	sink schedule.RowSink
	// abandoned is why the node stopped wanting the statement: its context ended, or the sink failed.
	abandoned *schedule.Failure
	// complete means that the sink has taken all that the process sent.
	complete bool
}

// run reads to the outcome even of an abandoned statement, as only that says whether a write took effect.
func (x *exchange) run(ctx context.Context, request wire.Request) (wire.Reply, error) {
	defer context.AfterFunc(ctx, x.askToStop)()
	defer func() {
		if x.abandoned == nil && ctx.Err() != nil {
			x.abandoned = stopped()
		}
	}()
	x.complete = true
	wire.QueueJSON(x.conn, wire.Statement, request)
	_ = x.conn.Flush() // if it fails, the process has gone or was asked to stop, and Receive says which
	for {
		kind, payload, err := x.conn.Receive()
		if err != nil {
			return wire.Reply{}, err
		}
		if kind == wire.Outcome {
			var reply wire.Reply
			err := json.Unmarshal(payload, &reply)
			return reply, err
		}
		if x.abandoned == nil {
			x.abandoned = x.deliver(ctx, kind, payload)
		}
		if x.abandoned != nil {
			x.complete = false
		}
		if x.abandoned != nil || ctx.Err() != nil {
			x.askToStop() // anew, since time spent in the sink is not the process's fault
		}
	}
}

func (x *exchange) askToStop() {
	_ = x.conn.CloseWrite()
	_ = x.conn.SetReadDeadline(time.Now().Add(wire.Grace))
}

func (x *exchange) deliver(ctx context.Context, kind wire.Kind, payload []byte) *schedule.Failure {
	if kind == wire.Columns {
		var columns []schedule.Column
		if err := json.Unmarshal(payload, &columns); err != nil {
			return schedule.Failuref(schedule.Transient, schedule.CodeInternal, "DuckDB's process sent unreadable columns")
		}
		return x.sink.Columns(columns)
	}
	for line := range bytes.Lines(payload) {
		if ctx.Err() != nil {
			return stopped()
		}
		if failure := x.sink.Row(line[:len(line)-1]); failure != nil {
			return failure
		}
	}
	return nil
}
