package repository_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// filled returns a value with something different in every field, so that a field that is added but not stored fails a test.
func filled[T any]() *T {
	value, serial := new(T), 0
	fill(reflect.ValueOf(value).Elem(), &serial)
	return value
}

func fill(v reflect.Value, serial *int) {
	*serial++
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = minutes(*serial)
		return
	case *uuid.UUID:
		*target = schedule.NewID()
		return
	case *int64:
		*target = 1<<60 + int64(*serial)
		return
	case *[]byte:
		*target = []byte{0, 0xff, '\\', byte(*serial)}
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int:
		v.SetInt(int64(*serial))
	case reflect.Float64:
		v.SetFloat(float64(*serial) / 7)
	case reflect.String:
		v.SetString(awkward + string(rune('A'+*serial)))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), serial)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), serial)
		}
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element, serial)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(awkward), element)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(value, serial)
			}
		}
	default:
		panic("cannot fill a " + v.Type().String())
	}
}

func TestScheduleRoundTrip(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		s, calendar, source, query := filled[schedule.Schedule](), filled[schedule.Calendar](), filled[schedule.Source](), filled[schedule.SavedQuery]()
		calendar.Tenant, source.Tenant, query.Tenant = s.Tenant, s.Tenant, s.Tenant
		s.Timing.Calendar, s.Statement.DataSource, s.Statement.SavedQuery = calendar.Name, string(source.Name), query.ID
		s.Deleted, s.Holidays = false, calendar.Dates
		s.Statement.Workflow = &f.saveWorkflow(s.Tenant, awkward).WorkflowRef
		f.check(f.AddCalendar(ctx, calendar))
		f.check(f.AddSource(ctx, source))
		f.check(f.SaveSavedQuery(ctx, query))
		revision := schedule.Revision{Definition: s.Definition, Schedule: s.ID, Tenant: s.Tenant, Number: s.Revision, ChangedBy: awkward, ChangedAt: origin}
		f.check(f.Write(ctx, &schedule.Writes{Created: []*schedule.Schedule{s}, Revisions: []schedule.Revision{revision}}))

		equal(f, "calendar", must(f.Calendar(ctx, s.Tenant, calendar.Name)), calendar)
		equal(f, "source", must(f.Source(ctx, s.Tenant, source.Name)), source)
		equal(f, "saved query", must(f.SavedQuery(ctx, s.Tenant, query.ID)), query)
		equal(f, "schedule", f.reread(s), s)
		revisions := must(f.Revisions(ctx, s.Tenant, s.ID, many, many))
		revisions[0].Tenant = s.Tenant // the caller has named it
		equal(f, "revisions", revisions, []schedule.Revision{revision})

		s.State = schedule.State{ID: s.ID, Tenant: s.Tenant, Version: s.Version, Revision: s.Revision, CreatedAt: s.CreatedAt, UpdatedAt: origin}
		f.check(f.Write(ctx, &schedule.Writes{Touched: []*schedule.Schedule{s}}))
		equal(f, "schedule with every field cleared", f.reread(s), s)
	})
}

// A large batch sends once each column that is the same throughout, so each size is tried with a last row that differs.
func TestBatchRoundTrip(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report")
		for _, size := range []int{1, 2, 99, 100, 250} {
			for _, lastDiffers := range []bool{false, true} {
				runs := make([]*schedule.Run, size)
				for i := range runs {
					runs[i] = filled[schedule.Run]()
					runs[i].Schedule, runs[i].Tenant, runs[i].Revision, runs[i].Definition = s.ID, acme, 1, s.Definition
					runs[i].Status, runs[i].Lane, runs[i].Stage, runs[i].Backfill = schedule.Running, schedule.ParallelLane, schedule.Claimed, uuid.Nil
				}
				last := runs[size-1]
				if lastDiffers {
					last.Reason, last.Trace, last.LastSuccess, last.Backfill, last.CatchingUp = "", "", time.Time{}, s.ID, false
				}
				ids := each(runs, func(run *schedule.Run) uuid.UUID { return run.ID })
				reread := func() []*schedule.Run {
					return slices.SortedFunc(slices.Values(must(f.Runs(ctx, ids))), func(a, b *schedule.Run) int { return schedule.CompareIDs(a.ID, b.ID) })
				}
				f.check(f.Write(ctx, &schedule.Writes{Added: runs}))
				equal(f, fmt.Sprint(size, " added"), reread(), runs)

				for _, run := range runs {
					run.RowCount, run.FinishedAt, run.Attempts, run.Token = 0, time.Time{}, nil, uuid.Nil
				}
				if lastDiffers {
					last.RowCount, last.FinishedAt = -1, origin
				}
				f.check(f.Write(ctx, &schedule.Writes{Updated: runs}))
				equal(f, fmt.Sprint(size, " updated"), reread(), runs)
			}
		}
	})
}

