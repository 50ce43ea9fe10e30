package console

import (
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

type scheduleList struct {
	Rows       []scheduleRow
	NextCursor *string
	Filtered   bool
}

type scheduleRow struct {
	scheduling.ScheduleView
	Timing   string
	Outcomes []scheduling.RecentOutcome
}

// failingFilter is offered among the statuses, though it is not one.
const failingFilter = "failing"

func scheduleSearch(param func(name string) string) scheduling.ScheduleSearch {
	search := scheduling.ScheduleSearch{Status: input.List(param("status")), Text: param("q"), Owner: param("owner")}
	if strings.EqualFold(param("status"), failingFilter) {
		search.Status, search.Failing = "", true
	}
	return search
}

func listSchedules(r *request) (reply, error) {
	search := scheduleSearch(r.param)
	found, err := r.Schedules(r.ctx, r.caller, search, r.paging())
	if err != nil {
		return nil, err
	}
	outcomes, err := r.RecentOutcomes(r.ctx, r.caller, slice.Map(found.Items, func(s scheduling.ScheduleView) uuid.UUID { return s.ID }))
	rows := slice.Map(found.Items, func(s scheduling.ScheduleView) scheduleRow {
		return scheduleRow{s, r.InWords(r.ctx, s.TimingDraft), outcomes[s.ID]}
	})
	data := scheduleList{rows, found.NextCursor, search != scheduling.ScheduleSearch{}}
	return page{template: "schedules", Title: "Schedules", Live: true, Data: data}, err
}

func changeMany(r *request) (reply, error) {
	body := r.form.object("action")
	if r.form.get("all") == "true" {
		body["filter"] = schedule.JSON(scheduleSearch(r.form.get))
	} else {
		body["ids"] = schedule.JSON(r.form["ids"])
	}
	changed, err := r.Bulk(r.ctx, r.caller, body.json())
	return outcome{Notice: pastTense(changed.Action) + " " + counted(changed.Count, "schedule")}, err
}

func pastTense(action scheduling.Action) string { return capital(string(action)) + "d" }
