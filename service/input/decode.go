// Package input reads what people send, and says what is wrong with every field of it at once.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

// MaxComplaints bounds the work on, and the reply to, an object that is nothing like what was expected.
const MaxComplaints = 50

// Decode fills a struct from a JSON object, by its json tags. Null, like an empty body, sets nothing.
// It returns an Unreadable error for what is not a JSON object. Otherwise it blames, in bad, each field that is
// unknown, repeated or of the wrong type, and fills in the rest. The fields of ReadOnly are known, and passed over.
func Decode[ReadOnly, T any](body []byte, into *T, bad *schedule.FieldErrors) error {
	body, err := Clean(body)
	if err == nil {
		decodeObject(body, reflect.ValueOf(into).Elem(), "", fieldsOf(reflect.TypeFor[ReadOnly]()), bad)
	}
	return err
}

// Nothing is the ReadOnly of an object that has no read-only fields.
type Nothing struct{}

// Shorthand is an object that may also be sent as the text of its main field.
type Shorthand interface{ Expand(text string) }

// Clean returns a body as a well-formed JSON object, or else an Unreadable error that says where it is not one.
func Clean(body []byte) ([]byte, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	trimmed := bytes.TrimSpace(body)
	switch {
	case len(trimmed) == 0:
		return []byte("{}"), nil
	case !utf8.Valid(body):
		return nil, schedule.Errorf(schedule.Unreadable, "the body is not UTF-8; save it in that encoding")
	case !json.Valid(body):
		return nil, schedule.Errorf(schedule.Unreadable, "the body is not JSON: %s", locate(body))
	case trimmed[0] != '{':
		return nil, schedule.Errorf(schedule.Unreadable, "the body must be a JSON object, in braces")
	}
	return trimmed, nil
}

func locate(body []byte) string {
	err := json.Unmarshal(body, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := body[:syntax.Offset]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		return fmt.Sprintf("%v, at line %d, column %d", err, bytes.Count(before, []byte("\n"))+1, column)
	}
	return err.Error()
}

// fieldIndex finds a struct's fields by their JSON names.
type fieldIndex map[string][]int

var fieldIndexes sync.Map

func fieldsOf(t reflect.Type) fieldIndex {
	if known, ok := fieldIndexes.Load(t); ok {
		return known.(fieldIndex)
	}
	index := fieldIndex{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			index[name] = field.Index
		}
	}
	fieldIndexes.Store(t, index)
	return index
}

// names keeps the struct's order, where the usual field comes before a like-named rare one.
func (f fieldIndex) names() []string {
	return slices.SortedFunc(maps.Keys(f), func(a, b string) int { return slices.Compare(f[a], f[b]) })
}

const givenTwice = "it is given twice; keep one"

func decodeObject(object []byte, into reflect.Value, prefix string, ignored fieldIndex, bad *schedule.FieldErrors) {
	fields, seen := fieldsOf(into.Type()), map[string]bool{}
	for name, value := range Members(object) {
		switch index, known := fields[name]; {
		case known && seen[name]:
			bad.Addf(prefix+name, givenTwice)
		case known:
			seen[name] = true
			decodeValue(value, into.FieldByIndex(index), prefix+name, bad)
		case ignored[name] == nil && len(*bad) < MaxComplaints:
			bad.Addf(prefix+Excerpt(name), "%s", noSuchField(name, fields.names()))
		}
	}
}

// Members yields the names and values of a well-formed JSON object, in order. Any other value has none.
func Members(object []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		if parsed := gjson.ParseBytes(object); parsed.IsObject() {
			parsed.ForEach(func(name, value gjson.Result) bool { return yield(name.Str, json.RawMessage(value.Raw)) })
		}
	}
}

// RepeatedName returns the first name that a well-formed JSON object has twice, if any. A map would keep only its last value.
func RepeatedName(object []byte) string {
	seen := map[string]bool{}
	for name := range Members(object) {
		if seen[name] {
			return name
		}
		seen[name] = true
	}
	return ""
}

func decodeValue(value json.RawMessage, into reflect.Value, field string, bad *schedule.FieldErrors) {
	if string(value) == "null" {
		return
	}
	if into.Kind() == reflect.Pointer {
		// A pointer stays nil if its value is bad, so that checks go on with the default.
		fresh := reflect.New(into.Type().Elem())
		if decodeValue(value, fresh.Elem(), field, bad); !bad.Has(field) {
			into.Set(fresh)
		}
		return
	}
	shorthand, isShorthand := into.Addr().Interface().(Shorthand)
	switch custom, isCustom := into.Addr().Interface().(json.Unmarshaler); {
	case isCustom:
		if err := custom.UnmarshalJSON(value); err != nil {
			bad.Addf(field, "%v", err)
		}
	case isShorthand && value[0] == '"':
		shorthand.Expand(gjson.ParseBytes(value).Str)
	case into.Kind() == reflect.Struct && value[0] == '{':
		decodeObject(value, into, field+".", nil, bad)
	case into.Kind() == reflect.Slice && into.Type().Elem().Kind() == reflect.Struct && value[0] == '[':
		decodeObjects(value, into, field, bad)
	case into.Kind() == reflect.Map && RepeatedName(value) != "":
		bad.Addf(field+"."+Excerpt(RepeatedName(value)), givenTwice)
	case json.Unmarshal(respell(value, into.Kind()), into.Addr().Interface()) != nil:
		into.SetZero()
		bad.Addf(field, "it must be %s", describe(into.Type())) // the value is not quoted, as it may be a secret
	}
}

// looseScalar is a number or a boolean as forms, templates and spreadsheets write it: "3", 3.0 or "True".
// 3.000 stays as it is, and so is not a whole number, because in many countries it is three thousand.
var looseScalar = regexp.MustCompile(`^"? *(?:(-?\d+)\.(?:00?|0{4,})|(-?[\d.]+)|(?i:(true|false))) *"?$`)

func respell(value json.RawMessage, kind reflect.Kind) json.RawMessage {
	switch kind {
	case reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64:
		return bytes.ToLower(looseScalar.ReplaceAll(value, []byte("$1$2$3")))
	default:
		return value
	}
}

// maxObjects bounds a list of objects, far above what any field takes.
const maxObjects = 1000

func decodeObjects(list json.RawMessage, into reflect.Value, field string, bad *schedule.FieldErrors) {
	items := gjson.ParseBytes(list).Array()
	if len(items) > maxObjects {
		bad.Addf(field, "it has %d items, which is far too many", len(items))
		return
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if len(*bad) < MaxComplaints {
			decodeValue(json.RawMessage(item.Raw), into.Index(i), fmt.Sprintf("%s[%d]", field, i), bad)
		}
	}
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list in brackets, each item " + describe(t.Elem())
	case reflect.Map:
		return "an object in braces whose values are plain"
	default:
		return "an object in braces"
	}
}
