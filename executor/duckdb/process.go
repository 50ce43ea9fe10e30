//go:build cgo && (linux || darwin)

package duckdb

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// ending is why a process exited.
type ending int

const (
	crashed ending = iota
	ranOutOfMemory
	endedByNode
)

// lastWordsOfMemory matches what Go, C++ and the C library print when they cannot allocate.
// Go's collector does not check the allocation of its spanQueue, and faults there instead.
var lastWordsOfMemory = regexp.MustCompile(`(?i)out of memory|cannot allocate memory|bad_alloc|pthread_create failed|spanQueue`)

// process is the node's handle on a tenant's child process.
type process struct {
	tenant  schedule.TenantID
	command *exec.Cmd
	control wire.Control
	stderr  head
	// served is set once it has been ready for a statement, and dismissed once the node has told it to end.
	served, dismissed atomic.Bool
	// exited is closed after ending is set and the pool has forgotten the process.
	exited chan struct{}
	ending ending

	// The pool's lock guards the rest.
	leases    []*lease // oldest first
	started   time.Time
	idleSince time.Time
	idleTimer *time.Timer
	retired   bool
}

func tenantDir(root string, tenant schedule.TenantID) string {
	sum := sha256.Sum256([]byte(tenant))
	return filepath.Join(root, hex.EncodeToString(sum[:16]))
}

func startProcess(binary string, config Config, tenant schedule.TenantID) (*process, error) {
	settings, err := json.Marshal(wire.Settings{Dir: tenantDir(config.Dir, tenant), MemoryBytes: config.MemoryBytes})
	if err != nil {
		return nil, err
	}
	control, inherited, err := wire.NewControl()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()
	p := &process{tenant: tenant, control: control, exited: make(chan struct{}), started: time.Now()}
	p.command = exec.Command(binary, wire.ChildArgument, string(settings))
	p.command.Env = []string{} // nil would pass on the node's secrets
	p.command.Stdin, p.command.Stderr = inherited, &p.stderr
	// In a group of its own, it is spared the Ctrl-C that asks the node to finish its work.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.command.Start(); err != nil {
		control.Close()
		return nil, err
	}
	return p, nil
}

// reap waits for the process to exit, and works out why it did.
func (p *process) reap(logger *slog.Logger) {
	err := p.command.Wait()
	p.control.Close()
	switch {
	case p.dismissed.Load():
		p.ending = endedByNode
		return
	case lastWordsOfMemory.Match(p.stderr):
		p.ending = ranOutOfMemory
	}
	logger.Warn("a DuckDB process died", "tenant", p.tenant, "error", err, "stderr", string(p.stderr))
}

// dial returns a connection on which the process has said that it is ready.
func (p *process) dial(ctx context.Context) (*wire.Conn, error) {
	conn, err := p.control.Dial()
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	_, _, err = conn.Receive()
	if !keep() {
		return nil, ctx.Err()
	}
	if err != nil {
		conn.Close()
		p.awaitExit()
		return nil, fmt.Errorf("its process exited: %w", err)
	}
	p.served.Store(true)
	return conn, nil
}

// stop asks the process to close its database and exit.
func (p *process) stop() {
	p.dismissed.Store(true)
	p.control.Close()
	go p.awaitExit()
}

func (p *process) kill() {
	p.dismissed.Store(true)
	_ = p.command.Process.Kill() // it may have exited already
	<-p.exited
}

// awaitExit is for a process that should be on its way out, and kills one that is not.
func (p *process) awaitExit() ending {
	select {
	case <-p.exited:
	case <-time.After(wire.Grace):
		p.kill()
	}
	return p.ending
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// head keeps the start of what is written to it, which is where a crash names its cause.
type head []byte

func (h *head) Write(text []byte) (int, error) {
	const size = 2048
	*h = append(*h, text[:min(len(text), size-len(*h))]...)
	return len(text), nil
}
