package scheduling_test

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"qsched/repository"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// yard is a store with no dispatcher, so that runs stay as a test leaves them.
type yard struct {
	*scheduling.Service
	t      *testing.T
	viewer schedule.Caller
}

type silence struct{}

func (silence) Announce([]schedule.Timer, map[schedule.Signal]bool) {}

func inBothYards(t *testing.T, test func(y yard)) {
	t.Parallel()
	for name, open := range map[string]func(t *testing.T) (*repository.Store, error){
		"SQLite": func(t *testing.T) (*repository.Store, error) {
			return repository.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "state.db"))
		},
		"PostgreSQL": func(t *testing.T) (*repository.Store, error) {
			return repository.OpenPostgres(t.Context(), testenv.Postgres(t), 4)
		},
	} {
		t.Run(name, func(t *testing.T) {
			store, err := open(t)
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			ledger := schedule.Ledger{Store: store, Announcer: silence{}, Limits: schedule.DefaultLimits}
			test(yard{scheduling.New(scheduling.Config{Ledger: ledger}), t, schedule.Caller{Tenant: "acme", Role: schedule.Viewer}})
		})
	}
}

func (y yard) check(err error) {
	y.t.Helper()
	if err != nil {
		y.t.Fatal(err)
	}
}

func same[T any](y yard, what string, got, want T) {
	y.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		y.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// at makes changes as if so long ago.
func (y yard) at(ago time.Duration, decide func(*schedule.Changes)) {
	y.t.Helper()
	y.check(y.Apply(y.t.Context(), func(_ schedule.Store, c *schedule.Changes) error {
		c.Now = c.Now.Add(-ago)
		decide(c)
		return nil
	}))
}

func defined(name string, timing schedule.Timing) *schedule.Definition {
	timing.Zone = "UTC"
	return &schedule.Definition{
		Name: name, Owner: schedule.User{ID: "owner"}, Timing: timing,
		Statement: schedule.Statement{SQL: "SELECT 1", Engine: schedule.DuckDB, Access: schedule.Read},
		Policy:    schedule.Policy{CatchUp: schedule.CatchUpLatest, Overlap: schedule.OverlapAllow, Priority: 5, DisableAfterFailures: 2},
	}
}

func every(interval, first time.Duration) schedule.Timing {
	return schedule.Timing{Type: schedule.Interval, IntervalMs: interval.Milliseconds(), Anchor: schedule.Now().Add(first)}
}

const year = 365 * 24 * time.Hour

func (y yard) create(tenant schedule.TenantID, ago time.Duration, d *schedule.Definition) (s *schedule.Schedule) {
	y.at(ago, func(c *schedule.Changes) { s = c.Create(tenant, d, "owner", false) })
	return s
}

func (y yard) run(s *schedule.Schedule, failure *schedule.Failure) (run *schedule.Run) {
	y.at(0, func(c *schedule.Changes) { run = c.Trigger(s) })
	y.at(0, func(c *schedule.Changes) {
		c.Finish(s, run, schedule.Outcome{Attempt: schedule.Attempt{StartedAt: c.Now, FinishedAt: c.Now, Error: failure}})
	})
	return run
}

func (y yard) overview() scheduling.Overview {
	y.t.Helper()
	overview, err := y.Overview(y.t.Context(), y.viewer)
	y.check(err)
	return overview
}

func described[T any](items []T, describe func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, describe(item))
	}
	return texts
}

var noSuchTable = schedule.Failuref(schedule.Permanent, "TABLE_NOT_FOUND", "no such table")

func TestOverviewShowsWhatIsFailing(t *testing.T) {
	inBothYards(t, func(y yard) {
		same(y, "an empty tenant's schedules", y.overview().Schedules, 0)
		made := map[string]*schedule.Schedule{}
		for _, name := range []string{"disabled", "recovered", "paused", "deleted", "failing"} {
			made[name] = y.create("acme", 0, defined(name, every(year, year)))
			y.run(made[name], noSuchTable)
		}
		y.run(y.create("acme2", 0, defined("another's", every(year, year))), noSuchTable)
		y.run(made["disabled"], noSuchTable)
		y.run(made["recovered"], nil)
		y.at(0, func(c *schedule.Changes) {
			y.check(c.Halt(made["paused"], schedule.Paused, ""))
			c.Delete(made["deleted"])
		})

		got := y.overview()
		same(y, "statuses", got.ByStatus, map[schedule.Status]int64{schedule.Active: 2, schedule.Paused: 1, schedule.Disabled: 1})
		same(y, "counts", []int64{got.Schedules, got.Failing.Count}, []int64{4, 2})
		same(y, "failing", described(got.Failing.Items, func(f scheduling.FailingSchedule) string {
			return fmt.Sprintln(f.ScheduleName, f.Status, f.ConsecutiveFailures, f.LastFailure.Error.Message)
		}), []string{"disabled DISABLED 2 no such table\n", "failing ACTIVE 1 no such table\n"})

		_, err := y.Overview(y.t.Context(), schedule.Caller{Tenant: "acme"})
		same(y, "with no role", schedule.CodeOf(err), schedule.Forbidden)
	})
}

