// Package recurrence is the time arithmetic of schedules: cron expressions, intervals, calendar
// rules, time zones and daylight saving. It never reads the clock, and it works to the microsecond.
package recurrence

import "time"

// Rule is a series of slots. Every Rule is immutable, and so safe to share.
type Rule interface {
	// Next returns, in UTC, the first slot later than after.
	// It reports false once the series or the year 9999 has ended.
	Next(after time.Time) (time.Time, bool)
	// Describe says in plain English when the slots fall.
	Describe() string
}

const (
	lastYear = 9999
	day      = 24 * time.Hour
)

// endOfTime is the first instant that RFC 3339 cannot spell.
var endOfTime = time.Date(lastYear+1, time.January, 1, 0, 0, 0, 0, time.UTC)

// slotAt returns t as a result of Next.
func slotAt(t time.Time) (time.Time, bool) {
	if !t.Before(endOfTime) {
		return time.Time{}, false
	}
	return t.UTC(), true
}

// Latest returns the last slot in (after, through]. It bisects, so the slots before it are not visited.
func Latest(rule Rule, after, through time.Time) (time.Time, bool) {
	if through.After(endOfTime) {
		through = endOfTime
	}
	nextInSpan := func(t time.Time) (time.Time, bool) {
		slot, ok := rule.Next(t)
		return slot, ok && !slot.After(through)
	}
	latest, found := nextInSpan(after)
	if !found {
		return time.Time{}, false
	}
	for {
		following, ok := nextInSpan(latest)
		if !ok {
			return latest, true
		}
		middle := time.UnixMicro((following.UnixMicro() + through.UnixMicro()) / 2)
		if slot, ok := nextInSpan(middle); ok {
			latest = slot
		} else {
			latest, through = following, middle
		}
	}
}
