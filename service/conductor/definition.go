package conductor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/workflow"
)

type workflowDefinition struct {
	Name           string            `json:"name"`
	Description    string            `json:"description"`
	Version        json.Number       `json:"version"`
	Tasks          []json.RawMessage `json:"tasks"`
	InputTemplate  members           `json:"inputTemplate"`
	Outputs        members           `json:"outputParameters"`
	TimeoutPolicy  string            `json:"timeoutPolicy"`
	TimeoutSeconds json.Number       `json:"timeoutSeconds"`
}

// A task becomes one step in the same place, so the path of the one gives the path of the other.
var definitionFields = strings.NewReplacer(
	"steps", "tasks", ".parallel", ".forkTasks", ".repeat", ".loopOver", ".name", ".taskReferenceName", ".while", ".loopCondition",
	".http", ".inputParameters.http_request.uri", ".headers", ".inputParameters.http_request.headers", ".body", ".inputParameters.http_request.body",
	".sql", ".inputParameters.statement", ".dataSource", ".inputParameters.connectionId", ".engineType", ".inputParameters.connectionId",
	".script", ".inputParameters.expression", ".with", ".inputParameters", ".wait", ".inputParameters", ".output", ".joinOn",
	"outputs", "outputParameters", "inputs", "inputTemplate", "timeout", "timeoutSeconds",
)

func (c *call) saveWorkflow() error {
	var definition workflowDefinition
	body, err := c.readObject(&definition)
	if err != nil {
		return err
	}
	t := &translator{}
	refuseFeatures(&t.bad, "", body,
		"failureWorkflow", "variables", "workflowStatusListenerEnabled", "rateLimitConfig", "cacheConfig", "inputSchema", "outputSchema", "maskedFields")
	draft, overwrite := t.workflow(definition), input.Or(c.flag(&t.bad, "overwrite"), false)
	if len(t.bad) > 0 {
		return t.bad.As(schedule.Invalid)
	}
	return respell(c.Service.SaveLabelledWorkflow(c.ctx, c.caller, draft, overwrite), definitionFields.Replace)
}

// translator turns a definition of Conductor's into one of ours.
type translator struct{ bad schedule.FieldErrors }

func (t *translator) workflow(d workflowDefinition) scheduling.WorkflowDraft {
	steps := t.tasks("tasks", d.Tasks, 0)
	draft := workflow.Draft{AnyInput: true, Inputs: members{}, Steps: schedule.JSON(steps)}
	for name, fallback := range d.InputTemplate {
		if string(fallback) != "null" {
			draft.Inputs[name] = t.document("inputTemplate."+name, fallback)
		}
	}
	for name, fallback := range injected {
		draft.Inputs[name] = schedule.JSON(fallback)
	}
	if len(d.Outputs) > 0 {
		draft.Outputs = t.document("outputParameters", schedule.JSON(d.Outputs))
	} else if last := len(steps) - 1; last >= 0 && (steps[last].Output != nil || steps[last].Repeat != nil) {
		draft.Outputs = schedule.JSON(outputOf(steps[last].Name, ""))
	}
	seconds := whole(&t.bad, "timeoutSeconds", d.TimeoutSeconds, maxInt)
	if input.Choice(&t.bad, "timeoutPolicy", d.TimeoutPolicy, "", "ALERT_ONLY", "TIME_OUT_WF") == "TIME_OUT_WF" && seconds > 0 {
		draft.Timeout = input.Scalar(fmt.Sprint(seconds, "s"))
	}
	version := cmp.Or(whole(&t.bad, "version", d.Version, maxInt), 1)
	return scheduling.WorkflowDraft{Name: d.Name, Description: d.Description, Label: labelOf(version), Draft: draft}
}

func (t *translator) text(field, text string) string {
	native, err := template(text)
	if err != nil {
		t.bad.Addf(field, "%v", err)
	}
	return native
}

// document translates every string in a JSON document.
func (t *translator) document(field string, document json.RawMessage) json.RawMessage {
	native, err := workflow.RewriteStrings(string(document), func(text string) (string, error) {
		return string(schedule.JSON(t.text(field, text))), nil
	})
	if err != nil {
		t.bad.Addf(field, "%v", err)
	}
	if native == "" || native == "null" {
		return nil
	}
	return json.RawMessage(native)
}
