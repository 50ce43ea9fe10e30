package recurrence

import "time"

// wallClock converts between instants and readings: what a clock on the wall in one zone shows.
// A reading is held as the time.Time with those digits in UTC, where every day has 24 hours.
//
// The arithmetic relies on one fact: no offset, and no change of offset, has exceeded a day.
type wallClock struct{ zone *time.Location }

// stretch returns the offset in force at t, and a later instant up to which it is sure to hold.
func (c wallClock) stretch(t time.Time) (offset time.Duration, end time.Time) {
	local := t.In(c.zone)
	_, seconds := local.Zone()
	_, end = local.ZoneBounds()
	switch {
	case end.IsZero():
		end = t.Add(100 * 365 * day)
	case !end.After(t):
		// Where a yearly rule applies, ZoneBounds ends a leap year one day early.
		end = end.Add(day)
	}
	return time.Duration(seconds) * time.Second, end.UTC()
}

// reading returns what the clock shows at t.
func (c wallClock) reading(t time.Time) time.Time {
	_, seconds := t.In(c.zone).Zone()
	return t.UTC().Add(time.Duration(seconds) * time.Second)
}

// furthestReading returns the latest reading shown up to t.
// That is ahead of the present one while the clock repeats an hour.
func (c wallClock) furthestReading(t time.Time) time.Time {
	t = t.UTC()
	offset, end := c.stretch(t.Add(-day))
	furthest := earlier(t, end.Add(-time.Nanosecond)).Add(offset)
	for !end.After(t) {
		offset, end = c.stretch(end)
		furthest = later(furthest, earlier(t, end.Add(-time.Nanosecond)).Add(offset))
	}
	return furthest
}

// reaches returns the first instant at which the clock shows the reading or has passed it:
// the first occurrence of a repeated time, and the end of the gap for a skipped one.
func (c wallClock) reaches(reading time.Time) time.Time {
	for from := reading.Add(-day); ; {
		offset, end := c.stretch(from)
		if t := reading.Add(-offset); t.Before(end) {
			return later(t, from)
		}
		from = end
	}
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
