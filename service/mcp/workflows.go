package mcp

import (
	"strconv"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var workflowTools = []tool{{
	name: "list_workflows", title: "List workflows", effect: reads, action: taking(listWorkflows),
	description: "Lists the tenant's workflows by name. A workflow is a list of steps that a schedule can run in place of one statement.",
}, {
	name: "get_workflow", title: "Get a workflow", effect: reads, action: taking(getWorkflow),
	description: "Returns a workflow with its steps. Secret headers are redacted.",
}, {
	name: "save_workflow", title: "Save a workflow", effect: enables, action: takingBody("WorkflowFields", saveWorkflow),
	description: "Creates a workflow or, if the name is taken, REPLACES it with a new version, which the schedules that follow it run from then on. " +
		"It needs a name and all of its steps: to change one, edit what get_workflow returns. To run it, give create_schedule its name as workflowName.",
}, {
	name: "get_steps", title: "Get an execution's steps", effect: reads, action: taking(getSteps),
	description: "Lists the steps of a workflow's execution in the order that they began, each with its status, times, error and output. " +
		"A reply holds at most 64 KiB of outputs, and marks those that it leaves out.",
}}

type workflowSearch struct {
	Text string `json:"q,omitempty" jsonschema:"Text to look for in names."`
	paging
}

type briefWorkflow struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	scheduling.WorkflowFacts
}

func withoutSteps(w scheduling.WorkflowView) briefWorkflow {
	return briefWorkflow{Name: w.Name, Description: w.Description, WorkflowFacts: w.WorkflowFacts}
}

func listWorkflows(c *call, a workflowSearch) (scheduling.Page[briefWorkflow], error) {
	return briefPage(a.paging, withoutSteps, func(paging scheduling.Paging) (scheduling.Page[scheduling.WorkflowView], error) {
		return c.Workflows(c.ctx, c.caller, a.Text, paging)
	})
}

type workflowChoice struct {
	Workflow string `json:"workflow" jsonschema:"The workflow's name."`
	Version  int    `json:"version,omitempty" jsonschema:"The newest by default."`
}

func getWorkflow(c *call, a workflowChoice) (scheduling.WorkflowView, error) {
	var search scheduling.WorkflowSearch
	if a.Version != 0 {
		search.Version = strconv.Itoa(a.Version)
	}
	var bad schedule.FieldErrors
	name := input.Line(&bad, "workflow", a.Workflow, maxName)
	if name == "" {
		bad.Addf("workflow", "give a workflow's name")
	}
	if err := bad.As(schedule.Invalid); err != nil {
		return scheduling.WorkflowView{}, err
	}
	return c.Workflow(c.ctx, c.caller, name, search)
}

// maxName is above any name's length. It only keeps what cannot be one from the store.
const maxName = 255

func saveWorkflow(c *call, body []byte) (scheduling.WorkflowView, error) {
	present, err := getWorkflow(c, workflowChoice{Workflow: gjson.GetBytes(body, "name").Str})
	if code := schedule.CodeOf(err); code == schedule.NotFound || code == schedule.Invalid {
		return c.CreateWorkflow(c.ctx, c.caller, body)
	} else if err != nil {
		return present, err
	}
	return c.EditWorkflow(c.ctx, c.caller, present.Name, scheduling.Edit{Body: body})
}

type stepSearch struct {
	namedExecution
	paging
}

type briefStep struct {
	scheduling.StepView
	OutputLeftOut bool `json:"outputLeftOut,omitempty"`
}

type briefSteps struct {
	scheduling.StepsView
	Workflow       *briefWorkflow `json:"workflow,omitempty"`
	OutputsLeftOut bool           `json:"outputsLeftOut,omitempty"`
	Items          []briefStep    `json:"items"`
}

func getSteps(c *call, a stepSearch) (steps briefSteps, err error) {
	id, err := a.id()
	if err != nil {
		return steps, err
	}
	withoutOutput := func(step scheduling.StepView) briefStep {
		step.Output = nil
		return briefStep{StepView: step}
	}
	page, err := briefPage(a.paging, withoutOutput, func(paging scheduling.Paging) (_ scheduling.Page[scheduling.StepView], err error) {
		steps.StepsView, err = c.Steps(c.ctx, c.caller, id, paging)
		return steps.Page, err
	})
	if err != nil {
		return steps, err
	}
	if whole := steps.StepsView.Workflow; whole != nil {
		steps.Workflow = new(withoutSteps(*whole))
	}
	room := allowance(maxDataBytes)
	steps.Outputs, steps.OutputsLeftOut = room.fit(steps.Outputs)
	steps.Items = page.Items
	for i, whole := range steps.Page.Items {
		steps.Items[i].Output, steps.Items[i].OutputLeftOut = room.fit(whole.Output)
	}
	return steps, nil
}
