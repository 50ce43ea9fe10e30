package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/input/pasted"
	"qsched/service/schedule"
)

// object is a request's body, or a part of one. Unlike a draft it can hold null, which takes a field back to its default.
type object map[string]json.RawMessage

var null = json.RawMessage("null")

func (o object) has(anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(name string) bool { return o[name] != nil })
}

// text is empty for a field that is absent, or is not text.
func (o object) text(name string) (text string) {
	_ = json.Unmarshal(o[name], &text)
	return text
}

// kind is how a flag's text becomes a field's value.
type kind struct {
	name  string
	parse func(text string) (json.RawMessage, error)
}

var (
	words = kind{"TEXT", encodeTyped}
	whole = kind{"N", func(text string) (json.RawMessage, error) {
		n, err := strconv.Atoi(pasted.Value(text))
		if err != nil {
			return nil, errors.New("it must be a whole number")
		}
		return schedule.JSON(n), nil
	}}
	seconds = kind{"DURATION", func(text string) (json.RawMessage, error) {
		length, err := duration(text, time.Second)
		return schedule.JSON(length / time.Second), err
	}}
	// onOff has the name that makes a flag's help show no value.
	onOff = kind{"bool", func(text string) (json.RawMessage, error) {
		on, err := strconv.ParseBool(strings.ToLower(pasted.Value(text)))
		if err != nil {
			return nil, errors.New("it must be true or false")
		}
		return schedule.JSON(on), nil
	}}
)

func duration(text string, unit time.Duration) (time.Duration, error) {
	length, err := input.ParseDuration(text, input.LongestDuration)
	if err == nil && length%unit != 0 {
		return 0, fmt.Errorf("it must be a multiple of %s", unit)
	}
	return length, err
}

// encodeTyped refuses what JSON would silently replace.
func encodeTyped(text string) (json.RawMessage, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8; save the script, or set the terminal, in that encoding")
	}
	return schedule.JSON(text), nil
}

// field is a flag that sets one field of a body.
type field struct {
	flag, name string
	kind       kind
	usage      string
}

// addTo makes the flag write to body. An empty value writes null.
func (f field) addTo(command *cobra.Command, body object) {
	flag := command.Flags().VarPF(setter{f.kind.name, func(text string) (err error) {
		if text == "" {
			body[f.name] = null
		} else {
			body[f.name], err = f.kind.parse(text)
		}
		return err
	}}, f.flag, "", f.usage)
	if f.kind.name == onOff.name {
		flag.NoOptDefVal = "true"
	}
	setsField(command, f.flag, f.name)
}

func addFields(command *cobra.Command, body object, fields ...field) {
	for _, one := range fields {
		one.addTo(command, body)
	}
}

// setter is a flag that hands each of its values to a function.
type setter struct {
	valueName string
	set       func(text string) error
}

func (s setter) String() string        { return "" }
func (s setter) Type() string          { return s.valueName }
func (s setter) Set(text string) error { return s.set(text) }
