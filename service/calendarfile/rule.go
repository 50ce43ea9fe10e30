package calendarfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

const (
	maxRuleLength = 500
	maxInterval   = 10_000
	// gregorianCycle is the number of years after which dates and weekdays repeat.
	gregorianCycle = 400
)

// rule is an RRULE that is safe to expand.
type rule struct {
	option rrule.ROption
	// until is the reading of the last start that it allows.
	until time.Time
}

func (s *series) parseRule(p property, horizon time.Time) (rule, error) {
	if len(p.value) > maxRuleLength {
		return rule{}, fmt.Errorf("its RRULE is longer than %d characters; list the dates with RDATE", maxRuleLength)
	}
	r := rule{until: horizon}
	var parts []string
	for part := range strings.SplitSeq(strings.ToUpper(strings.Join(strings.Fields(p.value), "")), ";") {
		if text, ok := strings.CutPrefix(part, "UNTIL="); ok {
			end, err := s.zones.parseStamp(p, text)
			if err != nil {
				return r, err
			}
			if r.until = s.readingOf(end); end.isDate {
				r.until = r.until.Add(day - time.Second)
			}
		} else if part != "" && part != "RSCALE=GREGORIAN" && !strings.HasPrefix(part, "X-") {
			parts = append(parts, part)
		}
	}
	if r.until.After(horizon) {
		r.until = horizon
	}
	option, err := rrule.StrToROption(strings.Join(parts, ";"))
	if err == nil {
		r.option, err = *option, checkRule(*option)
	}
	if err != nil {
		return r, fmt.Errorf("its RRULE %.80q cannot be used (%.80w); write it as FREQ=YEARLY;BYMONTH=11;BYDAY=4TH, or list the dates with RDATE", p.value, err)
	}
	return r, nil
}

// checkRule also refuses what would make the library panic, hang, fill memory or answer wrongly.
func checkRule(o rrule.ROption) error {
	isNumbered := func(w rrule.Weekday) bool { return w.N() != 0 }
	isPlain := func(w rrule.Weekday) bool { return w.N() == 0 }
	isPastMonth := func(w rrule.Weekday) bool { return max(w.N(), -w.N()) > 5 }
	switch {
	case o.Freq > rrule.DAILY || max(len(o.Byhour), len(o.Byminute), len(o.Bysecond)) > 1:
		return errors.New("it repeats within a day, and a calendar holds whole dates")
	case len(o.Byeaster) > 0:
		return errors.New("BYEASTER is not part of iCalendar")
	case o.Interval > maxInterval:
		return fmt.Errorf("INTERVAL is over %d", maxInterval)
	case o.Count < 0:
		return errors.New("COUNT is negative")
	case (o.Freq == rrule.MONTHLY || len(o.Bymonth) > 0) && slices.ContainsFunc(o.Byweekday, isPastMonth):
		return errors.New("no month has a weekday more than 5 times")
	case slices.ContainsFunc(o.Byweekday, isNumbered) && slices.ContainsFunc(o.Byweekday, isPlain):
		return errors.New("BYDAY mixes weekdays with and without a number")
	}
	_, err := rrule.NewRRule(o)
	return err
}

// expand visits the starts that follow first, which is always an occurrence and counts towards COUNT.
//
// The library cannot be interrupted: it looks for a next occurrence until the year 9999. So the rule is
// moved by whole cycles to just before that year, which cuts a fruitless search from 8,000 years to under 400.
func (r rule) expand(first time.Time, work *budget, visit func(start time.Time) error) error {
	if first.After(r.until) {
		return nil
	}
	shift := (lastYear - r.until.Year()) / gregorianCycle * gregorianCycle
	o := r.option
	o.Dtstart, o.Until, o.Count = first.AddDate(shift, 0, 0), time.Date(lastYear+1, 1, 1, 0, 0, 0, 0, time.UTC), 0
	if int64(dateOf(o.Until)-dateOf(o.Dtstart))*r.costPerDay() > fileBudget {
		return errors.New("its RRULE is too intricate to work out; simplify it, or list the dates with RDATE")
	}
	moved, err := rrule.NewRRule(o)
	if err != nil {
		return err
	}
	next, searched := moved.Iterator(), o.Dtstart
	for count := 1; count != r.option.Count; {
		found, ok := next()
		if !ok {
			found = o.Until
		}
		if err := work.spend(int64(dateOf(found)-dateOf(searched))*r.costPerDay() + occurrenceCost); err != nil {
			return err
		}
		searched = found
		start := found.AddDate(-shift, 0, 0)
		if !ok || start.After(r.until) {
			break
		}
		if start.After(first) {
			count++
			if err := visit(start); err != nil {
				return err
			}
		}
	}
	return nil
}

// costPerDay estimates the library's work for each day that it searches.
func (r rule) costPerDay() int64 {
	o := r.option
	filters := len(o.Bymonth) + len(o.Bymonthday) + len(o.Byyearday) + len(o.Byweekno) + len(o.Byweekday)
	cost := int64(1 + filters/4 + 2*len(o.Bysetpos))
	if o.Freq == rrule.YEARLY {
		return cost
	}
	return 4 * cost
}
