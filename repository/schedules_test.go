package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

func TestSchedulesAreFiltered(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		query := &schedule.SavedQuery{ID: schedule.NewID(), Tenant: acme, Name: "shared", Revision: 1}
		f.check(f.SaveSavedQuery(ctx, query))
		f.create(globex, "apple")
		apple := f.create(acme, "apple", func(d *schedule.Definition) { d.Description = "100% ÜBER" })
		banana := f.create(acme, "Banana", func(d *schedule.Definition) { d.Owner.ID = "colleague" })
		cherry := f.create(acme, "cherry", func(d *schedule.Definition) { d.Statement.SavedQuery, d.Policy.DisableAfterFailures = query.ID, 1 })
		f.change(f.create(acme, "deleted"), (*schedule.Changes).Delete)
		f.change(banana, func(c *schedule.Changes, s *schedule.Schedule) { f.check(c.Halt(s, schedule.Disabled, "by hand")) })
		f.ran(cherry, 0, nil, busy)

		for what, test := range map[string]struct {
			filter schedule.Filter
			want   []string
		}{
			"all":           {schedule.Filter{}, []string{"apple", "Banana", "cherry"}},
			"after":         {schedule.Filter{AfterName: "Banana"}, []string{"cherry"}},
			"ids":           {schedule.Filter{IDs: []uuid.UUID{cherry.ID, apple.ID, uuid.New()}}, []string{"apple", "cherry"}},
			"statuses":      {schedule.Filter{Statuses: []schedule.Status{schedule.Disabled, schedule.Paused}}, []string{"Banana", "cherry"}},
			"auto-disabled": {schedule.Filter{AutoDisabled: true}, []string{"cherry"}},
			"owner":         {schedule.Filter{Owner: "colleague"}, []string{"Banana"}},
			"saved query":   {schedule.Filter{SavedQuery: query.ID}, []string{"cherry"}},
			"name":          {schedule.Filter{Text: "bANA"}, []string{"Banana"}},
			"description":   {schedule.Filter{Text: "über"}, []string{"apple"}},
			"no wildcards":  {schedule.Filter{Text: "%"}, []string{"apple"}},
		} {
			equal(f, what, each(must(f.Schedules(ctx, acme, test.filter, many)), scheduleName), test.want)
		}
		equal(f, "limit", each(must(f.Schedules(ctx, acme, schedule.Filter{}, 1)), scheduleName), []string{"apple"})
	})
}

func TestNameIsUniqueInItsTenant(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		first, second := f.create(acme, "Report"), f.create(acme, "other")
		f.wantCode("the same name", errorOf(f.tryCreate(acme, "report")), schedule.Conflict)
		f.wantCode("another tenant", errorOf(f.tryCreate(globex, "Report")), "")
		rename := func(c *schedule.Changes, s *schedule.Schedule) { c.Edit(s, define("Report"), "owner") }
		f.wantCode("renaming to it", f.tryChange(second.ID, rename), schedule.Conflict)
		f.change(first, (*schedule.Changes).Delete)
		f.wantCode("renaming to a deleted one's", f.tryChange(second.ID, rename), "")
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: 1})
	})
}

func TestRunKeepsItsRevision(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "first")
		run := f.trigger(s, 0)
		for _, name := range []string{"second", "third", "fourth"} {
			f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Edit(s, define(name), "editor") })
		}
		equal(f, "the schedule", f.reread(s).Name, "fourth")
		equal(f, "the run", must(f.LockRun(f.t.Context(), run.ID)).Definition.Name, "first")
		revisions := must(f.Revisions(f.t.Context(), acme, s.ID, 4, 2))
		equal(f, "revisions", each(revisions, func(r schedule.Revision) string { return r.Name }), []string{"third", "second"})
	})
}

