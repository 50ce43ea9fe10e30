// Package calendarfile reads the dates of a calendar, as people type them or from an iCalendar file.
package calendarfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/input/pasted"
	"qsched/service/recurrence"
)

// MaxDates is the most dates that one calendar may hold.
const MaxDates = 20_000

const (
	maxDateLength = 100
	dateAdvice    = "write it as 2027-03-01 or 1 March 2027"
)

// timeOfDay captures the digits of a time that ends a date, and AM or PM. A zone does not move the date.
var timeOfDay = regexp.MustCompile(`(?:(?:T|,? )(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)|T(\d{6})) ?([AP]M)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$`)

// ParseDate reads a date with its year first or its month in English, and spells it as 2027-03-01.
func ParseDate(text string) (string, error) {
	text = pasted.Value(text)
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

// SplitDates splits text into what should each be a date. A line may hold several, though a comma can also be a part of one: March 1, 2027.
func SplitDates(text string) []string {
	dates := []string{}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\r\n\t;", r) }) {
		if _, err := ParseDate(line); err == nil {
			dates = append(dates, line)
		} else {
			dates = append(dates, input.List(line).Items()...)
		}
	}
	return dates
}

func readDate(text string) (time.Time, error) {
	if clock := timeOfDay.FindStringSubmatch(text); clock != nil {
		if !isMidnight(cmp.Or(clock[1], clock[2]), clock[3]) {
			return time.Time{}, errors.New("has a time of day, but a calendar holds whole dates; leave the time out")
		}
		text = strings.TrimSuffix(text, clock[0])
	}
	date, err := recurrence.ParseDate(text)
	if err != nil {
		return date, fmt.Errorf("%w; %s", err, dateAdvice)
	}
	return date, nil
}

func isMidnight(digits, half string) bool {
	if half == "AM" {
		digits = strings.TrimPrefix(digits, "12")
	}
	return half != "PM" && strings.Trim(digits, "0:.,") == ""
}