func TestRunRoundTrip(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report")
		run := filled[schedule.Run]()
		run.Schedule, run.Tenant, run.Revision, run.Definition = s.ID, acme, 1, s.Definition
		run.Status, run.Lane, run.Stage = schedule.Running, schedule.BackfillLane, schedule.Claimed
		f.check(f.Write(ctx, &schedule.Writes{Added: []*schedule.Run{run}}))
		equal(f, "run", must(f.LockRun(ctx, run.ID)), run)
		equal(f, "execution", must(f.Execution(ctx, acme, run.ID)), &run.Execution)

		run.Status, run.Stage, run.Line, run.Token, run.ReadyAt = schedule.Queued, schedule.Ready, lineOf(acme), uuid.Nil, time.Time{}
		run.Attempts, run.Reason, run.RowCount, run.Crashes, run.StopReason = nil, "", 0, 0, ""
		run.StartedAt, run.FinishedAt, run.LastSuccess, run.ResultExpiresAt = time.Time{}, time.Time{}, time.Time{}, time.Time{}
		f.check(f.Write(ctx, &schedule.Writes{Updated: []*schedule.Run{run}}))
		equal(f, "updated run", must(f.LockRun(ctx, run.ID)), run)
	})
}

func TestRecordsRoundTrip(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		backfill, delivery, deadline := filled[schedule.Backfill](), filled[schedule.Delivery](), filled[schedule.Deadline]()
		small, large := filled[schedule.Result](), filled[schedule.Result]()
		small.Key, large.Inline = "", nil
		f.check(f.Write(ctx, &schedule.Writes{
			Backfills: []*schedule.Backfill{backfill}, Deliveries: []schedule.Delivery{*delivery},
			Deadlines: []schedule.Deadline{*deadline}, Results: []schedule.Result{*small, *large},
		}))
		equal(f, "backfill", must(f.Backfill(ctx, backfill.Tenant, backfill.ID)), backfill)
		equal(f, "delivery", must(f.Delivery(ctx, delivery.Notice.Tenant, delivery.ID)), delivery)
		equal(f, "deadline", must(f.DueDeadlines(ctx, deadline.At, many)), []schedule.Deadline{*deadline})
		equal(f, "inline result", must(f.Result(ctx, small.Tenant, small.Execution)), small)
		equal(f, "result in a file", must(f.Result(ctx, large.Tenant, large.Execution)), large)
	})
}

func TestTenantsUsersAndSettings(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, tenant := f.t.Context(), *filled[schedule.Tenant]()
		f.create(tenant.ID, "report")
		f.check(f.SaveTenant(ctx, tenant))
		tenant.Used = schedule.Amounts{Schedules: 1}
		equal(f, "tenants", must(f.Tenants(ctx, tenant.ID, globex, globex)), map[schedule.TenantID]schedule.Tenant{tenant.ID: tenant, globex: {ID: globex}})

		user := *filled[schedule.User]()
		f.check(f.SaveUser(ctx, acme, schedule.User{ID: user.ID, Email: "former@example.com"}))
		f.check(f.SaveUser(ctx, acme, user))
		equal(f, "user", must(f.User(ctx, acme, user.ID)), user)
		equal(f, "another tenant's user", must(f.User(ctx, globex, user.ID)), schedule.User{ID: user.ID})

		equal(f, "unset setting", must(f.Setting(ctx, "key")), "")
		equal(f, "first offer", must(f.AgreeSetting(ctx, "key", "first")), "first")
		equal(f, "second offer", must(f.AgreeSetting(ctx, "key", "second")), "first")
		f.check(f.SaveSetting(ctx, "key", awkward))
		equal(f, "saved setting", must(f.Setting(ctx, "key")), awkward)
	})
}
