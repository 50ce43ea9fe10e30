package resultformat

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// What Excel keeps exactly.
const (
	maxCellUnits      = 32767 // of UTF-16
	maxCellDigits     = 15
	maxCellScale      = 30
	smallestCellFloat = 2.2251e-308
	largestCellFloat  = 9.99999999999999e307

	// A date is a count of days, in which 1970 starts at unixSerial.
	unixSerial = 25569
	// Spreadsheets disagree about the days before 1 March 1900.
	firstSerial = 61
	// From this day in 2079 on, a float is too coarse for microseconds.
	firstCoarseSerial = 1 << 16
)

// openCell leaves the cell's tag open for its type and style.
func openCell(out []byte, column string, row []byte) []byte {
	return append(append(append(append(out, `<c r="`...), column...), row...), '"')
}

// appendCell ends a cell with a value of its own type or, if a spreadsheet would change that, with its text.
func (s *cellStyles) appendCell(out, text []byte, t columnType) []byte {
	switch t.kind {
	case kindBoolean:
		if bit := slices.Index([]string{"false", "true"}, string(text)); bit >= 0 {
			return fmt.Appendf(out, ` t="b"><v>%d</v></c>`, bit)
		}
	case kindInt32, kindInt64, kindUint64, kindDecimal:
		if d, ok := parseDecimal(text); ok && d.significantDigits() <= maxCellDigits && len(d.fraction) <= maxCellScale {
			return appendNumberCell(out, text, firstScaleStyle+len(d.fraction))
		}
	case kindFloat32, kindFloat64:
		n, err := strconv.ParseFloat(string(text), 64)
		if size := math.Abs(n); err == nil && (n == 0 || (size >= smallestCellFloat && size <= largestCellFloat)) {
			return appendNumberCell(out, text, plainStyle)
		}
	case kindDate, kindTime, kindTimestamp, kindInstant:
		if serial, style, ok := s.dateCell(text, t.kind); ok {
			return appendNumberCell(out, strconv.AppendFloat(make([]byte, 0, 32), serial, 'f', -1, 64), style)
		}
	}
	if startsFormula(text) {
		return appendTextCell(out, text, literalStyle)
	}
	return appendTextCell(out, text, plainStyle)
}

func (s *cellStyles) dateCell(text []byte, k kind) (serial float64, style int, ok bool) {
	m, ok := parseMoment(text, k)
	if k != kindTime {
		m.days += unixSerial
		ok = ok && m.days >= firstSerial
	}
	tick := time.Microsecond
	if m.days >= firstCoarseSerial {
		tick = time.Millisecond
	}
	if !ok || m.clock%tick != 0 {
		return 0, 0, false
	}
	style, ok = s.forDate(dateStyle{kind: k, fraction: m.clock%time.Second != 0, zone: string(m.zone)})
	return float64(m.days) + float64(m.clock)/float64(day), style, ok
}

func appendStyle(out []byte, style int) []byte {
	return append(strconv.AppendInt(append(out, ` s="`...), int64(style), 10), '"')
}

func appendNumberCell(out, number []byte, style int) []byte {
	return append(append(append(appendStyle(out, style), "><v>"...), number...), "</v></c>"...)
}

func appendTextCell(out, text []byte, style int) []byte {
	out = append(appendStyle(out, style), ` t="inlineStr"><is><t xml:space="preserve">`...)
	return append(appendEscaped(out, fitCell(text)), "</t></is></c>"...)
}

// fitCell cuts text that a cell cannot hold, and says so at its start, where it will be seen.
func fitCell(text []byte) []byte {
	if len(text) <= maxCellUnits {
		return text
	}
	runes := bytes.Runes(text)
	if len(utf16.Encode(runes)) <= maxCellUnits {
		return text
	}
	fitted := fmt.Appendf(nil, "[Cut short: a cell cannot hold all %d characters. Download CSV for the whole text.] ", len(runes))
	room := maxCellUnits - len(fitted)
	for _, r := range runes {
		if room -= utf16.RuneLen(r); room < 0 {
			break
		}
		fitted = utf8.AppendRune(fitted, r)
	}
	return fitted
}

var cellEscape = regexp.MustCompile(`^_x[0-9A-Fa-f]{4}`)

// appendEscaped writes what XML cannot carry as _xHHHH_, and so too the start of text that looks like that.
func appendEscaped(out, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '<' || r == '>' || r == '&' || r == '"':
			out = fmt.Appendf(out, "&#%d;", r)
		case (r < ' ' && r != '\t' && r != '\n') || r == 0xFFFE || r == 0xFFFF || (r == '_' && cellEscape.Match(text)):
			out = fmt.Appendf(out, "_x%04X_", r)
		default:
			out = utf8.AppendRune(out, r)
		}
		text = text[size:]
	}
	return out
}
