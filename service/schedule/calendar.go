package schedule

import (
	"slices"
	"time"

	"qsched/service/recurrence"
)

// Calendar is a named list of dates on which the schedules that use it do not run.
type Calendar struct {
	Tenant               TenantID
	Name, Description    string
	Dates                Dates
	Owner                UserID
	CreatedAt, UpdatedAt time.Time
}

// Dates are spelled 2027-03-01, and sorted.
type Dates []string

// Has reports whether an instant falls, in the zone, on one of the dates.
func (d Dates) Has(instant time.Time, zone *time.Location) bool {
	if len(d) == 0 {
		return false
	}
	_, found := slices.BinarySearch(d, instant.In(zone).Format(time.DateOnly))
	return found
}

// Except returns a rule without its slots on the dates.
func (d Dates) Except(rule recurrence.Rule, zone *time.Location) recurrence.Rule {
	if len(d) == 0 {
		return rule
	}
	return exceptDates{rule, d, zone}
}

type exceptDates struct {
	recurrence.Rule
	dates Dates
	zone  *time.Location
}

func (e exceptDates) Next(after time.Time) (time.Time, bool) {
	slot, ok := e.Rule.Next(after)
	for ok && e.dates.Has(slot, e.zone) {
		// Every zone's days begin on a quarter hour, wherever its clocks change.
		const step = 15 * time.Minute
		slot, ok = e.Rule.Next(JustBefore(slot.Truncate(step).Add(step)))
	}
	return slot, ok
}

// NextRun returns the next slot that the calendar does not leave out, or the zero time.
func (s *Schedule) NextRun(now time.Time) time.Time {
	if s.awaitsPrepared(now) {
		return s.LastSlot
	}
	return s.nextOpenSlot()
}

func (s *Schedule) nextOpenSlot() time.Time {
	if len(s.Holidays) == 0 || s.NextSlot.IsZero() {
		return s.NextSlot
	}
	table, err := s.Timetable()
	if err != nil {
		return s.NextSlot
	}
	next, _ := s.Holidays.Except(table, table.Zone).Next(JustBefore(s.NextSlot))
	return next
}
