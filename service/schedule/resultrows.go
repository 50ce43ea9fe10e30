package schedule

import (
	"bytes"
	"encoding/json"
)

// WholeRows returns up to limit of a result's rows from offset on, or as many of them as fit in maxBytes.
func WholeRows(result ResultReader, offset, limit int64, maxBytes int) ([]json.RawMessage, error) {
	rows := []json.RawMessage{}
	for chunk, err := range result.Rows(offset, limit) {
		if err != nil {
			return nil, err
		}
		for row := range bytes.Lines(chunk) {
			if maxBytes -= len(row); maxBytes < 0 {
				return rows, nil
			}
			rows = append(rows, bytes.Clone(row))
		}
	}
	return rows, nil
}