func TestLockingSchedules(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		deleted, early := f.create(acme, "deleted"), f.create(globex, "early")
		late := f.create(acme, "late", func(d *schedule.Definition) { d.Timing.Anchor = minutes(5) })
		f.change(deleted, (*schedule.Changes).Delete)

		locked := must(f.LockSchedules(ctx, []uuid.UUID{late.ID, uuid.New(), deleted.ID, early.ID, late.ID}))
		equal(f, "by id", each(locked, scheduleName), []string{"deleted", "early", "late"})
		equal(f, "marked as deleted", locked[0].Deleted, true)
		overdue := func(by time.Time, limit int) []string {
			return each(must(f.LockOverdueSchedules(ctx, by, limit)), scheduleName)
		}
		equal(f, "before any is due", overdue(schedule.JustBefore(minutes(1)), many), nil)
		equal(f, "when both are", overdue(minutes(5), many), []string{"early", "late"})
		equal(f, "limit", overdue(minutes(5), 1), []string{"early"})
	})
}

func TestSlotIsRecordedOnce(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report")
		stale := f.reread(s)
		f.now = minutes(1)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Fire(s, schedule.Allowance{Slots: 1}) })
		err := f.tryChange(s.ID, func(c *schedule.Changes, _ *schedule.Schedule) { c.Fire(stale, schedule.Allowance{Slots: 1}) })
		if err == nil {
			f.t.Error("a slot was fired twice")
		}
		f.trigger(s, 1)
		equal(f, "executions, with one by hand for the same time", len(f.history(s)), 2)
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: 1, UnfinishedRuns: 2})
	})
}

func TestExecutionsAreFiltered(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		sales, stock, deleted := f.create(acme, "Sales"), f.create(acme, "stock"), f.create(acme, "deleted")
		hidden := f.ran(deleted, 0, nil, nil).ID
		f.change(deleted, (*schedule.Changes).Delete)
		f.trigger(f.create(globex, "Sales"), 0)
		succeeded, failed, queued := f.ran(sales, 1, nil, nil).ID, f.ran(stock, 2, nil, busy).ID, f.trigger(sales, 3).ID

		for what, test := range map[string]struct {
			filter schedule.ExecutionFilter
			want   []uuid.UUID
		}{
			"all":      {schedule.ExecutionFilter{}, []uuid.UUID{queued, failed, succeeded}},
			"schedule": {schedule.ExecutionFilter{Schedule: stock.ID}, []uuid.UUID{failed}},
			"statuses": {schedule.ExecutionFilter{Statuses: []schedule.ExecutionStatus{schedule.Failed, schedule.Queued}}, []uuid.UUID{queued, failed}},
			"span":     {schedule.ExecutionFilter{From: minutes(2), To: minutes(2)}, []uuid.UUID{failed}},
			"text":     {schedule.ExecutionFilter{Text: "sALES"}, []uuid.UUID{queued, succeeded}},
			"before":   {schedule.ExecutionFilter{Before: failed}, []uuid.UUID{succeeded}},
		} {
			equal(f, what, each(must(f.Executions(ctx, acme, test.filter, many)), executionID), test.want)
		}
		equal(f, "limit", each(must(f.Executions(ctx, acme, schedule.ExecutionFilter{}, 1)), executionID), []uuid.UUID{queued})
		f.wantCode("a deleted schedule's execution", errorOf(f.Execution(ctx, acme, hidden)), schedule.NotFound)
		slots := must(f.SlotsWithStatus(ctx, acme, sales.ID, minutes(1), minutes(3), []schedule.ExecutionStatus{schedule.Success, schedule.Failed}))
		equal(f, "slots", slots, map[time.Time]bool{minutes(1): true})
	})
}

func TestLatestResultGoesByScheduledTime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report")
		f.wantCode("before any", errorOf(f.LatestResult(f.t.Context(), acme, s.ID)), schedule.NotFound)
		latest := f.ran(s, 2, inline("latest"), nil)
		f.ran(s, 1, inline("ran afterwards"), nil)
		f.ran(s, 3, nil, busy)
		equal(f, "latest", must(f.LatestResult(f.t.Context(), acme, s.ID)), latest.ID)
	})
}

