package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"qsched/service/input/pasted"
)

const (
	clockSyntax  = `(\d\d?)(?:(:\d\d)(:\d\d(?:[.,]\d+)?)?(?: ?([AP])\.?M\.?)?| ?([AP])\.?M\.?)`
	offsetSyntax = `(?: ?([+-]\d\d):?(\d\d)?)?`
	utcSyntax    = ` ?(Z|UTC|GMT)?$`
)

var (
	timePattern  = regexp.MustCompile(`^(.*?)(?:(?:T|,? (?:AT )?)` + clockSyntax + offsetSyntax + `)?` + utcSyntax)
	clockPattern = regexp.MustCompile(`^T?` + clockSyntax + offsetSyntax + utcSyntax)
	// lostPlusPattern is an offset whose + became a space on its way through a URL.
	lostPlusPattern  = regexp.MustCompile(`T[\d:.]+ \d\d:?\d\d$`)
	namedZonePattern = regexp.MustCompile(`:\d\d.*[ \[][A-Z]{2}[\w/+:-]*\]?$`)
)

const (
	maxTimeLength = 100
	timeAdvice    = `write it as "2027-03-01 09:00" or "2027-03-01T09:00:00Z"`
)

// typedTime is a time as it was written.
type typedTime struct {
	text string
	// reading is in UTC if the text has an offset.
	reading             time.Time
	hasClock, hasOffset bool
}

// ParseTime reads an RFC 3339 time, or a looser spelling with the year first or the month in English, and returns it in UTC.
// A time without an offset is in zone; if the clocks show it twice, it is the first of the two.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	typed, err := readTime(text)
	if err != nil {
		return time.Time{}, err
	}
	return typed.instant(zone)
}

// ParseEnd is ParseTime for an inclusive end: a date alone gives the last microsecond of that day.
func ParseEnd(text string, zone *time.Location) (time.Time, error) {
	typed, err := readTime(text)
	if err != nil {
		return time.Time{}, err
	}
	start, err := typed.instant(zone)
	if err != nil || typed.hasClock {
		return start, err
	}
	nextDay := typed.reading.Add(day)
	if !typed.hasOffset {
		nextDay = wallClock{zone}.reaches(nextDay)
	}
	return earlier(nextDay, endOfTime).Add(-time.Microsecond), nil
}

func readTime(text string) (typedTime, error) {
	text = pasted.Value(text)
	if len(text) > maxTimeLength {
		return typedTime{}, errors.New("is too long to be a time; " + timeAdvice)
	}
	tidy := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	parts := timePattern.FindStringSubmatch(tidy) // it matches any line
	date, err := ParseDate(parts[1])
	if err != nil {
		return typedTime{}, unreadableTime(text, tidy, err)
	}
	hour, half, offset := parts[2], parts[5]+parts[6], parts[7]
	clock, layout := cmp.Or(hour, "0")+cmp.Or(parts[3], ":00")+cmp.Or(parts[4], ":00"), "15:04:05"
	if half != "" {
		clock, layout = clock+half+"M", "3:04:05PM"
	}
	t, err := time.Parse(time.DateOnly+" "+layout+" -0700", date.Format(time.DateOnly)+" "+clock+" "+cmp.Or(offset, "+00")+cmp.Or(parts[8], "00"))
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		return typedTime{}, fmt.Errorf("%q does not exist%s; %s", text, bad.Message, timeAdvice)
	}
	return typedTime{text: text, reading: t.UTC().Truncate(time.Microsecond), hasClock: hour != "", hasOffset: offset+parts[9] != ""}, nil
}

func (typed typedTime) instant(zone *time.Location) (time.Time, error) {
	t := typed.reading
	if wall := (wallClock{zone}); !typed.hasOffset {
		t = wall.reaches(typed.reading)
		// A date alone means the start of that day, even where the clocks skip midnight.
		if shown := wall.reading(t); !shown.Equal(typed.reading) && (typed.hasClock || shown.Day() != typed.reading.Day()) {
			return time.Time{}, fmt.Errorf("%q does not exist in %s, where the clocks go forward past it; use %q or later, or give an offset",
				typed.text, zone, shown.Format("2006-01-02 ")+clockTime(shown))
		}
	}
	if t.Year() < 1 || t.Year() > lastYear {
		return time.Time{}, fmt.Errorf("%q is out of range; use a time within the years 1 to 9999 in UTC", typed.text)
	}
	return t, nil
}

func unreadableTime(text, tidy string, ofDate error) error {
	switch {
	case text == "":
		return errors.New("is empty; " + timeAdvice)
	case clockPattern.MatchString(tidy):
		return fmt.Errorf("%q is only a time of day, and a date is needed too; %s", text, timeAdvice)
	case lostPlusPattern.MatchString(tidy):
		return fmt.Errorf("%q has no sign before its offset; in a URL, write + as %%2B", text)
	case !errors.Is(ofDate, errNotADate):
		return fmt.Errorf("%q %w; %s", text, ofDate, timeAdvice)
	case namedZonePattern.MatchString(tidy):
		return fmt.Errorf("%q ends in what may be a zone, which a time does not take; give an offset, such as +02:00, or set timezone", text)
	}
	return fmt.Errorf("%q is not a time; %s", text, timeAdvice)
}
