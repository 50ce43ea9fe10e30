package workflow

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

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

// object builds a JSON object from values that are already JSON.
type object struct{ members strings.Builder }

func (o *object) add(name, json string) {
	if json == "" {
		return
	}
	if o.members.Len() > 0 {
		o.members.WriteByte(',')
	}
	o.members.Write(schedule.JSON(name))
	o.members.WriteByte(':')
	o.members.WriteString(json)
}

func (o *object) String() string { return "{" + o.members.String() + "}" }
