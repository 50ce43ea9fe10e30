package calendarfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day           = 24 * time.Hour
	secondsPerDay = int64(day / time.Second)
)

// date counts days from 1970.
type date int64

// dateOf returns the date that t's own clock shows.
func dateOf(t time.Time) date { return date(reading(t).Truncate(day).Unix() / secondsPerDay) }

func (d date) midnight() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// reading returns what t's clock shows, as if that were UTC. Readings have no daylight saving to trip over.
func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// stamp is a date or a time as the file writes it.
type stamp struct {
	reading time.Time
	// zone is nil for a date, and for a time that names none.
	zone   *time.Location
	isDate bool
}

// stampSeparators are not in the standard, but files written by hand have them.
var stampSeparators = strings.NewReplacer("-", "", ":", "", " ", "")

// parseStamp reads text, which is p's value or a part of it.
func (z zones) parseStamp(p property, text string) (s stamp, err error) {
	digits, isUTC := strings.CutSuffix(stampSeparators.Replace(strings.ToUpper(text)), "Z")
	layout := "20060102T150405"
	if s.isDate = !strings.Contains(digits, "T"); s.isDate {
		layout = "20060102"
	}
	if s.reading, err = time.Parse(layout, digits); err != nil {
		return s, fmt.Errorf("%s has %.40q, which is not a date; write it as 20270301 or 20270301T090000", p.name, text)
	}
	switch {
	case s.isDate:
	case isUTC:
		s.zone = time.UTC
	case p.zone != "":
		s.zone, err = z.find(p.zone)
	}
	return s, err
}

// instant returns when the clocks of a zone show a reading.
func instant(reading time.Time, zone *time.Location) time.Time {
	t := time.Date(reading.Year(), reading.Month(), reading.Day(), reading.Hour(), reading.Minute(), reading.Second(), 0, zone)
	// Where the clocks skip the reading, Go may answer with a time before the gap, which can be on the day before.
	_, offset := t.Zone()
	if late := reading.Add(-time.Duration(offset) * time.Second); late.After(t) {
		return late.In(zone)
	}
	return t
}

// localMidnight undoes what Outlook does to all-day events: it writes the midnight that begins a local day
// in UTC, without saying where. Other programs do so with the second before it. Offsets from -10 to +13 are found.
func localMidnight(utc time.Time) time.Time {
	for _, early := range []time.Duration{0, time.Second} {
		if t := utc.Add(early); t.Truncate(15 * time.Minute).Equal(t) {
			return t.Add(13 * time.Hour).Truncate(day).Add(-early)
		}
	}
	return utc
}

// length is how long an event lasts: days on the calendar, and then seconds, whatever the clocks do.
type length struct{ days, seconds int64 }

var durationPattern = regexp.MustCompile(`^\+?P(?:(\d{1,9})W)?(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?$`)

func parseDuration(text string) (length, error) {
	parts := durationPattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return length{}, fmt.Errorf("%.40q is not a duration; write it as P2D for two days or PT3H for three hours", text)
	}
	count := func(part int) int64 {
		n, _ := strconv.ParseInt(parts[part], 10, 64) // a part that is left out counts as zero
		return n
	}
	return length{days: 7*count(1) + count(2), seconds: 3600*count(3) + 60*count(4) + count(5)}, nil
}
