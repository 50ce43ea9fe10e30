package sqltext

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzLexer checks that the tokens and what lies between them make up the text, and that only blanks and comments lie between.
func FuzzLexer(f *testing.F) {
	f.Add("SELECT\u00a0a.b, 1.5e3, {{ c }}, E'\\'' /* /* d */ */ -- e\r$q$;$q$ `f` \"g\" ? $1 # h\n/*!1 i */;")
	f.Fuzz(func(t *testing.T, sql string) {
		for dialect := range syntaxes {
			c, err := lex(dialect, sql)
			if err != nil {
				continue
			}
			end := 0
			for _, token := range append(c.tokens, token{start: len(sql), end: len(sql) + 1}) {
				if token.start < end || token.end <= token.start {
					t.Fatalf("%s: %q has a token from %d to %d, after one that ends at %d", dialect, sql, token.start, token.end, end)
				}
				if between := sql[end:token.start]; !blanksAndComments.MatchString(between) {
					t.Fatalf("%s: %q loses %q", dialect, sql, between)
				}
				end = token.end
			}
		}
	})
}

// blanksAndComments also takes the two ends of an executable comment.
var blanksAndComments = regexp.MustCompile(`^(?s:[\s\v\pZ\x{85}\x{200b}\x{2060}\x{feff}]|(--|#)[^\n]*|/\*.*\*/|/\*M?!\d*|\*/)*$`)

// FuzzTextStaysText puts any text in each kind of string and comment, between two placeholders, and wants only those replaced.
func FuzzTextStaysText(f *testing.F) {
	f.Add("it's; {{a}} \\' \u00a0 ‘ ? $1 /* */ -- \" ` $$\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\x00", "")
		for dialect, syntax := range syntaxes {
			for _, wrapped := range wrappings(syntax, text) {
				statement, err := Parse(dialect, "SELECT {{a}}, "+wrapped+" {{b}};")
				if err != nil {
					t.Fatalf("%s: %q: %v", dialect, wrapped, err)
				}
				if got := statement.Render(strings.ToUpper); got != "SELECT A, "+wrapped+" B" || statement.Writes() || statement.PasteFault() != nil {
					t.Fatalf("%s: %q is rendered as %q, or is taken for code", dialect, wrapped, got)
				}
			}
		}
	})
}

func wrappings(s syntax, text string) []string {
	quote := func(mark string, backslashes bool) string {
		inside := strings.ReplaceAll(text, mark, mark+mark)
		if backslashes {
			inside = strings.ReplaceAll(inside, `\`, `\\`)
		}
		return mark + inside + mark
	}
	all := []string{
		quote("'", s.mysqlStrings), quote(`"`, s.mysqlStrings),
		"-- " + strings.NewReplacer("\r", "", "\n", "").Replace(text) + "\n", "/* " + strings.ReplaceAll(text, "*", " * ") + " */",
	}
	if s.escapeStrings {
		all = append(all, "E"+quote("'", true))
	}
	if s.backticks {
		all = append(all, quote("`", false))
	}
	if s.dollarQuotes && !strings.Contains(text, "$q") {
		all = append(all, "$q$"+text+"$q$")
	}
	return all
}
