package conductor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/sqltext"
	"qsched/service/workflow"
)

type task struct {
	Reference string  `json:"taskReferenceName"`
	Type      string  `json:"type"`
	Inputs    members `json:"inputParameters"`

	ForkTasks     [][]json.RawMessage `json:"forkTasks"`
	JoinOn        []string            `json:"joinOn"`
	LoopOver      []json.RawMessage   `json:"loopOver"`
	LoopCondition string              `json:"loopCondition"`
	EvaluatorType string              `json:"evaluatorType"`

	// field is its path in the definition.
	field string
}

func (k *task) inputField(name string) string { return k.field + ".inputParameters." + name }

func (k *task) text(name string) string { return gjson.ParseBytes(k.Inputs[name]).String() }

// maxDepth bounds the work on a definition, far above the nesting that can be saved.
const maxDepth = 100

func (t *translator) tasks(field string, tasks []json.RawMessage, depth int) []workflow.Step {
	steps := []workflow.Step{}
	if depth > maxDepth {
		t.bad.Addf("tasks", "they are nested too deeply")
	}
	for i, raw := range tasks {
		if depth > maxDepth || len(t.bad) >= input.MaxComplaints {
			break
		}
		k := &task{field: fmt.Sprintf("%s[%d]", field, i)}
		decode(&t.bad, k.field+".", raw, k)
		refuseFeatures(&t.bad, k.field+".", raw, "optional", "retryCount", "startDelay", "asyncComplete", "taskDefinition", "cacheConfig", "rateLimited", "items")
		if k.Reference == "" {
			t.bad.Addf(k.field+".taskReferenceName", "it is required")
		}
		step := t.task(k, steps, depth)
		step.Name = k.Reference
		steps = append(steps, step)
	}
	return steps
}

func (t *translator) task(k *task, before []workflow.Step, depth int) workflow.Step {
	switch strings.ToUpper(k.Type) {
	case "HTTP":
		return t.http(k)
	case "JDBC":
		return t.jdbc(k)
	case "WAIT":
		return t.wait(k)
	case "INLINE":
		return t.inline(k)
	case "FORK_JOIN":
		return t.fork(k, depth+1)
	case "JOIN":
		return t.join(k, before)
	case "DO_WHILE":
		return t.loop(k, depth+1)
	default:
		t.bad.Addf(k.field+".type", "qsched does not run %s tasks; it runs HTTP, JDBC, WAIT, INLINE, FORK_JOIN, JOIN and DO_WHILE", input.Excerpt(cmp.Or(k.Type, "SIMPLE")))
		return workflow.Step{}
	}
}

type httpRequest struct {
	URI            string          `json:"uri"`
	Method         string          `json:"method"`
	Headers        members         `json:"headers"`
	Body           json.RawMessage `json:"body"`
	Accept         string          `json:"accept"`
	ContentType    string          `json:"contentType"`
	ConnectTimeout json.Number     `json:"connectionTimeOut"`
	ReadTimeout    json.Number     `json:"readTimeOut"`
}

const (
	defaultTimeoutMillis = 3000
	httpOutput           = `{"response":{"statusCode":"{{output.status}}","reasonPhrase":"{{output.reason}}","headers":"{{output.headers}}","body":"{{output.body}}"}}`
)

func (t *translator) http(k *task) workflow.Step {
	raw, prefix := k.Inputs["http_request"], k.inputField("http_request.")
	if raw == nil {
		raw, prefix = schedule.JSON(k.Inputs), k.inputField("") // newer versions take the fields bare
	}
	var r httpRequest
	decode(&t.bad, prefix, raw, &r)
	refuseFeatures(&t.bad, prefix, raw, "vipAddress", "appName")
	refuseFeatures(&t.bad, k.inputField(""), schedule.JSON(k.Inputs), "asyncComplete")
	if strings.Contains(r.Method, "${") {
		t.bad.Addf(prefix+"method", "it must be written out")
	}
	timeout := func(name string, given json.Number) int64 {
		return cmp.Or(whole(&t.bad, prefix+name, given, maxInt), defaultTimeoutMillis)
	}
	step := workflow.Step{
		HTTP: cmp.Or(r.Method, "GET") + " " + t.text(prefix+"uri", r.URI), Body: t.document(prefix+"body", r.Body),
		Headers: map[string]input.Scalar{"accept": input.Scalar(t.text(prefix+"accept", cmp.Or(r.Accept, "application/json")))},
		Timeout: input.Scalar(fmt.Sprint(timeout("connectionTimeOut", r.ConnectTimeout)+timeout("readTimeOut", r.ReadTimeout), "ms")),
		Output:  json.RawMessage(httpOutput),
	}
	if step.Body != nil {
		step.Headers["content-type"] = input.Scalar(t.text(prefix+"contentType", cmp.Or(r.ContentType, "application/json")))
	}
	for name, value := range r.Headers {
		step.Headers[strings.ToLower(name)] = input.Scalar(t.text(prefix+"headers."+input.Excerpt(name), gjson.ParseBytes(value).String()))
	}
	return step
}

func (t *translator) jdbc(k *task) workflow.Step {
	refuseFeatures(&t.bad, k.inputField(""), schedule.JSON(k.Inputs), "expectedUpdateCount")
	step := workflow.Step{
		DataSource: cmp.Or(k.text("connectionId"), k.text("integrationName")),
		Access:     string(schedule.Read), Output: json.RawMessage(`{"result":"{{output.rows}}"}`),
	}
	if input.Choice(&t.bad, k.inputField("type"), cmp.Or(k.text("type"), "nothing"), "", "SELECT", "UPDATE") == "UPDATE" {
		step.Access, step.Output = string(schedule.Write), json.RawMessage(`{"update_count":"{{output.rowCount}}"}`)
	}
	name := func(n int) string { return fmt.Sprint("p", n+1) }
	values := members{}
	for i, value := range gjson.ParseBytes(k.Inputs["parameters"]).Array() {
		values[name(i)] = json.RawMessage(value.Raw)
	}
	sql, markers, err := sqltext.NameMarkers(k.text("statement"), func(n int) string { return "$." + name(n) })
	switch field := k.inputField("statement"); {
	case strings.Contains(k.text("statement"), "${"):
		t.bad.Addf(field, "qsched never splices a value into SQL; write ? there, and put the ${…} in parameters")
	case err != nil || sql == "":
		t.bad.Addf(field, "%v", cmp.Or(err, errRequired))
	case markers != len(values):
		t.bad.Addf(k.inputField("parameters"), "it must be a list of %d, one for each ? in the statement", markers)
	}
	step.SQL, step.With = sql, t.document(k.inputField("parameters"), schedule.JSON(values))
	return step
}

var errRequired = schedule.Errorf(schedule.Invalid, "it is required")

func (t *translator) wait(k *task) workflow.Step {
	wait := t.text(k.inputField("duration"), k.text("duration"))
	if until := k.text("until"); (until == "") == (wait == "") {
		t.bad.Addf(k.inputField("duration"), "give it or until, but not both; qsched does not wait for signals")
	} else if until != "" {
		wait = "until " + t.text(k.inputField("until"), until)
	}
	return workflow.Step{Wait: input.Scalar(wait)}
}

// script checks JavaScript, which is run as it is written.
func (t *translator) script(field, evaluatorField, evaluator, source string) string {
	input.Choice(&t.bad, evaluatorField, evaluator, "", "javascript", "graaljs")
	if source == "" {
		t.bad.Addf(field, "%v", errRequired)
	}
	return source
}

// spliced finds what Conductor would replace in a script, as against a template literal of JavaScript's own.
var spliced = regexp.MustCompile(`(^|[^$])\$\{\s*(workflow\.|[\w-]+\.(output|input)\b)`)

func (t *translator) inline(k *task) workflow.Step {
	field, source := k.inputField("expression"), k.text("expression")
	if spliced.MatchString(source) {
		t.bad.Addf(field, "qsched never splices a value into a script; put the ${…} in another input parameter, and read that as $.name")
	}
	values := maps.Clone(k.Inputs)
	delete(values, "expression")
	return workflow.Step{
		Script: t.script(field, k.inputField("evaluatorType"), k.text("evaluatorType"), strings.ReplaceAll(source, "$${", "${")),
		With:   t.document(k.field+".inputParameters", schedule.JSON(values)), Output: json.RawMessage(`{"result":"{{output}}"}`),
	}
}

func (t *translator) fork(k *task, depth int) (step workflow.Step) {
	if len(k.ForkTasks) == 0 {
		t.bad.Addf(k.field+".forkTasks", "%v", errRequired)
	}
	for i, branch := range k.ForkTasks {
		step.Parallel = append(step.Parallel, t.tasks(fmt.Sprintf("%s.forkTasks[%d]", k.field, i), branch, depth))
	}
	return step
}

// joinWait is no time at all, as the fork before a join has already waited for its branches.
const joinWait = "0s"

func (t *translator) join(k *task, before []workflow.Step) workflow.Step {
	if len(before) == 0 || before[len(before)-1].Parallel == nil {
		t.bad.Addf(k.field+".type", "a JOIN must come straight after its FORK_JOIN")
		return workflow.Step{}
	}
	for _, branch := range before[len(before)-1].Parallel {
		if len(branch) > 0 && !slices.Contains(k.JoinOn, branch[len(branch)-1].Name) {
			t.bad.Addf(k.field+".joinOn", "qsched waits for the last task of every branch; add %s", input.Excerpt(branch[len(branch)-1].Name))
		}
	}
	outputs := map[string]string{}
	for _, reference := range k.JoinOn {
		outputs[reference] = outputOf(reference, "")
	}
	return workflow.Step{Wait: joinWait, Output: schedule.JSON(outputs)}
}

// loop gives the condition the loop's inputs, and the output of each task that it names.
func (t *translator) loop(k *task, depth int) workflow.Step {
	refuseFeatures(&t.bad, k.inputField(""), schedule.JSON(k.Inputs), "_items", "keepLastN")
	step := workflow.Step{
		Repeat: t.tasks(k.field+".loopOver", k.LoopOver, depth),
		While:  t.script(k.field+".loopCondition", k.field+".evaluatorType", k.EvaluatorType, k.LoopCondition),
	}
	if len(k.LoopOver) == 0 {
		t.bad.Addf(k.field+".loopOver", "%v", errRequired)
	}
	values := maps.Collect(input.Members(t.document(k.field+".inputParameters", schedule.JSON(k.Inputs))))
	for inner := range (&workflow.Definition{Steps: step.Repeat}).All() {
		if strings.Contains(step.While, inner.Name) {
			values[inner.Name] = schedule.JSON(outputOf(inner.Name, ""))
		}
	}
	// The loop's whole output grows with each pass, and a condition seldom wants more than the count.
	if others := iterationUse.ReplaceAllString(step.While, ""); strings.Contains(others, k.Reference) {
		values[k.Reference] = schedule.JSON(outputOf(k.Reference, ""))
	} else {
		values[k.Reference] = schedule.JSON(map[string]string{"iteration": outputOf(k.Reference, ".iteration")})
	}
	step.With = schedule.JSON(values)
	return step
}

var iterationUse = regexp.MustCompile(`\$(\.\w+|\[['"][^'"]+['"]\])(\.iteration\b|\[['"]iteration['"]\])`)
