package schedule

import (
	"bytes"
	"encoding/json"
)

// JSON is for qsched's own types, which always have a JSON form. It leaves <, > and & as they are.
func JSON[T any](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}
