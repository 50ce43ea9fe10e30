package resultformat

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// csvDialect is written by hand because encoding/csv cannot tell NULL from the empty string.
type csvDialect struct {
	guardFormulas bool
	needsQuotes   [256]bool
}

func newCSVDialect(raw bool) *csvDialect {
	special := ",\"\r\n"
	if !raw {
		// Spreadsheets may split on these too, which would start a new, unguarded cell.
		special += ";\t"
	}
	dialect := csvDialect{guardFormulas: !raw}
	for _, c := range []byte(special) {
		dialect.needsQuotes[c] = true
	}
	return &dialect
}

func writeCSV(w io.Writer, p page) error {
	dialect, types := newCSVDialect(p.Raw), typesOf(p.Columns())
	var head []byte
	if !p.Raw {
		head = append(head, byteOrderMark...)
	}
	for i, column := range p.Columns() {
		head = append(dialect.appendField(head, []byte(column.Name), false), ',')
		if i == len(types)-1 {
			head = endLine(head)
		}
	}
	return p.stream(w, head, func(out []byte, row []value) []byte {
		for i, v := range row {
			switch {
			case v.isNull():
			case v[0] == '"' || v[0] == '[' || v[0] == '{':
				out = dialect.appendField(out, types[i].text(v), types[i].numeric())
			default:
				out = append(out, v...)
			}
			if out = append(out, ','); i == len(row)-1 {
				out = endLine(out)
			}
		}
		return out
	})
}

// endLine replaces the comma after a line's last field.
func endLine(out []byte) []byte { return append(out[:len(out)-1], '\r', '\n') }

// appendField quotes the empty string, as nothing at all means NULL.
func (d *csvDialect) appendField(out, text []byte, numeric bool) []byte {
	quoted := len(text) == 0
	for _, c := range text {
		if d.needsQuotes[c] {
			quoted = true
			break
		}
	}
	if quoted {
		out = append(out, '"')
	}
	if d.guardFormulas && startsFormula(text) && (!numeric || !isNumber(text)) {
		out = append(out, '\'')
	}
	if !quoted {
		return append(out, text...)
	}
	for part := range bytes.SplitAfterSeq(text, []byte{'"'}) {
		if out = append(out, part...); bytes.HasSuffix(part, []byte{'"'}) {
			out = append(out, '"')
		}
	}
	return append(out, '"')
}

// isNumber checks a string in a numeric column, as a source may give any type that name.
func isNumber(text []byte) bool {
	_, isDecimal := parseDecimal(text)
	return isDecimal || string(text) == "-Infinity"
}

// startsFormula reports whether a spreadsheet could take text for a formula. Some trim
// spaces first, and some read the full-width signs as the plain ones.
func startsFormula(text []byte) bool {
	if len(text) == 0 || (text[0] >= '0' && text[0] < utf8.RuneSelf && text[0] != '=' && text[0] != '@') {
		return false
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, unicode.IsSpace))
	return text[0] == '\t' || text[0] == '\r' || strings.ContainsRune("=+-@＝＋－＠", first)
}
