package scheduling

import (
	"context"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// plannedStore is one tenant's store as an import would leave it, for the builder to read. It looks each thing up once.
type plannedStore struct {
	schedule.Store
	shelves shelves
	sources map[schedule.SourceName]*schedule.Source
	users   map[schedule.UserID]schedule.User
}

func newPlannedStore(store schedule.Store, shelves shelves) *plannedStore {
	return &plannedStore{Store: store, shelves: shelves, sources: map[schedule.SourceName]*schedule.Source{}, users: map[schedule.UserID]schedule.User{}}
}

func remembered[Key comparable, T any](known map[Key]T, key Key, read func() (T, error)) (T, error) {
	if value, ok := known[key]; ok {
		return value, nil
	}
	value, err := read()
	if err == nil {
		known[key] = value
	}
	return value, err
}

func (s *plannedStore) Source(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) (*schedule.Source, error) {
	return remembered(s.sources, name, func() (*schedule.Source, error) { return s.Store.Source(ctx, tenant, name) })
}

func (s *plannedStore) User(ctx context.Context, tenant schedule.TenantID, id schedule.UserID) (schedule.User, error) {
	return remembered(s.users, id, func() (schedule.User, error) { return s.Store.User(ctx, tenant, id) })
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
