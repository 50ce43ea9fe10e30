package repository_test

import (
	"testing"

	"qsched/service/schedule"
)

func newSource(tenant schedule.TenantID, name schedule.SourceName) *schedule.Source {
	return &schedule.Source{SourceKey: schedule.SourceKey{Tenant: tenant, Name: name}, Engine: schedule.Trino, CreatedAt: origin, UpdatedAt: origin}
}

func newCalendar(tenant schedule.TenantID, name string) *schedule.Calendar {
	return &schedule.Calendar{Tenant: tenant, Name: name, CreatedAt: origin, UpdatedAt: origin}
}

func TestSources(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		a, b, theirs := newSource(acme, "a"), newSource(acme, "b"), newSource(globex, "b")
		for _, source := range []*schedule.Source{b, newSource(acme, "c"), a, theirs} {
			f.check(f.AddSource(ctx, source))
		}
		f.wantCode("the same name", f.AddSource(ctx, a), schedule.Conflict)
		b.MaxConcurrency, b.SealedURL, b.ShownURL, b.Trusted, b.UpdatedAt = 7, "sealed", "shown", true, minutes(1)
		f.check(f.UpdateSource(ctx, b))
		equal(f, "a page", must(f.Sources(ctx, acme, "a", 1)), []*schedule.Source{b})
		equal(f, "by key", must(f.SourcesByKey(ctx, []schedule.SourceKey{theirs.SourceKey, {Tenant: globex, Name: "a"}})), []*schedule.Source{theirs})
	})
}

func TestScheduleFollowsItsOwnTenantsCalendar(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, ours := f.t.Context(), newCalendar(acme, "b")
		for _, calendar := range []*schedule.Calendar{ours, newCalendar(acme, "c"), newCalendar(acme, "a"), newCalendar(globex, "b")} {
			f.check(f.AddCalendar(ctx, calendar))
		}
		f.wantCode("the same name", f.AddCalendar(ctx, ours), schedule.Conflict)
		uses := func(d *schedule.Definition) { d.Timing.Calendar = "b" }
		s, theirs := f.create(acme, "report", uses), f.create(globex, "report", uses)
		ours.Dates = schedule.Dates{"2031-12-25"}
		f.check(f.UpdateCalendar(ctx, ours))
		equal(f, "a page", must(f.Calendars(ctx, acme, "a", 1)), []*schedule.Calendar{ours})
		equal(f, "our holidays", f.reread(s).Holidays, ours.Dates)
		equal(f, "their holidays", f.reread(theirs).Holidays, nil)
	})
}

func TestSavedQueries(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		first := &schedule.SavedQuery{ID: schedule.NewID(), Tenant: acme, Name: "draft", Revision: 1}
		second := &schedule.SavedQuery{ID: first.ID, Tenant: acme, Name: "Sales", Revision: 2}
		other := &schedule.SavedQuery{ID: schedule.NewID(), Tenant: acme, Name: "draft", Revision: 1}
		f.check(f.SaveSavedQuery(ctx, first))
		f.wantCode("the same name", f.SaveSavedQuery(ctx, other), schedule.Conflict)
		f.check(f.SaveSavedQuery(ctx, second))
		f.check(f.SaveSavedQuery(ctx, other))

		f.check(f.Atomically(ctx, func(tx schedule.Store) error {
			equal(f, "held", must(tx.SavedQuery(ctx, acme, first.ID)), second)
			equal(f, "locked", must(tx.LockSavedQuery(ctx, acme, first.ID)), second)
			return nil
		}))
		equal(f, "all", must(f.SavedQueries(ctx, acme, "", "", many)), []*schedule.SavedQuery{other, second})
		equal(f, "by text", must(f.SavedQueries(ctx, acme, "sAL", "", many)), []*schedule.SavedQuery{second})
		equal(f, "after a name", must(f.SavedQueries(ctx, acme, "", "Draft", many)), []*schedule.SavedQuery{second})
		equal(f, "revisions", must(f.SavedQueryRevisions(ctx, acme, first.ID, many, many)), []*schedule.SavedQuery{second, first})
		equal(f, "older revisions", must(f.SavedQueryRevisions(ctx, acme, first.ID, 2, many)), []*schedule.SavedQuery{first})
	})
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, query := f.t.Context(), &schedule.SavedQuery{ID: schedule.NewID(), Tenant: acme, Name: "query", Revision: 1}
		f.check(f.SaveSavedQuery(ctx, query))
		f.check(f.AddCalendar(ctx, newCalendar(acme, "holidays")))
		f.check(f.AddSource(ctx, newSource(acme, "warehouse")))
		uses := func(d *schedule.Definition) {
			d.Statement.SavedQuery, d.Statement.DataSource, d.Timing.Calendar = query.ID, "warehouse", "holidays"
		}
		deleteAll := func(want schedule.Code) {
			f.wantCode("source", f.DeleteSource(ctx, acme, "warehouse"), want)
			f.wantCode("calendar", f.DeleteCalendar(ctx, acme, "holidays"), want)
			f.wantCode("saved query", f.DeleteSavedQuery(ctx, acme, query.ID), want)
		}
		s := f.create(acme, "report", uses)
		deleteAll(schedule.Conflict)
		f.change(s, (*schedule.Changes).Delete)
		deleteAll("")
		deleteAll(schedule.NotFound)
		f.wantCode("using what is gone", errorOf(f.tryCreate(acme, "late", uses)), schedule.Conflict)
	})
}
