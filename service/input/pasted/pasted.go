// Package pasted undoes what word processors, web pages and env files do to a short value, such as a time or a setting.
// It is not for names, descriptions or SQL, which stay as they were written.
package pasted

import (
	"strings"
	"unicode"
)

// Value returns [Plain] text without the quotes that may be round it.
func Value(text string) string { return Unquote(Plain(text)) }

// Plain gives typographic blanks, dashes and quotes their keyboard forms, and drops what is invisible.
func Plain(text string) string { return strings.Map(typed, text) }

func typed(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
		return r
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Cf, r):
		return -1
	case unicode.Is(unicode.Pd, r) || r == '−':
		return '-'
	case strings.ContainsRune("‘’‚", r):
		return '\''
	case strings.ContainsRune("“”„", r):
		return '"'
	default:
		return r
	}
}

// IsBlank reports whether a character is white space, or a space of no width.
func IsBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200b' || r == '\u2060' || r == '\ufeff'
}

// Unquote removes the blanks at the ends of text, and one pair of quotes that is round all of it.
func Unquote(text string) string {
	text = strings.TrimFunc(text, IsBlank)
	for _, quote := range []string{`"`, "'", "`"} {
		if rest, opens := strings.CutPrefix(text, quote); opens {
			if inside, after, closes := strings.Cut(rest, quote); closes && after == "" {
				return strings.TrimSpace(inside)
			}
		}
	}
	return text
}
