package recurrence

import "time"

var everyHour = between(0, 23)

// Cron is a parsed cron expression in a time zone.
type Cron struct {
	seconds, minutes, hours, months set

	dates    dateRule
	weekdays weekdayRule
	// eitherDay is Unix's rule that a day needs to match only one of the two day fields.
	eitherDay bool
	// years is empty when any year will do.
	years []span

	dialect Dialect
	clock   wallClock
}

// Dialect returns the dialect that was named or inferred.
func (c *Cron) Dialect() Dialect { return c.dialect }

// Next implements Rule. An expression that fires in every hour follows elapsed time through a clock
// change. Any other fires once for each matching wall-clock time, when the clock first reaches it.
func (c *Cron) Next(after time.Time) (time.Time, bool) {
	if c.hours == everyHour {
		return c.nextByElapsedTime(after)
	}
	reading, ok := c.firstMatch(nextSecond(c.clock.furthestReading(after)), lastYear+1)
	if !ok {
		return time.Time{}, false
	}
	return slotAt(c.clock.reaches(reading))
}

// nextByElapsedTime searches one stretch of constant offset after another.
func (c *Cron) nextByElapsedTime(after time.Time) (time.Time, bool) {
	for from := nextSecond(after); ; {
		offset, end := c.clock.stretch(from)
		reading, ok := c.firstMatch(from.Add(offset), lastYear+1)
		switch slot := reading.Add(-offset); {
		case ok && slot.Before(end):
			return slotAt(slot)
		case end.Before(from.Add(day)):
			// The clock may be about to go back to readings that this search began after.
			from = end
		case ok:
			from = later(end, reading.Add(-day))
		default:
			return time.Time{}, false
		}
	}
}

func nextSecond(t time.Time) time.Time { return time.Unix(t.Unix()+1, 0).UTC() }

// firstMatch returns the first matching reading at or after from, looking as far as the end of a year.
func (c *Cron) firstMatch(from time.Time, throughYear int) (time.Time, bool) {
	year, month, date := from.Date()
	timeOfDay, ok := c.firstTimeOfDay(from.Clock())
	if ok && c.allowsYear(year) && c.datesIn(year, month).has(date) {
		return time.Date(year, month, date, 0, 0, timeOfDay, 0, time.UTC), true
	}
	timeOfDay, _ = c.firstTimeOfDay(0, 0, 0)
	for date++; year <= throughYear; year, month, date = year+1, time.January, 1 {
		if !c.allowsYear(year) {
			continue
		}
		for ; month <= time.December; month, date = month+1, 1 {
			if dates := c.datesIn(year, month).from(date); dates != 0 {
				return time.Date(year, month, dates.first(), 0, 0, timeOfDay, 0, time.UTC), true
			}
		}
	}
	return time.Time{}, false
}

// firstTimeOfDay returns the first matching time at or after the given one, in seconds since midnight.
func (c *Cron) firstTimeOfDay(hour, minute, second int) (int, bool) {
	switch {
	case c.hours.has(hour) && c.minutes.has(minute) && c.seconds.from(second) != 0:
		second = c.seconds.from(second).first()
	case c.hours.has(hour) && c.minutes.from(minute+1) != 0:
		minute, second = c.minutes.from(minute+1).first(), c.seconds.first()
	case c.hours.from(hour+1) != 0:
		hour, minute, second = c.hours.from(hour+1).first(), c.minutes.first(), c.seconds.first()
	default:
		return 0, false
	}
	return hour*3600 + minute*60 + second, true
}

func (c *Cron) allowsYear(year int) bool {
	for _, years := range c.years {
		if years.has(year) {
			return true
		}
	}
	return len(c.years) == 0
}

func (c *Cron) datesIn(year int, month time.Month) set {
	if !c.months.has(int(month)) {
		return 0
	}
	shape := monthOf(year, month)
	if c.eitherDay {
		return c.dates.datesIn(shape) | c.weekdays.datesIn(shape)
	}
	return c.dates.datesIn(shape) & c.weekdays.datesIn(shape)
}

func (c *Cron) everFires() bool {
	// Any 28 years within one century hold every layout that a month can have.
	from, through := 2001, 2028
	if len(c.years) > 0 {
		from, through = lastYear, 0
		for _, years := range c.years {
			from, through = min(from, years.low), max(through, years.high)
		}
	}
	_, ok := c.firstMatch(time.Date(from, time.January, 1, 0, 0, 0, 0, time.UTC), through)
	return ok
}
