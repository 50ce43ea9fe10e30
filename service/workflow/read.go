package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/secret"
)

// Setting is what a draft is checked against.
type Setting struct {
	Tenant schedule.TenantID
	Box    *secret.Box
	// Old is the version that the draft replaces, if any. Redacted secrets take their values from it.
	Old      *Definition
	Limits   Limits
	SQLBytes int64
	// Source finds where a statement runs, given an engine and a data source that may each be empty. If there is
	// no such source, or it refuses the session, Source blames fields by the names that they have in a schedule.
	Source func(engineType, dataSource string, session schedule.Session) (*schedule.Source, schedule.FieldErrors)
}

// Read checks a draft, and blames every fault in bad, by its path. The definition is good only if nothing was blamed.
// The error is for what kept it from being checked.
func Read(ctx context.Context, draft Draft, setting Setting, bad *schedule.FieldErrors) (*Definition, error) {
	ctx, cancel := context.WithTimeout(ctx, maxCheckTime)
	defer cancel()
	d := &Definition{Access: schedule.Read, AnyInput: draft.AnyInput, Timeout: draft.Timeout, Outputs: draft.Outputs}
	r := &reader{Setting: setting, ctx: ctx, bad: bad, definition: d, fields: map[string]string{}, kinds: map[string]int{}, members: map[string][]string{}}
	r.inputs(draft.Inputs)
	r.timeout("timeout", d.Timeout)
	d.Steps = r.steps("steps", draft.Steps, 0)
	r.object("outputs", d.Outputs)
	r.checkReferences()
	slices.Sort(d.BuiltIns)
	return d, r.fatal
}

// reader walks a draft in the order in which it runs.
type reader struct {
	Setting
	ctx        context.Context
	bad        *schedule.FieldErrors
	fatal      error
	definition *Definition

	count, expressions int
	kinds              map[string]int
	// fields has the path of each step so far, by its name.
	fields     map[string]string
	members    map[string][]string
	resultStep string

	// finished names the steps that have ended by this point, and loop is the path of the outermost loop around it.
	finished []string
	loop     string
	// locals are the names that only this place has.
	locals     []string
	references []reference
}

func (r *reader) blame(field, format string, args ...any) {
	if len(*r.bad) < input.MaxComplaints {
		r.bad.Addf(field, format, args...)
	}
}

func (r *reader) check(field string, err error) bool {
	if err != nil {
		r.blame(field, "%v", err)
	}
	return err == nil
}

func (r *reader) blameWithin(field string, faults schedule.FieldErrors) {
	for _, fault := range faults {
		r.blame(field+"."+fault.Field, "%s", fault.Message)
	}
}

var (
	inputName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	stepName  = regexp.MustCompile(`^[\pL\pN_][\pL\pN_ .-]*$`)
)

func (r *reader) inputs(given map[string]json.RawMessage) {
	if len(given) > maxInputs {
		r.blame("inputs", "there are %d, and the most is %d", len(given), maxInputs)
		return
	}
	seen := map[string]bool{}
	for _, spelled := range slices.Sorted(maps.Keys(given)) {
		name, field := strings.ToLower(spelled), "inputs."+input.Excerpt(spelled)
		switch {
		case !inputName.MatchString(name) || len(name) > maxNameBytes:
			r.blame(field, "a name must be letters, digits and underscores, and not start with a digit")
		case slices.Contains(reservedNames, name):
			r.blame(field, "that name is built in; choose another")
		case seen[name]:
			r.blame(field, "it is given twice, as letter case does not count; keep one")
		}
		seen[name] = true
		r.document(field, given[spelled])
	}
	r.definition.Inputs = given // only now, as a default cannot use another input
}

func (r *reader) timeout(field string, text input.Scalar) {
	if text == "" {
		return
	}
	if duration, err := parseDuration(string(text)); r.check(field, err) && duration == 0 {
		r.blame(field, "it must be more than zero")
	}
}

func (r *reader) list(field string, list json.RawMessage, depth int) []gjson.Result {
	if depth > r.Limits.Nesting {
		r.blame(field, "steps are nested more than %d deep, which is the limit (QSCHED_MAX_WORKFLOW_NESTING)", r.Limits.Nesting)
		return nil
	}
	var items []gjson.Result
	if parsed := gjson.ParseBytes(list); parsed.IsArray() {
		// One past the limit is enough to refuse it.
		parsed.ForEach(func(_, item gjson.Result) bool { items = append(items, item); return len(items) <= r.Limits.Steps })
	}
	if len(items) == 0 {
		r.blame(field, "it must be a list of at least one step")
	}
	return items
}

func (r *reader) steps(field string, list json.RawMessage, depth int) []Step {
	var steps []Step
	for i, item := range r.list(field, list, depth) {
		steps = append(steps, r.step(fmt.Sprintf("%s[%d]", field, i), item, depth))
	}
	return steps
}

// stepDraft leaves inner steps unread, so that their depth is checked first.
type stepDraft struct {
	Step
	Parallel json.RawMessage `json:"parallel"`
	Repeat   json.RawMessage `json:"repeat"`
}