// fire makes a schedule whose slot came so long ago, and was given its run then.
func (y yard) fire(tenant schedule.TenantID, name string, ago time.Duration, deadlineSeconds int) *schedule.Schedule {
	d := defined(name, every(year, -ago))
	d.Notify.DeadlineSeconds = deadlineSeconds
	s := y.create(tenant, 2*ago, d)
	y.at(ago, func(c *schedule.Changes) {
		c.Fire(s, schedule.Allowance{Slots: 1})
		backdate(c.Added[0])
	})
	return s
}

// backdate has a run seem to be made at its slot, as an id starts with the time of its making.
func backdate(run *schedule.Run) {
	binary.BigEndian.PutUint32(run.ID[:], uint32(run.ScheduledAt.UnixMilli()>>16))
}

func TestOverviewShowsWhatIsLateAndRunning(t *testing.T) {
	inBothYards(t, func(y yard) {
		for _, tenant := range []schedule.TenantID{"acme", "acme2"} {
			for name, deadline := range map[string]int{"slow": 60, "in time": 3600} {
				s := y.fire(tenant, name, 10*time.Minute, deadline)
				line := schedule.Line{Tenant: tenant, Source: s.Statement.Source()}
				claimed, err := y.Store.ClaimRuns(y.t.Context(), map[schedule.Line]int{line: 1}, schedule.Lease{Token: uuid.New(), Length: time.Hour})
				y.check(err)
				y.at(time.Duration(deadline)*time.Second, func(c *schedule.Changes) { c.Begin(s, claimed[line][0], schedule.Attempt{StartedAt: c.Now}) })
			}
			y.fire(tenant, "waiting", 5*time.Minute, 0)
			y.create(tenant, time.Hour, defined("overdue", every(year, -20*time.Minute)))
			triggered := y.create(tenant, 0, defined("just triggered", every(year, year)))
			y.at(0, func(c *schedule.Changes) { c.Trigger(triggered) })
		}

		got := y.overview()
		same(y, "late", described(got.Late.Items, func(run scheduling.LateRun) string { return run.ScheduleName + " " + string(run.Why) }),
			[]string{"overdue OVERDUE", "slow PAST_DEADLINE", "waiting WAITING"})
		same(y, "running", described(got.Running.Items, func(e scheduling.NamedExecution) string { return e.ScheduleName }), []string{"in time", "slow"})
	})
}

func TestWaitingWorkflowIsRunning(t *testing.T) {
	inBothYards(t, func(y yard) {
		for _, tenant := range []schedule.TenantID{"acme", "acme 2"} {
			for _, stage := range []schedule.Stage{schedule.Delayed, schedule.Ready} {
				d := defined(fmt.Sprint("at stage ", stage), every(year, year))
				d.Statement = schedule.Statement{Engine: schedule.Workflows, Access: schedule.Read}
				s := y.create(tenant, time.Hour, d)
				y.at(time.Hour, func(c *schedule.Changes) {
					run := c.Trigger(s)
					backdate(run)
					run.Status, run.Attempts = schedule.Running, []schedule.Attempt{{StartedAt: c.Now}}
					run.Stage, run.ReadyAt = stage, c.Now.Add(year)
				})
				y.at(0, func(c *schedule.Changes) { c.Trigger(s) })
			}
		}
		listed, err := y.Executions(y.t.Context(), y.viewer, scheduling.ExecutionSearch{Status: "RUNNING"}, scheduling.Paging{})
		y.check(err)
		got := y.overview()
		same(y, "those listed, running and late", []int64{int64(len(listed.Items)), got.Running.Count, got.Late.Count}, []int64{2, 2, 0})
	})
}

func TestPreparedRunIsStillToCome(t *testing.T) {
	inBothYards(t, func(y yard) {
		y.create("acme", 0, defined("later", every(year, time.Hour)))
		s := y.create("acme", 0, defined("prepared", every(year, 9*time.Second)))
		y.at(0, func(c *schedule.Changes) {
			c.Reservation = schedule.Reservation{Token: uuid.New(), Wants: func(schedule.Line) bool { return true }}
			c.Fire(s, schedule.Allowance{})
		})

		got := y.overview()
		outcomes, err := y.RecentOutcomes(y.t.Context(), y.viewer, []uuid.UUID{s.ID})
		y.check(err)
		if time.Now().After(s.Timing.Anchor) {
			y.t.Skip("the machine stalled past the slot")
		}
		same(y, "next", described(got.Next, func(run scheduling.UpcomingRun) string { return run.ScheduleName }), []string{"prepared", "later"})
		same(y, "its slot", time.Time(got.Next[0].ScheduledAt), s.LastSlot)
		same(y, "the load, and the outcomes", []int{int(got.Load.Total), len(outcomes)}, []int{2, 0})
	})
}

