package recurrence

import (
	"fmt"
	"time"
)

// Once has a single slot. The zone serves only to describe it.
func Once(at time.Time, zone *time.Location) Rule {
	return once{at: at.Truncate(time.Microsecond).In(zone)}
}

type once struct{ at time.Time }

func (o once) Next(after time.Time) (time.Time, bool) {
	if !o.at.After(after) {
		return time.Time{}, false
	}
	return slotAt(o.at)
}

func (o once) Describe() string {
	return fmt.Sprintf("Once, on %s (%s)", dateAndClock(o.at), o.at.Location())
}

// Every has a slot at first, and at each interval of elapsed time before and after, whatever the clocks do.
func Every(first time.Time, interval time.Duration) Rule {
	return grid{first: first.Truncate(time.Microsecond).UTC(), interval: max(interval, time.Microsecond)}
}

type grid struct {
	first    time.Time
	interval time.Duration
}

func (g grid) Next(after time.Time) (time.Time, bool) {
	if after.After(endOfTime) {
		return time.Time{}, false
	}
	// A Duration spans only 292 years, so count in microseconds.
	first, interval := g.first.UnixMicro(), g.interval.Microseconds()
	sinceSlot := ((after.UnixMicro()-first)%interval + interval) % interval
	return slotAt(time.UnixMicro(after.UnixMicro() - sinceSlot + interval))
}

func (g grid) Describe() string {
	return fmt.Sprintf("Every %s, starting on %s (UTC)", period(g.interval), dateAndClock(g.first))
}
