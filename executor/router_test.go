package executor_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/executor"
	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/netguard"
	"qsched/service/schedule"
	"qsched/service/secret"
)

// fixture is a router that may reach no private address unless it is trusted.
type fixture struct {
	*executor.Router
	t   *testing.T
	box *secret.Box
}

func newFixture(t *testing.T, defaults map[schedule.EngineType]executor.DefaultSource) fixture {
	t.Parallel()
	box, err := secret.NewBox(strings.Repeat("k", 32))
	must(t, err)
	router := executor.NewRouter(defaults, box, netguard.New(nil))
	t.Cleanup(func() { must(t, router.Close()) })
	return fixture{router, t, box}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// warehouse returns a tenant's source on a new database, and that database's name.
func (f fixture) warehouse(tenant schedule.TenantID, version int64) (*schedule.Source, string) {
	address, err := url.Parse(testenv.Postgres(f.t))
	must(f.t, err)
	address.Host = testenv.Proxy(f.t, address.Host).Addr
	return &schedule.Source{
		SourceKey: schedule.SourceKey{Tenant: tenant, Name: "warehouse"}, Engine: schedule.Postgres, MaxConcurrency: 2,
		SealedURL: f.box.Seal(string(tenant), address.String()), Trusted: true, UpdatedAt: time.Unix(version, 0),
	}, address.Path[1:]
}

// oneRow keeps a statement's last row, and calls sending, if it is set, before the statement is sent.
type oneRow struct {
	sending func()
	row     string
}

func (o *oneRow) Sending() *schedule.Failure {
	if o.sending != nil {
		o.sending()
	}
	return nil
}

func (*oneRow) Identified(string)                           {}
func (*oneRow) Columns([]schedule.Column) *schedule.Failure { return nil }

func (o *oneRow) Row(row []byte) *schedule.Failure {
	o.row = string(row)
	return nil
}

func (f fixture) wantDatabase(source *schedule.Source, want string, meanwhile func()) {
	f.t.Helper()
	observer := &oneRow{sending: meanwhile}
	if _, failure := f.Run(f.t.Context(), source, enginetest.Read("SELECT current_database()"), observer); failure != nil || observer.row != `["`+want+`"]` {
		f.t.Fatalf("ran on %s (%v), want %s", observer.row, failure, want)
	}
}

func (f fixture) wantFailure(source *schedule.Source, kind schedule.FailureKind, code string) {
	f.t.Helper()
	_, running := f.Run(f.t.Context(), source, enginetest.Read("SELECT 1"), &oneRow{})
	for _, failure := range []*schedule.Failure{running, f.Ping(f.t.Context(), source)} {
		if failure == nil || failure.Kind != kind || failure.Code != code {
			f.t.Errorf("got %#v, want %s", failure, code)
		}
	}
}

func (f fixture) wantDisconnected(database string) {
	f.t.Helper()
	db, err := sql.Open("pgx", testenv.Postgres(f.t))
	must(f.t, err)
	defer db.Close()
	testenv.Eventually(f.t, "its connections to close", 30*time.Second, func() bool {
		var open int
		must(f.t, db.QueryRow("SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND usename IS NOT NULL", database).Scan(&open))
		return open == 0
	})
}

func TestTenantsSourcesOfOneNameAreApart(t *testing.T) {
	f := newFixture(t, nil)
	acme, acmeDatabase := f.warehouse("acme", 1)
	globex, globexDatabase := f.warehouse("globex", 1)
	for range 2 {
		f.wantDatabase(acme, acmeDatabase, nil)
		f.wantDatabase(globex, globexDatabase, nil)
	}

	borrowed := *acme
	borrowed.Tenant = "initech"
	f.wantFailure(&borrowed, schedule.Permanent, schedule.CodeNoSource)
}

func TestEditedSourceTakesOverWithoutBreakingAStatement(t *testing.T) {
	f := newFixture(t, nil)
	old, oldDatabase := f.warehouse("acme", 1)
	edited, newDatabase := f.warehouse("acme", 2)

	f.wantDatabase(old, oldDatabase, func() { f.wantDatabase(edited, newDatabase, nil) })
	f.wantDisconnected(oldDatabase)
	f.wantDatabase(old, newDatabase, nil)

	must(t, f.Close())
	f.wantDisconnected(newDatabase)
}

func TestTrustEndsWithAnEdit(t *testing.T) {
	f := newFixture(t, nil)
	source, database := f.warehouse("acme", 1)
	f.wantDatabase(source, database, nil)
	source.Trusted, source.UpdatedAt = false, time.Unix(2, 0)
	f.wantFailure(source, schedule.Permanent, schedule.CodeAddressRefused)
}

func TestMissingSourceIsNeverSubstituted(t *testing.T) {
	f := newFixture(t, map[schedule.EngineType]executor.DefaultSource{schedule.DuckDB: {Engine: broken{}}})
	for _, name := range []schedule.SourceName{"deleted", "DUCKDB", schedule.DefaultSource(schedule.Trino)} {
		if _, ok := f.Default("acme", name); ok {
			t.Errorf("%s is taken for a default source", name)
		}
		f.wantFailure(&schedule.Source{SourceKey: schedule.SourceKey{Tenant: "acme", Name: name}}, schedule.Permanent, schedule.CodeNoSource)
	}
}

func TestDefaultSourceIsSharedUnlessPerTenant(t *testing.T) {
	f := newFixture(t, map[schedule.EngineType]executor.DefaultSource{
		schedule.Trino:  {Engine: broken{}, MaxConcurrency: 4},
		schedule.DuckDB: {Engine: broken{}, MaxConcurrency: 4, PerTenant: true},
	})
	for engine, shared := range map[schedule.EngineType]bool{schedule.Trino: true, schedule.DuckDB: false} {
		source, ok := f.Default("acme", schedule.DefaultSource(engine))
		if !ok || source.Engine != engine || source.Shared() != shared || source.MaxConcurrency != 4 {
			t.Fatalf("%s: got %+v", engine, source)
		}
		f.wantFailure(source, schedule.Transient, schedule.CodeInternal)
	}
}

// broken is an engine that returns plain errors, as no real one should.
type broken struct{ schedule.Engine }

func (broken) Run(context.Context, schedule.Query, schedule.Observer) (int64, error) {
	return 0, errors.ErrUnsupported
}
func (broken) Ping(context.Context) error { return errors.ErrUnsupported }
func (broken) Close() error               { return nil }

func TestCheckBlamesTheField(t *testing.T) {
	f := newFixture(t, nil)
	source, _ := f.warehouse("acme", 1)
	if bad := f.Check(source, schedule.Session{Schema: "sales"}); len(bad) > 0 {
		t.Errorf("a good session: %v", bad)
	}
	if bad := f.Check(source, schedule.Session{Catalog: "hive"}); !bad.Has("catalog") {
		t.Errorf("a catalog on PostgreSQL: %v", bad)
	}
	source.Engine = schedule.MySQL
	if bad := f.Check(source, schedule.Session{}); !bad.Has("url") {
		t.Errorf("a postgres:// URL for MySQL: %v", bad)
	}
}