func TestAnotherTenantSeesNothing(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		s := f.create(acme, "report", func(d *schedule.Definition) { d.Notify.OnSuccess = true })
		run := f.ran(s, 1, inline("rows"), nil)
		delivery := must(f.ClaimDeliveries(ctx, 1, time.Hour))[0]
		var backfill *schedule.Backfill
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) {
			backfill = c.Backfill(s, must(s.Timetable()), origin, origin, []time.Time{origin})
		})
		query := &schedule.SavedQuery{ID: schedule.NewID(), Tenant: acme, Name: "query", Revision: 1}
		f.check(f.SaveSavedQuery(ctx, query))
		f.check(f.AddCalendar(ctx, newCalendar(acme, "holidays")))
		f.check(f.AddSource(ctx, newSource(acme, "warehouse")))

		// The owner comes last, as some of the calls delete.
		for _, tenant := range []schedule.TenantID{globex, acme} {
			execution := run.Execution
			execution.Tenant = tenant
			for what, count := range map[string]int{
				"Schedules":           len(must(f.Schedules(ctx, tenant, schedule.Filter{IDs: []uuid.UUID{s.ID}}, many))),
				"Revisions":           len(must(f.Revisions(ctx, tenant, s.ID, many, many))),
				"Executions":          len(must(f.Executions(ctx, tenant, schedule.ExecutionFilter{}, many))),
				"Executions of one":   len(must(f.Executions(ctx, tenant, schedule.ExecutionFilter{Schedule: s.ID}, many))),
				"SlotsWithStatus":     len(must(f.SlotsWithStatus(ctx, tenant, s.ID, origin, minutes(1), schedule.ExecutionStatuses))),
				"Deliveries":          len(must(f.Deliveries(ctx, &execution, uuid.Nil, many))),
				"Sources":             len(must(f.Sources(ctx, tenant, "", many))),
				"Calendars":           len(must(f.Calendars(ctx, tenant, "", many))),
				"SavedQueries":        len(must(f.SavedQueries(ctx, tenant, "", "", many))),
				"SavedQueryRevisions": len(must(f.SavedQueryRevisions(ctx, tenant, query.ID, many, many))),
			} {
				equal(f, what+" finds any for "+string(tenant), count > 0, tenant == acme)
			}
			for what, err := range map[string]error{
				"Schedule":         errorOf(f.Schedule(ctx, tenant, s.ID)),
				"Execution":        errorOf(f.Execution(ctx, tenant, run.ID)),
				"Result":           errorOf(f.Result(ctx, tenant, run.ID)),
				"LatestResult":     errorOf(f.LatestResult(ctx, tenant, s.ID)),
				"Backfill":         errorOf(f.Backfill(ctx, tenant, backfill.ID)),
				"Delivery":         errorOf(f.Delivery(ctx, tenant, delivery.ID)),
				"Source":           errorOf(f.Source(ctx, tenant, "warehouse")),
				"Calendar":         errorOf(f.Calendar(ctx, tenant, "holidays")),
				"SavedQuery":       errorOf(f.SavedQuery(ctx, tenant, query.ID)),
				"LockSavedQuery":   errorOf(f.LockSavedQuery(ctx, tenant, query.ID)),
				"DeleteSource":     f.DeleteSource(ctx, tenant, "warehouse"),
				"DeleteCalendar":   f.DeleteCalendar(ctx, tenant, "holidays"),
				"DeleteSavedQuery": f.DeleteSavedQuery(ctx, tenant, query.ID),
			} {
				f.wantCode(what+" for "+string(tenant), err, map[schedule.TenantID]schedule.Code{globex: schedule.NotFound}[tenant])
			}
		}
	})
}
