package input

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"
)

// SameWord reports whether two names differ only in letter case and separators.
func SameWord(a, b string) bool { return a == b || squash(a) == squash(b) }

// Recase readies JSON from a handwritten file for [Decode] into a T. It gives each of T's fields its own spelling, so that
// QueryText and query_text are queryText, and reads yes, no, on and off where T has a boolean. All else is left as it is.
func Recase[T any](value []byte) json.RawMessage {
	return recase(nil, gjson.ParseBytes(value), reflect.TypeFor[T]())
}

var switchWords = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

func recase(out []byte, value gjson.Result, t reflect.Type) []byte {
	switch {
	case t.Kind() == reflect.Pointer:
		return recase(out, value, t.Elem())
	case t.Kind() == reflect.Bool && switchWords[strings.ToLower(value.Str)] != "":
		return append(out, switchWords[strings.ToLower(value.Str)]...)
	case t.Kind() == reflect.Struct && value.IsObject():
		return rewriteEach(out, value, func(out []byte, key, member gjson.Result) []byte {
			name, index := fieldsOf(t).find(key.Str)
			if index == nil {
				return append(out, key.Raw+":"+member.Raw...)
			}
			return recase(append(out, `"`+name+`":`...), member, t.FieldByIndex(index).Type)
		})
	case t.Kind() == reflect.Map && value.IsObject():
		return rewriteEach(out, value, func(out []byte, key, item gjson.Result) []byte {
			return recase(append(out, key.Raw+":"...), item, t.Elem())
		})
	case t.Kind() == reflect.Slice && value.IsArray():
		return rewriteEach(out, value, func(out []byte, _, item gjson.Result) []byte { return recase(out, item, t.Elem()) })
	default:
		return append(out, value.Raw...)
	}
}

func rewriteEach(out []byte, collection gjson.Result, rewrite func(out []byte, key, value gjson.Result) []byte) []byte {
	out = append(out, collection.Raw[0])
	empty := len(out)
	collection.ForEach(func(key, value gjson.Result) bool {
		if len(out) > empty {
			out = append(out, ',')
		}
		out = rewrite(out, key, value)
		return true
	})
	if collection.IsArray() {
		return append(out, ']')
	}
	return append(out, '}')
}

// find returns no index if there is no such field.
func (f fieldIndex) find(given string) (string, []int) {
	if index, ok := f[given]; ok {
		return given, index
	}
	given = squash(given)
	for name, index := range f {
		if strings.EqualFold(name, given) {
			return name, index
		}
	}
	return "", nil
}
