package repository_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"qsched/service/schedule"
)

func (f *fixture) saveWorkflow(tenant schedule.TenantID, name string, sources ...schedule.SourceName) *schedule.Workflow {
	f.t.Helper()
	w := &schedule.Workflow{
		WorkflowRef: schedule.WorkflowRef{ID: schedule.NewID(), Name: name, Version: 1}, Tenant: tenant,
		Description: awkward, Document: json.RawMessage(`{"steps":[]}`), DataSources: sources, CreatedAt: origin,
	}
	f.check(f.SaveWorkflow(f.t.Context(), w))
	return w
}

func (f *fixture) nextVersion(of *schedule.Workflow, label string) *schedule.Workflow {
	f.t.Helper()
	next := *of
	next.Version, next.Label, next.DataSources = of.Version+1, label, nil
	f.check(f.SaveWorkflow(f.t.Context(), &next))
	return &next
}

func runs(w *schedule.Workflow) option {
	return func(d *schedule.Definition) { d.Statement.Workflow = &w.WorkflowRef }
}

func TestWorkflowVersions(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		first, other, theirs := f.saveWorkflow(acme, "Nightly"), f.saveWorkflow(acme, "hourly"), f.saveWorkflow(globex, "nightly")
		second := f.nextVersion(first, "stable")
		third := f.nextVersion(second, "stable")
		newest := f.nextVersion(third, "")
		taken := &schedule.Workflow{WorkflowRef: schedule.WorkflowRef{ID: schedule.NewID(), Name: "NIGHTLY", Version: 1}, Tenant: acme}
		f.wantCode("the same name", f.SaveWorkflow(ctx, taken), schedule.Conflict)

		f.check(f.Atomically(ctx, func(tx schedule.Store) error {
			for choice, want := range map[schedule.WorkflowChoice]*schedule.Workflow{{}: newest, {Version: 2}: second, {Label: "stable"}: third} {
				equal(f, fmt.Sprint(choice), must(tx.Workflow(ctx, acme, "nightly", choice)), want)
			}
			equal(f, "locked", must(tx.LockWorkflow(ctx, globex, "nightly")), theirs)
			return nil
		}))
		f.wantCode("a later version", errorOf(f.Workflow(ctx, acme, "nightly", schedule.WorkflowChoice{Version: 5})), schedule.NotFound)
		f.wantCode("another tenant's", errorOf(f.WorkflowAt(ctx, globex, first.WorkflowRef)), schedule.NotFound)
		f.wantCode("deleting another tenant's", f.DeleteWorkflow(ctx, globex, first.ID), schedule.NotFound)
		equal(f, "all", must(f.Workflows(ctx, acme, "", "", many)), []*schedule.Workflow{other, newest})
		equal(f, "by text", must(f.Workflows(ctx, acme, "HOUR", "", many)), []*schedule.Workflow{other})
		equal(f, "after a name", must(f.Workflows(ctx, acme, "", "Hourly", many)), []*schedule.Workflow{newest})
		equal(f, "older versions", must(f.WorkflowVersions(ctx, acme, first.ID, 4, 2)), []*schedule.Workflow{third, second})
	})
}

func TestDeletedWorkflowLastsAsLongAsAHistoryNamesIt(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, w := f.t.Context(), f.saveWorkflow(acme, "nightly")
		s := f.create(acme, "report", runs(w))
		equal(f, "its schedules", each(must(f.Schedules(ctx, acme, schedule.Filter{Workflow: w.ID}, many)), scheduleName), []string{"report"})
		f.wantCode("in use", f.DeleteWorkflow(ctx, acme, w.ID), schedule.Conflict)

		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Edit(s, define("report"), "owner") })
		f.check(f.DeleteWorkflow(ctx, acme, w.ID))
		f.wantCode("using what is gone", errorOf(f.tryCreate(acme, "late", runs(w))), schedule.Conflict)
		successor := f.saveWorkflow(acme, "nightly")
		must(f.DeleteExpiredRecords(ctx, origin, origin, many))
		equal(f, "while a revision names it", must(f.WorkflowAt(ctx, acme, w.WorkflowRef)), w)

		f.change(s, (*schedule.Changes).Delete)
		must(f.PurgeDeleted(ctx, many))
		must(f.DeleteExpiredRecords(ctx, origin, origin, many))
		f.wantCode("once nothing does", errorOf(f.WorkflowAt(ctx, acme, w.WorkflowRef)), schedule.NotFound)
		equal(f, "its successor", must(f.WorkflowAt(ctx, acme, successor.WorkflowRef)), successor)
	})
}

func TestSourceIsUsedByNewestAndScheduledVersions(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, source := f.t.Context(), newSource(acme, "warehouse")
		f.check(f.AddSource(ctx, source))
		users := func() []string { return must(f.WorkflowsUsing(ctx, source.SourceKey, many)) }
		w := f.saveWorkflow(acme, "nightly", "warehouse")
		equal(f, "the newest", users(), []string{"nightly"})
		s := f.create(acme, "pinned", runs(w))
		f.nextVersion(w, "")
		equal(f, "one that is scheduled", users(), []string{"nightly"})
		f.change(s, (*schedule.Changes).Delete)
		equal(f, "one that nothing runs", users(), nil)

		w.ID, w.Tenant = schedule.NewID(), globex
		f.wantCode("another tenant's source", f.SaveWorkflow(ctx, w), schedule.Conflict)
	})
}
