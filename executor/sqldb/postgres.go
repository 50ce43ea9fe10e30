package sqldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

const (
	maxIdleTime = time.Minute
	// maxLifetime lets a busy source notice a failover, or a change to its role.
	maxLifetime = 30 * time.Minute

	maxFamiliarStatements = 100_000
	maxRememberedTypes    = 4096
)

var postgresURL = urlForm{
	schemes:     []string{"postgres", "postgresql"},
	defaultPort: "5432",
	options:     []string{"application_name", "channel_binding", "sslmode", "sslrootcert"},
}

var (
	pgDuration = valueForm{regexp.MustCompile(`^[0-9]{1,10} ?(ms|s|min|h|d)?$`), "a time such as 500ms, 30s or 5min"}
	pgMemory   = valueForm{regexp.MustCompile(`^[0-9]{1,10} ?(kB|MB|GB)?$`), "a size such as 512kB, 64MB or 1GB"}
)

var postgresDialect = dialect{syntax: sqltext.Postgres, properties: map[string]valueForm{
	"enable_hashjoin":                 onOrOff,
	"enable_mergejoin":                onOrOff,
	"enable_nestloop":                 onOrOff,
	"enable_seqscan":                  onOrOff,
	"jit":                             onOrOff,
	"lock_timeout":                    pgDuration,
	"maintenance_work_mem":            pgMemory,
	"max_parallel_workers_per_gather": wholeNumber,
	"statement_timeout":               pgDuration,
	"work_mem":                        pgMemory,
}}

// Postgres is the schedule.Engine for one PostgreSQL database.
type Postgres struct {
	dialect
	config      *pgconn.Config
	pool        *puddle.Pool[*pgConn]
	stopReaping context.CancelFunc
	// familiar holds the hashes of reads whose columns all have built-in types, so that they
	// need not be described before they run. The value is pgRun.stringsAreText.
	familiar     *lru.Cache[uint64, bool]
	builtInTypes *lru.Cache[pgTypeID, pgType]
}

// OpenPostgres checks the URL, without contacting the server. Its errors are fit to show to the tenant.
func OpenPostgres(config Config) (*Postgres, error) {
	connConfig, err := postgresConfig(config)
	if err != nil {
		return nil, err
	}
	p := &Postgres{dialect: postgresDialect, config: connConfig}
	// lru.New refuses only a size below 1.
	p.familiar, _ = lru.New[uint64, bool](maxFamiliarStatements)
	p.builtInTypes, _ = lru.New[pgTypeID, pgType](maxRememberedTypes)
	p.pool, err = puddle.NewPool(&puddle.Config[*pgConn]{
		Constructor: p.connect,
		Destructor:  (*pgConn).close,
		MaxSize:     int32(min(config.MaxConnections, math.MaxInt32)),
	})
	if err != nil {
		return nil, errNoConnections
	}
	var open context.Context
	open, p.stopReaping = context.WithCancel(context.Background())
	go p.reap(open)
	return p, nil
}

// blankSettings outranks each PG* variable and default file that postgresConfig does not overwrite.
const blankSettings = `host=none port=5432 user=none password=none connect_timeout=0 sslmode=disable sslcertmode=disable
	sslrootcert='' sslnegotiation=postgres target_session_attrs=any require_auth='' channel_binding=prefer
	min_protocol_version=3.0 max_protocol_version=3.0`

