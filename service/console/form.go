package console

import (
	"net/url"
	"slices"
	"strings"
)

// form lets a template draw fields with their values.
type form struct{ values }

// field is one control, with its label.
type field struct {
	Name, Label, Value string
	Hint, Example      string
	// Kind is the type of an input, or the language of a code editor.
	Kind    string
	Choices []choice
}

type choice struct{ Value, Label string }

func (f form) Field(name, label string) field {
	return field{Name: name, Label: label, Value: f.get(name), Kind: "text"}
}

func (f form) Value(name string) string { return f.get(name) }

// Encoded is sent back with the form, so that only what was changed is saved.
func (f form) Encoded() string { return url.Values(f.values).Encode() }

// Rows returns a form for each row of a group, such as parameters.
func (f form) Rows(group string) []form {
	var rows []form
	for name, column := range f.values {
		if !strings.HasPrefix(name, group+rowMark) {
			continue
		}
		for i, value := range column {
			if i == len(rows) {
				rows = append(rows, form{values{}})
			}
			rows[i].set(name, value)
		}
	}
	return rows
}

// Blank is the form of a row that is about to be added.
func (form) Blank() form { return form{} }

// Menu returns the choices, and the present value even if it is not among them, so that saving keeps it.
func (f field) Menu() []choice {
	if f.Value == "" || slices.ContainsFunc(f.Choices, func(c choice) bool { return c.Value == f.Value }) {
		return f.Choices
	}
	return append(slices.Clip(f.Choices), choice{f.Value, f.Value})
}

// These are stages of a template's pipeline, which passes the field last.

func withHint(hint string, f field) field {
	f.Hint = hint
	return f
}

func withExample(example string, f field) field {
	f.Example = example
	return f
}

func withKind(kind string, f field) field {
	f.Kind = kind
	return f
}

// withChoices takes choices as "VALUE=Label; VALUE=Label".
func withChoices(list string, f field) field {
	for item := range strings.SplitSeq(list, "; ") {
		at := strings.LastIndex(item, "=")
		f.Choices = append(f.Choices, choice{item[:at], item[at+1:]})
	}
	return f
}

func withListing(choices []choice, f field) field {
	f.Choices = append(f.Choices, choices...)
	return f
}
