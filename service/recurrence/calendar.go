package recurrence

import (
	"fmt"
	"time"
)

// Daily has a slot at start, and at its wall-clock time on every day before and after.
func Daily(start time.Time, zone *time.Location) Rule {
	return newCalendar(start, zone, daily)
}

// Weekly has a slot at start, and at its wall-clock time and weekday in every week before and after.
func Weekly(start time.Time, zone *time.Location) Rule {
	return newCalendar(start, zone, weekly)
}

// Monthly has a slot at start, and at its wall-clock time and day in every month before and after.
// A month without that day uses its last.
func Monthly(start time.Time, zone *time.Location) Rule {
	return newCalendar(start, zone, monthly)
}

type cadence int

const (
	daily cadence = iota
	weekly
	monthly
)

type calendar struct {
	start   time.Time
	clock   wallClock
	cadence cadence
}

func newCalendar(start time.Time, zone *time.Location, cadence cadence) calendar {
	return calendar{start: start.Truncate(time.Microsecond).In(zone), clock: wallClock{zone}, cadence: cadence}
}

func (c calendar) Next(after time.Time) (time.Time, bool) {
	// Start is a slot even if it is the second pass of a repeated time, and then the first pass is not.
	if after.Before(c.start) && !after.Before(c.clock.reaches(c.readingNear(c.start, -1))) {
		return slotAt(c.start)
	}
	passed := c.clock.furthestReading(after)
	reading := c.readingNear(passed, 0)
	if !reading.After(passed) {
		reading = c.readingNear(passed, 1)
	}
	return slotAt(c.clock.reaches(reading))
}

// readingNear returns the slot of the day, week or month that lies some periods after the given reading's.
func (c calendar) readingNear(reading time.Time, periods int) time.Time {
	year, month, date := reading.Date()
	switch c.cadence {
	case daily:
		date += periods
	case weekly:
		date += int(c.start.Weekday()-reading.Weekday()) + 7*periods
	case monthly:
		month += time.Month(periods)
		date = min(c.start.Day(), monthOf(year, month).length)
	}
	hour, minute, second := c.start.Clock()
	return time.Date(year, month, date, hour, minute, second, c.start.Nanosecond(), time.UTC)
}

func (c calendar) Describe() string {
	days := "every day"
	switch c.cadence {
	case daily:
	case weekly:
		days = "every " + c.start.Weekday().String()
	case monthly:
		days = "on the " + ordinal(c.start.Day()) + " of every month"
		if c.start.Day() > 28 {
			days += ", or the last day of a shorter month"
		}
	}
	return fmt.Sprintf("At %s %s (%s)", clockTime(c.start), days, c.clock.zone)
}
