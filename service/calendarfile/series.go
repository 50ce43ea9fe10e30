package calendarfile

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// outlookAllDay marks an all-day event whose start and end may be written as times.
const outlookAllDay = "X-MICROSOFT-CDO-ALLDAYEVENT"

// series is what the occurrences of one event share. Each is known by the reading of its start.
type series struct {
	zones  zones
	allDay bool
	// zone is the one that readings are in, and shownIn the one whose dates count.
	zone, shownIn *time.Location
	first         occurrence
	// excluded goes by date, as programs disagree on the time of day that names an occurrence.
	excluded map[date]bool
}

type occurrence struct {
	start  time.Time
	length length
}

func newSeries(e event, z zones) (*series, error) {
	p := e.get("DTSTART")
	if p.value == "" {
		return nil, errors.New("it has no start; add a line such as DTSTART;VALUE=DATE:20270301")
	}
	start, err := z.parseStamp(p, p.value)
	if err != nil {
		return nil, err
	}
	s := &series{zones: z, zone: time.UTC, shownIn: time.UTC, excluded: map[date]bool{}}
	s.allDay = start.isDate || strings.EqualFold(e.get(outlookAllDay).value, "TRUE")
	if !s.allDay {
		home, err := z.find(z.home)
		if err != nil {
			return nil, err
		}
		s.zone = cmp.Or(start.zone, home)
		if s.shownIn = s.zone; s.zone == time.UTC {
			s.shownIn = home
		}
	}
	s.first.start = s.readingOf(start)
	if end := e.get("DTEND"); end.value != "" {
		s.first.length, err = s.lengthUntil(s.first.start, end, end.value)
	} else if duration := e.get("DURATION"); duration.value != "" {
		s.first.length, err = parseDuration(duration.value)
	}
	return s, err
}

// readingOf puts a stamp on the series' clock.
func (s *series) readingOf(t stamp) time.Time {
	switch {
	case s.allDay && t.zone == time.UTC:
		return localMidnight(t.reading)
	case s.allDay || t.zone == nil || t.zone == s.zone:
		return t.reading
	default:
		return reading(instant(t.reading, t.zone).In(s.zone))
	}
}

func (s *series) lengthUntil(start time.Time, p property, text string) (length, error) {
	end, err := s.zones.parseStamp(p, text)
	if err != nil {
		return length{}, err
	}
	// Whole days are counted on the calendar, so that midnight to midnight stays so when the clocks change.
	last := s.readingOf(end)
	l := length{days: (last.Unix() - start.Unix()) / secondsPerDay}
	if (last.Unix()-start.Unix())%secondsPerDay != 0 {
		l = length{seconds: instant(last, s.zone).Unix() - instant(start, s.zone).Unix()}
	}
	if dateOf(last) < dateOf(start) {
		return l, errors.New("it ends before it starts; correct its " + p.name)
	}
	return l, nil
}

// extra reads one value of an RDATE: a start, perhaps with an end or a duration after a slash.
func (s *series) extra(p property, text string) (occurrence, error) {
	from, to, isPeriod := strings.Cut(text, "/")
	start, err := s.zones.parseStamp(p, from)
	o := occurrence{s.readingOf(start), s.first.length}
	switch {
	case err != nil:
	case isPeriod && strings.ContainsAny(to, "Pp"):
		o.length, err = parseDuration(to)
	case isPeriod:
		o.length, err = s.lengthUntil(o.start, p, to)
	case start.isDate:
		o.start = o.start.Add(s.first.start.Sub(s.first.start.Truncate(day)))
	}
	return o, err
}

// exclude takes an EXDATE or a RECURRENCE-ID.
func (s *series) exclude(p property) error {
	for text := range strings.FieldsFuncSeq(p.value, isComma) {
		t, err := s.zones.parseStamp(p, text)
		if err != nil {
			return err
		}
		s.excluded[dateOf(s.readingOf(t))] = true
	}
	return nil
}

func isComma(r rune) bool { return r == ',' }

// touches returns an occurrence's first and last dates. Its end is exclusive, but it always has its first date.
func (s *series) touches(o occurrence) (first, last date) {
	lastDay := time.Unix(o.start.Unix()+o.length.days*secondsPerDay, 0).UTC()
	end := instant(lastDay, s.zone).Unix() + o.length.seconds
	first = dateOf(instant(o.start, s.zone).In(s.shownIn))
	return first, max(first, dateOf(time.Unix(end-1, 0).In(s.shownIn)))
}
