package console

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

type editorPage struct {
	// ID is nil for a new schedule.
	ID                                          *uuid.UUID
	Form                                        form
	Sources, SavedQueries, Workflows, Calendars []choice
	// OwnerHasNoAddress is known only of the viewer's own schedules.
	OwnerHasNoAddress bool
}

func newSchedule(r *request) (reply, error) {
	if err := r.caller.Require(schedule.Editor); err != nil {
		return nil, err
	}
	v := values{"scheduleType": {"CRON"}, "cronExpression": {"0 9 * * *"}, "interval": {"15"}, "unit": {"60"}, "storeResults": {"true"}, "notifyOnFailure": {"true"}}
	for runs, name := range map[string]string{"saved": "savedQueryId", "workflow": "workflowName"} {
		if chosen := r.param(name); chosen != "" {
			v.set("runs", runs)
			v.set(name, chosen)
		}
	}
	if engine := schedule.EngineType(r.param("engineType")); slices.Contains(r.DefaultEngines(r.caller), engine) {
		v.set("source", enginePrefix+string(engine))
	}
	return r.editor("New schedule", editorPage{Form: form{v}})
}

func editSchedule(r *request) (reply, error) {
	found, err := r.ScheduleToEdit(r.ctx, r.caller, r.id)
	if err != nil {
		return nil, err
	}
	return r.editor("Edit "+found.Name, editorPage{ID: &r.id, Form: form{scheduleValues(found)}})
}

func (r *request) editor(title string, data editorPage) (reply, error) {
	sources, sourcesErr := r.sourceChoices()
	queries, queriesErr := r.SavedQueries(r.ctx, r.caller, "", allChoices)
	calendars, calendarsErr := r.Calendars(r.ctx, r.caller, allChoices)
	workflows, workflowsErr := r.Workflows(r.ctx, r.caller, "", allChoices)
	defaults := slice.Map(r.DefaultEngines(r.caller), func(e schedule.EngineType) choice { return choice{enginePrefix + string(e), engineName(e)} })
	data.OwnerHasNoAddress = r.caller.User.Email == "" && (data.ID == nil || data.Form.Value("owner") == string(r.caller.User.ID))
	data.Sources = slices.Concat(defaults, sources)
	data.Workflows = slice.Map(workflows.Items, func(w scheduling.WorkflowView) choice { return choice{w.Name, w.Name} })
	data.SavedQueries = slice.Map(queries.Items, func(q scheduling.SavedQueryView) choice { return choice{q.ID.String(), q.Name} })
	data.Calendars = slice.Map(calendars.Items, func(c scheduling.CalendarView) choice { return choice{c.Name, c.Name} })
	return page{template: "editor", Title: title, Data: data}, cmp.Or(sourcesErr, queriesErr, calendarsErr, workflowsErr)
}

var engineNames = map[schedule.EngineType]string{schedule.Trino: "Trino", schedule.DuckDB: "DuckDB", schedule.Postgres: "PostgreSQL", schedule.MySQL: "MySQL"}

func engineName(engine any) string {
	return cmp.Or(engineNames[schedule.EngineType(text(engine))], words(engine))
}

func (r *request) sourceChoices() ([]choice, error) {
	sources, err := r.Sources(r.ctx, r.caller, allChoices)
	return slice.Map(sources.Items, func(s scheduling.SourceView) choice {
		return choice{sourcePrefix + s.Name, s.Name + " (" + engineName(s.EngineType) + ")"}
	}), err
}

func saveSchedule(r *request) (reply, error) {
	var bad schedule.FieldErrors
	body := r.form.schedule(&bad)
	if err := cmp.Or(r.caller.Require(schedule.Editor), bad.As(schedule.Invalid)); err != nil {
		return nil, err
	}
	if r.id == uuid.Nil {
		return scheduleSaved(r.CreateSchedule(r.ctx, r.caller, body.json()))
	}
	was, _ := url.ParseQuery(r.form.get("was")) // whatever is missing from it counts as changed
	patch := schedulePatch(values(was).schedule(&bad), body)
	saved, err := r.EditSchedule(r.ctx, r.caller, r.id, scheduling.Edit{Body: patch.json(), Patch: true, Precondition: r.precondition()})
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Schedule(r.ctx, r.caller, r.id)
		return overtaken(present.Revision, schedulePath(r.id)+"/revisions", err)
	}
	return scheduleSaved(saved, err)
}

func scheduleSaved(saved scheduling.ScheduleView, err error) (reply, error) {
	return withSecrets(outcome{Location: schedulePath(saved.ID), Notice: "Saved " + saved.Name}, saved.Webhooks, err)
}

// withSecrets shows the signing secrets that a save made, as this is the only chance to see them.
func withSecrets(o outcome, webhooks []scheduling.WebhookDraft, err error) (reply, error) {
	if fresh := slices.DeleteFunc(webhooks, func(w scheduling.WebhookDraft) bool { return w.Secret == "" }); err == nil && len(fresh) > 0 {
		o.HTML, err = render("secrets", fresh)
	}
	return o, err
}
