package mcp

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var scheduleTools = []tool{{
	name: "list_schedules", title: "List schedules", effect: reads, action: taking(listSchedules),
	description: "Lists the tenant's schedules by name, each with its status, timing and next run. get_schedule has the SQL and the other settings.",
}, {
	name: "get_schedule", title: "Get a schedule", effect: reads, action: taking(getSchedule),
	description: "Returns a schedule whole: what it runs, when, its retries, and who is told.",
}, {
	name: "preview_schedule", title: "Preview a timing", effect: reads,
	action:      takingBody("PreviewRequest", func(c *call, body []byte) (scheduling.Preview, error) { return c.Preview(c.ctx, c.caller, body) }),
	description: "Says in words what a timing means, and lists the next times at which it would run. It saves nothing.",
}, {
	name: "create_schedule", title: "Create a schedule", effect: runsWork,
	action: takingBody("ScheduleInput", func(c *call, body []byte) (scheduling.ScheduleView, error) {
		return c.CreateSchedule(c.ctx, c.caller, body)
	}),
	description: "Saves a new schedule, which runs as the caller. It needs a name, what to run (queryText, savedQueryId or workflowName) and a timing, " +
		"such as cronExpression with timezone. Saving does not try the SQL: to do that first, set paused and use trigger_schedule, and update_schedule to mend it. " +
		"SQL may use {{scheduled_date}}, {{scheduled_time}}, {{last_success_time}} and its own parameters, without quotes around them.",
}, {
	name: "update_schedule", title: "Change a schedule", effect: enables, action: takingBody("ScheduleInput", updateSchedule),
	description: "Changes the given fields of the schedule that has this name, and leaves the others as they are. Null takes a field back to its default.",
}, {
	name: "pause_schedule", title: "Pause a schedule", effect: halts, action: settingStatus(scheduling.Pause),
	description: "Stops a schedule from running until it is resumed. A run under way finishes. Slots that pass meanwhile are not made up.",
}, {
	name: "resume_schedule", title: "Resume a schedule", effect: enables, action: settingStatus(scheduling.Resume),
	description: "Makes a paused or disabled schedule run again, from its next slot, and clears its count of failures in a row.",
}}

type scheduleSearch struct {
	Text    string     `json:"q,omitempty" jsonschema:"Text to look for in names and descriptions."`
	Status  input.List `json:"status,omitempty" jsonschema:"Any of ACTIVE, PAUSED, DISABLED, COMPLETED and EXPIRED, with commas between."`
	Owner   string     `json:"owner,omitempty" jsonschema:"A user's id."`
	Failing bool       `json:"failing,omitempty" jsonschema:"Only the active ones whose last run failed, and those that failures disabled."`
	paging
}

type briefSchedule struct {
	ID           uuid.UUID       `json:"id"`
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	Owner        string          `json:"owner"`
	Status       schedule.Status `json:"status"`
	StatusReason *string         `json:"statusReason,omitempty"`
	scheduling.TimingDraft
	NextScheduledAt scheduling.Time `json:"nextScheduledAt"`
}

func briefly(s scheduling.ScheduleView) briefSchedule {
	return briefSchedule{
		ID: s.ID, Name: s.Name, Description: s.Description, Owner: s.Owner,
		Status: s.Status, StatusReason: s.StatusReason, TimingDraft: s.TimingDraft, NextScheduledAt: s.NextScheduledAt,
	}
}

func listSchedules(c *call, a scheduleSearch) (scheduling.Page[briefSchedule], error) {
	search := scheduling.ScheduleSearch{Text: a.Text, Status: a.Status, Owner: a.Owner, Failing: a.Failing}
	return briefPage(a.paging, briefly, func(paging scheduling.Paging) (scheduling.Page[scheduling.ScheduleView], error) {
		return c.Schedules(c.ctx, c.caller, search, paging)
	})
}

// namedSchedule is part of the arguments of every tool that acts on one.
type namedSchedule struct {
	Schedule string `json:"schedule" jsonschema:"The schedule's name or id."`
}

// getSchedule tries an id first, though a name may look like one too.
func getSchedule(c *call, a namedSchedule) (none scheduling.ScheduleView, err error) {
	name := strings.TrimSpace(a.Schedule)
	if name == "" {
		return none, schedule.FieldErrorf(schedule.Invalid, "schedule", "give a schedule's name or id")
	}
	if id, err := uuid.Parse(name); err == nil {
		if found, err := c.Schedule(c.ctx, c.caller, id); schedule.CodeOf(err) != schedule.NotFound {
			return found, err
		}
	}
	return scheduleNamed(c, name)
}

func scheduleNamed(c *call, name string) (none scheduling.ScheduleView, err error) {
	page, err := c.Schedules(c.ctx, c.caller, scheduling.ScheduleSearch{Name: name}, scheduling.Paging{})
	if err != nil {
		return none, err
	}
	if len(page.Items) == 0 {
		return none, schedule.Errorf(schedule.NotFound, "there is no schedule %q; list_schedules searches by part of a name", input.Excerpt(name))
	}
	return page.Items[0], nil
}

// updateSchedule sends its arguments as a merge patch.
func updateSchedule(c *call, body []byte) (none scheduling.ScheduleView, err error) {
	name := strings.TrimSpace(gjson.GetBytes(body, "name").Str)
	if name == "" {
		return none, schedule.FieldErrorf(schedule.Invalid, "name", "give the name of the schedule to change")
	}
	found, err := scheduleNamed(c, name)
	if err != nil {
		return none, err
	}
	patch := maps.Collect(input.Members(body))
	delete(patch, "name") // or another letter case would rename it
	body, _ = json.Marshal(patch)
	return c.EditSchedule(c.ctx, c.caller, found.ID, scheduling.Edit{Body: body, Patch: true})
}

type reasoned struct {
	Reason string `json:"reason,omitempty" jsonschema:"Why, for others to read."`
}

type statusChange struct {
	namedSchedule
	reasoned
}

func settingStatus(change scheduling.Action) action {
	return taking(func(c *call, a statusChange) (briefSchedule, error) {
		found, err := getSchedule(c, a.namedSchedule)
		if err != nil {
			return briefSchedule{}, err
		}
		body, _ := json.Marshal(a.reasoned)
		changed, err := c.SetStatus(c.ctx, c.caller, found.ID, change, scheduling.Precondition{}, body)
		return briefly(changed), err
	})
}
