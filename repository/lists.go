package repository

import (
	"context"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// isInactive is spelled as its index is.
const isInactive = `s.status <> 'ACTIVE'`

// limitOf spells the limit out, as PostgreSQL keeps no good plan for one that it cannot see.
func limitOf(limit int) string { return ` LIMIT ` + strconv.Itoa(limit) }

// Schedules implements [schedule.CatalogStore].
func (s *Store) Schedules(ctx context.Context, tenant schedule.TenantID, filter schedule.Filter, limit int) ([]*schedule.Schedule, error) {
	where := s.picking(tenant, filter)
	return s.readSchedules(ctx, `SELECT `+stateList+` FROM (SELECT s.id, s.name_key FROM schedules s`+where.String()+`
		ORDER BY s.name_key`+limitOf(limit)+`) AS s CROSS JOIN schedule_states st WHERE st.id = s.id ORDER BY s.name_key`, where.args...)
}

var stateList = stateColumns.list("st.")

func (s *Store) picking(tenant schedule.TenantID, filter schedule.Filter) *conditions {
	var where conditions
	where.add(`s.tenant_id = ?`, tenant)
	if filter.AfterName != "" {
		where.add(`s.name_key > ?`, fold(filter.AfterName))
	}
	if filter.IDs != nil {
		among, args := idColumn.among(s, "s.id", filter.IDs)
		where.add(among, args...)
	}
	if len(filter.Statuses) > 0 {
		if where.add(oneOf("s.status", filter.Statuses)); !slices.Contains(filter.Statuses, schedule.Active) {
			where.add(isInactive)
		}
	}
	if filter.AutoDisabled {
		where.add(`s.failing AND s.status = 'DISABLED'`)
	}
	if filter.Failing {
		where.add(`s.failing`)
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
	return &where
}
