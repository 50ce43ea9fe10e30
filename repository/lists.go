package repository

import (
	"context"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// isInactive is spelled as its index is.
const isInactive = `s.status <> 'ACTIVE'`

// limitOf spells the limit out, as PostgreSQL keeps no good plan for one that it cannot see.
func limitOf(limit int) string { return ` LIMIT ` + strconv.Itoa(limit) }

// nth picks one row, counting from 0.
func nth(n int) string { return ` LIMIT 1 OFFSET ` + strconv.Itoa(n) }

// statement is SQL with its arguments.
type statement struct {
	text string
	args []any
}

// hint passes a clause about indexes to SQLite, which has no statistics to choose by.
func (s *Store) hint(clause string) string {
	if _, ok := s.dialect.(sqliteDialect); ok {
		return " " + clause
	}
	return ""
}

// plannedAfresh has PostgreSQL plan a statement for its arguments. A plan that is kept cannot tell a narrow range from a wide one.
func (s *Store) plannedAfresh(args []any) []any {
	if _, ok := s.dialect.(postgres); ok {
		return slices.Concat([]any{pgx.QueryExecModeCacheDescribe}, args)
	}
	return args
}

var stateList = stateColumns.list("st.")

// Schedules implements [schedule.CatalogStore].
func (s *Store) Schedules(ctx context.Context, tenant schedule.TenantID, filter schedule.Filter, limit int) ([]*schedule.Schedule, error) {
	return byName(ctx, s, tenant, filter, limit, func(picked statement) ([]*schedule.Schedule, error) {
		return s.readSchedules(ctx, `SELECT `+stateList+` FROM (`+picked.text+`) AS s CROSS JOIN schedule_states st
			WHERE `+s.at("st.id", "s.id")+` ORDER BY s.name_key`, picked.args...)
	})
}

// byName gives read statements that select the id and name_key of the first schedules that a filter picks.
// Going down the names is quickest if many match. If few do and no index finds them, it is several times
// slower than reading the table as it lies, so that takes over once the first names have not filled the page.
func byName[T any](ctx context.Context, s *Store, tenant schedule.TenantID, filter schedule.Filter, limit int, read func(picked statement) ([]T, error)) ([]T, error) {
	const selectNames, firstNames = `SELECT s.id, s.name_key FROM schedules s`, 2000
	where := s.picking(tenant, filter)
	var turning []string
	if filter.IDs == nil && filter.Names == nil && (filter.Text != "" || slices.Contains(filter.Statuses, schedule.Active)) {
		all := s.picking(tenant, schedule.Filter{AfterName: filter.AfterName})
		var err error
		turning, err = selectValues[string](ctx, s, `SELECT s.name_key FROM schedules s`+all.String()+` ORDER BY s.name_key`+nth(firstNames+limit), all.args...)
		if err != nil {
			return nil, err
		}
	}
	if turning != nil {
		where.add(`s.name_key <= ?`, turning[0])
	}
	found, err := read(statement{selectNames + s.hint(indexFor(filter)) + where.String() + ` ORDER BY s.name_key` + limitOf(limit), where.args})
	if err != nil || turning == nil || len(found) == limit {
		return found, err
	}
	filter.AfterName = turning[0]
	where = s.picking(tenant, filter)
	// Ordering by an expression keeps PostgreSQL from going down the names.
	rest, err := read(statement{selectNames + s.hint(`NOT INDEXED`) + where.String() + ` ORDER BY s.name_key || ''` + limitOf(limit-len(found)), s.plannedAfresh(where.args)})
	return append(found, rest...), err
}

// indexFor names the index for a filter that SQLite would otherwise serve by going down all of the names.
func indexFor(filter schedule.Filter) string {
	switch {
	case filter.IDs != nil || filter.Names != nil:
		return ``
	case filter.SavedQuery != uuid.Nil:
		return `INDEXED BY schedules_by_saved_query`
	case filter.Workflow != uuid.Nil:
		return `INDEXED BY schedules_by_workflow`
	case filter.Failing || filter.AutoDisabled:
		return `INDEXED BY schedules_failing`
	case picksOnlyInactive(filter):
		return `INDEXED BY schedules_inactive`
	default:
		return ``
	}
}

func picksOnlyInactive(filter schedule.Filter) bool {
	return len(filter.Statuses) > 0 && !slices.Contains(filter.Statuses, schedule.Active)
}

func (s *Store) picking(tenant schedule.TenantID, filter schedule.Filter) *conditions {
	var where conditions
	if filter.IDs == nil {
		where.add(`s.tenant_id = ?`, tenant)
	} else {
		// This keeps PostgreSQL off the tenant's indexes, which it would read whole if the tenant were new to its statistics.
		among, args := idColumn.among(s, "s.id", filter.IDs)
		where.add(among+` AND coalesce(s.tenant_id = ?, FALSE)`, append(args, tenant)...)
	}
	if filter.AfterName != "" {
		where.add(`s.name_key > ?`, fold(filter.AfterName))
	}
	if len(filter.Statuses) > 0 {
		if where.add(oneOf("s.status", filter.Statuses)); picksOnlyInactive(filter) {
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
	if len(filter.Names) > 0 {
		keys := slice.Map(filter.Names, fold)
		among, args := columns[string]{text("name_key", self[string])}.among(s, "s.name_key", keys)
		// The range is for the index of names, however small PostgreSQL takes the tenant to be.
		where.add(among+` AND s.name_key BETWEEN ? AND ?`, append(args, slices.Min(keys), slices.Max(keys))...)
	}
	if filter.Owner != "" {
		where.add(`s.owner_id = ?`, filter.Owner)
	}
	if filter.Text != "" {
		where.add(s.holds("s.search_text"), fold(filter.Text))
	}
	return &where
}
