package resultformat

import (
	"bytes"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

// flushBytes is how much output gathers before it is written.
const flushBytes = 64 << 10

var errMalformedRow = errors.New("a stored row is not a JSON array with one value for each column")

// page is the part of a result that is being written.
type page struct {
	schedule.ResultReader
	Options
}

// eachRow visits the page's rows, whose values last only until visit returns.
func (p page) eachRow(visit func(row []value) error) error {
	row := make([]value, len(p.Columns()))
	for chunk, err := range p.Rows(p.Offset, p.Limit) {
		if err != nil {
			return err
		}
		for line := range bytes.Lines(chunk) {
			if !splitRow(line, row) {
				return errMalformedRow
			}
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// stream writes head, and then what appendRow makes of each row.
func (p page) stream(w io.Writer, head []byte, appendRow func(out []byte, row []value) []byte) error {
	out := head
	err := p.eachRow(func(row []value) (err error) {
		if out = appendRow(out, row); len(out) >= flushBytes {
			_, err = w.Write(out)
			out = out[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(out)
	}
	return err
}

// value is one column's JSON in a row.
type value []byte

func (v value) isNull() bool   { return v[0] == 'n' }
func (v value) isString() bool { return v[0] == '"' }

// text returns a string's content, nothing for NULL, and any other value's JSON.
func (v value) text() []byte {
	switch {
	case v.isNull():
		return nil
	case !v.isString():
		return v
	case bytes.IndexByte(v, '\\') < 0:
		return v[1 : len(v)-1]
	}
	return []byte(gjson.ParseBytes(v).Str)
}

// splitRow cuts a JSON array into exactly len(row) values, or reports that it cannot.
// Every download but JSON spends its time here, so it decodes and allocates nothing.
func splitRow(line []byte, row []value) bool {
	at := skipSpace(line, 0)
	for i := range row {
		if at == len(line) || (line[at] != ',' && line[at] != '[') {
			return false
		}
		start := skipSpace(line, at+1)
		end := valueEnd(line, start)
		if end <= start {
			return false
		}
		row[i], at = line[start:end], skipSpace(line, end)
	}
	return len(row) == 0 || (at < len(line) && line[at] == ']')
}

func skipSpace(line []byte, at int) int {
	for at < len(line) && line[at] <= ' ' {
		at++
	}
	return at
}

// valueEnd returns the offset after the value that starts at start, or -1 if it has no end.
func valueEnd(line []byte, start int) int {
	if start == len(line) {
		return -1
	}
	switch line[start] {
	case '"':
		return stringEnd(line, start)
	case '[', '{':
		return nestedEnd(line, start)
	}
	for i, c := range line[start:] {
		if c == ',' || c == ']' || c <= ' ' {
			return start + i
		}
	}
	return -1
}

func stringEnd(line []byte, start int) int {
	for at := start + 1; ; at++ {
		next := bytes.IndexByte(line[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		backslashes := 0
		for line[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

func nestedEnd(line []byte, start int) int {
	for at, depth := start, 0; at >= 0 && at < len(line); {
		switch line[at] {
		case '"':
			at = stringEnd(line, at)
			continue
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
		at++
	}
	return -1
}
