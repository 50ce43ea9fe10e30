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
	// latest spares each run the decryption of its source's URL.
	latest map[schedule.SourceKey]route
}

// address is all that decides where a source's connections go.
type address struct {
	engine  schedule.EngineType
	url     string
	trusted bool
}

type route struct {
	savedAt time.Time
	to      *openSource
}

type openSource struct {
	schedule.Engine
	// routes counts the sources that lead here, and users the statements.
	routes, users int
	lastUsed      time.Time
	// retired sources are closed by their last user.
	retired bool
}

// forgetAfter is how long an unused source stays open. Its idle connections close much sooner.
const forgetAfter = 10 * time.Minute

// NewRouter takes over the default engines, and closes them with itself.
func NewRouter(defaults map[schedule.EngineType]DefaultSource, box *secret.Box, guard *netguard.Guard) *Router {
	r := &Router{defaults: map[schedule.SourceName]DefaultSource{}, box: box, guard: guard, open: map[address]*openSource{}, latest: map[schedule.SourceKey]route{}}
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

// Check implements [schedule.Executor]. It keeps nothing, as the source may never be saved.
func (r *Router) Check(source *schedule.Source, session schedule.Session) (bad schedule.FieldErrors) {
	if fixed, ok := r.defaults[source.Name]; ok {
		return fixed.Engine.CheckSession(session)
	}
	at, err := r.unseal(source)
	var engine schedule.Engine
	if err == nil {
		engine, err = r.openEngine(at)
	}
	if err != nil {
		bad.Addf("url", "%v", err)
		return bad
	}
	defer engine.Close()
	return engine.CheckSession(session)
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
	// A run that was claimed before an edit uses the edited source, so that two versions do not take turns.
	if latest, ok := r.latest[source.SourceKey]; !ok || latest.savedAt.Before(source.UpdatedAt) {
		plain, err := r.unseal(source)
		if err != nil {
			return nil, err
		}
		if r.open[plain] == nil {
			r.retire(func(s *openSource) bool { return s.users == 0 && time.Since(s.lastUsed) > forgetAfter })
			engine, err := r.openEngine(plain)
			if err != nil {
				return nil, err
			}
			r.open[plain] = &openSource{Engine: engine}
		}
		r.reroute(source.SourceKey, route{source.UpdatedAt, r.open[plain]})
	}
	opened := r.latest[source.SourceKey].to
	opened.users++
	return opened, nil
}

// reroute closes what an edited source leaves behind, unless other sources go there too.
func (r *Router) reroute(source schedule.SourceKey, to route) {
	old := r.latest[source].to
	r.latest[source] = to
	if to.to.routes++; old != nil {
		old.routes--
		r.retire(func(s *openSource) bool { return s.routes == 0 })
	}
}

func (r *Router) unseal(source *schedule.Source) (address, error) {
	url, err := r.box.Open(string(source.Tenant), source.SealedURL)
	return address{source.Engine, url, source.Trusted}, err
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
	maps.DeleteFunc(r.latest, func(_ schedule.SourceKey, latest route) bool { return latest.to.retired })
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
