package console

import (
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// These stand in for chroma's own collection, which reads hundreds of grammars whenever the program starts, and knows no {{name}}.
var lexers = map[string]chroma.Lexer{
	"sql": lexer(
		chroma.Rule{Pattern: `--[^\n]*|/\*[\s\S]*?(?:\*/|\z)`, Type: chroma.Comment},
		chroma.Rule{Pattern: `'[^']*'?`, Type: chroma.LiteralString},
		chroma.Rule{Pattern: "\"[^\"]*\"|`[^`]*`", Type: chroma.Text},
		chroma.Rule{Pattern: chroma.Words(`(?i)`, `\b`, strings.Fields(sqlKeywords)...), Type: chroma.Keyword},
	),
	"yaml": lexer(
		chroma.Rule{Pattern: `(?<!\S)#[^\n]*`, Type: chroma.Comment},
		chroma.Rule{Pattern: `[\w-]+(?=:\s)`, Type: chroma.Keyword},
		chroma.Rule{Pattern: `"[^"\n{]*"|'[^'\n{]*'`, Type: chroma.LiteralString},
	),
}

const sqlKeywords = `all alter analyze and any array as asc at between bigint boolean by call case cast create cross current
	current_date current_timestamp date decimal delete desc describe distinct double drop else end escape except exists explain
	extract false fetch filter first following for from full group having if ilike in inner insert integer intersect interval into
	is join last lateral left like limit matched materialized merge not null nulls offset on or order outer over partition preceding
	qualify range recursive refresh replace right row rows select set show table then timestamp true truncate try_cast unbounded
	union unnest update using values varchar view when where window with zone`

// lexer adds to a language's own rules those that both share.
func lexer(own ...chroma.Rule) chroma.Lexer {
	return chroma.MustNewLexer(&chroma.Config{}, func() chroma.Rules {
		rules := append([]chroma.Rule{{Pattern: `\s+`, Type: chroma.Text}, {Pattern: `\{\{[^{}\n]*\}\}`, Type: chroma.NameVariable}}, own...)
		return chroma.Rules{"root": append(rules,
			chroma.Rule{Pattern: `\d+(?:\.\d+)?\b`, Type: chroma.LiteralNumber},
			chroma.Rule{Pattern: `\w+|.`, Type: chroma.Text},
		)}
	})
}