func (r *reader) step(field string, item gjson.Result, depth int) Step {
	if r.count++; r.count > r.Limits.Steps {
		r.blame("steps", "there are more than %d, which is the limit (QSCHED_MAX_WORKFLOW_STEPS); split the workflow", r.Limits.Steps)
		return Step{}
	}
	if item.Get(KindHTTP).IsObject() || item.Get("method").Exists() || item.Get("url").Exists() {
		r.blame(field, "give the method and the URL together, as in http: POST https://example.com/orders")
		return Step{}
	}
	var draft stepDraft
	var faults schedule.FieldErrors
	if !item.IsObject() || input.Decode[input.Nothing]([]byte(item.Raw), &draft, &faults) != nil {
		r.blame(field, `a step must be an object, such as {"sql": "SELECT 1"}`)
		return Step{}
	}
	r.blameWithin(field, faults)
	s, kind := &draft.Step, r.kind(field, item)
	r.name(field, s, kind)
	r.locals = nil
	r.script(field+".if", s.If)
	if kind == KindRepeat {
		r.repeat(field, s, draft.Repeat, depth+1)
	} else {
		r.with(field, s)
	}
	switch kind {
	case KindSQL:
		r.sql(field, s)
	case KindHTTP:
		r.http(field, s)
	case KindWait:
		r.wait(field+".wait", s)
	case KindScript:
		s.Script = r.required(field+".script", s.Script)
		r.script(field+".script", s.Script)
	case KindParallel:
		s.Parallel = r.branches(field+".parallel", draft.Parallel, depth+1)
	}
	if s.writes() {
		r.definition.Access = schedule.Write
	}
	r.timeout(field+".timeout", s.Timeout)
	r.locals = append(r.locals, nameOutput)
	r.document(field+".output", s.Output)
	r.locals, r.finished, r.members[s.Name] = nil, append(r.finished, s.Name), membersOf(s)
	return *s
}

// fieldsOfKinds lists what each kind of step takes, besides name and if.
var fieldsOfKinds = map[string][]string{
	KindSQL:      {"with", "output", "timeout", "idempotent", "engineType", "dataSource", "catalog", "schema", "sessionProperties", "access", "result"},
	KindHTTP:     {"with", "output", "timeout", "idempotent", "headers", "secretHeaders", "body", "allowStatus"},
	KindWait:     {"with", "output"},
	KindScript:   {"with", "output"},
	KindParallel: {},
	KindRepeat:   {"with", "while", "every"},
}

// kind blames the fields that belong to another kind.
func (r *reader) kind(field string, item gjson.Result) string {
	var given, kinds []string
	for name, value := range input.Members([]byte(item.Raw)) {
		if string(value) == null || len(given) > input.MaxComplaints {
			continue
		}
		if given = append(given, name); fieldsOfKinds[name] != nil {
			kinds = include(kinds, name)
		}
	}
	if len(kinds) != 1 {
		r.blame(field, "a step has exactly one of sql, http, wait, script, parallel and repeat, and this has %s", cmp.Or(strings.Join(kinds, " and "), "none"))
		return ""
	}
	for _, name := range given {
		if name != kinds[0] && name != "name" && name != "if" && !slices.Contains(fieldsOfKinds[kinds[0]], name) {
			r.blame(field+"."+input.Excerpt(name), "%s steps do not take it; remove it", kinds[0])
		}
	}
	return kinds[0]
}

// name numbers a step that has no name among those of its kind, as in sql2.
func (r *reader) name(field string, s *Step, kind string) {
	r.kinds[kind]++
	s.Name = cmp.Or(strings.TrimSpace(s.Name), fmt.Sprint(kind, r.kinds[kind]))
	if other, taken := r.fields[s.Name]; taken {
		r.blame(field+".name", "%s is also named %s; give each step its own name", other, input.Excerpt(s.Name))
	} else if !stepName.MatchString(s.Name) || len(s.Name) > maxNameBytes {
		r.blame(field+".name", "it must be letters, digits, underscores, hyphens, dots and spaces, in at most %d bytes", maxNameBytes)
	}
	r.fields[s.Name] = field
}

func (r *reader) required(field, text string) string {
	if strings.TrimSpace(text) == "" {
		r.blame(field, "it cannot be empty")
	}
	return text
}

func (r *reader) with(field string, s *Step) {
	r.locals = nil
	if r.object(field+".with", s.With); s.With != nil {
		r.locals = []string{nameWith}
	}
}

// branches takes each item as a step or as a list of steps. One branch cannot see another's outputs.
func (r *reader) branches(field string, list json.RawMessage, depth int) [][]Step {
	var branches [][]Step
	before, all := slices.Clip(r.finished), slices.Clone(r.finished)
	for i, item := range r.list(field, list, depth) {
		r.finished = before
		if at := fmt.Sprintf("%s[%d]", field, i); item.IsArray() {
			branches = append(branches, r.steps(at, json.RawMessage(item.Raw), depth))
		} else {
			branches = append(branches, []Step{r.step(at, item, depth)})
		}
		all = append(all, r.finished[len(before):]...)
	}
	r.finished = all
	return branches
}

func (r *reader) repeat(field string, s *Step, list json.RawMessage, depth int) {
	outer := r.loop
	r.loop = cmp.Or(outer, field)
	s.Repeat = r.steps(field+".repeat", list, depth)
	r.with(field, s)
	if strings.TrimSpace(s.While) == "" {
		r.blame(field+".while", "it is required: the condition for another pass, such as steps.%s.iteration < 3", s.Name)
	}
	r.script(field+".while", s.While)
	r.timeout(field+".every", s.Every)
	r.loop = outer
}

func include[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