func TestLoadCountsEverySlot(t *testing.T) {
	inBothYards(t, func(y yard) {
		soon := schedule.Now().Add(time.Hour)
		y.check(y.Store.AddCalendar(y.t.Context(), &schedule.Calendar{
			Tenant: "acme", Name: "closed", Dates: schedule.Dates{soon.Format(time.DateOnly)}, CreatedAt: soon, UpdatedAt: soon,
		}))
		var made []*schedule.Schedule
		for i, timing := range []schedule.Timing{
			every(1700*time.Millisecond, time.Hour),
			{Type: schedule.Cron, Cron: "*/20 * * * * *", Start: soon},
			{Type: schedule.Cron, Cron: "*/20 * * * * *", Start: soon, End: soon.Add(100 * time.Minute)},
			{Type: schedule.Cron, Cron: "*/20 * * * * *", Start: soon, MaxRuns: 77},
			{Type: schedule.Cron, Cron: "*/5 * * * *", Start: soon, Calendar: "closed"},
			{Type: schedule.Once, Start: soon},
			{Type: schedule.Once, Start: soon.Add(year)},
		} {
			made = append(made, y.create("acme", 0, defined(fmt.Sprint(i), timing)))
		}

		got := y.overview().Load
		want, start := make([]int64, len(got.Buckets)), time.Time(got.Buckets[0].Start)
		for _, s := range made {
			table, err := s.Timetable()
			y.check(err)
			for slot, n := s.NextSlot, int64(0); !slot.IsZero() && slot.Sub(start) < 24*time.Hour && (s.Timing.MaxRuns == 0 || n < s.Timing.MaxRuns); n++ {
				if s.Timing.Calendar == "" || slot.Day() != soon.Day() {
					want[slot.Sub(start)/(15*time.Minute)]++
				}
				slot, _ = table.Next(slot)
			}
		}
		for i, bucket := range got.Buckets {
			same(y, "the runs from "+bucket.Start.String(), bucket.Runs, want[i])
		}
		same(y, "the sample", got.SampledFrom, 0)
	})
}

func TestLargeTenantsLoadIsEstimated(t *testing.T) {
	inBothYards(t, func(y yard) {
		// The one frequent schedule is as much as the rest together, and a sample alone would miss it or multiply it.
		frequent := every(time.Second, 10*time.Minute)
		frequent.MaxRuns = 3000
		y.at(0, func(c *schedule.Changes) {
			c.Create("acme", defined("frequent", frequent), "owner", false)
			for i := range 3000 {
				c.Create("acme", defined(fmt.Sprint(i), every(year, time.Hour+time.Duration(i)*time.Second)), "owner", false)
			}
		})
		got := y.overview().Load
		if got.SampledFrom < 1000 || got.Total < 5990 || got.Total > 6010 {
			y.t.Errorf("%d runs were estimated from %d schedules; want about 6,000 from over 1,000", got.Total, got.SampledFrom)
		}
	})
}

func TestRecentOutcomes(t *testing.T) {
	inBothYards(t, func(y yard) {
		want, asked := map[uuid.UUID][]string{}, []uuid.UUID{uuid.New()}
		for _, runs := range []int{0, 3, 15} {
			s := y.create("acme", 0, defined(fmt.Sprint(runs), every(year, year)))
			asked = append(asked, s.ID, s.ID)
			for i := range runs {
				if run := y.run(s, []*schedule.Failure{nil, noSuchTable}[i%2]); i >= runs-12 {
					want[s.ID] = append(want[s.ID], fmt.Sprint(run.ID, run.Status))
				}
			}
		}
		others := y.create("acme2", 0, defined("another's", every(year, year)))
		y.run(others, nil)

		outcomes, err := y.RecentOutcomes(y.t.Context(), y.viewer, slices.Concat(asked, []uuid.UUID{others.ID}))
		y.check(err)
		got := map[uuid.UUID][]string{}
		for id, strip := range outcomes {
			got[id] = described(strip, func(o scheduling.RecentOutcome) string { return fmt.Sprint(o.ID, o.Status) })
		}
		same(y, "outcomes", got, want)
	})
}
