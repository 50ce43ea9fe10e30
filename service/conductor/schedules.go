package conductor

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/recurrence"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type cron struct {
	Expression string `json:"cronExpression,omitempty"`
	Zone       string `json:"zoneId"`
}

type workflowSchedule struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	cron
	Crons        []cron       `json:"cronSchedules"`
	Paused       bool         `json:"paused"`
	PausedReason string       `json:"pausedReason,omitempty"`
	CatchUp      bool         `json:"runCatchupScheduleInstances"`
	Start        json.Number  `json:"scheduleStartTime,omitempty"`
	End          json.Number  `json:"scheduleEndTime,omitempty"`
	Request      startRequest `json:"startWorkflowRequest"`

	CreateTime  json.Number `json:"createTime,omitempty"`
	UpdatedTime json.Number `json:"updatedTime,omitempty"`
	CreatedBy   string      `json:"createdBy,omitempty"`
	NextRunTime json.Number `json:"nextRunTime,omitempty"`
}

func scheduleOf(view scheduling.ScheduleView) workflowSchedule {
	bound := func(text string) json.Number {
		t, _ := time.Parse(time.RFC3339, text) // no bound gives the zero time
		return millis(scheduling.Time(t))
	}
	s := workflowSchedule{
		Name: view.Name, Description: view.Description, cron: cron{view.CronExpression, view.Timezone}, Crons: []cron{},
		Paused: view.Status.Halted(), CatchUp: view.CatchUp == string(schedule.CatchUpAll),
		Start: bound(view.StartTime), End: bound(view.EndTime), Request: startRequestOf(view.Draft),
		CreateTime: millis(view.CreatedAt), UpdatedTime: millis(view.UpdatedAt), CreatedBy: view.Owner, NextRunTime: millis(view.NextScheduledAt),
	}
	if s.Paused {
		s.PausedReason = input.Or(view.StatusReason, "")
	}
	return s
}

func timingOf(bad *schedule.FieldErrors, when cron, start, end json.Number) scheduling.TimingDraft {
	if strings.TrimSpace(when.Expression) == "" {
		bad.Addf("cronExpression", `it is required: six fields, seconds first, such as "0 0 6 * * *"`)
	}
	const year1973 = 1e11 // no end comes before it, and any time in seconds does
	if last, _ := end.Int64(); last > 0 && last < year1973 {
		bad.Addf("scheduleEndTime", "it is read as %s; give milliseconds, not seconds", scheduling.Time(time.UnixMilli(last)))
	}
	return scheduling.TimingDraft{
		ScheduleType: string(schedule.Cron), CronExpression: when.Expression, CronDialect: string(recurrence.Spring), Timezone: when.Zone,
		StartTime: instant(bad, "scheduleStartTime", start).String(), EndTime: instant(bad, "scheduleEndTime", end).String(),
	}
}

var scheduleFields = strings.NewReplacer(
	"timezone", "zoneId", "startTime", "scheduleStartTime", "endTime", "scheduleEndTime", "reason", "pausedReason",
	"workflowName", "startWorkflowRequest.name", "workflowLabel", "startWorkflowRequest.version", "parameters", "startWorkflowRequest.input",
)

func (c *call) saveSchedule() error {
	var s workflowSchedule
	body, err := c.readObject(&s)
	if err != nil {
		return err
	}
	var bad schedule.FieldErrors
	if name := strings.ToLower(strings.TrimSpace(s.Name)); name == "search" || name == "tags" {
		bad.Addf("name", "%s is the name of a route; choose another", name)
	}
	if len(s.Crons) > 1 {
		bad.Addf("cronSchedules", "qsched takes one cron expression for a schedule; save a schedule for each")
	} else if len(s.Crons) == 1 {
		s.cron = s.Crons[0]
	}
	draft := s.Request.draft(&bad, "startWorkflowRequest.", []byte(gjson.GetBytes(body, "startWorkflowRequest").Raw))
	draft.Name, draft.Description, draft.Paused = s.Name, s.Description, &s.Paused
	draft.TimingDraft, draft.CatchUp = timingOf(&bad, s.cron, s.Start, s.End), string(schedule.CatchUpLatest)
	if s.CatchUp {
		draft.CatchUp = string(schedule.CatchUpAll)
	}
	maps.DeleteFunc(draft.Parameters, func(name string, _ json.RawMessage) bool { return injected[name] != "" })
	if len(bad) > 0 {
		return bad.As(schedule.Invalid)
	}
	view, err := c.Service.SaveWorkflowSchedule(c.ctx, c.caller, draft, s.PausedReason)
	return c.reply(scheduleOf(view), respell(err, scheduleFields.Replace))
}

