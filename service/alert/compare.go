package alert

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"qsched/service/recurrence"
	"qsched/service/schedule"
)

// order is where a cell stands against the threshold.
type order int

const (
	below order = iota - 1
	equal
	above
	// unordered is how NaN stands against a number: different, but neither below nor above.
	unordered
)

func (o order) meets(operator schedule.Comparison) bool {
	switch operator {
	case ">":
		return o == above
	case ">=":
		return o == above || o == equal
	case "<":
		return o == below
	case "<=":
		return o == below || o == equal
	case "=":
		return o == equal
	default:
		return o != equal
	}
}

// comparer orders a cell's text. It is not ok if that should be a number and is not.
type comparer func(cell string) (o order, ok bool)

// datedType matches each engine's names for dates and timestamps, but not for arrays or ranges of them.
var datedType = regexp.MustCompile(`(?i)^(date|datetime|timestamp\w*)\b[^[]*$`)

func newComparer(alert schedule.Alert, columnType string) (comparer, error) {
	switch {
	case alert.Numeric:
		return compareNumbers(alert.Value)
	case datedType.MatchString(columnType):
		return compareTimes(alert.Value)
	case strings.EqualFold(columnType, "boolean"):
		return compareText(strings.ToLower(alert.Value)), nil
	default:
		return compareText(alert.Value), nil
	}
}

func compareText(limit string) comparer {
	return func(cell string) (order, bool) { return order(strings.Compare(cell, limit)), true }
}

func compareNumbers(value string) (comparer, error) {
	limit, ok := parseNumber(value)
	if !ok {
		return nil, fmt.Errorf("%q is not a number; write it as 1234.5", shorten(value))
	}
	return func(cell string) (order, bool) {
		n, ok := parseNumber(cell)
		return n.compare(limit), ok
	}, nil
}

// halfOfDay matches an AM or PM that follows a time, but not a zone such as America/Lima.
var halfOfDay = regexp.MustCompile(`(?i)^[\s\p{Zs}]*[ap]\.?m\b\.?`)

// compareTimes goes by the clock that the result shows, whatever its zone and precision.
func compareTimes(value string) (comparer, error) {
	clock := withoutZone(value)
	t, err := recurrence.ParseTime(clock+halfOfDay.FindString(value[len(clock):]), time.UTC)
	if err != nil {
		return nil, err
	}
	// Without their trailing zeros, 09:00 and 09:00:00.000 are the same text, and text order is still time order.
	const zeros = "0:. "
	compare := compareText(strings.TrimRight(t.Format("2006-01-02 15:04:05.000000"), zeros))
	return func(cell string) (order, bool) { return compare(strings.TrimRight(withoutZone(cell), zeros)) }, nil
}

func withoutZone(timestamp string) string {
	colon := strings.IndexByte(timestamp, ':')
	if colon < 0 {
		return timestamp
	}
	zone := strings.TrimLeft(timestamp[colon:], "0123456789:.")
	return timestamp[:len(timestamp)-len(zone)]
}
