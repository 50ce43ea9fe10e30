package console

import (
	"cmp"
	"fmt"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type sourceList struct {
	scheduling.Page[scheduling.SourceView]
	Defaults []schedule.EngineType
}

func listSources(r *request) (reply, error) {
	found, err := r.Sources(r.ctx, r.caller, r.paging())
	return page{template: "sources", Title: "Data sources", Data: sourceList{found, r.DefaultEngines(r.caller)}}, err
}

func newSource(r *request) (reply, error) {
	return page{template: "source", Title: "New data source", Data: formPage[scheduling.SourceView]{}}, r.caller.Require(schedule.Admin)
}

func editSource(r *request) (reply, error) {
	found, err := r.Source(r.ctx, r.caller, r.name)
	data := formPage[scheduling.SourceView]{&found, form{valuesOf(found)}}
	return page{template: "source", Title: found.Name, Data: data}, cmp.Or(r.caller.Require(schedule.Admin), err)
}

func saveSource(r *request) (_ reply, err error) {
	body := r.form.object("name", "engineType", "url", "maxConcurrency").json()
	var saved scheduling.SourceView
	if r.name == "" {
		saved, err = r.CreateSource(r.ctx, r.caller, body)
	} else {
		saved, err = r.EditSource(r.ctx, r.caller, r.name, scheduling.Edit{Body: body, Precondition: r.precondition()})
	}
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Source(r.ctx, r.caller, r.name)
		return overtaken(present.Tag(), "", err)
	}
	return done("/data-sources", "Saved "+saved.Name, err)
}

func testSource(r *request) (reply, error) {
	trial, err := r.TestSource(r.ctx, r.caller, r.name, nil)
	if trial.Error != nil {
		return outcome{Problem: r.name + " did not answer: " + trial.Error.Message}, err
	}
	return outcome{Notice: fmt.Sprintf("%s answered in %d ms", r.name, trial.DurationMs)}, err
}

func deleteSource(r *request) (reply, error) {
	return done("/data-sources", "Data source deleted", r.DeleteSource(r.ctx, r.caller, r.name, scheduling.Precondition{}))
}
