package recurrence

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

func ordinal(n int) string { return humanize.Ordinal(n) }

func plural(n int, noun string) string { return english.Plural(n, noun, "") }

func and(items []string) string { return english.WordSeries(items, "and") }

// every gives "every minute" or "every 5 minutes".
func every(n int, unit string) string {
	if n == 1 {
		return "every " + unit
	}
	return "every " + plural(n, unit)
}

// everyNth gives "every minute" or "every 5th minute".
func everyNth(n int, unit string) string {
	if n == 1 {
		return "every " + unit
	}
	return "every " + ordinal(n) + " " + unit
}

// clockTime leaves out seconds and fractions that are zero.
func clockTime(t time.Time) string {
	return strings.TrimSuffix(t.Format("15:04:05.999999"), ":00")
}

func dateAndClock(t time.Time) string { return t.Format("2 January 2006") + " at " + clockTime(t) }

// period words a duration to follow "every": "hour", "2 days", "1 minute and 30.5 seconds".
func period(d time.Duration) string {
	units := []struct {
		name   string
		length time.Duration
	}{{"day", day}, {"hour", time.Hour}, {"minute", time.Minute}}
	var parts []string
	for _, unit := range units {
		if d >= unit.length {
			parts = append(parts, plural(int(d/unit.length), unit.name))
			d %= unit.length
		}
	}
	switch {
	case d%time.Second != 0:
		parts = append(parts, humanize.Ftoa(d.Seconds())+" seconds")
	case d != 0:
		parts = append(parts, plural(int(d/time.Second), "second"))
	}
	if len(parts) == 1 {
		return strings.TrimPrefix(parts[0], "1 ")
	}
	return and(parts)
}

// runs splits a set into its stretches of consecutive numbers.
func runs(s set) []span {
	var found []span
	for s != 0 {
		low := s.first()
		high := (^s).from(low).first() - 1
		found = append(found, span{low, high, 1})
		s = s.from(high + 1)
	}
	return found
}

// listed names the members, and shortens three or more in a row to "a through b".
func listed(s set, name func(int) string) []string {
	var items []string
	for _, run := range runs(s) {
		switch run.high - run.low {
		case 0:
			items = append(items, name(run.low))
		case 1:
			items = append(items, name(run.low), name(run.high))
		default:
			items = append(items, name(run.low)+" through "+name(run.high))
		}
	}
	return items
}

// stride returns the distance between the members, or 0 unless there are several and they are evenly spaced.
func stride(s set) int {
	members := s.members()
	if len(members) < 2 {
		return 0
	}
	step := members[1] - members[0]
	for i, n := range members {
		if n != members[0]+i*step {
			return 0
		}
	}
	return step
}

// longStride is stride for sets that would be tedious to list, and 0 for the rest.
func longStride(s set) int {
	if step := stride(s); step > 1 && s.size() > 4 {
		return step
	}
	return 0
}

// evenStride is stride for sets that start at 0 and keep their spacing into the next cycle, and 0 for the rest.
func evenStride(s set, cycle int) int {
	if step := stride(s); step*s.size() == cycle && s.has(0) {
		return step
	}
	return 0
}

// numbered gives "minute 5", "minutes 5 and 20 through 30" or "every 7th minute from 0 through 56".
func numbered(s set, unit string) string {
	if step := longStride(s); step > 0 {
		return fmt.Sprintf("%s from %d through %d", everyNth(step, unit), s.first(), s.last())
	}
	return english.PluralWord(s.size(), unit, "") + " " + and(listed(s, strconv.Itoa))
}
