package sqltext

import (
	"fmt"
	"slices"
	"strings"
)

// token is the text at sql[start:end].
type token struct {
	kind       tokenKind
	start, end int
	// closer, for an opening parenthesis, is the index of its partner, or of the last token if it has none.
	closer int
}

// code is a text's tokens, without blanks and comments.
type code struct {
	dialect Dialect
	sql     string
	tokens  []token
	// oddBlanks holds the offset of each.
	oddBlanks []int
	// lastFenceEnd is where the last executable comment ends.
	lastFenceEnd int
	// verbInDoubt is set if the text opens with an executable comment, which a server may skip.
	verbInDoubt bool
}

// text returns token i, or nothing past either end.
func (c *code) text(i int) string {
	if i < 0 || i >= len(c.tokens) {
		return ""
	}
	return c.sql[c.tokens[i].start:c.tokens[i].end]
}

// is reports whether token i is one of the given keywords or signs.
func (c *code) is(i int, texts ...string) bool {
	text := c.text(i)
	return slices.ContainsFunc(texts, func(other string) bool {
		return len(text) == len(other) && strings.EqualFold(text, other)
	})
}

// isKeyword is is, but for words that their place shows to be names: t.into, AS into, @into.
func (c *code) isKeyword(i int, words ...string) bool {
	return c.is(i, words...) && !c.is(i-1, ".", "AS", "@")
}

// after returns the index past token i or, if that opens a parenthesis, past its partner.
func (c *code) after(i int) int {
	if c.is(i, "(") {
		return c.tokens[i].closer + 1
	}
	return i + 1
}

// find returns the index of the first of the words from i on, outside parentheses, or else the end.
func (c *code) find(i int, words ...string) int {
	for i < len(c.tokens) && !c.is(i, words...) {
		i = c.after(i)
	}
	return i
}

func (c *code) errorAt(offset int, message string) error {
	at := positionOf(c.sql, offset)
	return fmt.Errorf("line %d, column %d: %s", at.Line, at.Column, message)
}

// trimSemicolons drops the semicolons around the statement, and returns its text without them.
func (c *code) trimSemicolons() string {
	text := c.sql
	for last := len(c.tokens) - 1; c.is(last, ";") && c.tokens[last].start >= c.lastFenceEnd; last-- {
		text, c.tokens = text[:c.tokens[last].start], c.tokens[:last]
	}
	if !c.is(0, ";") {
		return text
	}
	blanked := []byte(text)
	for ; c.is(0, ";"); c.tokens = c.tokens[1:] {
		blanked[c.tokens[0].start] = ' '
	}
	return string(blanked)
}

func (c *code) pairParentheses() {
	var open []int
	for i := range c.tokens {
		switch {
		case c.is(i, "("):
			c.tokens[i].closer = len(c.tokens) - 1
			open = append(open, i)
		case c.is(i, ")") && len(open) > 0:
			c.tokens[open[len(open)-1]].closer = i
			open = open[:len(open)-1]
		}
	}
}

// checkSingle refuses a second statement. Semicolons in a routine's BEGIN … END belong to the first.
func (c *code) checkSingle() error {
	routine, depth := c.definesRoutine(), 0
	for i := range c.tokens {
		switch {
		case c.is(i, ";") && depth <= 0:
			return c.errorAt(c.tokens[i].start,
				"a schedule runs one statement, and another follows this semicolon; make each a step of a workflow")
		case !routine:
		case c.is(i, "BEGIN", "CASE") && !c.is(i-1, "END", "."):
			depth++
		case c.is(i, "END") && !c.is(i-1, ".") && !c.is(i+1, "IF", "LOOP", "WHILE", "REPEAT", "FOR"):
			depth--
		}
	}
	return nil
}

func (c *code) definesRoutine() bool {
	switch {
	case c.dialect == DuckDB:
		return false
	case c.is(0, "CREATE"):
		kinds := []string{"FUNCTION", "PROCEDURE", "TRIGGER", "EVENT"}
		return c.is(c.find(1, append(kinds, "TABLE", "VIEW", "INDEX", "SCHEMA", ";")...), kinds...)
	case c.dialect == MySQL:
		return c.is(0, "BEGIN") && c.is(1, "NOT") && c.is(2, "ATOMIC")
	}
	return c.opensTrinoPreamble(0)
}

// opensTrinoPreamble finds WITH FUNCTION and WITH SESSION, which only a query can follow.
func (c *code) opensTrinoPreamble(i int) bool {
	return c.dialect == Trino && c.is(i, "WITH") && c.is(i+1, "FUNCTION", "SESSION") && !c.is(i+2, "AS", "(")
}

// checkMarkers refuses the engine's own parameters, which nothing would give a value.
func (c *code) checkMarkers() error {
	if c.dialect == Postgres && c.definesRoutine() {
		return nil // $1 is the routine's own argument
	}
	for i := 0; i < len(c.tokens); i++ {
		switch {
		case c.dialect == Trino && c.is(i, "PATTERN") && c.is(i+1, "("):
			i = c.tokens[i+1].closer // in a row pattern, ? means optional
		case c.tokens[i].kind == markerToken:
			return c.errorAt(c.tokens[i].start,
				c.text(i)+" is a parameter marker that nothing would fill; write {{name}} and give it a value in parameters")
		}
	}
	return nil
}
