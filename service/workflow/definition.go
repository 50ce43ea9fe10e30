// Package workflow reads and checks the definitions of workflows, and runs them.
package workflow

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Draft is a workflow as people write it and read it back, apart from its name and description.
type Draft struct {
	// AnyInput is for a workflow that takes whatever parameters it is given.
	AnyInput bool `json:"anyInput,omitempty"`
	// Inputs gives each input its default, or null if a schedule must supply it.
	Inputs  map[string]json.RawMessage `json:"inputs,omitempty"`
	Timeout input.Scalar               `json:"timeout,omitempty"`
	Steps   json.RawMessage            `json:"steps"`
	Outputs json.RawMessage            `json:"outputs,omitempty"`
}

// Definition is a draft that has been checked. It is stored as JSON, with its secrets sealed, and never changes.
type Definition struct {
	AnyInput bool                       `json:"anyInput,omitempty"`
	Inputs   map[string]json.RawMessage `json:"inputs,omitempty"`
	Timeout  input.Scalar               `json:"timeout,omitempty"`
	Steps    []Step                     `json:"steps"`
	Outputs  json.RawMessage            `json:"outputs,omitempty"`

	// BuiltIns lists which of [schedule.BuiltInNames] it uses.
	BuiltIns []string `json:"builtIns,omitempty"`
	// Access is Write if any step may change something.
	Access schedule.Access `json:"access"`
}

// The kinds of step, each named for the field that makes it one.
const (
	KindSQL      = "sql"
	KindHTTP     = "http"
	KindWait     = "wait"
	KindScript   = "script"
	KindParallel = "parallel"
	KindRepeat   = "repeat"
)

// Step is one step. Exactly one of SQL, HTTP, Wait, Script, Parallel and Repeat is set.
type Step struct {
	Name string `json:"name"`
	// If is JavaScript.
	If string `json:"if,omitempty"`
	// With holds values that the step knows as $.name.
	With json.RawMessage `json:"with,omitempty"`

	SQL               string                  `json:"sql,omitempty"`
	EngineType        string                  `json:"engineType,omitempty"`
	DataSource        string                  `json:"dataSource,omitempty"`
	Catalog           string                  `json:"catalog,omitempty"`
	Schema            string                  `json:"schema,omitempty"`
	SessionProperties map[string]input.Scalar `json:"sessionProperties,omitempty"`
	Access            string                  `json:"access,omitempty"`
	Result            bool                    `json:"result,omitempty"`

	// HTTP is a method and a URL.
	HTTP          string                  `json:"http,omitempty"`
	Headers       map[string]input.Scalar `json:"headers,omitempty"`
	SecretHeaders map[string]input.Scalar `json:"secretHeaders,omitempty"`
	Body          json.RawMessage         `json:"body,omitempty"`
	// AllowStatus lists the statuses, besides 2xx, that do not fail the step.
	AllowStatus []int `json:"allowStatus,omitempty"`

	// Wait is a duration, or "until" and a time.
	Wait   input.Scalar `json:"wait,omitempty"`
	Script string       `json:"script,omitempty"`

	Parallel [][]Step `json:"parallel,omitempty"`

	Repeat []Step `json:"repeat,omitempty"`
	// While is JavaScript, asked after each pass. Every is the pause before the next.
	While string       `json:"while,omitempty"`
	Every input.Scalar `json:"every,omitempty"`

	Timeout    input.Scalar `json:"timeout,omitempty"`
	Idempotent bool         `json:"idempotent,omitempty"`
	// Output takes the place of the step's own output, which it knows as {{output}}.
	Output json.RawMessage `json:"output,omitempty"`
}

// Kind says what the step does.
func (s *Step) Kind() string {
	switch {
	case s.SQL != "":
		return KindSQL
	case s.HTTP != "":
		return KindHTTP
	case s.Wait != "":
		return KindWait
	case s.Script != "":
		return KindScript
	case s.Parallel != nil:
		return KindParallel
	default:
		return KindRepeat
	}
}

