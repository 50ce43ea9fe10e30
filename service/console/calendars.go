package console

import (
	"qsched/service/calendarfile"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func listCalendars(r *request) (reply, error) {
	found, err := r.Calendars(r.ctx, r.caller, r.paging())
	return page{template: "calendars", Title: "Calendars", Data: found}, err
}

func newCalendar(r *request) (reply, error) {
	return page{template: "calendar", Title: "New calendar", Data: formPage[scheduling.CalendarView]{}}, r.caller.Require(schedule.Editor)
}

func editCalendar(r *request) (reply, error) {
	found, err := r.Calendar(r.ctx, r.caller, r.name)
	return page{template: "calendar", Title: found.Name, Data: formPage[scheduling.CalendarView]{&found, form{valuesOf(found)}}}, err
}

func saveCalendar(r *request) (_ reply, err error) {
	body := r.form.object("name", "description", "ical")
	body["dates"] = schedule.JSON(calendarfile.SplitDates(r.form.get("dates")))
	var saved scheduling.CalendarView
	if r.name == "" {
		saved, err = r.CreateCalendar(r.ctx, r.caller, body.json())
	} else {
		saved, err = r.EditCalendar(r.ctx, r.caller, r.name, scheduling.Edit{Body: body.json(), Precondition: r.precondition()})
	}
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Calendar(r.ctx, r.caller, r.name)
		return overtaken(present.Tag(), "", err)
	}
	return done("/calendars", "Saved "+saved.Name+", with "+counted(len(saved.Dates), "date"), err)
}

func deleteCalendar(r *request) (reply, error) {
	return done("/calendars", "Calendar deleted", r.DeleteCalendar(r.ctx, r.caller, r.name, scheduling.Precondition{}))
}
