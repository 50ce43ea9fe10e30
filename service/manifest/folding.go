package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"qsched/service/input"
	"qsched/service/sqltext"
)

// source is a document's text, for what its nodes no longer show.
type source struct {
	text []byte
	// breaks is found when it is first needed.
	breaks [][]int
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

// checkFolding refuses SQL whose lines YAML has joined onto a comment, as a DELETE could lose its WHERE that way.
// Such a comment is longer than any that was written.
func (s *source) checkFolding(key string, sql *yaml.Node) error {
	if sql.Kind == yaml.AliasNode {
		sql = sql.Alias
	}
	// Programs write SQL in double quotes, with its line ends as escapes, and wrap long lines anywhere.
	mayFold := sql.Style&(yaml.LiteralStyle|yaml.DoubleQuotedStyle) == 0 && strings.Contains(sql.Value, "--")
	if !mayFold || !input.SameWord(key, "queryText") && !input.SameWord(key, "sql") {
		return nil
	}
	rest := s.from(sql.Line)
	for _, comment := range sqltext.LineComments(sql.Value) {
		written := strings.TrimSpace(comment)
		if sql.Style&yaml.SingleQuotedStyle != 0 {
			written = strings.ReplaceAll(written, "'", "''")
		}
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte(written)); !found {
			return faultAt(sql, "%s: YAML joins these lines, so the comment would swallow the next one (%q); write %[1]s: | and the SQL below it", key, input.Excerpt(comment))
		}
	}
	return nil
}
