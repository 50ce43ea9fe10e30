package repository

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// SchedulesNamed implements [schedule.SetStore]. It asks for the first name from each one on, which only the index of names
// can answer well. Asked for equal names, PostgreSQL scans all of a tenant that its statistics take to be small.
func (s *Store) SchedulesNamed(ctx context.Context, tenant schedule.TenantID, names []string) ([]*schedule.Schedule, error) {
	relation, args := columns[string]{text("name", self[string])}.relation(s, pointers(slice.Map(names, fold)))
	ids, err := selectValues[uuid.UUID](ctx, s, `SELECT (SELECT CASE WHEN name_key = u.name THEN id END FROM schedules
		WHERE tenant_id = ? AND name_key >= u.name ORDER BY name_key LIMIT 1) FROM `+relation, append([]any{tenant}, args...)...)
	if err != nil {
		return nil, err
	}
	return s.SchedulesAmong(ctx, tenant, ids)
}

// SchedulesAmong implements [schedule.SetStore]. For the same reason, it checks the tenant after reading.
func (s *Store) SchedulesAmong(ctx context.Context, tenant schedule.TenantID, ids []uuid.UUID) ([]*schedule.Schedule, error) {
	among, args := idColumn.among(s, "id", sortedIDs(ids))
	found, err := s.readSchedules(ctx, selectStates+` WHERE `+among, s.plannedAfresh(args)...)
	return slices.DeleteFunc(found, func(row *scheduleRow) bool { return row.Tenant != tenant || row.Deleted }), err
}

var memberColumn = columns[schedule.Member]{text("member", self[schedule.Member])}

// SetMembers implements [schedule.SetStore].
func (s *Store) SetMembers(ctx context.Context, set schedule.Set) ([]schedule.Member, error) {
	return selectValues[schedule.Member](ctx, s, `SELECT member FROM import_sets WHERE tenant_id = ? AND set_name = ?`, set.Tenant, fold(set.Name))
}

// AddSetMembers implements [schedule.SetStore].
func (s *Store) AddSetMembers(ctx context.Context, set schedule.Set, members []schedule.Member) error {
	row := slices.Concat(memberColumn, columns[schedule.Member]{
		text("tenant_id", func(*schedule.Member) *schedule.TenantID { return &set.Tenant }),
		text("set_name", func(*schedule.Member) *string { return new(fold(set.Name)) }),
	})
	return row.insert(ctx, s, "import_sets", pointers(members), "")
}

// SetMembersAmong implements [schedule.SetStore].
func (s *Store) SetMembersAmong(ctx context.Context, tenant schedule.TenantID, members []schedule.Member) ([]schedule.Member, error) {
	return s.onMembers(ctx, tenant, members, `SELECT member FROM import_sets`, "")
}

// ReleaseSetMembers implements [schedule.SetStore].
func (s *Store) ReleaseSetMembers(ctx context.Context, tenant schedule.TenantID, members []schedule.Member) (int, error) {
	released, err := s.onMembers(ctx, tenant, members, `DELETE FROM import_sets`, ` RETURNING member`)
	return len(released), err
}

// onMembers runs a statement on the rows of some members, and gathers those that it gives.
func (s *Store) onMembers(ctx context.Context, tenant schedule.TenantID, members []schedule.Member, start, end string) (all []schedule.Member, _ error) {
	for chunk := range slices.Chunk(members, rowsPerStatement) {
		among, args := memberColumn.among(s, "member", chunk)
		found, err := selectValues[schedule.Member](ctx, s, start+` WHERE `+among+` AND tenant_id = ?`+end, append(args, tenant)...)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
