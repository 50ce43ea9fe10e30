package repository

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Schedules implements [schedule.CatalogStore].
func (s *Store) Schedules(ctx context.Context, tenant schedule.TenantID, filter schedule.Filter, limit int) ([]*schedule.Schedule, error) {
	var where conditions
	where.add(`s.tenant_id = ? AND st.tenant_id = ?`, tenant, tenant)
	if filter.AfterName != "" {
		where.add(`s.name_key > ?`, fold(filter.AfterName))
	}
	if filter.IDs != nil {
		among, args := idColumn.among(s, "s.id", filter.IDs)
		where.add(among, args...)
	}
	if len(filter.Statuses) > 0 {
		where.add(oneOf("st.status", filter.Statuses))
	}
	if filter.AutoDisabled {
		where.add(`st.auto_disabled AND st.status = 'DISABLED'`)
	}
	if filter.Failing {
		where.add(isFailing)
	}
	if filter.SavedQuery != uuid.Nil {
		where.add(`s.saved_query = ?`, filter.SavedQuery)
	}
	if filter.Workflow != uuid.Nil {
		where.add(`s.workflow = ?`, filter.Workflow)
	}
	if filter.Names != nil {
		among, args := columns[string]{text("name_key", self[string])}.among(s, "s.name_key", mapped(filter.Names, fold))
		where.add(among, args...)
	}
	if filter.Owner != "" {
		where.add(`s.owner_id = ?`, filter.Owner)
	}
	if filter.Text != "" {
		where.add(s.holds("s.search_text"), fold(filter.Text))
	}
	return s.readSchedules(ctx, selectStates+` JOIN schedules s ON s.id = st.id`+where.String()+` ORDER BY s.name_key LIMIT ?`, append(where.args, limit)...)
}

// Executions implements [schedule.HistoryStore].
func (s *Store) Executions(ctx context.Context, tenant schedule.TenantID, filter schedule.ExecutionFilter, limit int) ([]*schedule.Execution, error) {
	var where conditions
	where.add(isVisible, time.Now().UnixMicro())
	if filter.Schedule != uuid.Nil {
		where.add(`e.schedule_id = ? AND s.tenant_id = ?`, filter.Schedule, tenant)
	} else {
		where.add(`e.tenant_id = ?`, tenant)
	}
	if filter.Before != uuid.Nil {
		where.add(`e.id < ?`, filter.Before)
	}
	if len(filter.Statuses) > 0 {
		where.add(oneOf("e.status", filter.Statuses))
	}
	if !filter.From.IsZero() {
		where.add(`e.scheduled_at >= ?`, filter.From.UnixMicro())
	}
	if !filter.To.IsZero() {
		where.add(`e.scheduled_at <= ?`, filter.To.UnixMicro())
	}
	if filter.Text != "" {
		where.add(s.holds("s.search_text"), fold(filter.Text))
	}
	return executionColumns.read(ctx, s, selectExecutions+where.String()+` ORDER BY e.id DESC LIMIT ?`, append(where.args, limit)...)
}
