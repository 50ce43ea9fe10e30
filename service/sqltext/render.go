package sqltext

import (
	"strings"
	"unicode/utf8"
)

// Position is a place in the author's SQL. Both count from 1, and Column counts characters.
type Position struct {
	Line, Column int
}

// Rendering is the text to send, with the means to trace a place in it back to the author's SQL.
type Rendering struct {
	Text      string
	statement *Statement
	// markerEnds holds, for each placeholder, the offset in Text at which its marker ends.
	markerEnds []int
}

// Render returns the text to send: without a byte-order mark or closing semicolon, and with
// each placeholder replaced, in order, by marker(name). Lines keep their numbers as long as
// no marker holds a line break. The text may end in a line comment.
func (s *Statement) Render(marker func(name string) string) string {
	return s.Rendering(marker).Text
}

// Rendering is Render for an engine that reports where its errors are.
func (s *Statement) Rendering(marker func(name string) string) Rendering {
	if len(s.placeholders) == 0 {
		return Rendering{Text: s.text, statement: s}
	}
	var text strings.Builder
	markerEnds := make([]int, len(s.placeholders))
	copied := 0
	for i, p := range s.placeholders {
		text.WriteString(s.text[copied:p.start])
		// Blanks keep LIMIT{{n}} from becoming the name LIMIT$1.
		if before, _ := utf8.DecodeLastRuneInString(s.text[:p.start]); p.start > 0 && isWordPart(before) {
			text.WriteByte(' ')
		}
		text.WriteString(marker(p.name))
		if after, size := utf8.DecodeRuneInString(s.text[p.end:]); size > 0 && (isWordPart(after) || after == '{') {
			text.WriteByte(' ')
		}
		markerEnds[i], copied = text.Len(), p.end
	}
	text.WriteString(s.text[copied:])
	return Rendering{Text: text.String(), statement: s, markerEnds: markerEnds}
}

// AtByte traces a byte offset in Text, counted from 0. A place within a marker gives its placeholder's start.
func (r Rendering) AtByte(offset int) Position {
	// shift turns an offset in Text into one in the author's SQL.
	shift := 0
	for i, p := range r.statement.placeholders {
		if offset < r.markerEnds[i] {
			return positionOf(r.statement.text, min(offset+shift, p.start))
		}
		shift = p.end - r.markerEnds[i]
	}
	return positionOf(r.statement.text, offset+shift)
}

// AtCharacter traces the nth character of Text, counted from 1.
func (r Rendering) AtCharacter(n int) Position {
	return r.AtByte(characterOffset(r.Text, n))
}

// AtLine traces a line and column of Text, both counted from 1, the column in characters.
func (r Rendering) AtLine(line, column int) Position {
	offset := 0
	for text := range strings.Lines(r.Text) {
		if line--; line <= 0 {
			return r.AtByte(offset + characterOffset(strings.TrimSuffix(text, "\n"), column))
		}
		offset += len(text)
	}
	return r.AtByte(offset)
}

// characterOffset returns where text's nth character starts, or its end if it is shorter.
func characterOffset(text string, n int) int {
	for offset := range text {
		if n--; n <= 0 {
			return offset
		}
	}
	return len(text)
}

func positionOf(text string, offset int) Position {
	before := text[:max(0, min(offset, len(text)))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return Position{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[lineStart:]) + 1}
}
