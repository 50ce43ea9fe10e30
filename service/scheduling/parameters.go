package scheduling

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"qsched/service/calendarfile"
	"qsched/service/input"
	"qsched/service/recurrence"
	"qsched/service/schedule"
)

// Parameters gives each name a bare value, or an object with its type and value.
type Parameters map[string]json.RawMessage

type typedValue struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value,omitempty"`
}

const (
	maxParameters    = 1000
	maxDecimalDigits = 38
)

var (
	parameterName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,127}$`)
	jsonNumber    = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)
	plainDecimal  = regexp.MustCompile(`^([-+]?)0*(\d*)(?:\.(\d*))?$`)
)

// values reads the parameters. A bare value takes its type from declared, if that has the name.
// With mayBeUnset, a parameter may have a type and no value.
func (p Parameters) values(bad *schedule.FieldErrors, declared map[string]schedule.Value, zone *time.Location, mayBeUnset bool) map[string]schedule.Value {
	if !p.hasSome(bad) {
		return nil
	}
	values := make(map[string]schedule.Value, len(p))
	for _, given := range slices.Sorted(maps.Keys(p)) {
		name, field := strings.ToLower(given), "parameters."+input.Excerpt(given)
		switch _, twice := values[name]; {
		case !parameterName.MatchString(name):
			bad.Addf(field, "a name must be letters, digits and underscores, and not start with a digit")
		case slices.Contains(schedule.BuiltInNames, name):
			bad.Addf(field, "that name is built in; choose another")
		case twice:
			bad.Addf(field, "it is given twice, as letter case does not count; keep one")
		}
		value, err := readValue(p[given], declared[name].Type, zone)
		if err != nil {
			bad.Addf(field, "%v", err)
		} else if value.Unset && !mayBeUnset {
			bad.Addf(field, "it has a type but no value; add one, or null")
		}
		values[name] = value
	}
	return values
}

// hasSome reports whether there are parameters to read, and not too many.
func (p Parameters) hasSome(bad *schedule.FieldErrors) bool {
	if len(p) > maxParameters {
		bad.Addf("parameters", "there are %d, and the most is %d", len(p), maxParameters)
	}
	return len(p) > 0 && len(p) <= maxParameters
}

// spellAs gives stored names, which are in lower case, the spelling that a patch has for them.
func (p Parameters) spellAs(patch Parameters) {
	for given := range patch {
		if value, stored := p[strings.ToLower(given)]; stored {
			delete(p, strings.ToLower(given))
			p[given] = value
		}
	}
}

func readValue(raw json.RawMessage, kind schedule.ValueType, zone *time.Location) (schedule.Value, error) {
	if raw[0] == '[' {
		return schedule.Value{}, errors.New("it must be text, a number, true or false; only a workflow takes lists and objects")
	}
	if raw[0] == '{' {
		var typed typedValue
		var bad schedule.FieldErrors
		_ = input.Decode[input.Nothing](raw, &typed, &bad) // it is part of a body that has been read
		if kind = input.Choice(&bad, "type", typed.Type, kind, schedule.ValueTypes...); len(bad) > 0 {
			return schedule.Value{}, bad[:1].As(schedule.Invalid)
		}
		raw = maps.Collect(input.Members(raw))["value"] // unlike Decode, this tells null from absent
	}
	switch {
	case kind == "" && (raw == nil || string(raw) == "null"):
		return schedule.Value{}, errors.New(`it needs a type, as in {"type": "DATE", "value": null}`)
	case raw == nil:
		return schedule.Value{Type: kind, Unset: true}, nil
	case string(raw) == "null":
		return schedule.Value{Type: kind, Null: true}, nil
	}
	var text input.Scalar
	if err := text.UnmarshalJSON(raw); err != nil {
		return schedule.Value{}, err
	}
	if kind == "" {
		kind = impliedType(raw)
	}
	canonical, err := canonicalText(kind, string(text), zone)
	return schedule.Value{Type: kind, Text: canonical}, err
}

func impliedType(raw json.RawMessage) schedule.ValueType {
	_, notInteger := strconv.ParseInt(string(raw), 10, 64)
	switch {
	case raw[0] == '"':
		return schedule.StringValue
	case raw[0] == 't' || raw[0] == 'f':
		return schedule.BooleanValue
	case notInteger == nil:
		return schedule.IntegerValue
	case plainDecimal.Match(raw):
		return schedule.DecimalValue
	default:
		return schedule.DoubleValue
	}
}

func canonicalText(kind schedule.ValueType, text string, zone *time.Location) (string, error) {
	trimmed := strings.TrimSpace(text)
	switch kind {
	case schedule.StringValue:
		if !strings.ContainsRune(text, 0) {
			return text, nil
		}
	case schedule.DateValue:
		return calendarfile.ParseDate(text)
	case schedule.TimestampValue:
		instant, err := recurrence.ParseTime(text, zone)
		return instant.Format(time.RFC3339Nano), err
	case schedule.BooleanValue:
		if truth, err := strconv.ParseBool(strings.ToLower(trimmed)); err == nil {
			return strconv.FormatBool(truth), nil
		}
	case schedule.IntegerValue:
		if number, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return strconv.FormatInt(number, 10), nil
		}
	case schedule.DoubleValue:
		if number, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return strconv.FormatFloat(number, 'g', -1, 64), nil
		}
	case schedule.DecimalValue:
		if parts := plainDecimal.FindStringSubmatch(trimmed); parts != nil && strings.ContainsAny(trimmed, "0123456789") && len(parts[2])+len(parts[3]) <= maxDecimalDigits {
			return strings.TrimSuffix(fmt.Sprintf("%s%01s.%s", strings.TrimPrefix(parts[1], "+"), parts[2], parts[3]), "."), nil
		}
	}
	return "", fmt.Errorf("%q is not %s", input.Excerpt(text), valueForms[kind])
}

var valueForms = map[schedule.ValueType]string{
	schedule.StringValue:  "a STRING, which cannot hold a NUL character",
	schedule.BooleanValue: "a BOOLEAN: true or false",
	schedule.IntegerValue: "an INTEGER: a whole number within 64 bits, with no separators",
	schedule.DoubleValue:  "a DOUBLE: a finite number, such as 1.5e30",
	schedule.DecimalValue: "a DECIMAL: at most 38 digits, with a point and no separators, such as -12.50",
}

var bareTypes = []schedule.ValueType{schedule.StringValue, schedule.IntegerValue, schedule.BooleanValue, schedule.JSONValue}

// parametersOf spells each value bare if that gives it the right type. Decimals go in quotes, which keeps their digits.
func parametersOf(values map[string]schedule.Value) Parameters {
	parameters := Parameters{}
	for name, value := range values {
		typed := typedValue{Type: string(value.Type), Value: encode(value.Text)}
		switch {
		case value.Unset:
			typed.Value = nil
		case value.Null:
			typed.Value = json.RawMessage("null")
		case slices.Contains(bareTypes, value.Type):
			parameters[name] = guarded(value.JSON())
			continue
		}
		parameters[name] = encode(typed)
	}
	return parameters
}
