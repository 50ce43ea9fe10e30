package workflow

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"qsched/service/input"
)

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]*)[ ,]*`)

var durationUnits = map[string]time.Duration{
	"ms": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour,
}

// parseDuration reads such as 90s, 1d 2h and 5 minutes.
func parseDuration(text string) (time.Duration, error) {
	var total float64
	for rest := strings.ToLower(strings.TrimSpace(text)); ; {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || unitOf(part[2]) == 0 {
			return 0, fmt.Errorf("%q is not a duration; give numbers with units, as in 90s, 5m or 1d 2h", input.Excerpt(text))
		}
		count, _ := strconv.ParseFloat(part[1], 64) // too many digits give infinity, which is refused next
		if total += count * float64(unitOf(part[2])); total > float64(maxDuration) {
			return 0, fmt.Errorf("%q is too long, as the most is %.0f days", input.Excerpt(text), maxDuration.Hours()/24)
		}
		if rest = rest[len(part[0]):]; rest == "" {
			return time.Duration(total), nil
		}
	}
}

func unitOf(word string) time.Duration {
	if unit, ok := durationUnits[word]; ok || len(word) < len("hrs") {
		return unit
	}
	return durationUnits[strings.TrimSuffix(word, "s")]
}

// durationOr reads a duration that was checked on saving, and may be absent.
func durationOr(text input.Scalar, fallback time.Duration) time.Duration {
	if duration, err := parseDuration(string(text)); err == nil {
		return duration
	}
	return fallback
}

// cutUntil tells a wait until a time from a wait for a duration.
func cutUntil(wait input.Scalar) (text string, isTime bool) {
	if word, rest, _ := strings.Cut(string(wait), " "); strings.EqualFold(word, "until") {
		return rest, true
	}
	return string(wait), false
}
