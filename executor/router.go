// Package executor routes each statement to the engine of its data source.
package executor

import (
	"context"
	"errors"
	"maps"
	"net"
	"sync"
	"time"

	"qsched/executor/sqldb"
	"qsched/executor/trino"
	"qsched/service/netguard"
	"qsched/service/schedule"
	"qsched/service/secret"
)

// DefaultSource is an engine that the operator gives to every tenant.
type DefaultSource struct {
	Engine         schedule.Engine
	MaxConcurrency int
	// PerTenant is set if each tenant has the engine to itself, and MaxConcurrency with it.
	PerTenant bool
}

// Router is the [schedule.Executor]. It opens tenants' sources on demand. Sources with the
// very same URL, credentials included, share their connections; the dispatcher holds each to its own limit.
type Router struct {
	defaults map[schedule.SourceName]DefaultSource
	box      *secret.Box
	guard    *netguard.Guard

	mu   sync.Mutex
	open map[address]*openSource
	// unsealed spares each run the decryption of its URL.
	unsealed map[address]*openSource
}

// address is all that decides where a source's connections go. Its URL is sealed or not, as its use says.
type address struct {
	engine  schedule.EngineType
	url     string
	trusted bool
}

type openSource struct {
	schedule.Engine
	users    int
	lastUsed time.Time
	// retired sources are closed by their last user.
	retired bool
}

// forgetAfter is how long an unused source stays open. Its idle connections close much sooner.
const forgetAfter = 10 * time.Minute

// NewRouter takes over the default engines, and closes them with itself.
func NewRouter(defaults map[schedule.EngineType]DefaultSource, box *secret.Box, guard *netguard.Guard) *Router {
	r := &Router{defaults: map[schedule.SourceName]DefaultSource{}, box: box, guard: guard, open: map[address]*openSource{}, unsealed: map[address]*openSource{}}
	for engine, source := range defaults {
		r.defaults[schedule.DefaultSource(engine)] = source
	}
	return r
}

// Direct dials an address that an operator gave.
var Direct netguard.DialFunc = new(net.Dialer).DialContext

// Default implements [schedule.Executor].
func (r *Router) Default(tenant schedule.TenantID, name schedule.SourceName) (*schedule.Source, bool) {
	source, ok := r.defaults[name]
	if !ok {
		return nil, false
	}
	if !source.PerTenant {
		tenant = ""
	}
	return &schedule.Source{
		SourceKey: schedule.SourceKey{Tenant: tenant, Name: name},
		Engine:    schedule.EngineType(name.Label()), MaxConcurrency: source.MaxConcurrency,
	}, true
}

// Run implements [schedule.Executor].
func (r *Router) Run(ctx context.Context, source *schedule.Source, query schedule.Query, observer schedule.Observer) (rows int64, failure *schedule.Failure) {
	failure = r.use(source, func(engine schedule.Engine) (err error) {
		rows, err = engine.Run(ctx, query, observer)
		return err
	})
	return rows, failure
}

// Cancel implements [schedule.Executor].
func (r *Router) Cancel(ctx context.Context, source *schedule.Source, query schedule.Query, engineQueryID string) error {
	if failure := r.use(source, func(engine schedule.Engine) error { return engine.Cancel(ctx, query, engineQueryID) }); failure != nil {
		return failure
	}
	return nil
}

// Ping implements [schedule.Executor].
func (r *Router) Ping(ctx context.Context, source *schedule.Source) *schedule.Failure {
	return r.use(source, func(engine schedule.Engine) error { return engine.Ping(ctx) })
}

// Check implements [schedule.Executor].
func (r *Router) Check(source *schedule.Source, session schedule.Session) (bad schedule.FieldErrors) {
	if fixed, ok := r.defaults[source.Name]; ok {
		return fixed.Engine.CheckSession(session)
	}
	opened, err := r.acquire(source)
	if err != nil {
		bad.Addf("url", "%v", err)
		return bad
	}
	defer r.release(opened)
	return opened.CheckSession(session)
}

// Close closes every engine.
func (r *Router) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retire(func(*openSource) bool { return true })
	for _, source := range r.defaults {
		err = errors.Join(err, source.Engine.Close())
	}
	return err
}

func (r *Router) use(source *schedule.Source, work func(schedule.Engine) error) *schedule.Failure {
	if fixed, ok := r.defaults[source.Name]; ok {
		return asFailure(work(fixed.Engine))
	}
	if source.Engine == "" {
		return schedule.Failuref(schedule.Permanent, schedule.CodeNoSource, "the source %s has been deleted, or is not configured on this node", source.Name.Label())
	}
	opened, err := r.acquire(source)
	if err != nil {
		return schedule.Failuref(schedule.Permanent, schedule.CodeNoSource, "the source %s cannot be used: %v", source.Name, err)
	}
	defer r.release(opened)
	return asFailure(work(opened))
}

func asFailure(err error) *schedule.Failure {
	if failure, ok := errors.AsType[*schedule.Failure](err); ok || err == nil {
		return failure
	}
	return schedule.Failuref(schedule.Transient, schedule.CodeInternal, "%v", err)
}

func (r *Router) acquire(source *schedule.Source) (*openSource, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sealed := address{source.Engine, source.SealedURL, source.Trusted}
	if r.unsealed[sealed] == nil {
		url, err := r.box.Open(string(source.Tenant), source.SealedURL)
		if err != nil {
			return nil, err
		}
		plain := address{source.Engine, url, source.Trusted}
		if r.open[plain] == nil {
			r.retire(func(s *openSource) bool { return s.users == 0 && time.Since(s.lastUsed) > forgetAfter })
			engine, err := r.openEngine(plain)
			if err != nil {
				return nil, err
			}
			r.open[plain] = &openSource{Engine: engine}
		}
		r.unsealed[sealed] = r.open[plain]
	}
	opened := r.unsealed[sealed]
	opened.users++
	return opened, nil
}

func (r *Router) release(source *openSource) {
	r.mu.Lock()
	defer r.mu.Unlock()
	source.users--
	source.lastUsed = time.Now()
	source.closeIfDone()
}

func (r *Router) retire(match func(*openSource) bool) {
	for at, source := range r.open {
		if match(source) {
			delete(r.open, at)
			source.retired = true
			source.closeIfDone()
		}
	}
	maps.DeleteFunc(r.unsealed, func(_ address, source *openSource) bool { return source.retired })
}

func (s *openSource) closeIfDone() {
	if s.retired && s.users == 0 {
		go s.Close()
	}
}

// maxConnections is above any number of workers. Connections are made only as statements need them.
const maxConnections = 1 << 14

func (r *Router) openEngine(at address) (schedule.Engine, error) {
	dial := r.guard.DialContext
	if at.trusted {
		dial = Direct
	}
	database := sqldb.Config{URL: at.url, MaxConnections: maxConnections, Dial: dial}
	switch at.engine {
	case schedule.Trino:
		return trino.Open(trino.Config{URL: at.url, Dial: dial, Trusted: at.trusted})
	case schedule.Postgres:
		return sqldb.OpenPostgres(database)
	case schedule.MySQL:
		return sqldb.OpenMySQL(database)
	default:
		return nil, errors.New("a data source must be TRINO, POSTGRES or MYSQL")
	}
}
