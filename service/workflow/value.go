package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/recurrence"
	"qsched/service/schedule"
)

const null = "null"

// value is kept as JSON text, so numbers keep their digits and objects their order. Its zero is a missing value.
type value struct {
	json string
	// typed is set if the value came with an SQL type, as slot values and parameters do.
	typed *schedule.Value
}

func valueOf(typed schedule.Value) value { return value{json: string(typed.JSON()), typed: &typed} }

// text is the value as part of a longer text.
func (v value) text() string {
	if v.json[0] == '"' {
		return gjson.Parse(v.json).Str
	}
	return v.json
}

// member returns a member of an object, or an item of a list. A negative index counts from the end.
func (v value) member(key string) (found value) {
	parsed := gjson.Parse(v.json)
	if index, err := strconv.Atoi(key); err == nil && parsed.IsArray() {
		items := parsed.Array()
		if index < 0 {
			index += len(items)
		}
		if index >= 0 && index < len(items) {
			found.json = items[index].Raw
		}
	} else if parsed.IsObject() {
		parsed.ForEach(func(name, member gjson.Result) bool {
			if name.Str == key {
				found.json = member.Raw
			}
			return found.json == ""
		})
	}
	return found
}

// plainDecimal is a number that fits a DECIMAL, unless it has too many digits.
var plainDecimal = regexp.MustCompile(`^-?(\d+)\.?(\d*)$`)

const maxDecimalDigits = 38

// argument is the value as an engine takes it. Lists and objects go as JSON text.
func (v value) argument() (schedule.Value, error) {
	if v.typed != nil && v.typed.Type != schedule.JSONValue {
		return *v.typed, nil
	}
	argument := schedule.Value{Type: schedule.StringValue, Text: v.text()}
	switch gjson.Parse(v.json).Type {
	case gjson.Null:
		argument.Text, argument.Null = "", true
	case gjson.True, gjson.False:
		argument.Type = schedule.BooleanValue
	case gjson.Number:
		return numberArgument(v.json)
	case gjson.String, gjson.JSON:
		if strings.ContainsRune(argument.Text, 0) {
			return argument, errors.New("it holds a NUL character, which SQL cannot take")
		}
	}
	return argument, nil
}

func numberArgument(text string) (schedule.Value, error) {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return schedule.Value{Type: schedule.IntegerValue, Text: text}, nil
	}
	if parts := plainDecimal.FindStringSubmatch(text); parts != nil && len(parts[1])+len(parts[2]) <= maxDecimalDigits {
		return schedule.Value{Type: schedule.DecimalValue, Text: text}, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return schedule.Value{}, errors.New("it is too large a number for SQL")
	}
	return schedule.Value{Type: schedule.DoubleValue, Text: strconv.FormatFloat(number, 'g', -1, 64)}, nil
}

// functions give a missing value for what they do not apply to.
var functions = map[string]func(v value, zone *time.Location) value{
	"length": func(v value, _ *time.Location) value {
		parsed, length := gjson.Parse(v.json), 0
		switch parsed.Type {
		case gjson.String:
			length = utf8.RuneCountInString(parsed.Str)
		case gjson.JSON:
			parsed.ForEach(func(_, _ gjson.Result) bool { length++; return true })
		default:
			return value{}
		}
		return value{json: strconv.Itoa(length)}
	},
	"millis": func(v value, zone *time.Location) value {
		instant, err := recurrence.ParseTime(v.text(), zone)
		if err != nil {
			return value{}
		}
		return value{json: strconv.FormatInt(instant.UnixMilli(), 10)}
	},
}

// scope is what expressions can name. Its errors are for the whole tenant to read, so they never quote a value.
type scope struct {
	zone *time.Location
	// names are in lower case. locals are those of one step.
	names, locals map[string]value
	// output returns the latest output of a step or, given a key, that member of it.
	output func(step, key string) value
}

func (s scope) with(name string, v value) scope {
	s.locals = map[string]value{nameWith: s.locals[nameWith], name: v}
	return s
}

func (s scope) evaluate(e *expression) (value, error) {
	v, path := s.start(e)
	for _, next := range path {
		switch {
		case v.json == "":
		case next.function != "":
			v = functions[next.function](v, s.zone)
		case next.argument == nil:
			v = v.member(next.key)
		default:
			key, err := s.evaluate(next.argument)
			if err != nil {
				return value{}, err
			}
			v = v.member(key.text())
		}
	}
	if v.json == "" && !e.optional {
		return v, fmt.Errorf("{{%s}} has no value; mend its path, or end it with ? to take null instead", input.Excerpt(e.text))
	}
	if v.json == "" {
		v.json = null
	}
	return v, nil
}

// start takes as much of the path as can be had without putting a larger value together.
func (s scope) start(e *expression) (value, []selector) {
	key, named := e.firstKey()
	switch {
	case e.literal != "":
		return value{json: e.literal}, e.path
	case e.name == nameSteps && len(e.path) > 1 && e.path[1].key != "":
		return s.output(key, e.path[1].key), e.path[2:]
	case e.name == nameSteps && named:
		return s.output(key, ""), e.path[1:]
	case e.name == nameInput && named:
		return s.names[nameInput+"."+key], e.path[1:]
	case s.locals[e.name].json != "":
		return s.locals[e.name], e.path
	default:
		return s.names[e.name], e.path
	}
}

// splice returns a template as text, with each value escaped for the text that precedes it.
func (s scope) splice(t template, escape func(before, value string) string) (string, error) {
	var out strings.Builder
	for i, e := range t.expressions {
		v, err := s.evaluate(e)
		if err != nil {
			return "", err
		}
		out.WriteString(t.texts[i])
		if out.WriteString(escape(out.String(), v.text())); out.Len() > maxValueBytes {
			return "", errTooLarge
		}
	}
	return out.String() + t.texts[len(t.expressions)], nil
}

func asItIs(_, value string) string { return value }

// value evaluates a template. One that is a single expression keeps the type of its value.
func (s scope) value(text string) (value, error) {
	t, err := parseTemplate(text)
	if err != nil {
		return value{}, err
	}
	if e, isWhole := t.whole(); isWhole {
		return s.evaluate(e)
	}
	spliced, err := s.splice(t, asItIs)
	return value{json: string(encode(spliced))}, err
}

func (s scope) text(text string) (string, error) {
	v, err := s.value(text)
	if err != nil {
		return "", err
	}
	return v.text(), nil
}

// document evaluates each string in a JSON document.
func (s scope) document(document json.RawMessage) (value, error) {
	if document[0] == '"' {
		return s.value(gjson.ParseBytes(document).Str)
	}
	filled, err := rewriteStrings(string(document), func(text string) (string, error) {
		v, err := s.value(text)
		return v.json, err
	})
	return value{json: filled}, err
}

// object builds a JSON object from values that are already JSON.
type object struct{ members strings.Builder }

func (o *object) add(name, json string) {
	if json == "" {
		return
	}
	if o.members.Len() > 0 {
		o.members.WriteByte(',')
	}
	o.members.Write(encode(name))
	o.members.WriteByte(':')
	o.members.WriteString(json)
}

func (o *object) String() string { return "{" + o.members.String() + "}" }
