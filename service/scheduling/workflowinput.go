package scheduling

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

var inputTypes = append(slices.Clone(schedule.ValueTypes), schedule.JSONValue)

// input reads parameters as a workflow's input, in which names keep their letter case and values may be any JSON.
// Text takes the type of the parameter that it overrides, so that a date stays one.
func (p Parameters) input(bad *schedule.FieldErrors, overridden map[string]schedule.Value, zone *time.Location) map[string]schedule.Value {
	if !p.hasSome(bad) {
		return nil
	}
	values := make(map[string]schedule.Value, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		field := "parameters." + input.Excerpt(name)
		if name == "" || input.Line(bad, field, name, maxID) != name {
			bad.Addf(field, "a name cannot be empty, or start or end with a blank")
		}
		value, err := readInput(p[name], overridden[name].Type, zone)
		if err != nil {
			bad.Addf(field, "%v", err)
		}
		values[name] = value
	}
	return values
}

func readInput(raw json.RawMessage, overridden schedule.ValueType, zone *time.Location) (schedule.Value, error) {
	if kind, value := splitTyped(raw); kind == schedule.JSONValue {
		raw = value
	} else if kind != "" {
		return readValue(raw, kind, zone)
	}
	switch {
	case raw[0] == '{' || raw[0] == '[' || raw[0] == 'n':
		return jsonValue(raw)
	case raw[0] == '"' && slices.Contains([]schedule.ValueType{schedule.DateValue, schedule.TimestampValue, schedule.DecimalValue}, overridden):
		return readValue(raw, overridden, zone)
	default:
		return readValue(raw, "", zone)
	}
}

// splitTyped returns the parts of an object that is exactly a known type and a value. Anything else has no type.
func splitTyped(raw json.RawMessage) (schedule.ValueType, json.RawMessage) {
	members := maps.Collect(input.Members(raw))
	var name string
	if len(members) != 2 || members["value"] == nil || json.Unmarshal(members["type"], &name) != nil {
		return "", nil
	}
	if kind := schedule.ValueType(strings.ToUpper(name)); slices.Contains(inputTypes, kind) {
		return kind, members["value"]
	}
	return "", nil
}

// jsonValue spells equal values alike, so that one that is fetched and sent back is no change.
func jsonValue(raw json.RawMessage) (schedule.Value, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var tree any
	err := decoder.Decode(&tree)
	return schedule.Value{Type: schedule.JSONValue, Text: string(encode(tree))}, err
}

// ParametersFrom returns the parameters that give a workflow this input, whatever it looks like.
func ParametersFrom(plain map[string]json.RawMessage) Parameters {
	parameters := make(Parameters, len(plain))
	for name, value := range plain {
		parameters[name] = guarded(value)
	}
	return parameters
}

// guarded keeps an object that looks like a typed value from being read as one.
func guarded(plain json.RawMessage) json.RawMessage {
	if kind, _ := splitTyped(plain); kind != "" {
		return encode(typedValue{Type: string(schedule.JSONValue), Value: plain})
	}
	return plain
}

// Plain returns the parameters that were read back as a workflow sees them, without their types.
func (p Parameters) Plain() map[string]json.RawMessage {
	plain := make(map[string]json.RawMessage, len(p))
	for name, value := range p.input(new(schedule.FieldErrors), nil, time.UTC) {
		plain[name] = value.JSON()
	}
	return plain
}

// yieldTo drops the values that a patch gives anew, as a workflow's are replaced whole and not merged.
func (p Parameters) yieldTo(patch Parameters) {
	for name := range patch {
		delete(p, name)
	}
}
