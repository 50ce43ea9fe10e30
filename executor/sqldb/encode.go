package sqldb

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// encoder appends a value that is not NULL, given as the server's text, as JSON.
type encoder func(row, text []byte) []byte

// appendRow appends one value for each encoder, as a JSON array. A nil value is NULL.
func appendRow(row []byte, encoders []encoder, values [][]byte) []byte {
	row = append(row, '[')
	for i, value := range values {
		if i > 0 {
			row = append(row, ',')
		}
		row = encoders[i].orNull(row, value)
	}
	return append(row, ']')
}

func (e encoder) orNull(row, text []byte) []byte {
	if text == nil {
		return append(row, "null"...)
	}
	return e(row, text)
}

func appendString(row, text []byte) []byte {
	// The text is only read, so a copy for each value can be spared.
	return gjson.AppendJSONString(row, unsafe.String(unsafe.SliceData(text), len(text)))
}

// appendNumber writes what JSON has no number for, such as NaN, as a string.
func appendNumber(row, text []byte) []byte {
	if len(bytes.TrimLeft(text, "0123456789+-.eE")) > 0 || !json.Valid(text) {
		return appendString(row, text)
	}
	return append(row, text...)
}

// appendJSON nests a document, on one line and with its numbers and keys untouched.
func appendJSON(row, text []byte) []byte {
	buffer := bytes.NewBuffer(row)
	if !utf8.Valid(text) || json.Compact(buffer, text) != nil {
		return appendString(row, text)
	}
	return buffer.Bytes()
}

func appendBase64(row, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(row, '"'), data), '"')
}
