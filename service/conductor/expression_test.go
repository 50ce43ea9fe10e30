package conductor

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"qsched/service/schedule"
	"qsched/service/workflow"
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

// complaints returns what saving a workflow would say of text among its outputs, but for the names of steps.
func complaints(t *testing.T, native string) (found []string) {
	var bad schedule.FieldErrors
	draft := workflow.Draft{AnyInput: true, Steps: json.RawMessage(`[{"wait": "1s"}]`), Outputs: schedule.JSON(map[string]string{"text": native})}
	if _, err := workflow.Read(t.Context(), draft, workflow.Setting{Limits: workflow.Limits{Steps: 1}}, &bad); err != nil {
		t.Fatal(err)
	}
	for _, fault := range bad {
		if !strings.Contains(fault.Message, "there is no step named") && !strings.Contains(fault.Message, "too long") {
			found = append(found, fault.Message)
		}
	}
	return found
}

func FuzzTemplate(f *testing.F) {
	for text := range templates {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return // no definition holds such text
		}
		if native, err := template(text); err == nil && complaints(t, native) != nil {
			t.Errorf("%q became %q, which is refused: %q", text, native, complaints(t, native))
		}
		if native, err := template(strings.ReplaceAll(text, "${", "$${")); err != nil || native != workflow.Literal(text) {
			t.Errorf("%q, escaped, became %q, %v", text, native, err)
		}
	})
}
