package repository

import (
	"context"

	"qsched/service/schedule"
)

// holdForEdit keeps other edits of a row out, but not the schedules that refer to it.
func (s *Store) holdForEdit(ctx context.Context, table string, tenant schedule.TenantID, name string) error {
	_, err := s.exec(ctx, `SELECT 1 FROM `+table+` WHERE tenant_id = ? AND name = ?`+s.locking("FOR NO KEY UPDATE"), tenant, name)
	return err
}

// HoldCalendar implements [schedule.LibraryStore].
func (s *Store) HoldCalendar(ctx context.Context, tenant schedule.TenantID, name string) error {
	return s.holdForEdit(ctx, "calendars", tenant, name)
}

// HoldSource implements [schedule.SourceStore].
func (s *Store) HoldSource(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) error {
	return s.holdForEdit(ctx, "data_sources", tenant, string(name))
}

// HoldTenant implements [schedule.TenantStore]. It writes, as the tenant may have no row yet.
func (s *Store) HoldTenant(ctx context.Context, id schedule.TenantID) error {
	_, err := s.exec(ctx, `INSERT INTO tenants (id) VALUES (?) ON CONFLICT (id) DO UPDATE SET share = tenants.share`, id)
	return err
}
