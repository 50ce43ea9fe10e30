// Package sqltext reads one SQL statement as its author wrote it: where it ends, whether it
// writes, and which {{names}} it holds. It knows each engine's strings, quoted names and
// comments, and leaves the rest of the grammar to the engine.
package sqltext

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Dialect is an engine's way of spelling SQL.
type Dialect string

// The dialects, named as their engines are.
const (
	Trino    Dialect = "TRINO"
	DuckDB   Dialect = "DUCKDB"
	Postgres Dialect = "POSTGRES"
	MySQL    Dialect = "MYSQL"
)

// Statement is one parsed statement. It never changes, so goroutines may share it.
type Statement struct {
	// text runs from after the byte-order mark to before the closing semicolon, and has only plain blanks between its tokens.
	text         string
	placeholders []placeholder
	quotedNames  []string
	verb         string
	unknownVerb  string
	writes       bool
	pasteFault   error
}

// placeholder is a {{name}} at text[start:end].
type placeholder struct {
	name       string
	start, end int
}

// In a workflow, a path into the value may follow its name.
const placeholderSyntax = `\{\{[ \t]*([A-Za-z_][A-Za-z0-9_]*|\$)([.\[?][^{}\r\n]*)?[ \t]*\}\}`

var (
	anyPlaceholder     = regexp.MustCompile(placeholderSyntax)
	leadingPlaceholder = regexp.MustCompile(`^` + placeholderSyntax)
)

// Parse reads exactly one statement, in time proportional to its length.
// Its errors are written for the author, and say where the fault is.
func Parse(dialect Dialect, sql string) (*Statement, error) {
	sql = strings.TrimPrefix(sql, "\ufeff")
	code, err := lexPlainly(dialect, sql)
	if err != nil {
		return nil, err
	}
	text := code.trimSemicolons()
	if len(code.tokens) == 0 {
		return nil, errors.New("the SQL is empty: write one statement")
	}
	code.pairParentheses()
	if err := code.checkSingle(); err != nil {
		return nil, err
	}
	if err := code.checkMarkers(); err != nil {
		return nil, err
	}
	statement := &Statement{text: text, verb: code.text(0), unknownVerb: code.unknownVerb(), writes: code.writes(), pasteFault: code.pasteFault()}
	statement.collectNames(code)
	return statement, nil
}

func (s *Statement) collectNames(code *code) {
	for i, t := range code.tokens {
		switch t.kind {
		case placeholderToken:
			name := nameOf(code.text(i))
			s.placeholders = append(s.placeholders, placeholder{name: name, start: t.start, end: t.end})
		case stringToken:
			for _, match := range anyPlaceholder.FindAllString(code.text(i), -1) {
				s.quotedNames = append(s.quotedNames, nameOf(match))
			}
		}
	}
	s.quotedNames = distinct(s.quotedNames)
}

// nameOf returns what is in the braces. Letter case counts in a path, but not in the name that starts it.
func nameOf(placeholder string) string {
	text := strings.Trim(placeholder, "{} \t")
	name := lengthBefore(text, ".[?")
	return strings.ToLower(text[:name]) + text[name:]
}

// NameMarkers puts {{name(n)}} in place of the nth question mark outside strings and comments, from 0, and counts them.
func NameMarkers(sql string, name func(n int) string) (named string, count int, err error) {
	code, err := lex(Trino, sql)
	if err != nil {
		return "", 0, err
	}
	var text strings.Builder
	copied := 0
	for _, t := range code.tokens {
		if t.kind == markerToken {
			text.WriteString(sql[copied:t.start] + "{{" + name(count) + "}}")
			copied, count = t.end, count+1
		}
	}
	return text.String() + sql[copied:], count, nil
}

// Writes reports whether the statement may change or lock anything. One that is not known to
// be a read counts as a write. What a function does inside cannot be seen from here, so
// engines must still enforce read-only access.
func (s *Statement) Writes() bool { return s.writes }

// Verb returns the statement's first word or sign, in upper case.
func (s *Statement) Verb() string { return strings.ToUpper(s.verb) }

// UnknownVerb returns the statement's first word if no engine starts a statement with it, as after a slip of the keys.
func (s *Statement) UnknownVerb() string { return s.unknownVerb }

// PasteFault returns an error for a typographic quote or dash, or a Markdown fence, where code should be.
// Parse lets those pass, as an engine may take them for letters, and what is stored must go on running.
func (s *Statement) PasteFault() error { return s.pasteFault }

// Names returns the distinct {{names}} outside strings and comments, in lower case and in order of first use.
func (s *Statement) Names() []string {
	var names []string
	for _, p := range s.placeholders {
		names = append(names, p.name)
	}
	return distinct(names)
}

// QuotedNames returns the distinct {{names}} inside string literals, where they are never replaced.
func (s *Statement) QuotedNames() []string { return slices.Clone(s.quotedNames) }

// distinct drops, in place, each name that has been seen before.
func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
