// Package calendarfile reads the dates of a calendar, as people type them or from an iCalendar file.
package calendarfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"qsched/service/recurrence"
)

// MaxDates is the most dates that one calendar may hold.
const MaxDates = 20_000

const (
	maxDateLength = 100
	dateAdvice    = "write it as 2027-03-01 or 1 March 2027"
)

var (
	// timeOfDay captures the digits of a time that ends a date, and AM or PM. A zone does not move the date.
	timeOfDay = regexp.MustCompile(`(?:(?:T|,? )(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)|T(\d{6})) ?([AP]M)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)
	dateField = regexp.MustCompile(`\d+|[^\d\s,./\p{Pd}]+`)
	// filler is what is said around a day's number: 1st of March.
	filler   = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b(?: OF\b)?`)
	weekday  = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+`)
	yearLast = regexp.MustCompile(`^\d\d? \d\d? \d\d(\d\d)?$`)

	// dateLayouts have one blank between fields, whatever was typed there.
	dateLayouts = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2"}
)

// ParseDate reads a date with its year first or its month in English, and spells it as 2027-03-01.
func ParseDate(text string) (string, error) {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf) })
	if text == "" {
		return "", errors.New("is empty; " + dateAdvice)
	}
	if len(text) > maxDateLength {
		return "", errors.New("is too long to be a date; " + dateAdvice)
	}
	date, err := readDate(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	if err != nil {
		return "", fmt.Errorf("%q %w", text, err)
	}
	return date.Format(time.DateOnly), nil
}

func readDate(text string) (time.Time, error) {
	if clock := timeOfDay.FindStringSubmatch(text); clock != nil {
		if !isMidnight(cmp.Or(clock[1], clock[2]), clock[3]) {
			return time.Time{}, errors.New("has a time of day, but a calendar holds whole dates; leave the time out")
		}
		text = strings.TrimSuffix(text, clock[0])
	}
	named := weekday.FindStringSubmatch(text)
	if named != nil {
		text = strings.TrimPrefix(text, named[0])
	}
	date, err := readFields(dateField.FindAllString(filler.ReplaceAllString(text, "$1"), -1))
	if err == nil && named != nil && !strings.EqualFold(named[1], date.Format("Mon")) {
		return date, fmt.Errorf("is a %s; correct the date or the weekday", date.Weekday())
	}
	return date, err
}

func isMidnight(digits, half string) bool {
	if half == "AM" {
		digits = strings.TrimPrefix(digits, "12")
	}
	return half != "PM" && strings.Trim(digits, "0:.,") == ""
}

func readFields(fields []string) (time.Time, error) {
	text := strings.Replace(strings.Join(fields, " "), "SEPT ", "SEP ", 1)
	if yearLast.MatchString(text) {
		return time.Time{}, errors.New(recurrence.YearLastFault(fields[0], fields[1], fields[2]) + "; " + dateAdvice)
	}
	problem := "is not a date; "
	for _, layout := range dateLayouts {
		date, err := time.Parse(layout, text)
		if err == nil && date.Year() > 0 {
			return date, nil
		}
		if err != nil && strings.HasSuffix(err.Error(), "out of range") {
			problem = "does not exist; check the day and the month, and "
		}
	}
	return time.Time{}, errors.New(problem + dateAdvice)
}
