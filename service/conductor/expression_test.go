package conductor

import (
	"strings"
	"testing"
)

var templates = map[string]string{
	`${workflow.input}`:                           `{{input?}}`,
	`${ a-1.output.response.body.length() }`:      `{{steps.a-1.response.body.length()?}}`,
	`${loop.output.3.ref.list[0]['a b']}`:         `{{steps.loop.3.ref.list.0["a b"]?}}`,
	`${a.output.${workflow.input.k}.x}`:           `{{steps.a[input.k?].x?}}`,
	`${a.output['${b.output.k}'][${b.output.i}]}`: `{{steps.a[steps.b.k?][steps.b.i?]?}}`,
	`$5 $${a} {{b}} {${workflow.workflowId}}`:     `$5 ${a} {{"{{"}}b}} {{{execution_id?}}}`,
	`${a.output.list[?(@.x)]}`:                    `use an INLINE task`,
	`${a.output.x`:                                `use an INLINE task`,
	`${a.input.x}`:                                `must start with a task's output`,
	`${workflow.variables.x}`:                     `must start with a task's output`,
	strings.Repeat(`${a.output.`, 20):             `not supported`,
}

func TestTemplate(t *testing.T) {
	for text, want := range templates {
		if got, err := template(text); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for text := range templates {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := template(text); !strings.Contains(text, "${") && !strings.Contains(text, "{{") && (got != text || err != nil) {
			t.Errorf("plain text %q became %q, %v", text, got, err)
		}
	})
}
