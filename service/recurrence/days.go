package recurrence

import "time"

var (
	everyDate    = between(1, 31)
	everyWeekday = between(0, 6)
)

// monthShape is all that the day fields need to know about one month of one year.
type monthShape struct {
	length int
	opens  time.Weekday
}

func monthOf(year int, month time.Month) monthShape {
	_, _, length := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Date()
	return monthShape{length: length, opens: time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Weekday()}
}

// firstDateOf returns the first date that falls on a weekday, counted from 0 for Sunday.
func (m monthShape) firstDateOf(weekday int) int { return 1 + (weekday-int(m.opens)+7)%7 }

// only returns the set of one date, which is empty if the month lacks it.
func (m monthShape) only(date int) set {
	if date < 1 || date > m.length {
		return 0
	}
	return 1 << date
}

// workdayNearest moves a date off the weekend without leaving the month.
func (m monthShape) workdayNearest(date int) set {
	if m.only(date) == 0 {
		return 0
	}
	switch weekday := (m.opens + time.Weekday(date-1)) % 7; {
	case weekday == time.Saturday && date == 1:
		date += 2
	case weekday == time.Saturday:
		date--
	case weekday == time.Sunday && date == m.length:
		date -= 2
	case weekday == time.Sunday:
		date++
	}
	return m.only(date)
}

// dateRule is a parsed day-of-month field.
type dateRule struct {
	plain          set
	beforeLast     set // n for L-n
	nearest        set // n for nW
	nearBeforeLast set // n for L-nW
}

func (r dateRule) restricts() bool { return r.plain != everyDate }

func (r dateRule) datesIn(m monthShape) set {
	dates := r.plain
	for n := range r.beforeLast.all() {
		dates |= m.only(m.length - n)
	}
	for n := range r.nearest.all() {
		dates |= m.workdayNearest(n)
	}
	for n := range r.nearBeforeLast.all() {
		dates |= m.workdayNearest(m.length - n)
	}
	return dates & between(1, m.length)
}

// weekdayRule is a parsed day-of-week field. Sunday is 0, whatever the dialect called it.
type weekdayRule struct {
	plain set
	last  set // d for dL
	nth   set // 7(n-1) + d for d#n
}

func (r weekdayRule) restricts() bool { return r.plain != everyWeekday }

func (r weekdayRule) datesIn(m monthShape) set {
	const fiveWeeks set = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	var dates set
	for weekday := range r.plain.all() {
		dates |= fiveWeeks << m.firstDateOf(weekday)
	}
	for weekday := range r.last.all() {
		dates |= fiveWeeks << m.firstDateOf(weekday) & between(m.length-6, m.length)
	}
	for n := range r.nth.all() {
		dates.add(m.firstDateOf(n%7) + n/7*7)
	}
	return dates & between(1, m.length)
}
