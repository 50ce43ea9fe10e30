package workflow

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
)

// The names that a workflow has besides its inputs and [schedule.BuiltInNames].
const (
	nameInput    = "input"
	nameSteps    = "steps"
	nameSchedule = "schedule"
	nameOutput   = "output"
	nameWith     = "$"
)

var reservedNames = append([]string{nameInput, nameSteps, nameSchedule, nameOutput}, schedule.BuiltInNames...)

// reference is a use of the output of a step that has not ended by then. Only a loop can make that right.
type reference struct{ field, step, loop string }

func (r *reader) object(field string, document json.RawMessage) {
	t, _ := parseTemplate(gjson.ParseBytes(document).Str)
	if _, isExpression := t.whole(); document != nil && document[0] != '{' && !isExpression {
		r.blame(field, "it must be an object of names and values")
	}
	r.document(field, document)
}

// document checks JSON whose strings are templates.
func (r *reader) document(field string, document json.RawMessage) {
	if !r.check(field, checkSize(string(document))) {
		return
	}
	_, _ = RewriteStrings(string(document), func(text string) (string, error) { r.template(field, text); return "", nil })
}

func (r *reader) template(field, text string) template {
	t, err := parseTemplate(text)
	r.check(field, err)
	for _, e := range t.expressions {
		r.expression(field, e)
	}
	return t
}

func (r *reader) knows(name string) bool {
	_, declared := r.definition.Input(name)
	return declared || name != nameOutput && slices.Contains(reservedNames, name) || slices.Contains(r.locals, name)
}

func (r *reader) expression(field string, e *expression) {
	if r.expressions++; r.expressions == maxExpressions+1 {
		r.blame(field, "the workflow has more than %d of {{…}}, which is the limit; pass whole objects, or use a script", maxExpressions)
	}
	key, named := e.firstKey()
	switch {
	case e.literal != "" || r.bad.Has(field):
	case !r.knows(e.name):
		r.blame(field, "{{%s}} is not in inputs and is not built in%s", input.Excerpt(e.name), r.mend(e.name))
	case e.name == nameInput && strings.HasPrefix(field, "inputs."):
		r.blame(field, "a default cannot use another input; work it out in a step")
	case e.name == nameInput && named && !r.definition.AnyInput && r.definition.Inputs[key] == nil:
		r.blame(field, "%s is not in inputs%s", input.Excerpt(key), r.mend(key))
	case e.name == nameSteps && !named:
		r.blame(field, "the name of a step must follow steps, as in {{steps.load.rowCount}}")
	case e.name == nameSteps:
		r.refer(field, key)
		if known := r.members[key]; known != nil && len(e.path) > 1 && e.path[1].key != "" && !slices.Contains(known, e.path[1].key) {
			r.blame(field, "the output of %s has no %s; it has %s", key, input.Excerpt(e.path[1].key), strings.Join(known, ", "))
		}
	default:
		r.note(e.name)
	}
	for _, s := range e.path {
		if s.argument != nil {
			r.expression(field, s.argument)
		}
	}
}

// membersOf lists those of a step's output, if they are known before it runs.
func membersOf(s *Step) []string {
	switch {
	case s.Output != nil:
		return nil
	case s.HTTP != "":
		return []string{"status", "reason", "headers", "body"}
	case s.Result:
		return []string{"rowCount", "row"}
	case s.SQL != "":
		return []string{"rowCount", "row", "rows"}
	default:
		return nil
	}
}

func (r *reader) mend(name string) string {
	if r.fields[name] != "" {
		return "; did you mean steps." + name + "?"
	}
	known := slices.Concat(reservedNames, slices.Sorted(maps.Keys(r.definition.Inputs)))
	known = slices.DeleteFunc(known, func(other string) bool { return other == name })
	return cmp.Or(input.DidYouMean(name, known), "; add it to inputs")
}

func (r *reader) note(name string) {
	if slices.Contains(schedule.BuiltInNames, name) {
		r.definition.BuiltIns = include(r.definition.BuiltIns, name)
	}
}

func (r *reader) refer(field, step string) {
	if !slices.Contains(r.finished, step) {
		r.references = append(r.references, reference{field: field, step: step, loop: r.loop})
	}
}

func (r *reader) checkReferences() {
	names := slices.Sorted(maps.Keys(r.fields))
	for _, use := range r.references {
		switch target, exists := r.fields[use.step]; {
		case r.bad.Has(use.field) || len(*r.bad) >= input.MaxComplaints:
		case !exists:
			r.blame(use.field, "there is no step named %s%s", input.Excerpt(use.step), input.DidYouMean(use.step, names))
		case use.loop == "" || !strings.HasPrefix(target, use.loop):
			r.blame(use.field, "the step %s has not ended by then, so it has no output; use it in a later step", use.step)
		case inOtherBranches(use.field, target):
			r.blame(use.field, "the step %s is in another branch, so it may not have ended; use it after the parallel step", use.step)
		}
	}
}

// inOtherBranches reports whether two paths part at the branches of one parallel step.
func inOtherBranches(a, b string) bool {
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return strings.HasSuffix(strings.TrimRight(a[:shared], "0123456789"), ".parallel[")
}
