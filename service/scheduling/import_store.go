package scheduling

import (
	"context"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// plannedStore is one tenant's store as an import would leave it, for the builder to read.
type plannedStore struct {
	*rememberingStore
	shelves shelves
}

func newPlannedStore(store schedule.Store, shelves shelves) *plannedStore {
	return &plannedStore{remembering(store), shelves}
}

func (s *plannedStore) Calendar(_ context.Context, _ schedule.TenantID, name string) (*schedule.Calendar, error) {
	return s.shelves.calendars.find(name)
}

func (s *plannedStore) SavedQuery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.SavedQuery, error) {
	stored, err := s.Store.SavedQuery(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	return s.shelves.savedQueries.find(stored.Name)
}

// Workflow takes a number to mean a version that is stored. The document's own numbers are seen to by [planner.findVersion].
func (s *plannedStore) Workflow(ctx context.Context, tenant schedule.TenantID, name string, choice schedule.WorkflowChoice) (*schedule.Workflow, error) {
	newest, err := s.shelves.workflows.find(name)
	if err != nil || choice.Follows(newest) {
		return newest, err
	}
	if added := s.shelves.versions.of(newest.ID).labelled(choice.Label); added != nil {
		return added, nil
	}
	older, err := s.Store.Workflow(ctx, tenant, name, choice)
	if schedule.CodeOf(err) != schedule.NotFound {
		return older, err
	}
	if choice.Label != "" {
		return nil, schedule.FieldErrorf(schedule.Invalid, "workflowLabel", "no version of the workflow has it, here or in the import; import that version first")
	}
	return nil, schedule.FieldErrorf(schedule.Invalid, "workflowVersion",
		"neither the import nor this instance has such a version; give the workflow that number as its version, or remove this to run the newest")
}
