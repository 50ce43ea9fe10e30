package compose

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Users' and engines' text is cut to these lengths. The API has all of it.
const (
	lineRunes    = 300
	excerptRunes = 1000
	excerptLines = 15
)

// oneLine makes text fit for a subject or a sentence.
func oneLine(text string) string { return clip(text, lineRunes) }

func clip(text string, runes int) string {
	line, cut := firstRunes(flatten(text), runes)
	if cut {
		line += "…"
	}
	return line
}

func flatten(text string) string { return strings.Join(strings.Fields(visible(text)), " ") }

// excerpt keeps the start of an error, with its layout.
func excerpt(text string) string {
	text, cut := firstRunes(strings.TrimSpace(visible(text)), excerptRunes)
	if lines := strings.Split(text, "\n"); len(lines) > excerptLines {
		text, cut = strings.Join(lines[:excerptLines], "\n"), true
	}
	if cut {
		text += "…\n(Cut short. The run's page has the rest.)"
	}
	return text
}

// visible drops control characters, and those that would reverse the words around the text.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, text)
}

func firstRunes(text string, limit int) (start string, cut bool) {
	for offset := range text {
		if limit == 0 {
			return text[:offset], true
		}
		limit--
	}
	return text, false
}

// sentences gives each clause a capital and a full stop, and leaves out empty ones.
func sentences(clauses ...string) string {
	var written []string
	for _, clause := range clauses {
		if clause = strings.TrimSuffix(oneLine(clause), "."); clause != "" {
			first, size := utf8.DecodeRuneInString(clause)
			written = append(written, string(unicode.ToUpper(first))+clause[size:]+".")
		}
	}
	return strings.Join(written, " ")
}

func number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func count[N int | int64](n N, noun string) string {
	return number(n) + " " + english.PluralWord(int(n), noun, "")
}

// span writes a length of time that somebody chose, in the largest unit that divides it.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d%day == 0:
		return count(int64(d/day), "day")
	case d%time.Hour == 0:
		return count(int64(d/time.Hour), "hour")
	case d%time.Minute == 0:
		return count(int64(d/time.Minute), "minute")
	}
	return duration(d)
}

func duration(d time.Duration) string {
	if d < time.Second {
		return max(d, time.Millisecond).Round(time.Millisecond).String()
	}
	return strings.NewReplacer("h", "h ", "m", "m ").Replace(d.Round(time.Second).String())
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }
