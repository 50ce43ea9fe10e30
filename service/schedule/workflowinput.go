package schedule

import (
	"encoding/json"
	"maps"
	"slices"
)

// JSONValue is the type of a workflow's input that is a list, an object or null. Its text is JSON. It never reaches an engine.
const JSONValue ValueType = "JSON"

// JSON returns the value as scripts and HTTP bodies see it. Dates and times are strings.
func (v Value) JSON() json.RawMessage {
	switch {
	case v.Null || v.Unset:
		return json.RawMessage("null")
	case v.Type == StringValue || v.Type == DateValue || v.Type == TimestampValue:
		return JSON(v.Text)
	default:
		return json.RawMessage(v.Text)
	}
}

// InputStep records the parameters that one run of a workflow takes in place of its schedule's.
func InputStep(overrides map[string]Value) Step {
	return Step{Key: InputKey, Status: StepSucceeded, Output: JSON(overrides)}
}

// Input returns a workflow's input: the schedule's parameters, under any that are recorded among a run's steps.
func (s Statement) Input(steps []Step) (map[string]Value, error) {
	input := make(map[string]Value, len(s.Parameters))
	maps.Copy(input, s.Parameters)
	i := slices.IndexFunc(steps, func(step Step) bool { return step.Key == InputKey })
	if i < 0 {
		return input, nil
	}
	return input, json.Unmarshal(steps[i].Output, &input)
}