func postgresConfig(config Config) (*pgconn.Config, error) {
	s, err := postgresURL.parse(config.URL)
	if err != nil {
		return nil, err
	}
	c, err := pgconn.ParseConfig(blankSettings)
	if err != nil {
		return nil, errors.New("PostgreSQL sources cannot be used while this node's PGSERVICE names an unreadable service")
	}
	c.ChannelBinding = strings.ToLower(cmp.Or(s.options["channel_binding"], "prefer"))
	if !slices.Contains([]string{"disable", "prefer", "require"}, c.ChannelBinding) {
		return nil, errors.New("channel_binding must be disable, prefer or require")
	}
	c.Host, c.Port, c.User, c.Password, c.Database, c.TLSConfig = s.host, s.port, s.user, s.password, s.database, s.tls
	if s.optional {
		c.Fallbacks = []*pgconn.FallbackConfig{{Host: s.host, Port: s.port}}
	}
	c.RuntimeParams = map[string]string{"client_encoding": "UTF8", "application_name": cmp.Or(s.options["application_name"], "qsched")}
	c.MaxProtocolMessageBodyLen = maxRowBytes
	c.DialFunc = config.Dial
	c.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil } // Dial resolves it
	return c, nil
}

// Run implements schedule.Engine.
func (p *Postgres) Run(ctx context.Context, query schedule.Query, observer schedule.Observer) (int64, error) {
	run := pgRun{engine: p, query: query, watch: watch{ctx: ctx, observer: observer}}
	if failure := run.prepare(); failure != nil {
		return 0, failure
	}
	for {
		pooled, err := p.pool.Acquire(ctx)
		if errors.Is(err, puddle.ErrClosedPool) {
			return 0, schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "the data source was closed before the statement began")
		}
		if err != nil {
			return 0, pgConnectFailure(ctx, err)
		}
		failure := run.attempt(pooled.Value())
		release(pooled)
		if failure == nil {
			return run.rows, nil
		}
		if !run.again {
			return 0, failure
		}
	}
}

// release returns a connection to the pool only if it is as good as new.
func release(pooled *puddle.Resource[*pgConn]) {
	conn := pooled.Value()
	if conn.retired || time.Since(pooled.CreationTime()) > maxLifetime || conn.dirty && conn.reset() != nil {
		pooled.Destroy()
		return
	}
	conn.reused = true
	pooled.Release()
}

// Cancel implements schedule.Engine. An id names a server process and the moment that it started, or behind
// a pooler is the run's mark. A connection whose id was given out runs no later statement, so none can be hit by mistake.
func (p *Postgres) Cancel(ctx context.Context, _ schedule.Query, engineQueryID string) error {
	return p.runAside(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE "+backendID+" = $1 OR strpos(application_name, $1 || ' ') = 1",
		engineQueryID)
}

// Ping implements schedule.Engine.
func (p *Postgres) Ping(ctx context.Context) error { return p.runAside(ctx, "SELECT 1") }

// runAside uses a connection of its own, so that a full pool does not hold it up.
func (p *Postgres) runAside(ctx context.Context, sql string, arguments ...string) error {
	conn, err := p.connect(ctx)
	if err == nil {
		defer conn.close()
		limited, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err = conn.value(&watch{ctx: limited}, sql, arguments...)
	}
	if err != nil {
		return pgConnectFailure(ctx, err)
	}
	return nil
}

// Close implements schedule.Engine. It waits for the statements that are running.
func (p *Postgres) Close() error {
	p.stopReaping()
	p.pool.Close()
	return nil
}

func (p *Postgres) reap(open context.Context) {
	for ticks := time.Tick(maxIdleTime / 4); ; {
		select {
		case <-open.Done():
			return
		case <-ticks:
			p.closeIdle(maxIdleTime)
		}
	}
}

func (p *Postgres) closeIdle(longerThan time.Duration) {
	for _, pooled := range p.pool.AcquireAllIdle() {
		if pooled.IdleDuration() > longerThan {
			pooled.Destroy()
		} else {
			pooled.ReleaseUnused()
		}
	}
}

func (p *Postgres) connect(ctx context.Context) (*pgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	driver, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	conn := &pgConn{driver: driver, wire: driver.Frontend()}
	_ = driver.Conn().SetReadDeadline(time.Now()) // the first of those that pgConn.receive renews
	if err := conn.setUp(&watch{ctx: ctx}); err != nil {
		conn.close()
		return nil, fmt.Errorf("set up the connection: %w", err)
	}
	return conn, nil
}
