package repository

import (
	"context"
	"slices"

	"qsched/service/schedule"
)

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

// ReleaseSetMembers implements [schedule.SetStore].
func (s *Store) ReleaseSetMembers(ctx context.Context, tenant schedule.TenantID, members []schedule.Member) error {
	for chunk := range slices.Chunk(members, rowsPerStatement) {
		among, args := memberColumn.among(s, "member", chunk)
		if _, err := s.exec(ctx, `DELETE FROM import_sets WHERE `+among+` AND tenant_id = ?`, append(args, tenant)...); err != nil {
			return err
		}
	}
	return nil
}
