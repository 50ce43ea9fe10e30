package conductor

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// states is indexed by [schedule.Start].
var states = []string{schedule.Started: "EXECUTED", schedule.NeverStarted: "FAILED", schedule.NotYetStarted: "POLLED"}

// firing is a row of the history. It says whether a workflow started, not how that ended.
type firing struct {
	ExecutionID   uuid.UUID    `json:"executionId"`
	ScheduleName  string       `json:"scheduleName"`
	ScheduledTime json.Number  `json:"scheduledTime"`
	ExecutionTime json.Number  `json:"executionTime,omitempty"`
	WorkflowName  string       `json:"workflowName"`
	WorkflowID    uuid.UUID    `json:"workflowId,omitzero"`
	State         string       `json:"state"`
	Reason        string       `json:"reason,omitempty"`
	Request       startRequest `json:"startWorkflowRequest"`
	Zone          string       `json:"zoneId"`
}

func firingOf(run scheduling.RunView) firing {
	f := firing{
		ExecutionID: run.ID, ScheduleName: run.Schedule.Name, ScheduledTime: millis(run.ScheduledAt), ExecutionTime: millis(run.StartedAt),
		WorkflowName: run.Schedule.WorkflowName, State: states[run.Start], Request: startRequestOf(run.Schedule), Zone: run.Schedule.Timezone,
	}
	maps.Copy(f.Request.Input, injectedInto(run))
	if run.Start == schedule.Started {
		f.WorkflowID = run.ID
	} else {
		f.Reason = input.Or(run.Reason, "")
	}
	return f
}

func (c *call) searchHistory() error {
	var bad schedule.FieldErrors
	search := schedule.WorkflowRunSearch{
		Window:       scheduling.ReadWindow(&bad, c.http.Query("start"), c.http.Query("size")),
		SchedulePart: c.freeText(), Order: readOrder(&bad, c.http.Query("sort")),
	}
	for text := range strings.SplitSeq(c.http.Query("query"), " AND ") {
		if text = strings.TrimSpace(text); text != "" {
			readClause(&bad, text, &search)
		}
	}
	if len(bad) > 0 {
		return bad.As(schedule.Invalid)
	}
	hits, err := c.Searches.Runs(c.ctx, c.caller, search)
	return c.reply(resultOf(hits, firingOf), err)
}

var clause = regexp.MustCompile(`^(scheduleName|state|scheduledTime|workflowName|executionId)\s*(=|<|>|(?i:IN)\b)(.*)$`)

func unquote(text string) string { return strings.Trim(text, ` '"()`) }

// readClause takes one that it does not know for the name of a schedule, as Conductor does.
func readClause(bad *schedule.FieldErrors, text string, search *schedule.WorkflowRunSearch) {
	parts := clause.FindStringSubmatch(text)
	if parts == nil {
		search.Schedules = append(search.Schedules, text)
		return
	}
	field, operator, operand := parts[1], strings.ToUpper(parts[2]), unquote(parts[3])
	switch field + " " + operator {
	case "scheduleName IN", "scheduleName =":
		for name := range strings.SplitSeq(operand, ",") {
			search.Schedules = append(search.Schedules, unquote(name))
		}
	case "state IN", "state =":
		for name := range strings.SplitSeq(operand, ",") {
			state := input.Choice(bad, "query", unquote(name), "", states...)
			search.Starts = append(search.Starts, schedule.Start(slices.Index(states, state)))
		}
	case "scheduledTime >":
		search.After = time.Time(instant(bad, "query", json.Number(operand)))
	case "scheduledTime <":
		search.Before = time.UnixMilli(whole(bad, "query", json.Number(operand), lastMillis))
	case "workflowName =":
		search.WorkflowPart = operand
	case "executionId =":
		if search.ID, _ = uuid.Parse(operand); search.ID == uuid.Nil {
			search.ID = uuid.Max // which nothing has
		}
	default:
		bad.Addf("query", "%s cannot be searched with %s", field, operator)
	}
}

// sortFields is indexed by [schedule.RunKey].
var sortFields = []string{
	schedule.ByScheduledAt: "scheduledTime", schedule.ByStartedAt: "executionTime",
	schedule.ByScheduleName: "scheduleName", schedule.ByWorkflowName: "workflowName", schedule.ByStart: "state",
}

func readOrder(bad *schedule.FieldErrors, text string) (order []schedule.RunOrder) {
	for item := range strings.SplitSeq(text, ",") {
		field, direction, _ := strings.Cut(item, ":")
		if key := slices.Index(sortFields, input.Choice(bad, "sort", field, "", sortFields...)); key >= 0 && len(order) < len(sortFields) {
			order = append(order, schedule.RunOrder{By: schedule.RunKey(key), Descending: input.Choice(bad, "sort", direction, "DESC", "ASC", "DESC") == "DESC"})
		}
	}
	return order
}
