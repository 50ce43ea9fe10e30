package mcp

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var executionTools = []tool{{
	name: "trigger_schedule", title: "Run a schedule now", effect: runsWork, action: taking(triggerSchedule),
	description: "Runs a schedule once now, even if it is paused, and returns the execution. Its SQL may change data, and its recipients are told as usual. " +
		"If the status is still QUEUED, RUNNING or RETRYING, follow it with get_execution: triggering again would run it twice.",
}, {
	name: "get_execution", title: "Get an execution", effect: reads, action: taking(getExecution),
	description: "Returns one run of a schedule: its status, times, row count, error and attempts. It can wait for the run to end.",
}, {
	name: "get_history", title: "Get a schedule's history", effect: reads, action: taking(getHistory),
	description: "Returns a schedule's counts of successes and failures, and its executions, newest first, with their errors.",
}, {
	name: "get_result", title: "Get a result", effect: reads, action: taking(getResult),
	description: "Returns columns and rows of the stored result of an execution, or of a schedule's latest success. It runs nothing. " +
		"A reply holds at most 64 KiB of rows, and has truncated set if more follow. Values are exact; decimals and times are strings.",
}}

// maxWaitSeconds stays under the minute after which most clients give a call up.
const maxWaitSeconds = 50

type patience struct {
	WaitSeconds int `json:"waitSeconds,omitempty" jsonschema:"How long to wait for the execution to end: 0 by default, and at most 50."`
}

func (p patience) check() error {
	var bad schedule.FieldErrors
	input.Within(&bad, "waitSeconds", &p.WaitSeconds, 0, 0, maxWaitSeconds)
	return bad.As(schedule.Invalid)
}

func (p patience) await(c *call, id uuid.UUID) (scheduling.ExecutionView, error) {
	return c.Execution(c.ctx, c.caller, id, strconv.Itoa(p.WaitSeconds), c.stopping)
}

type triggering struct {
	namedSchedule
	patience
	Parameters scheduling.Parameters `json:"parameters,omitempty" jsonschema:"Only for a schedule that runs a workflow: values that take the place of its own, in this run."`
}

func triggerSchedule(c *call, a triggering) (execution scheduling.ExecutionView, err error) {
	found, err := getSchedule(c, a.namedSchedule)
	if err := cmp.Or(a.check(), err); err != nil {
		return execution, err
	}
	body, _ := json.Marshal(scheduling.TriggerRequest{Parameters: a.Parameters})
	if execution, err = c.Trigger(c.ctx, c.caller, found.ID, body); err != nil || a.WaitSeconds == 0 {
		return execution, err
	}
	// The run is made, so a wait that fails must not pass for a trigger that did.
	if later, err := a.await(c, execution.ID); err == nil {
		return later, nil
	}
	return execution, nil
}

type namedExecution struct {
	Execution string `json:"execution" jsonschema:"The execution's id."`
}

func (n namedExecution) id() (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(n.Execution))
	if err != nil {
		return id, schedule.FieldErrorf(schedule.Invalid, "execution", "it must be an execution's id, as get_history lists them")
	}
	return id, nil
}

type awaitedExecution struct {
	namedExecution
	patience
}

func getExecution(c *call, a awaitedExecution) (scheduling.ExecutionView, error) {
	id, err := a.id()
	if err := cmp.Or(err, a.check()); err != nil {
		return scheduling.ExecutionView{}, err
	}
	return a.await(c, id)
}

type historySearch struct {
	namedSchedule
	Status input.List `json:"status,omitempty" jsonschema:"Any of QUEUED, RUNNING, RETRYING, SUCCESS, FAILED, TIMEOUT, UNKNOWN, CANCELLED and SKIPPED, with commas between."`
	From   string     `json:"from,omitempty" jsonschema:"The earliest scheduled time, or a date. Without an offset, it is UTC."`
	To     string     `json:"to,omitempty" jsonschema:"The latest scheduled time, or a date."`
	paging
}

// briefExecution hides the attempts, of which there may be a thousand, behind their count.
type briefExecution struct {
	scheduling.ExecutionView
	Attempts     []scheduling.AttemptView `json:"attempts,omitempty"`
	AttemptCount int                      `json:"attemptCount"`
}

func withoutAttempts(e scheduling.ExecutionView) briefExecution {
	return briefExecution{ExecutionView: e, AttemptCount: len(e.Attempts)}
}

type briefHistory struct {
	scheduling.History
	Items []briefExecution `json:"items"`
}

func getHistory(c *call, a historySearch) (briefHistory, error) {
	found, err := getSchedule(c, a.namedSchedule)
	if err != nil {
		return briefHistory{}, err
	}
	var history scheduling.History
	page, err := briefPage(a.paging, withoutAttempts, func(paging scheduling.Paging) (_ scheduling.Page[scheduling.ExecutionView], err error) {
		history, err = c.History(c.ctx, c.caller, found.ID, scheduling.ExecutionSearch{Status: a.Status, From: a.From, To: a.To}, paging)
		return history.Page, err
	})
	return briefHistory{History: history, Items: page.Items}, err
}
