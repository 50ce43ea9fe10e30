package recurrence

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

const maxListedTimes = 6

var (
	onlyZero   = between(0, 0)
	everyMonth = between(1, 12)
)

// Describe implements Rule. It works from the parsed values, so it tells what an expression does,
// which is not always what it seems to say: */90 in the minute field is once an hour.
func (c *Cron) Describe() string {
	text := c.describeTimes()
	if days := c.describeDays(); days != "every day" || c.hours != everyHour {
		text += " " + days
	}
	return fmt.Sprintf("%s%s (%s)", strings.ToUpper(text[:1]), text[1:], c.clock.zone)
}

func (c *Cron) describeTimes() string {
	perHour := c.minutes.size() * c.seconds.size()
	hourStep := stride(c.hours)
	switch {
	case perHour*c.hours.size() <= maxListedTimes:
		return "at " + and(c.timesOfDay())
	case c.hours == everyHour && c.minutes == onlyZero && c.seconds == onlyZero:
		return "every hour, on the hour"
	case c.hours != everyHour && perHour == 1 && hourStep > 0:
		return every(hourStep, "hour") + " " + c.window(c.hours.first(), c.hours.last())
	}

	text, steady := c.describeWithinHour()
	switch windows := runs(c.hours); {
	case steady && c.hours == everyHour:
		return text
	case steady && len(windows) <= 2:
		var phrases []string
		for _, hours := range windows {
			phrases = append(phrases, c.window(hours.low, hours.high))
		}
		return text + " " + and(phrases)
	case steady:
		return text + " during " + numbered(c.hours, "hour")
	case c.hours == everyHour:
		return text + " of every hour"
	default:
		return text + " of " + numbered(c.hours, "hour")
	}
}

// describeWithinHour also reports whether its phrase is a steady beat, which needs no "of every hour".
func (c *Cron) describeWithinHour() (text string, steady bool) {
	secondStep, minuteStep := evenStride(c.seconds, 60), evenStride(c.minutes, 60)
	switch {
	case c.seconds == onlyZero && minuteStep > 0:
		return every(minuteStep, "minute"), true
	case c.seconds == onlyZero:
		return "at " + numbered(c.minutes, "minute"), false
	case secondStep > 0 && minuteStep == 1:
		return every(secondStep, "second"), true
	}
	text = "at " + numbered(c.seconds, "second") + " of "
	if secondStep > 0 {
		text = every(secondStep, "second") + " during "
	}
	if minuteStep > 0 {
		return text + everyNth(minuteStep, "minute"), true
	}
	return text + numbered(c.minutes, "minute"), false
}

func (c *Cron) timesOfDay() []string {
	var times []string
	for hour := range c.hours.all() {
		for minute := range c.minutes.all() {
			for second := range c.seconds.all() {
				times = append(times, c.timeOfDay(hour, minute, second))
			}
		}
	}
	return times
}

// window names the first firing of one hour and the last of another.
func (c *Cron) window(firstHour, lastHour int) string {
	return "from " + c.timeOfDay(firstHour, c.minutes.first(), c.seconds.first()) +
		" through " + c.timeOfDay(lastHour, c.minutes.last(), c.seconds.last())
}

func (c *Cron) timeOfDay(hour, minute, second int) string {
	if c.seconds == onlyZero {
		return fmt.Sprintf("%02d:%02d", hour, minute)
	}
	return fmt.Sprintf("%02d:%02d:%02d", hour, minute, second)
}

// describeDays covers the two day fields, the month and the year.
func (c *Cron) describeDays() string {
	inMonths, ofMonths := "", " of every month"
	if c.months != everyMonth {
		months := and(listed(c.months, func(n int) string { return time.Month(n).String() }))
		inMonths, ofMonths = " in "+months, " of "+months
	}
	onDates := "on " + and(c.dates.phrases()) + ofMonths
	onWeekdays := "on " + and(c.weekdays.phrases()) + inMonths
	if c.weekdays.last|c.weekdays.nth != 0 {
		onWeekdays = "on " + and(c.weekdays.phrases()) + ofMonths
	}

	var text string
	switch byDate, byWeekday := c.dates.restricts(), c.weekdays.restricts(); {
	case byDate && byWeekday && c.eitherDay:
		text = onDates + " and also " + onWeekdays
	case byDate && byWeekday:
		text = onDates + " when that falls on " + english.WordSeries(c.weekdays.phrases(), "or")
	case byDate && !c.eitherDay:
		text = onDates
	case byWeekday && !c.eitherDay:
		text = onWeekdays
	default:
		text = "every day" + inMonths
	}
	return text + c.describeYears()
}

func (r dateRule) phrases() []string {
	phrases := listed(r.plain, func(n int) string { return "the " + ordinal(n) })
	if step := longStride(r.plain); step > 0 {
		phrases = []string{fmt.Sprintf("%s from the %s through the %s",
			everyNth(step, "day"), ordinal(r.plain.first()), ordinal(r.plain.last()))}
	}
	for n := range r.nearest.all() {
		phrases = append(phrases, "the weekday nearest the "+ordinal(n))
	}
	for n := range r.beforeLast.all() {
		phrases = append(phrases, dayBeforeLast(n))
	}
	for n := range r.nearBeforeLast.all() {
		if n == 0 {
			phrases = append(phrases, "the last weekday")
		} else {
			phrases = append(phrases, "the weekday nearest "+dayBeforeLast(n))
		}
	}
	return phrases
}

func dayBeforeLast(n int) string {
	if n == 0 {
		return "the last day"
	}
	return "the " + ordinal(n+1) + "-to-last day"
}

func (r weekdayRule) phrases() []string {
	name := func(n int) string { return time.Weekday(n % 7).String() }
	plain := r.plain
	if plain.has(0) && (plain.has(6) || !plain.has(1)) {
		// Sunday goes last, as in "Saturday and Sunday", unless it opens a run such as Sunday through Thursday.
		plain = plain.from(1) | 1<<7
	}
	phrases := listed(plain, name)
	for n := range r.nth.all() {
		phrases = append(phrases, "the "+[]string{"first", "second", "third", "fourth", "fifth"}[n/7]+" "+name(n))
	}
	for n := range r.last.all() {
		phrases = append(phrases, "the last "+name(n))
	}
	return phrases
}

func (c *Cron) describeYears() string {
	if len(c.years) == 0 {
		return ""
	}
	var phrases []string
	for _, years := range c.years {
		switch last := years.high - (years.high-years.low)%years.step; {
		case last == years.low:
			phrases = append(phrases, strconv.Itoa(last))
		case years.high == lastYear:
			phrases = append(phrases, fmt.Sprintf("%s from %d", everyNth(years.step, "year"), years.low))
		case years.step == 1:
			phrases = append(phrases, fmt.Sprintf("%d through %d", years.low, last))
		default:
			phrases = append(phrases, fmt.Sprintf("%s from %d through %d", everyNth(years.step, "year"), years.low, last))
		}
	}
	return " in " + and(phrases)
}
