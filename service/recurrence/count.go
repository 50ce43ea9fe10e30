package recurrence

import "time"

// Count returns how many slots lie in (after, through]. It does not visit each slot of a dense rule.
func Count(rule Rule, after, through time.Time) int64 {
	var count int64
	for slot, ok := rule.Next(after); ok && !slot.After(through); slot, ok = rule.Next(slot) {
		count++
		if dense, ok := rule.(denseRule); ok {
			more, last := dense.following(slot, through)
			count, slot = count+more, last
		}
	}
	return count
}

type denseRule interface {
	// following counts some of the slots that come straight after a slot, up to a time, and returns the last one counted.
	following(slot, through time.Time) (count int64, last time.Time)
}

func (g grid) following(slot, through time.Time) (int64, time.Time) {
	span := through.Sub(slot).Truncate(g.interval)
	return int64(span / g.interval), slot.Add(span)
}

// following counts the rest of the slot's minute, unless the slot stands for times that the clock has jumped over.
func (c *Cron) following(slot, through time.Time) (int64, time.Time) {
	if c.seconds.size() == 1 {
		return 0, slot
	}
	reading := slot.In(c.clock.zone)
	if began, _ := reading.ZoneBounds(); began.Equal(slot) {
		return 0, slot
	}
	second := reading.Second()
	rest := c.seconds & between(second, min(59, second+int(through.Sub(slot)/time.Second)))
	return int64(rest.size() - 1), slot.Add(time.Duration(rest.last()-second) * time.Second)
}
