package resultformat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// writeJSON copies rows as they are stored, with commas for their line ends.
func writeJSON(w io.Writer, p page) error {
	columns, err := json.Marshal(p.Columns())
	if err != nil {
		return err
	}
	// The opening waits for the first rows, so that a result that cannot be read writes nothing.
	opening, separator := fmt.Appendf(nil, `{"columns":%s,"rows":[`, columns), []byte(nil)
	for chunk, err := range p.Rows(p.Offset, p.Limit) {
		if err != nil {
			return err
		}
		for line := range bytes.Lines(chunk) {
			line[len(line)-1] = ','
		}
		if _, err := w.Write(append(opening, separator...)); err != nil {
			return err
		}
		if _, err := w.Write(chunk[:len(chunk)-1]); err != nil {
			return err
		}
		opening, separator = opening[:0], []byte{','}
	}
	_, err = fmt.Fprintf(w, "%s],\"rowCount\":%d}\n", opening, p.RowCount())
	return err
}

func writeNDJSON(w io.Writer, p page) error {
	keys := make([][]byte, len(p.Columns()))
	for i, name := range uniqueNames(p.Columns()) {
		key, err := json.Marshal(name)
		if err != nil {
			return err
		}
		keys[i] = append(key, ':')
	}
	return p.stream(w, nil, func(out []byte, row []value) []byte {
		out = append(out, '{')
		for i, v := range row {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(out, keys[i]...), v...)
		}
		return append(out, '}', '\n')
	})
}
