package scheduling

import (
	"context"

	"qsched/service/schedule"
)

// rememberingStore looks each thing up once, for a builder of many of one tenant's schedules.
type rememberingStore struct {
	schedule.Store
	sources   map[schedule.SourceName]*schedule.Source
	users     map[schedule.UserID]schedule.User
	calendars map[string]*schedule.Calendar
}

func remembering(store schedule.Store) *rememberingStore {
	return &rememberingStore{store, map[schedule.SourceName]*schedule.Source{}, map[schedule.UserID]schedule.User{}, map[string]*schedule.Calendar{}}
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

func (s *rememberingStore) Source(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) (*schedule.Source, error) {
	return remembered(s.sources, name, func() (*schedule.Source, error) { return s.Store.Source(ctx, tenant, name) })
}

func (s *rememberingStore) User(ctx context.Context, tenant schedule.TenantID, id schedule.UserID) (schedule.User, error) {
	return remembered(s.users, id, func() (schedule.User, error) { return s.Store.User(ctx, tenant, id) })
}

func (s *rememberingStore) Calendar(ctx context.Context, tenant schedule.TenantID, name string) (*schedule.Calendar, error) {
	return remembered(s.calendars, name, func() (*schedule.Calendar, error) { return s.Store.Calendar(ctx, tenant, name) })
}
