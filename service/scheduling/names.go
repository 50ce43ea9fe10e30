package scheduling

import (
	"cmp"
	"context"

	"qsched/service/input"
	"qsched/service/schedule"
)

// sourceNamed suggests, for a name that is misspelt or in the wrong letter case, the one that exists.
func (s *Service) sourceNamed(ctx context.Context, tenant schedule.TenantID, name string) (*schedule.Source, error) {
	source, err := s.Store.Source(ctx, tenant, schedule.SourceName(name))
	if schedule.CodeOf(err) != schedule.NotFound {
		return source, err
	}
	all, failed := s.Store.Sources(ctx, tenant, "", maxPageSize)
	return nil, cmp.Or(failed, withNearest(err, name, "/v1/data-sources", all, func(s *schedule.Source) string { return string(s.Name) }))
}

// calendarNamed is sourceNamed for a calendar.
func (s *Service) calendarNamed(ctx context.Context, tenant schedule.TenantID, name string) (*schedule.Calendar, error) {
	calendar, err := s.Store.Calendar(ctx, tenant, name)
	if schedule.CodeOf(err) != schedule.NotFound {
		return calendar, err
	}
	all, failed := s.Store.Calendars(ctx, tenant, "", defaultPageSize) // fewer, as each comes with its dates
	return nil, cmp.Or(failed, withNearest(err, name, "/v1/calendars", all, func(c *schedule.Calendar) string { return c.Name }))
}

func withNearest[T any](notFound error, name, listPath string, all []T, nameOf func(T) string) error {
	names := make([]string, len(all))
	for i, item := range all {
		names[i] = nameOf(item)
	}
	return schedule.Errorf(schedule.NotFound, "%v%s", notFound, cmp.Or(input.DidYouMean(name, names), "; GET "+listPath+" lists them (letter case matters)"))
}