func (c *call) listSchedules() error {
	hits, err := c.Searches.Schedules(c.ctx, c.caller, schedule.WorkflowScheduleSearch{Window: scheduling.Everything, Workflow: c.http.Query("workflowName")})
	return c.reply(resultOf(hits, scheduleOf).Results, err)
}

// searchSchedules passes over sort, as Conductor does.
func (c *call) searchSchedules() error {
	var bad schedule.FieldErrors
	search := schedule.WorkflowScheduleSearch{
		Window:   scheduling.ReadWindow(&bad, c.http.Query("start"), c.http.Query("size")),
		NamePart: cmp.Or(c.http.Query("scheduleName"), c.freeText()), Workflow: c.http.Query("workflowName"), Halted: c.flag(&bad, "paused"),
	}
	if len(bad) > 0 {
		return bad.As(schedule.Invalid)
	}
	hits, err := c.Searches.Schedules(c.ctx, c.caller, search)
	return c.reply(resultOf(hits, scheduleOf), err)
}

func (c *call) find(name string) (scheduling.ScheduleView, error) {
	hits, err := c.Searches.Schedules(c.ctx, c.caller, schedule.WorkflowScheduleSearch{Window: schedule.Window{Size: 1}, Name: name})
	if err != nil || name == "" || len(hits.Items) == 0 {
		return scheduling.ScheduleView{}, cmp.Or(err, scheduling.NoWorkflowSchedule(name))
	}
	return hits.Items[0], nil
}

func (c *call) getSchedule() error {
	view, err := c.find(c.http.Param("name"))
	return c.reply(scheduleOf(view), err)
}

func (c *call) deleteSchedule() error {
	view, err := c.find(c.http.Param("name"))
	if err == nil {
		err = c.Service.DeleteSchedule(c.ctx, c.caller, view.ID, scheduling.Precondition{})
	}
	if schedule.CodeOf(err) == schedule.NotFound {
		return nil
	}
	return err
}

// setStatus returns each name's refusal, or nil.
func (c *call) setStatus(action scheduling.Action, names ...string) ([]error, error) {
	var reason string
	if action == scheduling.Pause {
		reason = c.http.Query("reason")
	}
	changes, err := c.Service.SetStatusByName(c.ctx, c.caller, names, action, reason)
	refusals := make([]error, len(changes))
	for i, change := range changes {
		if refusals[i] = change.Refusal; change.Refusal == nil && action == scheduling.Resume && !change.Was.Halted() {
			refusals[i] = schedule.Errorf(schedule.NotFound, "the schedule %q is not paused", names[i])
		}
	}
	return refusals, err
}

// one acts on the schedule that the path names.
func one(action scheduling.Action) handler {
	return func(c *call) error {
		refusals, err := c.setStatus(action, c.http.Param("name"))
		return cmp.Or(err, cmp.Or(refusals...))
	}
}

const maxBulk = 1000

type bulkResult struct {
	Done   []string          `json:"bulkSuccessfulResults"`
	Errors map[string]string `json:"bulkErrorResults"`
}

// each acts on the schedules that the body names.
func each(action scheduling.Action) handler {
	return func(c *call) error {
		body, err := c.body()
		if err := cmp.Or(err, c.caller.Require(schedule.Editor)); err != nil {
			return err
		}
		var names []string
		if json.Unmarshal(body, &names) != nil || len(names) == 0 || len(names) > maxBulk {
			return schedule.Errorf(schedule.Invalid, "the body must be a JSON list of 1 to %d names", maxBulk)
		}
		refusals, err := c.setStatus(action, names...)
		result, told := bulkResult{Done: []string{}, Errors: map[string]string{}}, map[string]bool{}
		for i, refusal := range refusals {
			switch {
			case told[names[i]]:
			case refusal != nil:
				result.Errors[names[i]] = c.fitToShow(refusal).Message
			default:
				result.Done = append(result.Done, names[i])
			}
			told[names[i]] = true
		}
		return c.reply(result, err)
	}
}

const maxPreview = 5

func (c *call) preview() error {
	var bad schedule.FieldErrors
	number := func(name string) json.Number { return json.Number(c.http.Query(name)) }
	request := struct {
		scheduling.TimingDraft
		After scheduling.Time `json:"after"`
		Count int64           `json:"count"`
	}{
		timingOf(&bad, cron{Expression: c.http.Query("cronExpression")}, number("scheduleStartTime"), number("scheduleEndTime")),
		scheduling.Time(time.Now()),
		min(cmp.Or(whole(&bad, "limit", number("limit"), maxInt), maxPreview), maxPreview),
	}
	if len(bad) > 0 {
		return bad.As(schedule.Invalid)
	}
	preview, err := c.Service.Preview(c.ctx, c.caller, schedule.JSON(request))
	times := make([]json.Number, len(preview.Times))
	for i, t := range preview.Times {
		times[i] = millis(t)
	}
	return c.reply(times, respell(err, scheduleFields.Replace))
}
