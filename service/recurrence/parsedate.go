package recurrence

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	datePart = regexp.MustCompile(`\d+|[^\d\s,./-]+`)
	// dayFiller is what is said around a day's number: 1st of March.
	dayFiller    = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)\b(?: OF\b)?`)
	namedWeekday = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+`)
	yearLast     = regexp.MustCompile(`^\d\d? \d\d? \d\d(\d\d)?$`)

	// dateLayouts have one blank between fields, whatever was typed there.
	dateLayouts = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2"}

	errNotADate = errors.New("is not a date")
)

// ParseDate reads a date in capitals, with its year first or its month in English, and returns its midnight in UTC.
// An error is the rest of a sentence that starts with the text.
func ParseDate(text string) (time.Time, error) {
	named := namedWeekday.FindStringSubmatch(text)
	if named != nil {
		text = strings.TrimPrefix(text, named[0])
	}
	date, err := dateOfParts(datePart.FindAllString(dayFiller.ReplaceAllString(text, "$1"), -1))
	if err == nil && named != nil && !strings.EqualFold(named[1], date.Format("Mon")) {
		return date, fmt.Errorf("is a %s, so the date or the weekday is wrong", date.Weekday())
	}
	return date, err
}

func dateOfParts(parts []string) (time.Time, error) {
	text := strings.Replace(strings.Join(parts, " "), "SEPT ", "SEP ", 1)
	if yearLast.MatchString(text) {
		return time.Time{}, yearLastFault(parts[0], parts[1], parts[2])
	}
	fault, isWhole := errNotADate, len(parts) == 3 || len(text) == len("20060102")
	for _, layout := range dateLayouts {
		date, err := time.Parse(layout, text)
		if err == nil && date.Year() > 0 {
			return date, nil
		}
		if bad, ok := errors.AsType[*time.ParseError](err); ok && isWhole && strings.HasSuffix(bad.Message, "out of range") {
			fault = errors.New("does not exist" + bad.Message)
		}
	}
	return time.Time{}, fault
}

func yearLastFault(first, second, year string) error {
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	if len(year) == 4 && (a > 12 || b > 12 || a == b) {
		return errors.New("has its year last, a form that is not accepted because countries order the day and month differently")
	}
	return errors.New("is ambiguous, as either the day or the month may come first")
}
