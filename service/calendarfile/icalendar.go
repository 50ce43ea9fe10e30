package calendarfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// horizonYears is how far past now a rule is followed.
	horizonYears = 30
	lastYear     = 9999
)

// budget is the work that a file may still cause, in units of roughly ten nanoseconds.
type budget int64

const (
	fileBudget     = 100_000_000
	occurrenceCost = 50
	dateCost       = 2
)

func (b *budget) spend(cost int64) error {
	if *b -= budget(cost); *b < 0 {
		return errors.New("the events up to this one repeat too often to work out; remove some, or end their rules with UNTIL")
	}
	return nil
}

// ParseICalendar returns the dates that the events of an iCalendar file touch, each in its own zone:
// sorted, distinct, and spelled 2027-03-01. Rules are followed to 30 years after now.
func ParseICalendar(data []byte, now time.Time) ([]string, error) {
	f, err := readFile(data)
	if err != nil {
		return nil, err
	}
	x := expansion{
		zones:    f.zones,
		horizon:  now.UTC().AddDate(horizonYears, 0, 0).Truncate(day).Add(day - time.Second),
		work:     fileBudget,
		replaced: map[string][]property{},
		dates:    map[date]bool{},
	}
	if err := x.addEvents(f.events); err != nil {
		return nil, err
	}
	dates := make([]string, 0, len(x.dates))
	for _, d := range slices.Sorted(maps.Keys(x.dates)) {
		dates = append(dates, d.midnight().Format(time.DateOnly))
	}
	return dates, nil
}

// expansion gathers the dates of a file's events.
type expansion struct {
	zones   zones
	horizon time.Time
	work    budget
	// replaced holds, by UID, the RECURRENCE-IDs of occurrences that have an event of their own.
	replaced map[string][]property
	dates    map[date]bool
}

func (x *expansion) addEvents(events []event) error {
	cancelled := map[string]bool{}
	for _, e := range events {
		switch uid, id := e.get("UID").value, e.get("RECURRENCE-ID"); {
		case uid == "":
		case id.onwards:
			return e.blame(errors.New("RECURRENCE-ID has a RANGE, which is not supported; end the series there and start a new one"))
		case e.isOccurrence():
			x.replaced[uid] = append(x.replaced[uid], id)
		default:
			cancelled[uid] = e.isCancelled()
		}
	}
	for _, e := range events {
		if e.isCancelled() || e.isOccurrence() && cancelled[e.get("UID").value] {
			continue
		}
		if err := x.addEvent(e); err != nil {
			return e.blame(err)
		}
	}
	return nil
}

func (x *expansion) addEvent(e event) error {
	s, err := newSeries(e, x.zones)
	if err != nil {
		return err
	}
	if e.isOccurrence() { // it may carry a copy of its series' rule
		return x.add(s, s.first)
	}
	for _, p := range slices.Concat(e.properties, x.replaced[e.get("UID").value]) {
		if p.name != "EXDATE" && p.name != "RECURRENCE-ID" {
			continue
		}
		if err := errors.Join(s.exclude(p), x.work.spend(occurrenceCost+8*int64(len(p.value)))); err != nil {
			return err
		}
	}
	for _, p := range e.properties {
		if err := x.addRepeats(s, p); err != nil {
			return err
		}
	}
	return x.add(s, s.first)
}

func (x *expansion) addRepeats(s *series, p property) error {
	switch p.name {
	case "EXRULE":
		return errors.New("EXRULE is no longer part of iCalendar; list the dates to leave out with EXDATE")
	case "RRULE":
		r, err := s.parseRule(p, x.horizon)
		if err != nil {
			return err
		}
		return r.expand(s.first.start, &x.work, func(start time.Time) error {
			return x.add(s, occurrence{start, s.first.length})
		})
	case "RDATE":
		for text := range strings.FieldsFuncSeq(p.value, isComma) {
			o, err := s.extra(p, text)
			if err == nil {
				err = x.add(s, o)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *expansion) add(s *series, o occurrence) error {
	if s.excluded[dateOf(o.start)] {
		return nil
	}
	first, last := s.touches(o)
	for d := first; d <= last; d++ {
		if x.dates[d] = true; len(x.dates) > MaxDates {
			return fmt.Errorf("it takes the calendar past %d dates; shorten it, or end its rule with UNTIL", MaxDates)
		}
	}
	if first.midnight().Year() < 1 || last.midnight().Year() > lastYear {
		return fmt.Errorf("it lies outside the years 1 to %d; correct its start or its end", lastYear)
	}
	return x.work.spend(int64(last-first+1) * dateCost)
}
