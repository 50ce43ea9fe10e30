//go:build cgo && (linux || darwin)

package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"qsched/executor/duckdb/internal/child"
	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// Available reports whether this build holds DuckDB.
const Available = true

const maxSuspects = 10_000

// ServeIfChild must be called first in main, and in TestMain. In a tenant's process it
// serves the node and exits; anywhere else it returns at once.
func ServeIfChild() {
	if len(os.Args) != 3 || os.Args[1] != wire.ChildArgument {
		return
	}
	if err := child.Serve(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Engine runs each tenant's statements on that tenant's own database.
type Engine struct {
	config Config
	pool   *pool
	// suspects were in flight when memory ran out or a process crashed.
	// Each runs alone next time, which shows whether it was the cause.
	suspects *lru.Cache[uuid.UUID, struct{}]
}

var _ schedule.Engine = (*Engine)(nil)

// Open starts no process: a tenant's first statement does.
func Open(config Config) (*Engine, error) {
	config, err := config.resolved()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make DuckDB's folder: %w", err)
	}
	binary, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the binary for DuckDB's processes: %w", err)
	}
	suspects, err := lru.New[uuid.UUID, struct{}](maxSuspects)
	if err != nil {
		return nil, err
	}
	return &Engine{config: config, pool: newPool(binary, config), suspects: suspects}, nil
}

// Run implements schedule.Engine.
func (e *Engine) Run(ctx context.Context, query schedule.Query, observer schedule.Observer) (int64, error) {
	statement, failure := render(query)
	if failure != nil {
		return 0, failure
	}
	lease, conn, failure := e.connect(ctx, query)
	if failure != nil {
		return 0, failure
	}
	defer e.pool.release(lease)
	defer conn.Close()
	if failure := observer.Sending(); failure != nil {
		return 0, failure
	}

	exchange := exchange{conn: conn, sink: observer}
	reply, err := exchange.run(ctx, statement.request)
	// The reason for a failure, and whether a write may have taken effect, are separate questions.
	uncertain := statement.request.Write && (reply.Error == nil || reply.Error.Uncertain)
	switch {
	case err != nil:
		failure = e.explainLoss(lease, query.Execution, exchange.abandoned != nil)
	case reply.Error == nil && exchange.complete:
		e.suspects.Remove(query.Execution)
		return reply.Rows, nil
	case reply.Error == nil: // it succeeded, but its result was abandoned
	case reply.Error.Code == schedule.CodeOutOfMemory:
		failure = e.outOfMemory(lease, query.Execution)
	default:
		failure = statement.failure(reply.Error)
	}
	if reply.Error != nil && reply.Error.Fatal {
		lease.process.kill()
	}
	outcome := *cmp.Or(exchange.abandoned, failure)
	outcome.Uncertain = uncertain
	return 0, &outcome
}

// connect returns once the tenant's process is ready for a statement.
func (e *Engine) connect(ctx context.Context, query schedule.Query) (*lease, *wire.Conn, *schedule.Failure) {
	for ctx.Err() == nil {
		lease, err := e.pool.acquire(ctx, query.Tenant, e.suspects.Contains(query.Execution))
		if err != nil {
			return nil, nil, e.unreachable(ctx, query.Tenant, err, nil)
		}
		conn, err := lease.process.dial(ctx)
		if err == nil {
			return lease, conn, nil
		}
		e.pool.release(lease)
		if !lease.process.hasExited() {
			return nil, nil, e.unreachable(ctx, query.Tenant, err, nil)
		}
		// A process that served until a moment ago is simply replaced.
		if !lease.process.served.Load() {
			return nil, nil, e.unreachable(ctx, query.Tenant, err, lease.process.stderr)
		}
	}
	return nil, nil, stopped()
}

// explainLoss says why a statement's process did not answer, once that process is gone.
func (e *Engine) explainLoss(lease *lease, execution uuid.UUID, abandoned bool) *schedule.Failure {
	if abandoned {
		lease.process.kill()
	}
	switch lease.process.awaitExit() {
	case endedByNode:
		return interrupted("the server had to end the tenant's DuckDB process")
	case ranOutOfMemory:
		return e.outOfMemory(lease, execution)
	}
	if lease.alone {
		return schedule.Failuref(schedule.Transient, schedule.CodeConnectionLost,
			"DuckDB crashed while it was running this statement alone; the server's log has the details")
	}
	e.suspects.Add(execution, struct{}{})
	return interrupted("the tenant's DuckDB process ended unexpectedly")
}

// outOfMemory blames a statement only if it had the process to itself,
// as the allocation that fails need not be the greedy one's.
func (e *Engine) outOfMemory(lease *lease, execution uuid.UUID) *schedule.Failure {
	e.suspects.Add(execution, struct{}{})
	e.pool.retire(lease.process) // its allocators keep what they have taken
	limit := humanize.IBytes(uint64(e.config.MemoryBytes))
	if lease.shared.Load() {
		return interrupted("the tenant's DuckDB statements together needed more than " + limit + " of memory")
	}
	kind := schedule.Transient // earlier statements may have left the process short, so a fresh one deserves a try
	if lease.alone {
		kind = schedule.Permanent
	}
	return schedule.Failuref(kind, schedule.CodeOutOfMemory,
		"the statement needs more than DuckDB may use: %s of memory, and %d times that in temporary files; "+
			"make it lighter, or raise %s", limit, child.SpillFactor, memorySetting)
}

func interrupted(why string) *schedule.Failure {
	return schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "%s", why)
}

func stopped() *schedule.Failure {
	return schedule.Failuref(schedule.Transient, schedule.CodeStopped, "the statement was stopped")
}

// Cancel has nothing to do, as a statement ends with the node that sent it.
func (*Engine) Cancel(context.Context, schedule.Query, string) error { return nil }

// Ping runs a statement on a database that belongs to no tenant.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.Run(ctx, schedule.Query{SQL: "SELECT 1", Access: schedule.Read}, schedule.Unobserved)
	return err
}

// CheckSession implements schedule.Engine.
func (*Engine) CheckSession(session schedule.Session) schedule.FieldErrors {
	var bad schedule.FieldErrors
	if session.Catalog != "" {
		bad.Addf("catalog", "DUCKDB gives each tenant one database; leave this out")
	}
	if len(session.Properties) > 0 {
		bad.Addf("sessionProperties", "DUCKDB has no session properties; leave this out")
	}
	return bad
}

// Close interrupts what is running, and returns once every process has exited.
func (e *Engine) Close() error {
	e.pool.close()
	return nil
}
