//go:build cgo && (linux || darwin)

// Package child is a tenant's process: it opens that tenant's database and runs what the node sends.
//
// It uses DuckDB's C interface, as the database/sql driver holds whole results and rounds numbers in JSON.
package child

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"qsched/executor/duckdb/internal/wire"
)

// Serve returns once the node has closed the control socket, or died.
func Serve(settingsJSON string) error {
	// A service manager signals all of a service's processes, while the node may have work to finish.
	signal.Ignore(syscall.SIGTERM)
	var settings wire.Settings
	if err := json.Unmarshal([]byte(settingsJSON), &settings); err != nil {
		return fmt.Errorf("read the settings: %w", err)
	}
	control, err := wire.InheritedControl()
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(max(2, threadsFor(settings.MemoryBytes)))
	db, err := openDatabase(settings)
	if err != nil {
		return err
	}
	defer db.close()
	if err := capMemory(settings.MemoryBytes); err != nil {
		return fmt.Errorf("cap memory: %w", err)
	}

	ctx, stopAll := context.WithCancel(context.Background())
	var statements sync.WaitGroup
	for conn, err := control.Accept(); err == nil; conn, err = control.Accept() {
		statements.Go(func() { db.converse(ctx, conn) })
	}
	// Leaving abruptly is safe: whatever was committed is in the write-ahead log.
	time.AfterFunc(wire.Grace, func() { os.Exit(1) })
	stopAll()
	statements.Wait()
	return nil
}

// converse is the process's half of one statement's conversation.
func (db *database) converse(ctx context.Context, conn *wire.Conn) {
	defer conn.Close()
	conn.Queue(wire.Ready, nil)
	_ = conn.Flush() // if the node has gone, so that this fails, Receive fails too
	var request wire.Request
	reply := wire.Reply{Error: errStopped()}
	if _, payload, err := conn.Receive(); err == nil && json.Unmarshal(payload, &request) == nil {
		ctx, stop := context.WithCancel(ctx)
		go func() {
			defer stop()
			_, _ = io.ReadFull(conn, make([]byte, 1)) // only the end of the stream can come
		}()
		reply = db.run(ctx, request, conn)
	}
	wire.QueueJSON(conn, wire.Outcome, reply)
	_ = conn.Flush() // nobody is left to tell
}
