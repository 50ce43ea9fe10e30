package manifest

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"qsched/service/input"
	"qsched/service/sqltext"
)

// source is a document's text, for what its nodes no longer show.
type source struct {
	text []byte
	// breaks is found when it is first needed.
	breaks [][]int
	// rest is the text from line and column on.
	line, column int
	rest         []byte
	// checked keeps an alias from being checked each time that it is followed.
	checked map[*yaml.Node]bool
}

var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// from returns the text from the start of a line on.
func (s *source) from(line int) []byte {
	if s.breaks == nil {
		s.breaks = append([][]int{{0, 0}}, lineBreak.FindAllIndex(s.text, -1)...)
	}
	if line > len(s.breaks) {
		return nil
	}
	return s.text[s.breaks[line-1][1]:]
}

// at returns the text from a node on. It goes on from the last node if it can, as one line may hold a whole document.
func (s *source) at(node *yaml.Node) []byte {
	if s.line != node.Line || s.column > node.Column {
		s.line, s.column, s.rest = node.Line, 1, s.from(node.Line)
	}
	for ; s.column < node.Column; s.column++ {
		_, size := utf8.DecodeRune(s.rest)
		s.rest = s.rest[size:]
	}
	return s.rest
}

// checkFolding refuses SQL whose lines YAML has joined onto a comment, as a DELETE could lose its WHERE that way.
// Such a comment is longer than any that was written.
func (s *source) checkFolding(key string, sql *yaml.Node) error {
	if sql.Kind == yaml.AliasNode {
		sql = sql.Alias
	}
	isJSON := sql.Column == 0
	mayFold := !isJSON && sql.Style&yaml.LiteralStyle == 0 && strings.ContainsAny(sql.Value, "-#")
	if !mayFold || s.checked[sql] || !input.SameWord(key, "queryText") && !input.SameWord(key, "sql") {
		return nil
	}
	// The engine is not known here, and each ends its strings and comments in its own way.
	for _, dialect := range []sqltext.Dialect{sqltext.Trino, sqltext.Postgres, sqltext.MySQL} {
		if comment := s.firstUnwritten(sql, sqltext.LineComments(dialect, sql.Value)); comment != "" {
			return faultAt(sql, "%s: YAML joins these lines, so the comment would swallow the next one (%q); write %[1]s: | and the SQL below it", key, input.Excerpt(comment))
		}
	}
	if s.checked == nil {
		s.checked = map[*yaml.Node]bool{}
	}
	s.checked[sql] = true
	return nil
}

// firstUnwritten returns the first of a node's comments that no one line of the document holds.
func (s *source) firstUnwritten(sql *yaml.Node, comments []string) string {
	rest := s.at(sql)
	if len(comments) > 0 && sql.Style&yaml.DoubleQuotedStyle != 0 {
		rest = unquoteByLine(rest)
	}
	for _, comment := range comments {
		written := strings.TrimSpace(comment)
		if sql.Style&yaml.SingleQuotedStyle != 0 {
			written = strings.ReplaceAll(written, "'", "''")
		}
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte(written)); !found {
			return comment
		}
	}
	return ""
}

var (
	doubleQuoted  = regexp.MustCompile(`"(?s:[^"\\]|\\.)*"`)
	escapeOrBreak = regexp.MustCompile(`\\\r\n|\\(?s:.)|` + lineBreak.String())
)

// unquoteByLine reads the first double-quoted string of a text with its lines kept apart, but for those that end in a backslash.
func unquoteByLine(text []byte) []byte {
	quoted := escapeOrBreak.ReplaceAllFunc(doubleQuoted.Find(text), func(found []byte) []byte {
		if found[0] == '\\' {
			return found
		}
		return []byte(`\n`)
	})
	var value string
	_ = yaml.Load(quoted, &value) // an empty value has no comment, and so is refused
	return []byte(value)
}
