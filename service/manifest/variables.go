package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"qsched/service/input"
)

// Variables holds what each ${var.NAME} stands for. The form is none of SQL's, Conductor's or JavaScript's.
type Variables map[string]string

const variableStart = "${var."

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	variableUse  = regexp.MustCompile(`\$\$\{var\.|\$\{var\.[^}\s]*\}?`)
)

// Assign reads NAME=VALUE. Its error never quotes the text, which may be a secret.
func (v Variables) Assign(assignment string) error {
	name, value, ok := strings.Cut(assignment, "=")
	switch {
	case !ok || !variableName.MatchString(name):
		return errors.New("it must be NAME=VALUE, with a name of letters, digits, dashes and underscores")
	case !utf8.ValidString(value):
		return fmt.Errorf("the value of %s is not UTF-8", name)
	}
	v[name] = value
	return nil
}

// fill puts values in place of variables. A value is not read again, so it cannot name another.
func (v Variables) fill(text string) (filled string, err error) {
	if !strings.Contains(text, variableStart) {
		return text, nil
	}
	filled = variableUse.ReplaceAllStringFunc(text, func(use string) string {
		if use == "$"+variableStart {
			return variableStart
		}
		name, closed := strings.CutSuffix(use[len(variableStart):], "}")
		value, set := v[name]
		if !closed {
			err = cmp.Or(err, fmt.Errorf("%s lacks its closing brace", input.Excerpt(use)))
		} else if !set {
			mend := cmp.Or(input.DidYouMean(name, slices.Sorted(maps.Keys(v))), "; add --var "+input.Excerpt(name)+"=VALUE")
			err = cmp.Or(err, fmt.Errorf("%s is not set%s", input.Excerpt(use), mend))
		}
		return value
	})
	return filled, err
}

// Escape keeps text that looks like a variable from being read as one.
func Escape(text string) string { return strings.ReplaceAll(text, variableStart, "$"+variableStart) }
