package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	timePattern = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)` + // year, month, day
		`(?:(?:T| +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?` + // hour and minute, seconds
		`(?: *([+-]\d\d):?(\d\d)?)?)?` + // the offset's hours and minutes
		` *(Z|UTC|GMT)?$`)
	yearLastPattern = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d\d+)`)
	clockPattern    = regexp.MustCompile(`(?i)^T?\d\d?(:\d\d[\d:.,]* *([AP]M|Z|UTC|GMT|[+-][\d:]+)?| *[AP]M)$`)
	// lostPlusPattern is an offset whose + became a space on its way through a URL.
	lostPlusPattern = regexp.MustCompile(`T[\d:.]+ \d\d:?\d\d$`)
)

const (
	maxTimeLength = 100
	timeAdvice    = `write it as "2027-03-01 09:00" or "2027-03-01T09:00:00Z"`
)

// ParseTime reads an RFC 3339 time, or a looser spelling with the year first, and returns it in UTC.
// A time without an offset is in zone; if the clocks show it twice, it is the first of the two.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	text = trim(text)
	if len(text) > maxTimeLength {
		return time.Time{}, errors.New("is too long to be a time; " + timeAdvice)
	}
	parts := timePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return time.Time{}, unreadableTime(text)
	}
	date := strings.Join(parts[1:4], "-")
	clock := cmp.Or(parts[4], "00:00") + cmp.Or(parts[5], ":00")
	offset := cmp.Or(parts[6], "+00") + cmp.Or(parts[7], "00")
	t, err := time.Parse("2006-1-2 15:04:05 -0700", date+" "+clock+" "+offset)
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		return time.Time{}, fmt.Errorf("%q does not exist%s; the order is year, month, day, then the time on a 24-hour clock", text, bad.Message)
	}
	t = t.UTC().Truncate(time.Microsecond)

	if parts[6] == "" && parts[8] == "" {
		wall, reading := wallClock{zone}, t
		t = wall.reaches(reading)
		// A date alone means the start of that day, even where the clocks skip midnight.
		if shown := wall.reading(t); !shown.Equal(reading) && (parts[4] != "" || shown.Day() != reading.Day()) {
			return time.Time{}, fmt.Errorf("%q does not exist in %s, where the clocks go forward past it; use %q or later, or give an offset",
				text, zone, shown.Format("2006-01-02 ")+clockTime(shown))
		}
	}
	if t.Year() < 1 || t.Year() > lastYear {
		return time.Time{}, fmt.Errorf("%q is out of range; use a time within the years 1 to 9999 in UTC", text)
	}
	return t, nil
}

// YearLastFault says why a date of three numbers that does not start with its year is refused.
func YearLastFault(first, second, year string) string {
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	if len(year) == 4 && (a > 12 || b > 12 || a == b) {
		return "has its year last, a form that is not accepted because countries order the day and month differently"
	}
	return "is ambiguous, as either the day or the month may come first"
}

func unreadableTime(text string) error {
	switch yearLast := yearLastPattern.FindStringSubmatch(text); {
	case text == "":
		return errors.New("is empty; " + timeAdvice)
	case yearLast != nil:
		return fmt.Errorf("%q %s; put the year first: %s", text, YearLastFault(yearLast[1], yearLast[2], yearLast[3]), timeAdvice)
	case clockPattern.MatchString(text):
		return fmt.Errorf("%q is only a time of day, and a date is needed too; %s", text, timeAdvice)
	case lostPlusPattern.MatchString(text):
		return fmt.Errorf("%q has no sign before its offset; in a URL, write + as %%2B", text)
	}
	return fmt.Errorf("%q is not a time; %s", text, timeAdvice)
}
