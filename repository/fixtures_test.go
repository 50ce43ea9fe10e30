package repository_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"

	"qsched/repository"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const (
	acme   schedule.TenantID = "acme"
	globex schedule.TenantID = "globex"

	// awkward is text that quoting, arrays and JSON could each spoil.
	awkward = "it's \"ünï\" \\ {a,b} ? $1 % _ NULL 🙂\n\t<&>"
	// many is a limit that no test reaches.
	many = 1000
)

// origin is when fixtures are made. Its microseconds must survive storage.
var origin = time.Date(2024, 3, 1, 9, 0, 0, 123456000, time.UTC)

func minutes(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }

// fixture is an empty database, with the means to fill it as the product does.
type fixture struct {
	*repository.Store
	t *testing.T
	// driver and address reach the database directly.
	driver, address string
	// now is the time at which changes are made.
	now time.Time
}

func onBothDatabases(t *testing.T, test func(f *fixture)) {
	t.Helper()
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(newFixture(t, "sqlite", filepath.Join(t.TempDir(), "state.db"))) })
	t.Run("PostgreSQL", func(t *testing.T) { test(newFixture(t, "pgx", testenv.Postgres(t))) })
}

func newFixture(t *testing.T, driver, address string) *fixture {
	f := &fixture{t: t, driver: driver, address: address, now: origin}
	f.Store = must(f.open())
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) open() (*repository.Store, error) {
	if f.driver == "sqlite" {
		return repository.OpenSQLite(f.t.Context(), f.address)
	}
	return repository.OpenPostgres(f.t.Context(), f.address, 4)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) wantCode(what string, err error, want schedule.Code) {
	f.t.Helper()
	if got := schedule.CodeOf(err); got != want {
		f.t.Errorf("%s: got %q (%v), want %q", what, got, err, want)
	}
}

func equal[T any](f *fixture, what string, got, want T) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(schedule.Run{}, "PreparedOn")); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func sameSet[T comparable](f *fixture, what string, got []T, want ...T) {
	f.t.Helper()
	count := func(items []T) map[T]int {
		counts := map[T]int{}
		for _, item := range items {
			counts[item]++
		}
		return counts
	}
	equal(f, what, count(got), count(want))
}

func each[T, U any](items []T, field func(T) U) (fields []U) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}

func runID(r *schedule.Run) uuid.UUID             { return r.ID }
func executionID(e *schedule.Execution) uuid.UUID { return e.ID }
func scheduleName(s *schedule.Schedule) string    { return s.Name }

type unheard struct{}

func (unheard) Announce([]schedule.Timer, map[schedule.Signal]bool) {}

func (f *fixture) try(decide func(schedule.Store, *schedule.Changes) error) error {
	ledger := schedule.Ledger{Store: f.Store, Announcer: unheard{}, Limits: schedule.DefaultLimits}
	return ledger.Apply(f.t.Context(), func(tx schedule.Store, changes *schedule.Changes) error {
		changes.Now = f.now
		return decide(tx, changes)
	})
}

func (f *fixture) tryChange(id uuid.UUID, decide func(*schedule.Changes, *schedule.Schedule)) error {
	return f.try(func(tx schedule.Store, changes *schedule.Changes) error {
		locked, err := tx.LockSchedules(f.t.Context(), []uuid.UUID{id})
		if err == nil {
			decide(changes, locked[0])
		}
		return err
	})
}

func (f *fixture) change(s *schedule.Schedule, decide func(*schedule.Changes, *schedule.Schedule)) {
	f.t.Helper()
	f.check(f.tryChange(s.ID, decide))
}

// option changes a definition.
type option func(*schedule.Definition)

func serial(d *schedule.Definition) { d.Policy.Overlap = schedule.OverlapQueue }

