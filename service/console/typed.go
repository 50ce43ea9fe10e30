package console

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"qsched/service/input"
	"qsched/service/input/pasted"
)

// countFields are whole numbers, in which a comma can only group digits.
var countFields = []string{
	"count", "share", "maxSchedules", "maxWaitingExecutions", "maxConcurrency",
	"maxRuns", "maxRetries", "disableAfterFailures", "resultRetentionDays",
}

// asNumber turns a quantity as the pages show it, such as 10,000, 1 h 30 min or 2 GiB, into the plain number that a use case takes.
// What it cannot read stays as it was typed, for the use case to refuse.
func asNumber(field, typed string) string {
	switch plain := ungrouped(typed); {
	case strings.HasSuffix(field, "Seconds"):
		if length, err := input.ParseDuration(plain, input.LongestDuration); err == nil {
			return strconv.FormatFloat(length.Seconds(), 'f', -1, 64)
		}
		return plain
	case strings.HasSuffix(field, "Bytes"):
		// The library passes over commas, and so would take 1,5 GB for 15 GB.
		if size, err := humanize.ParseBytes(plain); err == nil && !strings.Contains(plain, ",") {
			return strconv.FormatUint(size, 10)
		}
		return plain
	case slices.Contains(countFields, field):
		return plain
	default:
		return typed
	}
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:[, ]\d{3})+$`)

func ungrouped(typed string) string {
	if typed = pasted.Value(typed); groupedDigits.MatchString(typed) {
		return strings.NewReplacer(",", "", " ", "").Replace(typed)
	}
	return typed
}
