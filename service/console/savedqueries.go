package console

import (
	"cmp"
	"maps"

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

func newSavedQuery(r *request) (reply, error) {
	engine := append(r.DefaultEngines(r.caller), schedule.Trino)[0]
	data := formPage[scheduling.SavedQueryView]{Form: form{values{"engineType": {string(engine)}}}}
	return page{template: "saved-query", Title: "New saved query", Data: data}, r.caller.Require(schedule.Editor)
}

func editSavedQuery(r *request) (reply, error) {
	found, err := r.SavedQuery(r.ctx, r.caller, r.id)
	v := valuesOf(found)
	v.addParameters(found.Parameters)
	return page{template: "saved-query", Title: found.Name, Data: formPage[scheduling.SavedQueryView]{&found, form{v}}}, err
}

func saveSavedQuery(r *request) (reply, error) {
	var bad schedule.FieldErrors
	body := r.form.statement(&bad)
	maps.Copy(body, r.form.object("name", "description"))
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
