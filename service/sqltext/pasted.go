package sqltext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"qsched/service/input/pasted"
)

// isOddBlank finds the blanks that come with SQL from a web page or a chat, which some engines refuse and others take for letters.
func isOddBlank(r rune) bool { return r >= utf8.RuneSelf && pasted.IsBlank(r) }

// lexPlainly is lex, with a space in place of each odd blank that is outside strings, quoted names and comments.
func lexPlainly(dialect Dialect, sql string) (*code, error) {
	c, err := lex(dialect, sql)
	if err != nil || len(c.oddBlanks) == 0 {
		return c, err
	}
	var plain strings.Builder
	copied := 0
	for _, at := range c.oddBlanks {
		_, size := utf8.DecodeRuneInString(sql[at:])
		plain.WriteString(sql[copied:at] + " ")
		copied = at + size
	}
	return lex(dialect, plain.String()+sql[copied:])
}

// pasteFault finds what a word processor or a chat has put in the SQL.
func (c *code) pasteFault() error {
	for i, t := range c.tokens {
		switch first, _ := utf8.DecodeRuneInString(c.text(i)); {
		case i == 0 && strings.HasPrefix(c.sql[t.start:], "```"):
			return c.errorAt(t.start, "``` is Markdown, not SQL; remove it here and at the end")
		case t.kind != wordToken:
		case unicode.In(first, unicode.Pi, unicode.Pf) || first == '„':
			return c.errorAt(t.start, fmt.Sprintf(`%c is a typographic quote, which SQL does not know; type ' for text, or " for a name`, first))
		case unicode.Is(unicode.Pd, first) || first == '−':
			return c.errorAt(t.start, fmt.Sprintf("%c is a typographic dash, which SQL does not know; type - for minus, or -- for a comment", first))
		}
	}
	return nil
}

// commentStart leaves out what is more likely PostgreSQL's #> or #-, or DuckDB's #1.
var commentStart = regexp.MustCompile(`^(--|#[\pL\t #])`)

// LineComments returns the comments that run from -- or # to the end of a line, as far as the text can be read.
func LineComments(dialect Dialect, sql string) (comments []string) {
	l := newLexer(dialect, sql)
	for rest := sql; rest != ""; {
		_, length := l.next(rest)
		if length == unterminated {
			break
		}
		if token := rest[:length]; commentStart.MatchString(token) {
			comments = append(comments, token)
		}
		rest = rest[length:]
	}
	return comments
}
