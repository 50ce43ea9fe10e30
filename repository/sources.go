package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type sourceRow = schedule.Source

var (
	sourceKeys = columns[schedule.SourceKey]{
		text("tenant_id", func(k *schedule.SourceKey) *schedule.TenantID { return &k.Tenant }),
		text("name", func(k *schedule.SourceKey) *schedule.SourceName { return &k.Name }),
	}
	sourceColumns = slices.Concat(within(func(s *sourceRow) *schedule.SourceKey { return &s.SourceKey }, sourceKeys), columns[sourceRow]{
		text("engine", func(s *sourceRow) *schedule.EngineType { return &s.Engine }),
		text("sealed_url", func(s *sourceRow) *string { return &s.SealedURL }),
		text("shown_url", func(s *sourceRow) *string { return &s.ShownURL }),
		boolean("trusted", func(s *sourceRow) *bool { return &s.Trusted }),
		integer("max_concurrency", func(s *sourceRow) *int { return &s.MaxConcurrency }),
		instant("created_at", func(s *sourceRow) *time.Time { return &s.CreatedAt }),
		instant("updated_at", func(s *sourceRow) *time.Time { return &s.UpdatedAt }),
	})
	selectSources = `SELECT ` + sourceColumns.list("") + ` FROM data_sources`
)

// Source implements [schedule.SourceStore].
func (s *Store) Source(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) (*schedule.Source, error) {
	found, err := sourceColumns.read(ctx, s, selectSources+` WHERE tenant_id = ? AND name = ?`, tenant, name)
	return one(found, err, "there is no data source %q", name)
}

// Sources implements [schedule.SourceStore].
func (s *Store) Sources(ctx context.Context, tenant schedule.TenantID, after schedule.SourceName, limit int) ([]*schedule.Source, error) {
	return sourceColumns.read(ctx, s, selectSources+` WHERE tenant_id = ? AND name > ? ORDER BY name LIMIT ?`, tenant, after, limit)
}

// SourcesByKey implements [schedule.SourceStore].
func (s *Store) SourcesByKey(ctx context.Context, keys []schedule.SourceKey) ([]*schedule.Source, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	among, args := sourceKeys.among(s, "tenant_id, name", keys)
	return sourceColumns.read(ctx, s, selectSources+` WHERE `+among, args...)
}

// AddSource implements [schedule.SourceStore].
func (s *Store) AddSource(ctx context.Context, source *schedule.Source) error {
	return s.ifNameTaken(sourceColumns.insert(ctx, s, "data_sources", []*sourceRow{source}, ""), "data source")
}

// UpdateSource implements [schedule.SourceStore].
func (s *Store) UpdateSource(ctx context.Context, source *schedule.Source) error {
	return sourceColumns.write(ctx, s, []*sourceRow{source}, func(relation string) string {
		return `UPDATE data_sources SET ` + sourceColumns[len(sourceKeys):].assignments("u") + ` FROM ` + relation + `
			WHERE data_sources.tenant_id = u.tenant_id AND data_sources.name = u.name AND data_sources.engine = u.engine`
	})
}

// DeleteSource implements [schedule.SourceStore].
func (s *Store) DeleteSource(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) error {
	return s.deleteUnused(ctx, "data source", `DELETE FROM data_sources WHERE tenant_id = ? AND name = ?`, tenant, name)
}

// Outages implements [schedule.SourceStore].
func (s *Store) Outages(ctx context.Context) ([]schedule.SourceKey, error) {
	return values(sourceKeys.read(ctx, s, `SELECT tenant_id, outage FROM deliveries WHERE outage IS NOT NULL
		UNION SELECT tenant_id, awaited_source FROM schedule_states WHERE awaited_source IS NOT NULL`))
}

// SchedulesAwaiting implements [schedule.SourceStore].
func (s *Store) SchedulesAwaiting(ctx context.Context, outage schedule.SourceKey, limit int) ([]uuid.UUID, error) {
	return selectValues[uuid.UUID](ctx, s, `SELECT id FROM schedule_states WHERE tenant_id = ? AND awaited_source = ? LIMIT ?`, outage.Tenant, outage.Name, limit)
}

// EndOutage implements [schedule.SourceStore].
func (s *Store) EndOutage(ctx context.Context, outage schedule.SourceKey) error {
	_, err := s.exec(ctx, `UPDATE deliveries SET outage = NULL WHERE tenant_id = ? AND outage = ?`, outage.Tenant, outage.Name)
	return err
}
