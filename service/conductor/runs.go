package conductor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/workflow"
)

type workflowRun struct {
	ID            uuid.UUID       `json:"workflowId"`
	Name          string          `json:"workflowName"`
	Version       json.Number     `json:"workflowVersion,omitempty"`
	CorrelationID string          `json:"correlationId,omitempty"`
	Status        string          `json:"status"`
	CreateTime    json.Number     `json:"createTime"`
	StartTime     json.Number     `json:"startTime,omitempty"`
	EndTime       json.Number     `json:"endTime,omitempty"`
	Reason        string          `json:"reasonForIncompletion,omitempty"`
	Input         members         `json:"input"`
	Output        json.RawMessage `json:"output"`
	Tasks         []taskRun       `json:"tasks"`
}

type taskRun struct {
	Type       string          `json:"taskType"`
	Reference  string          `json:"referenceTaskName"`
	Status     string          `json:"status"`
	Seq        int             `json:"seq"`
	Iteration  int             `json:"iteration"`
	WorkflowID uuid.UUID       `json:"workflowInstanceId"`
	StartTime  json.Number     `json:"startTime,omitempty"`
	EndTime    json.Number     `json:"endTime,omitempty"`
	Reason     string          `json:"reasonForIncompletion,omitempty"`
	Output     json.RawMessage `json:"outputData"`
}

var (
	runStatuses = map[schedule.ExecutionStatus]string{
		schedule.Queued: "RUNNING", schedule.Running: "RUNNING", schedule.Retrying: "RUNNING", schedule.Success: "COMPLETED",
		schedule.Failed: "FAILED", schedule.Unknown: "FAILED", schedule.TimedOut: "TIMED_OUT", schedule.Cancelled: "TERMINATED", schedule.Skipped: "TERMINATED",
	}
	taskStatuses = map[schedule.StepStatus]string{
		schedule.StepRunning: "IN_PROGRESS", schedule.StepWaiting: "IN_PROGRESS", schedule.StepSucceeded: "COMPLETED",
		schedule.StepFailed: "FAILED", schedule.StepSkipped: "SKIPPED", scheduling.StepStopped: "CANCELED",
	}
	taskTypes = map[string]string{
		workflow.KindSQL: "JDBC", workflow.KindHTTP: "HTTP", workflow.KindWait: "WAIT",
		workflow.KindScript: "INLINE", workflow.KindParallel: "FORK", workflow.KindRepeat: "DO_WHILE",
	}
)

func (c *call) getWorkflow() error {
	var bad schedule.FieldErrors
	withTasks := input.Or(c.flag(&bad, "includeTasks"), true)
	id, _ := uuid.Parse(c.http.Param("id")) // what is not an id is not found
	execution, err := c.Service.Execution(c.ctx, c.caller, id, "", nil)
	if err := cmp.Or(bad.As(schedule.Invalid), err); err != nil {
		return err
	}
	steps, err := c.steps(id, withTasks)
	if err != nil {
		return err
	}
	run := workflowRun{
		ID: id, Name: steps.Workflow.Name, Version: versionOf(steps.Workflow.Label), Status: runStatuses[execution.Status],
		CreateTime: millis(execution.ScheduledAt), StartTime: millis(execution.StartedAt), EndTime: millis(execution.FinishedAt),
		Output: asObject(steps.Outputs), Tasks: []taskRun{},
	}
	if execution.Error != nil {
		run.Reason = execution.Error.Message
	} else if run.Status == "TERMINATED" {
		run.Reason = input.Or(execution.Reason, "")
	}
	if withTasks {
		run.Tasks, err = tasksOf(id, steps)
	}
	run.Input, run.CorrelationID = splitInput(steps.Parameters)
	return c.reply(run, cmp.Or(err, c.addInjected(id, run.Input)))
}

func (c *call) steps(id uuid.UUID, all bool) (scheduling.StepsView, error) {
	view, err := c.Service.Steps(c.ctx, c.caller, id, scheduling.Paging{})
	if err == nil && view.Workflow == nil {
		err = schedule.Errorf(schedule.NotFound, "the execution %s is not of a workflow", id)
	}
	for page := view; all && err == nil && page.NextCursor != nil; {
		page, err = c.Service.Steps(c.ctx, c.caller, id, scheduling.Paging{Limit: "1000", Cursor: *page.NextCursor})
		view.Items = append(view.Items, page.Items...)
	}
	return view, err
}

// addInjected gives a scheduled run the inputs that it worked out. One that was started directly has nulls for them, which go.
func (c *call) addInjected(id uuid.UUID, values members) error {
	maps.DeleteFunc(values, func(name string, value json.RawMessage) bool { return injected[name] != "" && string(value) == "null" })
	hits, err := c.Searches.Runs(c.ctx, c.caller, schedule.WorkflowRunSearch{Window: schedule.Window{Size: 1}, ID: id})
	for _, run := range hits.Items {
		given := maps.Clone(values)
		maps.Copy(values, injectedInto(run))
		maps.Copy(values, given)
	}
	return err
}

// asObject is for outputs, which in Conductor are always objects.
func asObject(output json.RawMessage) json.RawMessage {
	switch {
	case len(output) == 0 || string(output) == "null":
		return json.RawMessage("{}")
	case output[0] == '{':
		return output
	default:
		return schedule.JSON(members{"result": output})
	}
}

func tasksOf(id uuid.UUID, view scheduling.StepsView) ([]taskRun, error) {
	var definition workflow.Definition
	err := json.Unmarshal(view.Workflow.Steps, &definition.Steps)
	steps, outputs := definition.ByName(), map[string]json.RawMessage{}
	tasks := make([]taskRun, len(view.Items))
	// The steps within a loop are recorded after it, and its output holds theirs.
	for i, record := range slices.Backward(view.Items) {
		step := cmp.Or(steps[record.Name], &workflow.Step{})
		task := taskRun{
			Type: taskTypes[record.Kind], Reference: record.Name, Status: taskStatuses[record.Status], Seq: i + 1, WorkflowID: id,
			StartTime: millis(record.StartedAt), EndTime: millis(record.FinishedAt), Output: asObject(record.Output),
		}
		if len(record.Passes) > 0 {
			task.Iteration = record.Passes[len(record.Passes)-1]
			task.Reference += "__" + strconv.Itoa(task.Iteration)
		}
		if record.Error != nil {
			task.Reason = record.Error.Message
		}
		if step.Wait == joinWait && step.Output != nil {
			task.Type = "JOIN"
		} else if step.Repeat != nil {
			task.Output = loopOutput(task.Output, step, record.Passes, outputs)
		}
		tasks[i], outputs[fmt.Sprint(record.Name, record.Passes)] = task, task.Output
	}
	return tasks, err
}

// loopOutput adds to a loop's count of passes the outputs of each.
func loopOutput(own json.RawMessage, loop *workflow.Step, passes []int, outputs map[string]json.RawMessage) json.RawMessage {
	output := maps.Collect(input.Members(own))
	count, _ := strconv.Atoi(string(output["iteration"]))
	for pass := 1; pass <= count; pass++ {
		inner, at := members{}, append(slices.Clone(passes), pass)
		for step := range (&workflow.Definition{Steps: loop.Repeat}).All() {
			if found := outputs[fmt.Sprint(step.Name, at)]; found != nil {
				inner[step.Name] = found
			}
		}
		output[strconv.Itoa(pass)] = schedule.JSON(inner)
	}
	return schedule.JSON(output)
}
