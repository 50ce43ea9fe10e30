package recurrence

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// field is the grammar of one position in a cron expression.
type field struct {
	name     string
	min, max int
	// start is where * begins, and the value of the first name.
	start int
	// cycle is how many values pass before a range that wraps comes round. Years have none.
	cycle int
	names []string
	// isDay lets ? stand for *.
	isDay bool
	// valid tells the user what the field takes.
	valid string
}

var (
	monthNames  = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	sundayFirst = strings.Fields("SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY")
	mondayFirst = strings.Fields("MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY")

	secondField = &field{name: "second", max: 59, cycle: 60, valid: "0-59"}
	minuteField = &field{name: "minute", max: 59, cycle: 60, valid: "0-59"}
	hourField   = &field{name: "hour", max: 23, cycle: 24, valid: "0-23 (midnight is 0)"}
	dateField   = &field{name: "day of month", min: 1, max: 31, start: 1, cycle: 31, isDay: true, valid: "1-31, or a form such as L, L-2, LW or 15W"}
	monthField  = &field{name: "month", min: 1, max: 12, start: 1, cycle: 12, names: monthNames, valid: "1-12 or JAN-DEC"}
	yearField   = &field{name: "year", min: 1970, max: lastYear, start: 1970, valid: "1970-9999"}

	weekdayFields = map[Dialect]*field{
		Unix:   {name: "day of week", max: 7, cycle: 7, names: sundayFirst, isDay: true, valid: "0-7 (Sunday is 0 or 7) or SUN-SAT"},
		Spring: {name: "day of week", max: 7, start: 1, cycle: 7, names: mondayFirst, isDay: true, valid: "0-7 (Sunday is 0 or 7) or MON-SUN"},
		Quartz: {name: "day of week", min: 1, max: 7, start: 1, cycle: 7, names: sundayFirst, isDay: true, valid: "1-7 (in QUARTZ, Sunday is 1) or SUN-SAT"},
	}
)

// span is every step-th number from low through high. In a range that wraps, high is past the field's maximum.
type span struct{ low, high, step int }

func (s span) has(n int) bool { return s.low <= n && n <= s.high && (n-s.low)%s.step == 0 }

// eachItem hands parse the items of a list in upper case, and blames its error on the field.
func (f *field) eachItem(text string, parse func(item string) error) error {
	for item := range strings.SplitSeq(text, ",") {
		if item == "" {
			return fmt.Errorf("%s %q: a list item is empty; remove the spare comma", f.name, text)
		}
		if err := parse(strings.ToUpper(item)); err != nil {
			return fmt.Errorf("%s %q: %w", f.name, item, err)
		}
	}
	return nil
}

// parseSet reads a field that has no special forms.
func (f *field) parseSet(text string) (set, error) {
	var values set
	err := f.eachItem(text, func(item string) error { return f.addSpan(&values, item) })
	return values, err
}

func (f *field) addSpan(values *set, item string) error {
	s, err := f.parseSpan(item)
	if err != nil {
		return err
	}
	for n := s.low; n <= s.high; n += s.step {
		values.add(f.index(n))
	}
	return nil
}

// index brings a wrapped value back into range, and renumbers weekdays so that Sunday is 0.
func (f *field) index(n int) int {
	if f.cycle == 7 {
		return (n - f.min) % 7
	}
	if n > f.max {
		return n - f.cycle
	}
	return n
}

// parseSpan reads *, a or a-b, each with an optional /step.
func (f *field) parseSpan(item string) (span, error) {
	bounds, stepText, stepped := strings.Cut(item, "/")
	step := 1
	if stepped {
		if step = number(stepText); step < 1 {
			return span{}, errors.New("the step after / must be a whole number of 1 or more, as in */5")
		}
	}
	if bounds == "?" && !f.isDay {
		return span{}, errors.New("? is only for the two day fields; use *, or check the order of the fields")
	}
	if bounds == "*" || bounds == "?" || bounds == "" {
		return span{f.start, f.max, step}, nil
	}
	lowText, highText, ranged := strings.Cut(bounds, "-")
	low, err := f.parseValue(lowText)
	switch {
	case err != nil:
		return span{}, err
	case !ranged && stepped:
		return span{low, f.max, step}, nil
	case !ranged:
		return span{low, low, step}, nil
	}
	high, err := f.parseValue(highText)
	switch {
	case err != nil:
		return span{}, err
	case high >= low:
		return span{low, high, step}, nil
	case f.cycle == 0:
		return span{}, fmt.Errorf("the range runs backwards; write %d-%d", high, low)
	}
	return span{low, high + f.cycle, step}, nil
}

// parseValue reads a number, or three or more letters of a name.
func (f *field) parseValue(text string) (int, error) {
	if len(text) >= 3 {
		for i, name := range f.names {
			if strings.HasPrefix(name, text) {
				return f.start + i, nil
			}
		}
	}
	switch n := number(text); {
	case text == "":
		return 0, fmt.Errorf("a value is missing; use %s", f.valid)
	case n < 0:
		return 0, fmt.Errorf("%q is not a value of this field; use %s", text, f.valid)
	case n < f.min || n > f.max:
		return 0, fmt.Errorf("%s is out of range; use %s", text, f.valid)
	default:
		return n, nil
	}
}

// number reads decimal digits, or returns -1. One too big for any field is capped, so sums cannot overflow.
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil && (text == "" || strings.Trim(text, "0123456789") != "") {
		return -1
	}
	return int(n)
}

func parseDates(text string) (dateRule, error) {
	var rule dateRule
	err := dateField.eachItem(text, rule.add)
	return rule, err
}

func (r *dateRule) add(item string) error {
	date, nearest := strings.CutSuffix(item, "W")
	if date == "L" {
		date = "L-0"
	}
	if offset, fromEnd := strings.CutPrefix(date, "L-"); fromEnd {
		switch n := number(offset); {
		case n < 0 || n > 30:
			return errors.New("after L- comes the number of days before the last, up to 30, as in L-2")
		case nearest:
			r.nearBeforeLast.add(n)
		default:
			r.beforeLast.add(n)
		}
		return nil
	}
	if !nearest {
		return dateField.addSpan(&r.plain, item)
	}
	n, err := dateField.parseValue(date)
	r.nearest.add(n)
	return err
}

func parseWeekdays(text string, f *field) (weekdayRule, error) {
	var rule weekdayRule
	err := f.eachItem(text, func(item string) error { return rule.add(item, f) })
	return rule, err
}

func (r *weekdayRule) add(item string, f *field) error {
	if item == "L" {
		item = "SAT" // the last day of the week
	}
	name, weekText, nth := strings.Cut(item, "#")
	last := false
	if !nth {
		name, last = strings.CutSuffix(item, "L")
	}
	if !nth && !last {
		return f.addSpan(&r.plain, item)
	}
	weekday, err := f.parseValue(name)
	if err != nil {
		return err
	}
	if last {
		r.last.add(f.index(weekday))
		return nil
	}
	week := number(weekText)
	if week < 1 || week > 5 {
		return errors.New("# takes a number from 1 to 5, as in FRI#2 for the second Friday")
	}
	r.nth.add(7*(week-1) + f.index(weekday))
	return nil
}

func parseYears(text string) ([]span, error) {
	if text == "*" {
		return nil, nil
	}
	var spans []span
	err := yearField.eachItem(text, func(item string) error {
		years, err := yearField.parseSpan(item)
		spans = append(spans, years)
		return err
	})
	return spans, err
}
