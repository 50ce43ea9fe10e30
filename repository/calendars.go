package repository

import (
	"context"
	"maps"
	"slices"
	"time"

	"qsched/service/schedule"
)

type calendarKey struct {
	tenant schedule.TenantID
	name   string
}

var (
	calendarKeys = columns[calendarKey]{
		text("tenant_id", func(k *calendarKey) *schedule.TenantID { return &k.tenant }),
		text("name", func(k *calendarKey) *string { return &k.name }),
	}
	calendarColumns = columns[schedule.Calendar]{
		text("tenant_id", func(c *schedule.Calendar) *schedule.TenantID { return &c.Tenant }),
		text("name", func(c *schedule.Calendar) *string { return &c.Name }),
		text("description", func(c *schedule.Calendar) *string { return &c.Description }),
		document("dates", func(c *schedule.Calendar) *schedule.Dates { return &c.Dates }),
		text("owner_id", func(c *schedule.Calendar) *schedule.UserID { return &c.Owner }),
		instant("created_at", func(c *schedule.Calendar) *time.Time { return &c.CreatedAt }),
		instant("updated_at", func(c *schedule.Calendar) *time.Time { return &c.UpdatedAt }),
	}
	selectCalendars = `SELECT ` + calendarColumns.list("") + ` FROM calendars`
)

// Calendar implements [schedule.LibraryStore].
func (s *Store) Calendar(ctx context.Context, tenant schedule.TenantID, name string) (*schedule.Calendar, error) {
	found, err := calendarColumns.read(ctx, s, selectCalendars+` WHERE tenant_id = ? AND name = ?`, tenant, name)
	return one(found, err, "there is no calendar %q", name)
}

// Calendars implements [schedule.LibraryStore].
func (s *Store) Calendars(ctx context.Context, tenant schedule.TenantID, afterName string, limit int) ([]*schedule.Calendar, error) {
	return calendarColumns.read(ctx, s, selectCalendars+` WHERE tenant_id = ? AND name > ? ORDER BY name LIMIT ?`, tenant, afterName, limit)
}

// AddCalendar implements [schedule.LibraryStore].
func (s *Store) AddCalendar(ctx context.Context, calendar *schedule.Calendar) error {
	return s.ifNameTaken(calendarColumns.insert(ctx, s, "calendars", []*schedule.Calendar{calendar}, ""), "calendar")
}

// UpdateCalendar implements [schedule.LibraryStore].
func (s *Store) UpdateCalendar(ctx context.Context, calendar *schedule.Calendar) error {
	return calendarColumns.upsert(ctx, s, "calendars", len(calendarKeys), []*schedule.Calendar{calendar})
}

// DeleteCalendar implements [schedule.LibraryStore].
func (s *Store) DeleteCalendar(ctx context.Context, tenant schedule.TenantID, name string) error {
	return s.deleteUnused(ctx, "calendar", `DELETE FROM calendars WHERE tenant_id = ? AND name = ?`, tenant, name)
}

// OthersOnCalendar implements [schedule.LibraryStore].
func (s *Store) OthersOnCalendar(ctx context.Context, calendar *schedule.Calendar, user schedule.UserID, limit int) ([]*schedule.Schedule, error) {
	return s.readSchedules(ctx, selectStates+` JOIN schedules s ON s.id = st.id
		WHERE s.tenant_id = ? AND s.calendar = ? AND s.owner_id <> ? LIMIT ?`, calendar.Tenant, calendar.Name, user, limit)
}

// attachHolidays gives each schedule that names a calendar its dates.
func (s *Store) attachHolidays(ctx context.Context, schedules []*schedule.Schedule) error {
	users := map[calendarKey][]*schedule.Schedule{}
	for _, row := range schedules {
		if key := (calendarKey{row.Tenant, row.Timing.Calendar}); key.name != "" {
			users[key] = append(users[key], row)
		}
	}
	if len(users) == 0 {
		return nil
	}
	among, args := calendarKeys.among(s, "tenant_id, name", slices.Collect(maps.Keys(users)))
	calendars, err := calendarColumns.read(ctx, s, selectCalendars+` WHERE `+among, args...)
	for _, calendar := range calendars {
		for _, row := range users[calendarKey{calendar.Tenant, calendar.Name}] {
			row.Holidays = calendar.Dates
		}
	}
	return err
}
