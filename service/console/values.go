package console

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
)

// values are a form's fields, which have the names of the API's. A repeated row gives each of its names a value.
type values url.Values

// valuesOf fills a form from a view. A list becomes lines, and the members of an object get dotted names.
func valuesOf[View any](view View) values {
	v := values{}
	v.fill("", gjson.ParseBytes(schedule.JSON(view)))
	return v
}

func (v values) fill(prefix string, object gjson.Result) {
	for name, member := range object.ForEach {
		switch {
		case member.IsObject():
			v.fill(prefix+name.Str+".", member)
		case member.IsArray():
			var lines []string
			for _, item := range member.Array() {
				lines = append(lines, item.String())
			}
			v.set(prefix+name.Str, strings.Join(lines, "\n"))
		case member.Type == gjson.Number:
			v.set(prefix+name.Str, member.Raw)
		default:
			v.set(prefix+name.Str, member.String())
		}
	}
}

func (v values) set(name, value string) { v[name] = []string{value} }

// size counts what was typed, and not the copy of what it replaces.
func (v values) size() (total int64) {
	for name, column := range v {
		for _, value := range column {
			if name != "was" {
				total += int64(len(value))
			}
		}
	}
	return total
}

// get returns a field's last value, as a checkbox follows a hidden "false".
func (v values) get(name string) string { return v.at(name, len(v[name])-1) }

// at undoes the CRLF that browsers send for every line break.
func (v values) at(name string, row int) string {
	if row < 0 || row >= len(v[name]) {
		return ""
	}
	return strings.ReplaceAll(v[name][row], "\r\n", "\n")
}

// object is a body for a use case.
type object map[string]json.RawMessage

// object returns those of the fields that are not blank. The use cases read numbers and booleans from text.
func (v values) object(names ...string) object {
	o := object{}
	for _, name := range names {
		if value := v.get(name); strings.TrimSpace(value) != "" {
			o[name[strings.LastIndex(name, ".")+1:]] = schedule.JSON(asNumber(name, value))
		}
	}
	return o
}

// nest adds an object, unless it is empty.
func (o object) nest(name string, inner object) {
	if len(inner) > 0 {
		o[name] = inner.json()
	}
}

func (o object) json() []byte { return schedule.JSON(o) }

// patchFrom returns the merge patch that turns an older object into this one.
// A member that is an object is compared member by member, but no deeper.
func (o object) patchFrom(older object) object {
	patch := o.changesFrom(older)
	for name, value := range patch {
		if value[0] == '{' {
			patch[name] = membersOf(value).changesFrom(membersOf(older[name])).json()
		}
	}
	return patch
}

func (o object) changesFrom(older object) object {
	changes := object{}
	for name := range older {
		changes[name] = json.RawMessage("null")
	}
	maps.Copy(changes, o)
	maps.DeleteFunc(changes, func(name string, value json.RawMessage) bool { return bytes.Equal(value, older[name]) })
	return changes
}

func membersOf(value json.RawMessage) object { return maps.Collect(input.Members(value)) }
