package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"qsched/service/input/pasted"
	"qsched/service/recurrence"
	"qsched/service/schedule"
)

// Excerpt shortens someone's text to what is worth quoting back to them.
func Excerpt(text string) string {
	const longest = 80
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func squash(word string) string { return separators.Replace(strings.ToLower(strings.TrimSpace(word))) }

// Choice returns the allowed value that text spells, in any letter case, or the fallback if text is blank or bad.
func Choice[T ~string](bad *schedule.FieldErrors, field, text string, fallback T, allowed ...T) T {
	if strings.TrimSpace(text) == "" {
		return fallback
	}
	names := make([]string, len(allowed))
	for i, choice := range allowed {
		if names[i] = string(choice); squash(names[i]) == squash(text) {
			return choice
		}
	}
	bad.Addf(field, "it must be one of %s, not %q", strings.Join(names, ", "), Excerpt(text))
	return fallback
}

// Within returns a number that lies between two others, inclusive, or the fallback if it is absent or bad.
func Within[T int | int64 | float64](bad *schedule.FieldErrors, field string, given *T, fallback, least, most T) T {
	if given == nil {
		return fallback
	}
	if *given < least || *given > most {
		bad.Addf(field, "it must be from %v to %v, not %v", least, most, *given)
		return fallback
	}
	return *given
}

// Or returns what was given, or else the fallback.
func Or[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}

// Text returns text of bounded length, without blanks at its ends. It may run to several lines.
func Text(bad *schedule.FieldErrors, field, text string, longest int) string {
	text = strings.TrimFunc(text, pasted.IsBlank)
	if length := utf8.RuneCountInString(text); length > longest {
		bad.Addf(field, "it has %d characters, and the most is %d; shorten it", length, longest)
	} else if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		bad.Addf(field, "it holds a NUL character, or is not UTF-8; remove that")
	}
	return text
}

// Line is Text on one line.
func Line(bad *schedule.FieldErrors, field, text string, longest int) string {
	if text = Text(bad, field, text, longest); strings.ContainsFunc(text, unicode.IsControl) {
		bad.Addf(field, "it must be one line, with no control characters")
	}
	return text
}

// Time reads a time, which is taken in the zone if it has no offset. Blank or bad text gives the zero time.
func Time(bad *schedule.FieldErrors, field, text string, zone *time.Location) time.Time {
	return readTime(bad, field, text, zone, recurrence.ParseTime)
}

// EndTime is Time for an inclusive end, where a date alone means all of that day.
func EndTime(bad *schedule.FieldErrors, field, text string, zone *time.Location) time.Time {
	return readTime(bad, field, text, zone, recurrence.ParseEnd)
}

func readTime(bad *schedule.FieldErrors, field, text string, zone *time.Location, parse func(string, *time.Location) (time.Time, error)) time.Time {
	if strings.TrimSpace(text) == "" {
		return time.Time{}
	}
	parsed, err := parse(text, zone)
	if err != nil {
		bad.Addf(field, "%v", err)
		return time.Time{}
	}
	if parsed.Year() < 1900 {
		bad.Addf(field, "it must be in 1900 or later, not %q", Excerpt(text))
	}
	return parsed
}

// Zone returns the named zone, or UTC if the name is blank or bad.
func Zone(bad *schedule.FieldErrors, field, name string) *time.Location {
	zone, err := recurrence.LoadZone(cmp.Or(strings.TrimSpace(name), "UTC"))
	if err != nil {
		bad.Addf(field, "%v", err)
		return time.UTC
	}
	return zone
}

// Scalar is text that may be sent as a JSON string, number or boolean.
type Scalar string

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Scalar) UnmarshalJSON(value []byte) error {
	switch value[0] {
	case '"':
		return json.Unmarshal(value, (*string)(s))
	case '{', '[', 'n':
		return errors.New("it must be text, a number, true or false")
	}
	*s = Scalar(value)
	return nil
}
