package resultformat

import (
	"bytes"
	"strings"
	"time"
)

const (
	day           = 24 * time.Hour
	secondsPerDay = int64(day / time.Second)
)

// moment is a date, a time of day or both, as a clock on the wall shows it.
type moment struct {
	// days count from 1970, and clock from midnight.
	days  int64
	clock time.Duration
	// zone is an instant's offset or the name of its zone, as the engine wrote it.
	zone []byte
}

// parseMoment refuses what it cannot hold exactly: infinities, years outside 0 to 9999, parts of a nanosecond.
func parseMoment(text []byte, k kind) (m moment, ok bool) {
	if k != kindTime {
		date, err := time.Parse(time.DateOnly, string(text[:min(len(text), len(time.DateOnly))]))
		if err != nil {
			return m, false
		}
		m.days, text = date.Unix()/secondsPerDay, bytes.TrimPrefix(text[len(time.DateOnly):], []byte{' '})
	}
	if k != kindDate {
		if m.clock, text, ok = cutClock(text); !ok {
			return m, false
		}
	}
	m.zone = bytes.TrimPrefix(text, []byte{' '})
	// An era, as in "+00 BC", is no zone.
	return m, (len(m.zone) > 0) == (k == kindInstant) && !bytes.ContainsRune(m.zone, ' ')
}

func cutClock(text []byte) (clock time.Duration, rest []byte, ok bool) {
	end := min(len(text), len(time.TimeOnly))
	exact := true
	if end < len(text) && text[end] == '.' {
		fraction, _ := cutDigits(text[end+1:])
		end, exact = end+1+len(fraction), len(bytes.TrimRight(fraction, "0")) <= 9
	}
	t, err := time.Parse(time.TimeOnly, string(text[:end]))
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), text[end:], exact && err == nil
}

// zoneCache remembers zones by their spelling, with nil for those that are unknown.
type zoneCache map[string]*time.Location

// offset returns how far m's clock is ahead of UTC, unless that is in doubt.
func (c zoneCache) offset(m moment) (seconds int64, ok bool) {
	if len(m.zone) == 0 {
		return 0, true
	}
	zone, seen := c[string(m.zone)]
	if !seen {
		zone = parseZone(string(m.zone))
		c[string(m.zone)] = zone
	}
	// Copies of the zone database disagree about the years before 1970.
	if zone == nil || (m.days < 0 && bytes.ContainsRune(m.zone, '/')) {
		return 0, false
	}
	offsetAt := func(unix int64) int64 {
		_, offset := time.Unix(unix, 0).In(zone).Zone()
		return int64(offset)
	}
	wall := m.days*secondsPerDay + int64(m.clock/time.Second)
	before, after := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if offsetAt(wall-before) != before {
		return after, offsetAt(wall-after) == after
	}
	// When clocks go back, both offsets fit.
	return before, before == after || offsetAt(wall-after) != after
}

func parseZone(spelling string) *time.Location {
	if spelling[0] != '+' && spelling[0] != '-' {
		zone, _ := time.LoadLocation(spelling)
		return zone
	}
	t, err := time.ParseInLocation("-07"+strings.Repeat(":00", strings.Count(spelling, ":")), spelling, time.UTC)
	if err != nil {
		return nil
	}
	return t.Location()
}
