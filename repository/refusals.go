package repository

import (
	"context"

	"qsched/service/schedule"
)

// ifNameTaken explains a duplicate key, and passes on any other error.
func (s *Store) ifNameTaken(err error, kind string) error {
	if s.faultOf(err) == duplicateKey {
		return schedule.FieldErrorf(schedule.Conflict, "name", "the tenant already has a %s of this name; choose another, or edit that one", kind)
	}
	return err
}

// deleteUnused runs the deletion of one thing that schedules may refer to.
func (s *Store) deleteUnused(ctx context.Context, kind, statement string, args ...any) error {
	deleted, err := s.exec(ctx, statement, args...)
	switch {
	case s.faultOf(err) == brokenReference:
		return schedule.Errorf(schedule.Conflict, "schedules use this %s; change or delete them first", kind)
	case err == nil && deleted == 0:
		return schedule.Errorf(schedule.NotFound, "there is no such %s", kind)
	default:
		return err
	}
}
