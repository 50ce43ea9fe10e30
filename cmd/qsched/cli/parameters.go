package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// parameterFlag gathers --param NAME[:TYPE]=VALUE.
func parameterFlag(command *cobra.Command, parameters object, usage string) {
	command.Flags().VarP(setter{"NAME=VALUE", func(text string) (err error) {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write it as NAME=VALUE or NAME:TYPE=VALUE, such as days=7 or since:date=2031-03-01")
		}
		name, valueType, _ := strings.Cut(key, ":")
		parameters[strings.TrimSpace(name)], err = parameter(valueType, value)
		return err
	}}, "param", "p", usage)
	setsField(command, "param", "parameters")
}

// parameter takes an untyped value for text, unless JSON would read it as a number, true or false. So 007 is text.
func parameter(valueType, value string) (json.RawMessage, error) {
	_, notNumber := strconv.ParseFloat(value, 64)
	text, err := encodeTyped(value)
	switch isJSON := json.Valid([]byte(value)); {
	case err != nil:
		return nil, err
	case strings.EqualFold(valueType, string(schedule.JSONValue)):
		if !isJSON {
			return nil, errors.New("the value is not JSON")
		}
		return typed(valueType, json.RawMessage(value)), nil
	case valueType != "":
		return typed(valueType, text), nil
	case isJSON && notNumber == nil || value == "true" || value == "false":
		return json.RawMessage(value), nil
	default:
		return text, nil
	}
}

func typed(valueType string, value json.RawMessage) json.RawMessage {
	return schedule.JSON(object{"type": schedule.JSON(valueType), "value": value})
}

func (o object) addParameters(parameters object) {
	if len(parameters) > 0 {
		o["parameters"] = schedule.JSON(parameters)
	}
}

// keepTypes makes an untyped value stay a date, say, if it replaces one.
func keepTypes(parameters object, stored scheduling.Parameters) {
	for storedName, storedValue := range stored {
		var was object
		if json.Unmarshal(storedValue, &was) != nil || len(was) != 2 || !was.has("value") || was.text("type") == "" {
			continue
		}
		for name, value := range parameters {
			if strings.EqualFold(name, storedName) && value[0] != '{' && string(value) != string(null) {
				parameters[name] = typed(was.text("type"), value)
			}
		}
	}
}

// checkDropped refuses to drop a parameter that is not there, which a patch would pass over.
func checkDropped(parameters object, stored scheduling.Parameters) error {
	names := slices.Sorted(maps.Keys(stored))
	for name, value := range parameters {
		if string(value) == string(null) && !slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
			return fmt.Errorf("--drop-param: the schedule has no parameter %q%s", name, input.DidYouMean(name, names))
		}
	}
	return nil
}
