package repository

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// catalogColumns are what a schedule is found by. They are only ever written.
var catalogColumns = columns[scheduleRow]{
	identifier("id", func(s *scheduleRow) *uuid.UUID { return &s.ID }),
	text("tenant_id", func(s *scheduleRow) *schedule.TenantID { return &s.Tenant }),
	text("name_key", func(s *scheduleRow) *string { return new(fold(s.Name)) }),
	text("search_text", func(s *scheduleRow) *string { return new(fold(s.Name + "\n" + s.Description)) }),
	text("owner_id", func(s *scheduleRow) *schedule.UserID { return &s.Owner.ID }),
	optionalText("data_source", func(s *scheduleRow) *string { return &s.Statement.DataSource }),
	optionalText("calendar", func(s *scheduleRow) *string { return &s.Timing.Calendar }),
	identifier("saved_query", func(s *scheduleRow) *uuid.UUID { return &s.Statement.SavedQuery }),
	identifier("workflow", func(s *scheduleRow) *uuid.UUID { return &workflowOf(s.Definition).ID }),
	integer("workflow_version", func(s *scheduleRow) *int { return &workflowOf(s.Definition).Version }),
}

// newRevision also has the workflow, whose versions are kept for as long as a revision names it.
var newRevision = slices.Concat(revisionColumns, columns[storedRevision]{
	identifier("workflow", func(r *storedRevision) *uuid.UUID { return &workflowOf(r.Definition).ID }),
})

var noWorkflow schedule.WorkflowRef

func workflowOf(d *schedule.Definition) *schedule.WorkflowRef {
	return cmp.Or(d.Statement.Workflow, &noWorkflow)
}

func (s *Store) writeRevisions(ctx context.Context, w *schedule.Writes) error {
	if len(w.Revisions) == 0 {
		return nil
	}
	s.tx.revised = true
	catalog := slice.Map(w.Revisions, func(r schedule.Revision) *scheduleRow {
		return &scheduleRow{State: schedule.State{ID: r.Schedule, Tenant: r.Tenant}, Definition: r.Definition}
	})
	if err := catalogColumns.upsert(ctx, s, "schedules", 1, catalog); s.faultOf(err) == brokenReference {
		return schedule.Errorf(schedule.Conflict, "the schedule's data source, calendar, saved query or workflow has just been deleted")
	} else if err != nil {
		return s.ifNameTaken(err, "schedule")
	}
	return newRevision.insert(ctx, s, "schedule_revisions", slice.Map(w.Revisions, func(r schedule.Revision) *storedRevision {
		return &storedRevision{Revision: r, text: string(schedule.JSON(r.Definition))}
	}), "")
}
