package sqldb

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
)

func appendBoolean(row, text []byte) []byte {
	return strconv.AppendBool(row, string(text) == "t")
}

func appendBytea(row, text []byte) []byte {
	data, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`)))
	if err != nil {
		return appendString(row, text) // the statement changed bytea_output
	}
	return appendBase64(row, data)
}

// arrayEncoder reads text such as [0:1]={{1,NULL},{"a \"b\"",c}}. JSON has no place for the bounds.
func arrayEncoder(element encoder, delimiter byte) encoder {
	return func(row, text []byte) []byte {
		start := len(row)
		for rest := text[max(0, bytes.IndexByte(text, '{')):]; len(rest) > 0; {
			switch rest[0] {
			case '{':
				row, rest = append(row, '['), rest[1:]
			case '}':
				row, rest = append(row, ']'), rest[1:]
			case delimiter:
				row, rest = append(row, ','), rest[1:]
			default:
				item, after := cutItem(rest, delimiter, '}')
				if rest[0] != '"' && string(item) == "NULL" {
					item = nil
				}
				row, rest = element.orNull(row, item), after
			}
		}
		// The server is the tenant's own, and may send anything.
		if encoded := row[start:]; !bytes.HasPrefix(encoded, []byte("[")) || !json.Valid(encoded) {
			return appendString(row[:start], text)
		}
		return row
	}
}

// compositeField is a field of a named row type. Its key is a JSON string.
type compositeField struct {
	key    []byte
	encode encoder
}

func compositeEncoder(fields []compositeField) encoder {
	return func(row, text []byte) []byte {
		values := splitRecord(text)
		if len(values) != len(fields) {
			return appendString(row, text)
		}
		row = append(row, '{')
		for i, field := range fields {
			if i > 0 {
				row = append(row, ',')
			}
			row = field.encode.orNull(append(append(row, field.key...), ':'), values[i])
		}
		return append(row, '}')
	}
}

// appendRecord writes a ROW(…) as an array of strings, since the server does not say its fields' types.
func appendRecord(row, text []byte) []byte {
	values := splitRecord(text)
	return appendRow(row, slices.Repeat([]encoder{appendString}, len(values)), values)
}

// splitRecord reads text such as (1,,"a ""b"""), in which an empty place is NULL.
func splitRecord(text []byte) (values [][]byte) {
	for len(text) > 1 {
		var value []byte
		value, text = cutItem(text[1:], ',', ')')
		values = append(values, value)
	}
	return values
}

// cutItem takes a quoted item, or a bare one up to the delimiter or closer. An empty bare item is nil.
func cutItem(text []byte, delimiter, closer byte) (item, rest []byte) {
	if text[0] != '"' {
		end := slices.IndexFunc(text, func(b byte) bool { return b == delimiter || b == closer })
		switch end {
		case -1:
			return text, nil
		case 0:
			return nil, text
		}
		return text[:end], text[end:]
	}
	item = []byte{}
	for at := 1; at < len(text); at++ {
		if escapes := text[at] == '\\' || bytes.HasPrefix(text[at:], []byte(`""`)); escapes && at+1 < len(text) {
			at++
		} else if text[at] == '"' {
			return item, text[at+1:]
		}
		item = append(item, text[at])
	}
	return item, nil
}
