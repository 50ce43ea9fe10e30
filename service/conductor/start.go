package conductor

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// startRequest names a workflow and its input.
type startRequest struct {
	Name          string      `json:"name"`
	Version       json.Number `json:"version,omitempty"`
	Input         members     `json:"input"`
	CorrelationID string      `json:"correlationId,omitempty"`
	Priority      json.Number `json:"priority,omitempty"`
}

// injected gives each input that Conductor's scheduler adds to a run the default by which it is worked out.
var injected = map[string]string{
	"_startedByScheduler": "{{schedule.name}}",
	"_scheduledTime":      "{{scheduled_time.millis()}}",
	"_executedTime":       "{{executed_time.millis()}}",
	"_executionId":        "{{execution_id}}",
	"_schedulerCron":      "{{schedule.cronExpression?}} {{schedule.timezone}}",
}

// injectedInto returns the values that a run has for those inputs.
func injectedInto(run scheduling.RunView) members {
	values := members{
		"_startedByScheduler": schedule.JSON(run.Schedule.Name),
		"_scheduledTime":      schedule.JSON(millis(run.ScheduledAt)),
		"_executionId":        schedule.JSON(run.ID),
		"_schedulerCron":      schedule.JSON(run.Schedule.CronExpression + " " + run.Schedule.Timezone),
	}
	if run.Start == schedule.Started {
		values["_executedTime"] = schedule.JSON(millis(run.StartedAt))
	}
	return values
}

// correlationInput is the input that carries a request's correlationId.
const correlationInput = "_correlationId"

// Conductor's priority runs from 0, the default, up to 99, the most urgent. Ours runs from the default down to 1.
const (
	defaultPriority = 5
	maxPriority     = 99
	priorityStep    = 25
)

// draft returns a schedule with Conductor's defaults, and no timing yet.
func (r startRequest) draft(bad *schedule.FieldErrors, prefix string, body []byte) scheduling.Draft {
	refuseFeatures(bad, prefix, body, "workflowDef", "taskToDomain", "externalInputPayloadStoragePath", "idempotencyKey")
	if strings.TrimSpace(r.Name) == "" {
		bad.Addf(prefix+"name", "it is required: the workflow to start")
	}
	urgency := int(whole(bad, prefix+"priority", r.Priority, maxPriority)+priorityStep-1) / priorityStep
	const week = 7 * 24 * 60 * 60
	draft := scheduling.Draft{
		Overlap: string(schedule.OverlapAllow), MaxRetries: new(0), DisableAfterFailures: new(0),
		TimeoutSeconds: new(week), Priority: new(defaultPriority - urgency),
	}
	draft.WorkflowName, draft.Parameters = r.Name, scheduling.ParametersFrom(r.Input)
	if version := whole(bad, prefix+"version", r.Version, maxInt); version > 0 {
		draft.WorkflowLabel = labelOf(version)
	}
	if r.CorrelationID != "" {
		draft.Parameters[correlationInput] = schedule.JSON(r.CorrelationID)
	}
	return draft
}

// labelOf spells a version of Conductor's, which the author chooses, as the label of one of ours.
func labelOf(version int64) input.Scalar { return input.Scalar(strconv.FormatInt(version, 10)) }

func versionOf(label input.Scalar) json.Number {
	if version, err := strconv.Atoi(string(label)); err == nil {
		return json.Number(strconv.Itoa(version))
	}
	return ""
}

func startRequestOf(draft scheduling.Draft) startRequest {
	r := startRequest{Name: draft.WorkflowName, Version: versionOf(draft.WorkflowLabel)}
	r.Input, r.CorrelationID = splitInput(draft.Parameters)
	if urgency := defaultPriority - input.Or(draft.Priority, defaultPriority); urgency > 0 {
		r.Priority = json.Number(strconv.Itoa(min(urgency*priorityStep, maxPriority)))
	}
	return r
}

func splitInput(parameters scheduling.Parameters) (values members, correlationID string) {
	values = parameters.Plain()
	correlationID = gjson.ParseBytes(values[correlationInput]).Str
	delete(values, correlationInput)
	return values, correlationID
}

// maxName is more than any name has.
const maxName = 255

var startFields = strings.NewReplacer("workflowName", "name", "workflowLabel", "version", "parameters", "input")

func (c *call) startWorkflow() error {
	var request startRequest
	body, err := c.readObject(&request)
	if err != nil {
		return err
	}
	var bad schedule.FieldErrors
	draft := request.draft(&bad, "", body)
	name := input.Line(&bad, "name", request.Name, maxName)
	if len(bad) > 0 {
		return bad.As(schedule.Invalid)
	}
	version, err := c.Service.Workflow(c.ctx, c.caller, name, scheduling.WorkflowSearch{Label: string(draft.WorkflowLabel)})
	if err != nil {
		return err
	}
	// No scheduler starts this run, so nothing is injected.
	values := scheduling.Parameters{}
	for name := range injected {
		if version.Inputs[name] != nil {
			values[name] = json.RawMessage("null")
		}
	}
	maps.Copy(values, draft.Parameters)
	execution, err := c.Service.StartWorkflow(c.ctx, c.caller, version, values, draft)
	if err == nil {
		c.http.String(http.StatusOK, "%s", execution.ID)
	}
	return respell(err, startFields.Replace)
}
