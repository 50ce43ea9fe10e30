package console

import (
	"cmp"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func savedQueryPath(id uuid.UUID) string { return "/saved-queries/" + id.String() }

func listSavedQueries(r *request) (reply, error) {
	found, err := r.SavedQueries(r.ctx, r.caller, r.param("q"), r.paging())
	return page{template: "saved-queries", Title: "Saved queries", Data: found}, err
}

// formPage is the editor of something small. Saved is nil until it has been.
type formPage[View any] struct {
	Saved *View
	Form  form
}

type savedQueryPage struct {
	formPage[scheduling.SavedQueryView]
	// Sources are those that it can be tested on, besides its engine's default.
	Sources []choice
}

func (r *request) savedQueryEditor(title string, saved *scheduling.SavedQueryView, v values) (reply, error) {
	sources, err := r.sourceChoices()
	data := savedQueryPage{formPage[scheduling.SavedQueryView]{saved, form{v}}, sources}
	return page{template: "saved-query", Title: title, Data: data}, err
}

func newSavedQuery(r *request) (reply, error) {
	if err := r.caller.Require(schedule.Editor); err != nil {
		return nil, err
	}
	engine := append(r.DefaultEngines(r.caller), schedule.Trino)[0]
	return r.savedQueryEditor("New saved query", nil, values{"engineType": {string(engine)}})
}

func editSavedQuery(r *request) (reply, error) {
	found, err := r.SavedQuery(r.ctx, r.caller, r.id)
	if err != nil {
		return nil, err
	}
	v := valuesOf(found)
	v.addParameters(found.Parameters)
	return r.savedQueryEditor(found.Name, &found, v)
}

func saveSavedQuery(r *request) (reply, error) {
	var bad schedule.FieldErrors
	body := r.form.object("name", "description", "queryText", "engineType")
	body.nest("parameters", r.form.parameters(&bad))
	if err := cmp.Or(r.caller.Require(schedule.Editor), bad.As(schedule.Invalid)); err != nil {
		return nil, err
	}
	if r.id == uuid.Nil {
		saved, err := r.CreateSavedQuery(r.ctx, r.caller, body.json())
		return done(savedQueryPath(saved.ID), "Saved "+saved.Name, err)
	}
	saved, err := r.EditSavedQuery(r.ctx, r.caller, r.id, scheduling.Edit{Body: body.json(), Precondition: r.precondition()})
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.SavedQuery(r.ctx, r.caller, r.id)
		return overtaken(present.Revision, savedQueryPath(r.id)+"/revisions", err)
	}
	return done(savedQueryPath(r.id), "Saved "+saved.Name, err)
}

func deleteSavedQuery(r *request) (reply, error) {
	return done("/saved-queries", "Saved query deleted", r.DeleteSavedQuery(r.ctx, r.caller, r.id, scheduling.Precondition{}))
}

// historyPage is the revisions of something that has no other tabs.
type historyPage struct {
	Parent    link
	Revisions revisionList
}

func showSavedQueryRevisions(r *request) (reply, error) {
	found, err := r.SavedQuery(r.ctx, r.caller, r.id)
	if err != nil {
		return nil, err
	}
	revisions, err := listRevisions(r,
		func(paging scheduling.Paging) (scheduling.Page[scheduling.SavedQueryRevision], error) {
			return r.SavedQueryRevisions(r.ctx, r.caller, r.id, paging)
		},
		func(v scheduling.SavedQueryRevision) (scheduling.Authorship, scheduling.SavedQueryDraft) {
			return v.Authorship, v.SavedQuery
		})
	data := historyPage{link{Label: found.Name, URL: savedQueryPath(r.id)}, revisions}
	return page{template: "history", Title: "Revisions of " + found.Name, Data: data}, err
}
