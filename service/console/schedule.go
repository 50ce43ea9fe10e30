package console

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/scheduling"
)

func schedulePath(id uuid.UUID) string { return "/schedules/" + id.String() }

// scheduleHeading is the top of each of a schedule's pages.
type scheduleHeading struct {
	Schedule scheduling.ScheduleView
	Timing   string
}

func (r *request) heading(id uuid.UUID) (scheduleHeading, error) {
	found, err := r.Schedule(r.ctx, r.caller, id)
	return scheduleHeading{found, r.InWords(r.ctx, found.TimingDraft)}, err
}

type schedulePage struct {
	scheduleHeading
	History    scheduling.History
	Executions executionTable
	Code       []codeLine
	Parameters []form
	Chart      chart
	// SuccessRate and Median are empty until there is a run to go by.
	SuccessRate, Median string
}

// historySize is less than a list's page, to leave the schedule's definition in sight.
const historySize = "30"

func showSchedule(r *request) (reply, error) {
	heading, err := r.heading(r.id)
	if err != nil {
		return nil, err
	}
	search := scheduling.ExecutionSearch{Status: input.List(r.param("status"))}
	history, err := r.History(r.ctx, r.caller, r.id, search, scheduling.Paging{Limit: historySize, Cursor: r.param("cursor")})
	if err != nil {
		return nil, err
	}
	present, err := r.Revision(r.ctx, r.caller, r.id, heading.Schedule.Revision)
	data := schedulePage{
		scheduleHeading: heading, History: history, Executions: executionTable{Items: history.Items},
		Code: colour("sql", present.QueryText).lines(nil), Parameters: parameterRows(present.Parameters),
	}
	data.Chart, data.Median = durationChart(history.Items)
	if history.ExecutionCount > 0 {
		// Rounded down, so that only a schedule that never failed shows 100%.
		data.SuccessRate = fmt.Sprint(math.Floor(1000*float64(history.SuccessCount)/float64(history.ExecutionCount))/10, "%")
	}
	return page{template: "schedule", Title: heading.Schedule.Name, Live: true, Data: data}, err
}

func parameterRows(parameters scheduling.Parameters) []form {
	v := values{}
	v.addParameters(parameters)
	return form{v}.Rows("parameters")
}

func durationChart(newestFirst []scheduling.ExecutionView) (c chart, median string) {
	var bars []bar
	var durations []time.Duration
	for _, e := range slices.Backward(newestFirst) {
		if d := elapsed(e.StartedAt, e.FinishedAt); d > 0 {
			durations = append(durations, d)
			bars = append(bars, bar{
				value: d.Seconds(), At: e.StartedAt, Tip: words(e.Status) + ", " + duration(d), Link: executionPath(e.ID), Failed: e.Status.IsFailure(),
			})
		}
	}
	if len(bars) == 0 {
		return c, ""
	}
	slices.Sort(durations)
	spell := func(seconds float64) string {
		if seconds == 0 {
			return "0"
		}
		return duration(time.Duration(seconds * float64(time.Second)).Round(time.Microsecond))
	}
	const room = 30
	c = newChart("How long each run took, oldest first", markEvenly(bars, 1+3*len(bars)/room), room, 0.001, spell)
	return c, duration(durations[len(durations)/2])
}

func trigger(r *request) (reply, error) {
	execution, err := r.Trigger(r.ctx, r.caller, r.id, nil)
	return done(executionPath(execution.ID), "", err)
}

func setStatus(action scheduling.Action) route {
	return post("/schedules/:id/"+string(action), func(r *request) (reply, error) {
		changed, err := r.SetStatus(r.ctx, r.caller, r.id, action, scheduling.Precondition{}, nil)
		return outcome{Notice: pastTense(action) + " " + changed.Name}, err
	})
}

func deleteSchedule(r *request) (reply, error) {
	return done("/schedules", "Schedule deleted", r.DeleteSchedule(r.ctx, r.caller, r.id, scheduling.Precondition{}))
}
