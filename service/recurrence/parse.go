package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"qsched/service/input/pasted"
)

// Dialect decides an expression's field count, its weekday numbers and how its two day fields combine.
type Dialect string

// The dialects.
const (
	Unix   Dialect = "UNIX"
	Spring Dialect = "SPRING"
	Quartz Dialect = "QUARTZ"
)

// Dialects lists every dialect.
var Dialects = []Dialect{Unix, Spring, Quartz}

const maxExpressionLength = 1000

var layouts = map[Dialect]string{
	Unix:   "5 for UNIX (minute hour day month weekday)",
	Spring: "6 for SPRING (second minute hour day month weekday)",
	Quartz: "6 or 7 for QUARTZ (second minute hour day month weekday, and an optional year)",
}

var macros = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * SUN",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

// fieldTexts is an expression of any dialect, laid out as Quartz's seven fields.
type fieldTexts struct{ second, minute, hour, date, month, weekday, year string }

// ParseCron reads a cron expression, inferring the dialect if that is empty.
// It refuses one that can never fire, but not one whose years have passed.
func ParseCron(expression string, dialect Dialect, zone *time.Location) (*Cron, error) {
	if dialect != "" && !slices.Contains(Dialects, dialect) {
		return nil, fmt.Errorf("%.40q is not a cron dialect; use UNIX, SPRING or QUARTZ", dialect)
	}
	if utf8.RuneCountInString(expression) > maxExpressionLength {
		return nil, errors.New("is longer than the limit of 1,000 characters; shorten its lists with ranges and steps")
	}
	expression = pasted.Value(expression)
	if strings.HasPrefix(expression, "@") {
		return parseMacro(expression, cmp.Or(dialect, Unix), zone)
	}
	texts, counted, err := splitFields(expression, dialect)
	if err != nil {
		return nil, err
	}
	cron, err := texts.parse(counted, zone)
	if err != nil {
		return nil, err
	}
	if dialect == "" && counted == Spring && (texts.date == "?" || texts.weekday == "?") {
		if quartz, err := texts.parse(Quartz, zone); err == nil && quartz.weekdays != cron.weekdays {
			return nil, fmt.Errorf("is ambiguous: SPRING reads it as %q and QUARTZ as %q; set cronDialect, or write the weekdays as names",
				cron.Describe(), quartz.Describe())
		}
	}
	return cron, nil
}

func parseMacro(name string, dialect Dialect, zone *time.Location) (*Cron, error) {
	expression, ok := macros[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("%.40q is not a supported macro; use @hourly, @daily, @midnight, @weekly, @monthly, @yearly or @annually, or an INTERVAL schedule", name)
	}
	cron, err := ParseCron(expression, Unix, zone)
	if err != nil {
		return nil, err
	}
	cron.dialect = dialect
	return cron, nil
}

// splitFields also returns the dialect: the given one, or else the one that the field count implies.
func splitFields(expression string, dialect Dialect) (fieldTexts, Dialect, error) {
	words := make([]string, 0, 7)
	for word := range strings.FieldsSeq(expression) {
		if word[0] == ',' || word[len(word)-1] == ',' {
			return fieldTexts{}, "", fmt.Errorf("%q has an empty list item; write lists without spaces or spare commas, as in 1,15", word)
		}
		if strings.Contains(word, "TZ=") {
			return fieldTexts{}, "", fmt.Errorf("%q does not belong in the expression; put the zone in timezone", word)
		}
		words = append(words, word)
	}
	switch count := len(words); {
	case count == 5 && cmp.Or(dialect, Unix) == Unix:
		return fieldTexts{"0", words[0], words[1], words[2], words[3], words[4], "*"}, Unix, nil
	case count == 6 && dialect != Unix:
		return fieldTexts{words[0], words[1], words[2], words[3], words[4], words[5], "*"}, cmp.Or(dialect, Spring), nil
	case count == 7 && cmp.Or(dialect, Quartz) == Quartz:
		return fieldTexts{words[0], words[1], words[2], words[3], words[4], words[5], words[6]}, Quartz, nil
	case count == 0:
		return fieldTexts{}, "", errors.New(`is empty; give an expression such as "0 6 * * *", which is 06:00 every day`)
	}
	needed := cmp.Or(layouts[dialect], layouts[Unix]+", "+layouts[Spring]+", or 7 for QUARTZ (those six and a year)")
	return fieldTexts{}, "", fmt.Errorf("has %s, but needs %s", plural(len(words), "field"), needed)
}

func (t fieldTexts) parse(dialect Dialect, zone *time.Location) (*Cron, error) {
	c := &Cron{dialect: dialect, clock: wallClock{zone}}
	var errs [7]error
	c.seconds, errs[0] = secondField.parseSet(t.second)
	c.minutes, errs[1] = minuteField.parseSet(t.minute)
	c.hours, errs[2] = hourField.parseSet(t.hour)
	c.dates, errs[3] = parseDates(t.date)
	c.months, errs[4] = monthField.parseSet(t.month)
	c.weekdays, errs[5] = parseWeekdays(t.weekday, weekdayFields[dialect])
	c.years, errs[6] = parseYears(t.year)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	c.eitherDay = dialect == Unix && !startsWithWildcard(t.date) && !startsWithWildcard(t.weekday)

	if dialect == Quartz && c.dates.restricts() && c.weekdays.restricts() {
		return nil, fmt.Errorf("QUARTZ cannot restrict both the day of month (%q) and the day of week (%q); put ? in one of them", t.date, t.weekday)
	}
	if !c.everFires() {
		return nil, fmt.Errorf("never fires: no date falls %s; change the day or the month", c.describeDays())
	}
	return c, nil
}

func startsWithWildcard(text string) bool { return strings.IndexByte("*?/", text[0]) >= 0 }
