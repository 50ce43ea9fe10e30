package cli

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// cell is one value in a table.
type cell struct {
	text       string
	color      color
	alignRight bool
	// whole is set for text that is of no use when cut short, such as an id.
	whole bool
}

func text[Text ~string](value Text) cell { return cell{text: string(value)} }

func headings(names ...string) []cell {
	row := make([]cell, len(names))
	for i, name := range names {
		row[i] = cell{text: name, color: bold}
	}
	return row
}

const (
	gutter = "  "
	// narrowest is as far as a column is squeezed to fit a terminal.
	narrowest = 12
	// widestPadded keeps one long value from padding every other row to its length.
	widestPadded = 200
)

var oneLine = strings.NewReplacer("\n", "↵", "\t", " ")

// table prints rows in aligned columns. Only on a terminal is text cut, to fit.
func (p *printer) table(rows [][]cell) {
	widths, floors := make([]int, len(rows[0])), slices.Repeat([]int{narrowest}, len(rows[0]))
	for _, row := range rows {
		for i, c := range row {
			row[i].text = oneLine.Replace(harmless(c.text))
			width := min(uniseg.StringWidth(row[i].text), max(widestPadded, p.width))
			if widths[i] = max(widths[i], width); c.whole {
				floors[i] = max(floors[i], width)
			}
		}
	}
	if p.width > 0 {
		squeeze(widths, floors, p.width)
	}
	out := bufio.NewWriter(p.out)
	defer out.Flush()
	for _, row := range rows {
		line := make([]string, len(row))
		for i, c := range row {
			line[i] = p.fill(c, widths[i])
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(line, gutter), " ") + "\n")
	}
}

// squeeze narrows the widest columns until all fit the room, or all are at their floors.
func squeeze(widths, floors []int, room int) {
	excess := len(gutter)*(len(widths)-1) - room
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		widest := -1
		for i, width := range widths {
			if width > floors[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

func (p *printer) fill(c cell, width int) string {
	if p.width > 0 {
		c.text = shorten(c.text, width)
	}
	padding := strings.Repeat(" ", max(0, width-uniseg.StringWidth(c.text)))
	if c.alignRight {
		return padding + p.paint(c.color, c.text)
	}
	return p.paint(c.color, c.text) + padding
}

func shorten(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	characters := uniseg.NewGraphemes(text)
	for used := 0; characters.Next() && used+characters.Width() < width; {
		used += characters.Width()
	}
	end, _ := characters.Positions()
	return text[:end] + "…"
}

// fact is a line of the description of one thing.
type fact struct {
	label string
	cell
}

// facts prints those that have a value, with their labels in a column.
func (p *printer) facts(facts ...fact) {
	const labelWidth = 13
	for _, f := range facts {
		if f.text != "" {
			value := strings.ReplaceAll(harmless(f.text), "\n", "\n"+strings.Repeat(" ", labelWidth))
			fmt.Fprintln(p.out, p.fill(cell{text: f.label, color: faint}, labelWidth)+p.paint(f.color, value))
		}
	}
}
