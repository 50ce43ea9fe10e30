package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// rowMark joins a group of rows to a column in a field's name: parameters[].type.
const rowMark = "[]."

func (v values) addRow(group string, cells ...string) {
	for pair := range slices.Chunk(cells, 2) {
		name := group + rowMark + pair[0]
		v[name] = append(v[name], pair[1])
	}
}

// In a parameter's value, as in SQL, NULL is no value and quotes hold text that would be misread, such as ” or 'NULL'.
const nullWord = "NULL"

func isQuoted(value string) bool {
	return len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\''
}

var bareTypes = map[gjson.Type]schedule.ValueType{
	gjson.String: schedule.StringValue, gjson.Number: schedule.IntegerValue, gjson.True: schedule.BooleanValue, gjson.False: schedule.BooleanValue,
}

func (v values) addParameters(parameters scheduling.Parameters) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		kind, value := typeAndValue(gjson.ParseBytes(parameters[name]))
		shown := value.String()
		switch {
		case kind == schedule.JSONValue:
			shown = value.Raw
		case value.Raw == "null":
			shown = nullWord
		case value.Exists() && (shown == "" || shown == nullWord || isQuoted(shown)):
			shown = "'" + shown + "'"
		}
		v.addRow("parameters", "name", name, "type", string(kind), "value", shown)
	}
}

// typeAndValue reads a parameter as it is read back. Only a workflow's can be any JSON.
func typeAndValue(parameter gjson.Result) (schedule.ValueType, gjson.Result) {
	kind, value := schedule.ValueType(parameter.Get("type").Str), parameter.Get("value")
	others := len(parameter.Map()) - 1
	if (kind == schedule.JSONValue || slices.Contains(schedule.ValueTypes, kind)) && (others == 0 || others == 1 && value.Exists()) {
		return kind, value
	}
	return cmp.Or(bareTypes[parameter.Type], schedule.JSONValue), parameter
}

// parameters leaves out a saved query's blank value, so that each schedule must give one.
// A schedule's is empty text: a patch without it would keep the value that was rubbed out.
func (v values) parameters(bad *schedule.FieldErrors) object {
	_, isSchedule := v["runs"]
	return v.namedRows(bad, "parameters", func(row int, value string) json.RawMessage {
		kind := schedule.ValueType(v.at("parameters[].type", row))
		typed := object{"type": schedule.JSON(kind)}
		switch {
		case kind == schedule.JSONValue && json.Valid([]byte(value)):
			typed["value"] = json.RawMessage(value)
		case kind == schedule.JSONValue:
			bad.Addf("parameters."+v.at("parameters[].name", row), `it is not JSON, such as ["a", "b"]; mend it, or choose another type`)
		case value == nullWord:
			typed["value"] = json.RawMessage("null")
		case isQuoted(value):
			typed["value"] = schedule.JSON(value[1 : len(value)-1])
		case value != "" || isSchedule:
			typed["value"] = schedule.JSON(value)
		}
		return typed.json()
	})
}

// namedRows reads a group whose rows have a name and a value, and passes over blank ones.
func (v values) namedRows(bad *schedule.FieldErrors, group string, read func(row int, value string) json.RawMessage) object {
	rows := object{}
	for row, name := range v[group+rowMark+"name"] {
		name, value := strings.TrimSpace(name), v.at(group+rowMark+"value", row)
		if rows[name] != nil {
			bad.Addf(group+"."+name, "it is given twice; keep one")
		}
		if name != "" || value != "" {
			rows[name] = read(row, value)
		}
	}
	return rows
}
