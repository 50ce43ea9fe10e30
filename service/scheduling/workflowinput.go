package scheduling

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

var inputTypes = append(slices.Clone(schedule.ValueTypes), schedule.JSONValue)

// input reads parameters as a workflow's input, whose values may be any JSON.
// Text takes the type of the parameter that it overrides, so that a date stays one.
func (p Parameters) input(bad *schedule.FieldErrors, overridden map[string]schedule.Value, zone *time.Location) map[string]schedule.Value {
	if len(p) == 0 {
		return nil
	}
	values := make(map[string]schedule.Value, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		value, err := readInput(p[name], overridden[name].Type, zone)
		if err != nil {
			bad.Addf("parameters."+input.Excerpt(name), "%v", err)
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
	if err := checkNumbers(raw); err != nil {
		return schedule.Value{}, err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var tree any
	err := decoder.Decode(&tree)
	return schedule.Value{Type: schedule.JSONValue, Text: string(encode(tree))}, err
}

// checkNumbers refuses JSON that would keep most clients from reading any list that held it.
func checkNumbers(raw json.RawMessage) error {
	if tooLarge, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, new(any))); ok {
		return fmt.Errorf("the %s is too large for JSON's readers; put it in quotes", input.Excerpt(tooLarge.Value))
	}
	return nil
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
	anew := make(map[string]bool, len(patch))
	for name := range patch {
		anew[strings.ToLower(name)] = true
	}
	maps.DeleteFunc(p, func(name string, _ json.RawMessage) bool { return anew[strings.ToLower(name)] })
}

// spelledAsIn gives names the letter case of a workflow's inputs, so that a trigger's can take the place of a schedule's.
func (p Parameters) spelledAsIn(definition *workflow.Definition, bad *schedule.FieldErrors) Parameters {
	if !p.hasSome(bad) {
		return nil
	}
	spelled := make(Parameters, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		declared, found := definition.Input(name)
		if !found {
			declared = name
		} else if spelled[declared] != nil {
			bad.Addf("parameters."+input.Excerpt(name), "it is given twice, as letter case does not count; keep one")
		}
		spelled[declared] = p[name]
	}
	return spelled
}

// readOverrides returns the parameters in the body of a trigger, or nil if it has none.
func (c *change) readOverrides(body []byte, of *schedule.Definition) (map[string]schedule.Value, error) {
	var request TriggerRequest
	var bad schedule.FieldErrors
	if err := input.Decode[input.Nothing](body, &request, &bad); err != nil || len(request.Parameters) == 0 {
		return nil, cmp.Or(err, bad.As(schedule.Invalid))
	}
	if of.Statement.Workflow == nil {
		bad.Addf("parameters", "only a schedule that runs a workflow can be triggered with them; edit the schedule's own")
		return nil, bad.As(schedule.Invalid)
	}
	version, err := c.tx.WorkflowAt(c.ctx, c.caller.Tenant, *of.Statement.Workflow)
	if err != nil {
		return nil, err
	}
	definition, err := definitionOf(version)
	if err != nil {
		return nil, err
	}
	zone := input.Zone(new(schedule.FieldErrors), "", of.Timing.Zone)
	overrides := request.Parameters.spelledAsIn(definition, &bad).input(&bad, of.Statement.Parameters, zone)
	merged := maps.Collect(maps.All(of.Statement.Parameters))
	maps.Copy(merged, overrides)
	definition.CheckParameters(merged, &bad)
	return overrides, bad.As(schedule.Invalid)
}
