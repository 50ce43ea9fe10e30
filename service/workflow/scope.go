package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
)

// scope is what expressions can name. Its errors are for the whole tenant to read, so they never quote a value.
type scope struct {
	zone *time.Location
	// names are in lower case. locals are those of one step.
	names, locals map[string]value
	// inputs are the members of the input, which keep their SQL types here.
	inputs map[string]value
	// output returns the latest output of a step or, given a key, that member of it.
	output func(step, key string) (value, error)
}

func (s scope) with(name string, v value) scope {
	s.locals = map[string]value{nameWith: s.locals[nameWith], name: v}
	return s
}

func (s scope) evaluate(e *expression) (value, error) {
	v, path, err := s.start(e)
	if err != nil {
		return value{}, err
	}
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
func (s scope) start(e *expression) (v value, rest []selector, err error) {
	key, named := e.firstKey()
	switch {
	case e.literal != "":
		return value{json: e.literal}, e.path, nil
	case e.name == nameSteps && len(e.path) > 1 && e.path[1].key != "":
		v, err = s.output(key, e.path[1].key)
		return v, e.path[2:], err
	case e.name == nameSteps && named:
		v, err = s.output(key, "")
		return v, e.path[1:], err
	case e.name == nameInput && named:
		return s.inputs[key], e.path[1:], nil
	case s.locals[e.name].json != "":
		return s.locals[e.name], e.path, nil
	default:
		return s.names[e.name], e.path, nil
	}
}

// splice returns a template as text, with each value as spell gives it.
func (s scope) splice(t template, spell func(value) string) (string, error) {
	var out strings.Builder
	for i, e := range t.expressions {
		v, err := s.evaluate(e)
		if err != nil {
			return "", err
		}
		out.WriteString(t.texts[i])
		if out.WriteString(spell(v)); out.Len() > maxValueBytes {
			return "", errTooLarge
		}
	}
	return out.String() + t.texts[len(t.expressions)], nil
}

// value evaluates a template. One that is a single expression keeps the type of its value.
func (s scope) value(text string) (value, error) {
	t, err := parseTemplate(text)
	if err != nil {
		return value{}, err
	}
	if e, isWhole := t.whole(); isWhole {
		return s.evaluate(e)
	}
	spliced, err := s.splice(t, value.text)
	return value{json: string(schedule.JSON(spliced))}, err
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
	filled, err := RewriteStrings(string(document), func(text string) (string, error) {
		v, err := s.value(text)
		return v.json, err
	})
	return value{json: filled}, err
}

// object is document for what must come to an object, within the limits.
func (s scope) object(document json.RawMessage) (value, error) {
	v, err := s.document(document)
	if err != nil {
		return v, err
	}
	if v.json[0] != '{' {
		return v, errors.New("it must come to an object")
	}
	return v, checkSize(v.json)
}
