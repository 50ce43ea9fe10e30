package workflow

import (
	"strings"
	"time"

	"qsched/service/input"
)

func parseDuration(text string) (time.Duration, error) { return input.ParseDuration(text, maxDuration) }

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
