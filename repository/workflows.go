package repository

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

type workflowRow = schedule.Workflow

// workflowSource is one version's use of one source.
type workflowSource struct {
	*workflowRow
	source schedule.SourceName
}

var (
	workflowIdentity = columns[workflowRow]{
		identifier("id", func(w *workflowRow) *uuid.UUID { return &w.ID }),
		integer("version", func(w *workflowRow) *int { return &w.Version }),
		text("tenant_id", func(w *workflowRow) *schedule.TenantID { return &w.Tenant }),
	}
	workflowDocument = columns[workflowRow]{document("document", self[workflowRow])}

	workflowCatalog = append(workflowIdentity[:3:3], text("name_key", func(w *workflowRow) *string { return new(fold(w.Name)) }))
	workflowVersion = append(workflowIdentity[:3:3], text("label", func(w *workflowRow) *string { return &w.Label }), workflowDocument[0])
	workflowSources = append(within(func(u *workflowSource) *workflowRow { return u.workflowRow }, workflowIdentity),
		text("source", func(u *workflowSource) *schedule.SourceName { return &u.source }))
)

const selectWorkflows = `SELECT v.document FROM workflows w JOIN workflow_versions v ON v.id = w.id`

// Workflow implements [schedule.WorkflowStore].
func (s *Store) Workflow(ctx context.Context, tenant schedule.TenantID, name string, choice schedule.WorkflowChoice) (*schedule.Workflow, error) {
	return s.workflow(ctx, tenant, name, choice, "FOR SHARE")
}

// LockWorkflow implements [schedule.WorkflowStore].
func (s *Store) LockWorkflow(ctx context.Context, tenant schedule.TenantID, name string) (*schedule.Workflow, error) {
	return s.workflow(ctx, tenant, name, schedule.WorkflowChoice{}, "FOR UPDATE")
}

// workflow locks first and reads afterwards, so that it sees the version of an edit that it waited for.
func (s *Store) workflow(ctx context.Context, tenant schedule.TenantID, name string, choice schedule.WorkflowChoice, lock string) (*schedule.Workflow, error) {
	var where conditions
	where.add(`w.tenant_id = ? AND w.name_key = ?`, tenant, fold(schedule.Legible(name)))
	if s.tx != nil {
		if _, err := s.exec(ctx, `SELECT 1 FROM workflows w`+where.String()+s.locking(lock), where.args...); err != nil {
			return nil, err
		}
	}
	wanted := fmt.Sprintf("workflow %q", name)
	if choice.Version != 0 {
		where.add(`v.version = ?`, choice.Version)
		wanted = fmt.Sprintf("version %d of a %s", choice.Version, wanted)
	}
	if choice.Label != "" {
		where.add(`v.label = ?`, choice.Label)
		wanted += fmt.Sprintf(" with the label %q", choice.Label)
	}
	found, err := workflowDocument.read(ctx, s, selectWorkflows+where.String()+` ORDER BY v.version DESC LIMIT 1`, where.args...)
	return one(found, err, "there is no %s", wanted)
}

// WorkflowAt implements [schedule.WorkflowStore].
func (s *Store) WorkflowAt(ctx context.Context, tenant schedule.TenantID, ref schedule.WorkflowRef) (*schedule.Workflow, error) {
	found, err := workflowDocument.read(ctx, s, `SELECT document FROM workflow_versions WHERE id = ? AND version = ? AND tenant_id = ?`, ref.ID, ref.Version, tenant)
	return one(found, err, "there is no version %d of a workflow %q", ref.Version, ref.Name)
}

// Workflows implements [schedule.WorkflowStore].
func (s *Store) Workflows(ctx context.Context, tenant schedule.TenantID, text, afterName string, limit int) ([]*schedule.Workflow, error) {
	return workflowDocument.read(ctx, s, selectWorkflows+` AND v.version = w.version
		WHERE w.tenant_id = ? AND w.name_key > ? AND `+s.holds("w.name_key")+` ORDER BY w.name_key LIMIT ?`, tenant, fold(afterName), fold(text), limit)
}

// WorkflowVersions implements [schedule.WorkflowStore].
func (s *Store) WorkflowVersions(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, before, limit int) ([]*schedule.Workflow, error) {
	return workflowDocument.read(ctx, s, selectWorkflows+` WHERE w.id = ? AND w.tenant_id = ? AND v.version < ?
		ORDER BY v.version DESC LIMIT ?`, id, tenant, before, limit)
}

// SaveWorkflow implements [schedule.WorkflowStore].
func (s *Store) SaveWorkflow(ctx context.Context, workflow *schedule.Workflow) error {
	rows := []*workflowRow{workflow}
	return s.transact(ctx, func(tx *Store) error {
		if err := workflowCatalog.upsert(ctx, tx, "workflows", 1, rows); err != nil {
			return tx.ifNameTaken(err, "workflow")
		}
		if err := workflowVersion.insert(ctx, tx, "workflow_versions", rows, ""); err != nil || len(workflow.DataSources) == 0 {
			return err
		}
		return tx.useSources(ctx, workflow)
	})
}

// useSources locks the sources by hand, as a foreign key would let a version that nothing runs keep them for ever.
func (s *Store) useSources(ctx context.Context, workflow *schedule.Workflow) error {
	among, args := sourceKeys.among(s, "tenant_id, name", slice.Map(workflow.DataSources, func(name schedule.SourceName) schedule.SourceKey {
		return schedule.SourceKey{Tenant: workflow.Tenant, Name: name}
	}))
	held, err := selectValues[string](ctx, s, `SELECT name FROM data_sources WHERE `+among+s.locking("FOR KEY SHARE"), args...)
	if err != nil {
		return err
	}
	if len(held) != len(workflow.DataSources) {
		return schedule.Errorf(schedule.Conflict, "one of the workflow's data sources has just been deleted")
	}
	return workflowSources.insert(ctx, s, "workflow_sources", slice.Map(workflow.DataSources, func(name schedule.SourceName) *workflowSource {
		return &workflowSource{workflow, name}
	}), "")
}

// WorkflowsUsing implements [schedule.WorkflowStore].
func (s *Store) WorkflowsUsing(ctx context.Context, source schedule.SourceKey, limit int) ([]string, error) {
	return selectValues[string](ctx, s, `SELECT DISTINCT w.name_key FROM workflow_sources u JOIN workflows w ON w.id = u.id
		WHERE u.tenant_id = ? AND u.source = ?
		AND (u.version = w.version OR EXISTS (SELECT 1 FROM schedules s WHERE s.workflow = u.id AND s.workflow_version = u.version))
		ORDER BY w.name_key LIMIT ?`, source.Tenant, source.Name, limit)
}

// DeleteWorkflow implements [schedule.WorkflowStore].
func (s *Store) DeleteWorkflow(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) error {
	return s.deleteUnused(ctx, "workflow", `DELETE FROM workflows WHERE id = ? AND tenant_id = ?`, id, tenant)
}

// deleteForgottenVersions removes some versions of deleted workflows that no schedule's history names.
func (s *Store) deleteForgottenVersions(ctx context.Context, limit int) (more bool, err error) {
	deleted, err := s.execAlone(ctx, `DELETE FROM workflow_versions WHERE (id, version) IN (SELECT id, version FROM workflow_versions v
		WHERE NOT EXISTS (SELECT 1 FROM workflows w WHERE w.id = v.id)
		AND NOT EXISTS (SELECT 1 FROM schedule_revisions r WHERE r.workflow = v.id) LIMIT ?`+s.locking("FOR UPDATE SKIP LOCKED")+`)`, limit)
	return deleted == int64(limit), err
}