// define returns a definition with a slot each minute after the origin, whose runs do not wait for each other.
func define(name string, options ...option) *schedule.Definition {
	d := &schedule.Definition{
		Name: name, Owner: schedule.User{ID: "owner", Email: "owner@example.com"},
		Statement: schedule.Statement{SQL: "SELECT 1", Engine: schedule.Trino, Access: schedule.Read},
		Timing:    schedule.Timing{Type: schedule.Interval, Zone: "UTC", IntervalSeconds: 60, Anchor: minutes(1)},
		Policy:    schedule.Policy{CatchUp: schedule.CatchUpAll, Overlap: schedule.OverlapAllow, Priority: 5, RetryDelaySeconds: 30, RetryBackoff: 1},
		Results:   schedule.ResultPolicy{Store: true, RetentionDays: 1},
	}
	for _, change := range options {
		change(d)
	}
	return d
}

func (f *fixture) tryCreate(tenant schedule.TenantID, name string, options ...option) (s *schedule.Schedule, err error) {
	err = f.try(func(_ schedule.Store, changes *schedule.Changes) error {
		s = changes.Create(tenant, define(name, options...), "owner", false)
		return nil
	})
	return s, err
}

func (f *fixture) create(tenant schedule.TenantID, name string, options ...option) *schedule.Schedule {
	return must(f.tryCreate(tenant, name, options...))
}

func (f *fixture) reread(s *schedule.Schedule) *schedule.Schedule {
	return must(f.Schedule(f.t.Context(), s.Tenant, s.ID))
}

func (f *fixture) used(tenant schedule.TenantID) schedule.Amounts {
	return must(f.Tenants(f.t.Context(), tenant))[tenant].Used
}

// trigger adds a run whose scheduled time is so many minutes after the origin.
func (f *fixture) trigger(s *schedule.Schedule, minute int) (run *schedule.Run) {
	f.now = minutes(minute)
	f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { run = c.Trigger(s) })
	return run
}

func lineOf(tenant schedule.TenantID) schedule.Line {
	return schedule.Line{Tenant: tenant, Source: schedule.DefaultSource(schedule.Trino)}
}

// lapsed is the length of a lease that has run out as soon as it is taken.
const lapsed = -time.Minute

func lease(length time.Duration) schedule.Lease {
	return schedule.Lease{Token: uuid.New(), Length: length}
}

func (f *fixture) claim(tenant schedule.TenantID, count int, length time.Duration) []*schedule.Run {
	return must(f.ClaimRuns(f.t.Context(), map[schedule.Line]int{lineOf(tenant): count}, lease(length)))[lineOf(tenant)]
}

// finish records an attempt that ends now.
func (f *fixture) finish(run *schedule.Run, result *schedule.ResultData, failure *schedule.Failure) {
	f.t.Helper()
	attempt := schedule.Attempt{Node: "node", StartedAt: f.now, FinishedAt: f.now, Error: failure}
	f.check(f.tryChange(run.Schedule, func(c *schedule.Changes, s *schedule.Schedule) {
		c.Finish(s, run, schedule.Outcome{Attempt: attempt, Yield: schedule.Yield{Result: result}})
	}))
}

// ran takes a run from its trigger to the end of its first attempt. The tenant must have no other run ready.
func (f *fixture) ran(s *schedule.Schedule, minute int, result *schedule.ResultData, failure *schedule.Failure) *schedule.Run {
	f.trigger(s, minute)
	run := f.claim(s.Tenant, 1, time.Hour)[0]
	f.finish(run, result, failure)
	return run
}

func (f *fixture) history(s *schedule.Schedule) []uuid.UUID {
	return each(must(f.Executions(f.t.Context(), s.Tenant, schedule.ExecutionFilter{Schedule: s.ID}, many)), executionID)
}

func inline(text string) *schedule.ResultData {
	return &schedule.ResultData{Inline: []byte(text), Size: int64(len(text))}
}

var (
	busy    = schedule.Failuref(schedule.Transient, "BUSY", "try again")
	refused = schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "connection refused")
)

func mailsFailures(d *schedule.Definition) { d.Notify.OnFailure = true }
