package repository

import (
	"context"
	"maps"
	"slices"

	"qsched/service/schedule"
)

type tenantRow = schedule.Tenant

var (
	tenantKey      = columns[tenantRow]{text("id", func(t *tenantRow) *schedule.TenantID { return &t.ID })}
	tenantSettings = columns[tenantRow]{
		integer("share", func(t *tenantRow) *int { return &t.Share }),
		boolean("suspended", func(t *tenantRow) *bool { return &t.Suspended }),
		document("mail_domains", func(t *tenantRow) *[]string { return &t.MailDomains }),
		integer("max_schedules", func(t *tenantRow) *int64 { return &t.Quotas.Schedules }),
		integer("max_unfinished_runs", func(t *tenantRow) *int64 { return &t.Quotas.UnfinishedRuns }),
		integer("max_result_bytes", func(t *tenantRow) *int64 { return &t.Quotas.ResultBytes }),
	}
	tenantUsage = columns[tenantRow]{
		integer("schedules", func(t *tenantRow) *int64 { return &t.Used.Schedules }),
		integer("unfinished_runs", func(t *tenantRow) *int64 { return &t.Used.UnfinishedRuns }),
		integer("result_bytes", func(t *tenantRow) *int64 { return &t.Used.ResultBytes }),
	}
	tenantColumns = slices.Concat(tenantKey, tenantSettings, tenantUsage)
)

// Tenants implements [schedule.TenantStore].
func (s *Store) Tenants(ctx context.Context, ids ...schedule.TenantID) (map[schedule.TenantID]schedule.Tenant, error) {
	tenants := make(map[schedule.TenantID]schedule.Tenant, len(ids))
	if len(ids) == 0 {
		return tenants, nil
	}
	for _, id := range ids {
		tenants[id] = schedule.Tenant{ID: id}
	}
	among, args := tenantKey.among(s, "id", slices.Collect(maps.Values(tenants)))
	found, err := tenantColumns.read(ctx, s, `SELECT `+tenantColumns.list("")+` FROM tenants WHERE `+among, args...)
	for _, tenant := range found {
		tenants[tenant.ID] = *tenant
	}
	return tenants, err
}

// SaveTenant implements [schedule.TenantStore].
func (s *Store) SaveTenant(ctx context.Context, tenant schedule.Tenant) error {
	return slices.Concat(tenantKey, tenantSettings).upsert(ctx, s, "tenants", 1, []*tenantRow{&tenant})
}

// writeUsage goes in id order, so that two transactions cannot each hold a row that the other wants.
func (s *Store) writeUsage(ctx context.Context, w *schedule.Writes) error {
	var rows []*tenantRow
	for _, id := range slices.Sorted(maps.Keys(w.Usage)) {
		if used := *w.Usage[id]; used != (schedule.Amounts{}) {
			rows = append(rows, &tenantRow{ID: id, Used: used})
		}
	}
	return slices.Concat(tenantKey, tenantUsage).insert(ctx, s, "tenants", rows, `ON CONFLICT (id) DO UPDATE SET
		schedules = tenants.schedules + excluded.schedules,
		unfinished_runs = tenants.unfinished_runs + excluded.unfinished_runs,
		result_bytes = tenants.result_bytes + excluded.result_bytes`)
}

var userProfile = columns[schedule.User]{document("profile", self[schedule.User])}

// User implements [schedule.TenantStore].
func (s *Store) User(ctx context.Context, tenant schedule.TenantID, id schedule.UserID) (schedule.User, error) {
	found, err := userProfile.read(ctx, s, `SELECT profile FROM users WHERE tenant_id = ? AND id = ?`, tenant, id)
	if err != nil || len(found) == 0 {
		return schedule.User{ID: id}, err
	}
	return *found[0], nil
}

// SaveUser implements [schedule.TenantStore].
func (s *Store) SaveUser(ctx context.Context, tenant schedule.TenantID, user schedule.User) error {
	_, err := s.exec(ctx, `INSERT INTO users (tenant_id, id, profile) VALUES (?, ?, ?)
		ON CONFLICT (tenant_id, id) DO UPDATE SET profile = excluded.profile WHERE users.profile <> excluded.profile`,
		tenant, user.ID, string(schedule.JSON(user)))
	return err
}
