package compose

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"qsched/service/resultformat"
)

const (
	maxColumns = 12
	// maxWidth, in characters, stops further columns. The first is shown whatever its width.
	maxWidth  = 120
	cellRunes = 48
	// numberRunes is far more than any fixed-size number has.
	numberRunes = 500
	gutter      = "  "
)

// table is the top left corner of a result.
type table struct {
	// Lines holds the columns' names, and then the rows.
	Lines  [][]cell
	widths []int
	// Caption says what was left out.
	Caption string
}

type cell struct {
	Text               string
	Null, Numeric, Cut bool
}

func newTable(result *Result, maxRows int) *table {
	head := result.Head[:min(maxRows, len(result.Head))]
	t := &table{Lines: make([][]cell, 1+len(head))}
	used, cut := 0, false
	for i, column := range result.Columns[:min(maxColumns, len(result.Columns))] {
		cells := []cell{newCell(resultformat.Cell{Text: column.Name})}
		widest := cells[0].width()
		for _, row := range head {
			c := newCell(row[i])
			cells, widest = append(cells, c), max(widest, c.width())
			cells[0].Numeric = c.Numeric
		}
		if used += widest + len(gutter); i > 0 && used > maxWidth {
			break
		}
		t.widths = append(t.widths, widest)
		for line, c := range cells {
			t.Lines[line], cut = append(t.Lines[line], c), cut || c.Cut
		}
	}
	t.Caption = caption(result, len(head), len(t.widths), cut)
	return t
}

func caption(result *Result, rows, columns int, cut bool) string {
	var shown, hidden, shortened string
	if rows == 0 {
		shown = "The query returned no rows"
	} else if int64(rows) < result.RowCount {
		shown = fmt.Sprintf("The first %d of %s", rows, count(result.RowCount, "row"))
	}
	if left := len(result.Columns) - columns; left > 0 {
		hidden = fmt.Sprintf("%s not shown, from “%s” on", count(left, "more column"), clip(result.Columns[columns].Name, cellRunes))
	}
	if cut {
		shortened = "Long values are cut at “…”"
	}
	return sentences(shown, hidden, shortened)
}

func newCell(value resultformat.Cell) cell {
	if value.Null {
		return cell{Text: "NULL", Null: true, Numeric: value.Numeric}
	}
	limit := cellRunes
	if value.Numeric {
		limit = numberRunes
	}
	start, cut := firstRunes(value.Text, limit)
	c := cell{Text: flatten(start), Numeric: value.Numeric, Cut: cut}
	switch {
	case cut:
		c.Text += "…"
	case c.Text == "NULL":
		// Plain text has no italics to tell the word from the value.
		c.Text = `"NULL"`
	}
	return c
}

// width counts the places that the cell takes in a fixed-width font.
func (c cell) width() (places int) {
	for _, r := range c.Text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			places += 2
		default:
			places++
		}
	}
	return places
}

// Wide reports whether the table needs more room than prose does.
func (t *table) Wide() bool {
	total := 0
	for _, places := range t.widths {
		total += places + len(gutter)
	}
	return total > maxWidth/2
}

// Text lays the table out for a fixed-width font.
func (t *table) Text() string {
	rule := make([]cell, len(t.widths))
	for i, places := range t.widths {
		rule[i].Text = strings.Repeat("-", places)
	}
	lines := []string{t.line(t.Lines[0]), t.line(rule)}
	for _, row := range t.Lines[1:] {
		lines = append(lines, t.line(row))
	}
	return strings.Join(lines, "\n")
}

func (t *table) line(cells []cell) string {
	padded := make([]string, len(cells))
	for i, c := range cells {
		if padding := strings.Repeat(" ", t.widths[i]-c.width()); c.Numeric {
			padded[i] = padding + c.Text
		} else {
			padded[i] = c.Text + padding
		}
	}
	return strings.TrimRight(strings.Join(padded, gutter), " ")
}
