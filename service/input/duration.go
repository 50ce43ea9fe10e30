package input

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"qsched/service/input/pasted"
)

const day = 24 * time.Hour

var durationPart = regexp.MustCompile(`^(\d*\.?\d+) *([a-z]*)[ ,]*`)

var durationUnits = map[string]time.Duration{
	"ms": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day,
	"w": 7 * day, "week": 7 * day,
}

// LongestDuration is the bound for a duration that has no other.
const LongestDuration = 100 * 366 * day

// ParseDuration reads such as 90s, 1d 2h and 5 minutes, up to a bound. A day is 24 hours, and only 0 needs no unit.
func ParseDuration(text string, most time.Duration) (time.Duration, error) {
	var total time.Duration
	rest := strings.ToLower(pasted.Value(text))
	if rest == "0" {
		return 0, nil
	}
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || unitOf(part[2]) == 0 {
			return 0, fmt.Errorf("%q is not a duration; give numbers with units (ms, s, m, h, d or w), as in 90s, 5m or 1d 2h", Excerpt(text))
		}
		count, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity, which is refused next
		length := math.Round(count * float64(unitOf(part[2])))
		if length > float64(most-total) {
			return 0, fmt.Errorf("%q is too long, as the most is %s", Excerpt(text), FormatDuration(most))
		}
		total += time.Duration(length)
		if rest = rest[len(part[0]):]; rest == "" {
			return total, nil
		}
	}
}

func unitOf(word string) time.Duration {
	if unit, ok := durationUnits[word]; ok || len(word) < len("hrs") {
		return unit
	}
	return durationUnits[strings.TrimSuffix(word, "s")]
}

// FormatDuration spells a duration for [ParseDuration] to read back, to the millisecond: 1d 2h, or 1m 30s.
func FormatDuration(length time.Duration) string {
	var parts []string
	for _, name := range []string{"d", "h", "m", "s", "ms"} {
		if unit := durationUnits[name]; length >= unit {
			parts, length = append(parts, fmt.Sprintf("%d%s", length/unit, name)), length%unit
		}
	}
	if parts == nil {
		return "0s"
	}
	return strings.Join(parts, " ")
}