// Source names where an SQL step runs.
func (s *Step) Source() schedule.SourceName {
	return schedule.Statement{Engine: schedule.EngineType(s.EngineType), DataSource: s.DataSource}.Source()
}

func (s *Step) session() schedule.Session {
	session := schedule.Session{Catalog: s.Catalog, Schema: s.Schema}
	if len(s.SessionProperties) > 0 {
		session.Properties = map[string]string{}
	}
	for name, value := range s.SessionProperties {
		session.Properties[name] = string(value)
	}
	return session
}

func (s *Step) writes() bool {
	method, _ := splitRequest(s.HTTP)
	return s.Access == string(schedule.Write) || methods[method].writes
}

// repeatable reports whether it is harmless to carry the step out again after losing its outcome.
func (s *Step) repeatable() bool {
	method, _ := splitRequest(s.HTTP)
	return s.Idempotent || s.Access != string(schedule.Write) && methods[method].idempotent
}

// Load undoes [Definition.Encode].
func Load(stored []byte) (*Definition, error) {
	d := &Definition{}
	return d, json.Unmarshal(stored, d)
}

// Encode returns the form to store.
func (d *Definition) Encode() []byte { return schedule.JSON(d) }

// Draft returns the definition with its defaults spelled out and its secrets redacted.
// Two definitions do the same if their drafts are the same.
func (d *Definition) Draft() Draft {
	shown, _ := Load(d.Encode()) // a deep copy
	for step := range shown.All() {
		for name, sealed := range step.SecretHeaders {
			step.SecretHeaders[name] = redact(sealed)
		}
	}
	return Draft{AnyInput: d.AnyInput, Inputs: maps.Clone(d.Inputs), Timeout: d.Timeout, Steps: schedule.JSON(shown.Steps), Outputs: d.Outputs}
}

// All yields every step, each before those within it.
func (d *Definition) All() iter.Seq[*Step] { return allOf(d.Steps) }

func allOf(steps []Step) iter.Seq[*Step] {
	return func(yield func(*Step) bool) { walk(steps, yield) }
}

func walk(steps []Step, yield func(*Step) bool) bool {
	for i := range steps {
		if !yield(&steps[i]) || !walk(steps[i].Repeat, yield) {
			return false
		}
		for _, branch := range steps[i].Parallel {
			if !walk(branch, yield) {
				return false
			}
		}
	}
	return true
}

// Input returns the declared spelling of an input, whose letter case does not count.
func (d *Definition) Input(name string) (declared string, found bool) {
	for declared := range d.Inputs {
		if strings.EqualFold(declared, name) {
			return declared, true
		}
	}
	return name, false
}

// CheckParameters blames each parameter that nothing would read, and each input that is left without a value.
func (d *Definition) CheckParameters(parameters map[string]schedule.Value, bad *schedule.FieldErrors) {
	inputs, given := slices.Sorted(maps.Keys(d.Inputs)), map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		declared, found := d.Input(name)
		if given[declared] = true; !found && !d.AnyInput && len(*bad) < input.MaxComplaints {
			bad.Addf("parameters."+input.Excerpt(name), "the workflow has no such input%s", cmp.Or(input.DidYouMean(name, inputs), "; remove it"))
		} else if err := checkDepth(string(parameters[name].JSON())); err != nil {
			bad.Addf("parameters."+input.Excerpt(name), "%v", err)
		}
	}
	if missing := slices.DeleteFunc(inputs, func(name string) bool { return given[name] || string(d.Inputs[name]) != null }); len(missing) > 0 {
		bad.Addf("parameters", "the workflow needs a value for %s; add it", input.Excerpt(strings.Join(missing, ", ")))
	}
}

// HasResult reports whether a step's rows are the execution's result.
func (d *Definition) HasResult() bool {
	return d.has(func(step *Step) bool { return step.Result })
}

func (d *Definition) has(match func(*Step) bool) bool {
	return !walk(d.Steps, func(step *Step) bool { return !match(step) })
}

// ByName finds every step, however deep.
func (d *Definition) ByName() map[string]*Step {
	steps := map[string]*Step{}
	for step := range d.All() {
		steps[step.Name] = step
	}
	return steps
}
