package scheduling

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// SavedQueryDraft is a saved query as people write it.
type SavedQueryDraft struct {
	Name        string     `json:"name"`
	Description string     `json:"description,omitempty"`
	QueryText   string     `json:"queryText"`
	EngineType  string     `json:"engineType"`
	Parameters  Parameters `json:"parameters,omitempty"`
}

// SavedQueryFacts are the fields of a saved query that cannot be set.
type SavedQueryFacts struct {
	ID       uuid.UUID       `json:"id"`
	Owner    schedule.UserID `json:"owner"`
	Revision int             `json:"revision"`
	Stamps
}

// SavedQueryView is a saved query as callers see it.
type SavedQueryView struct {
	SavedQueryFacts
	SavedQueryDraft
}

func viewSavedQuery(q *schedule.SavedQuery) SavedQueryView {
	return SavedQueryView{
		SavedQueryFacts{ID: q.ID, Owner: q.Owner, Revision: q.Revision, Stamps: Stamps{Time(q.CreatedAt), Time(q.UpdatedAt)}},
		SavedQueryDraft{Name: q.Name, Description: q.Description, QueryText: q.SQL, EngineType: string(q.Engine), Parameters: parametersOf(q.Parameters)},
	}
}

// CreateSavedQuery saves a statement for schedules to share.
func (s *Service) CreateSavedQuery(ctx context.Context, caller schedule.Caller, body []byte) (view SavedQueryView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		query, err := s.reviseSavedQuery(c, s.blankSavedQuery(c), Edit{Body: body})
		if err != nil {
			return err
		}
		view = viewSavedQuery(query)
		return c.tx.SaveSavedQuery(ctx, query)
	})
	return view, err
}

func (s *Service) blankSavedQuery(c *change) schedule.SavedQuery {
	return schedule.SavedQuery{ID: schedule.NewID(), Tenant: c.caller.Tenant, Owner: c.caller.User.ID, Engine: s.defaultEngine(c.caller.Tenant), CreatedAt: c.Now}
}

func (s *Service) reviseSavedQuery(c *change, query schedule.SavedQuery, edit Edit) (*schedule.SavedQuery, error) {
	b := s.builderFor(c)
	var base func(*SavedQueryDraft) (SavedQueryDraft, []string)
	if edit.Patch {
		base = func(patch *SavedQueryDraft) (SavedQueryDraft, []string) {
			present := viewSavedQuery(&query).SavedQueryDraft
			present.Parameters.spellAs(patch.Parameters)
			return present, nil
		}
	}
	draft, err := decodeEdit[SavedQueryFacts](edit.Body, base, &b.bad)
	if err != nil {
		return nil, err
	}
	query.Name = requiredName(&b.bad, draft.Name)
	query.Description = input.Text(&b.bad, "description", draft.Description, maxDescription)
	query.Engine = input.Choice(&b.bad, "engineType", draft.EngineType, query.Engine, schedule.EngineTypes...)
	query.SQL, query.Parameters = draft.QueryText, draft.Parameters.values(&b.bad, nil, time.UTC, true)
	if parsed := b.parseSQL("queryText", query.SQL, query.Engine, query.Parameters); parsed != nil {
		b.checkNames("queryText", schedule.Statement{Names: parsed.Names(), Parameters: query.Parameters})
		// It has no access by which to insist on a word, so only a near miss is refused.
		if word := parsed.UnknownVerb(); word != "" && input.DidYouMean(word, sqltext.Verbs) != "" {
			b.bad.Addf("queryText", "%s", unknownVerb(word))
		}
	}
	query.Revision++
	query.UpdatedAt, query.UpdatedBy = c.Now, c.caller.User.ID
	return &query, b.err()
}

// EditSavedQuery replaces or patches a saved query, and with it every schedule that runs it.
func (s *Service) EditSavedQuery(ctx context.Context, caller schedule.Caller, id uuid.UUID, edit Edit) (view SavedQueryView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		old, err := c.lockSavedQuery(id, edit.Precondition)
		if err != nil {
			return err
		}
		query, err := s.reviseSavedQuery(c, *old, edit)
		if err != nil {
			return err
		}
		if view = viewSavedQuery(old); bytes.Equal(encode(view.SavedQueryDraft), encode(viewSavedQuery(query).SavedQueryDraft)) {
			return nil
		}
		view = viewSavedQuery(query)
		if err := c.tx.SaveSavedQuery(ctx, query); err != nil || query.SQL == old.SQL && maps.Equal(query.Parameters, old.Parameters) {
			return err
		}
		return s.reviseFollowers(c, savedQueryEdit(query))
	})
	return view, err
}

func (c *change) lockSavedQuery(id uuid.UUID, when Precondition) (*schedule.SavedQuery, error) {
	query, err := c.tx.LockSavedQuery(c.ctx, c.caller.Tenant, id)
	if err != nil {
		return nil, err
	}
	return query, cmp.Or(mayChange(c.caller, query.Owner, "saved query"), when.check(query.Revision))
}

// savedQueryEdit is what gives the schedules that run a saved query its new SQL.
func savedQueryEdit(query *schedule.SavedQuery) sharedEdit {
	parsed := parsedSQL{}
	return sharedEdit{
		kind: "saved query", field: "queryText", users: schedule.Filter{SavedQuery: query.ID},
		follows:     func(s schedule.Statement) bool { return s.SavedQuery == query.ID },
		supply:      func(b *builder) { b.saved, b.parsed = query, parsed },
		copiedBytes: len(query.SQL) + len(encode(parametersOf(query.Parameters))),
	}
}

// DeleteSavedQuery removes a saved query that no schedule runs.
func (s *Service) DeleteSavedQuery(ctx context.Context, caller schedule.Caller, id uuid.UUID, when Precondition) error {
	return s.change(ctx, caller, schedule.Editor, func(c *change) error {
		if _, err := c.lockSavedQuery(id, when); err != nil {
			return err
		}
		return c.tx.DeleteSavedQuery(ctx, caller.Tenant, id)
	})
}

// SavedQuery returns one saved query.
func (s *Service) SavedQuery(ctx context.Context, caller schedule.Caller, id uuid.UUID) (SavedQueryView, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return SavedQueryView{}, err
	}
	query, err := s.Store.SavedQuery(ctx, caller.Tenant, id)
	if err != nil {
		return SavedQueryView{}, err
	}
	return viewSavedQuery(query), nil
}

// SavedQueries lists, by name, the saved queries whose names hold the text.
func (s *Service) SavedQueries(ctx context.Context, caller schedule.Caller, text string, paging Paging) (Page[SavedQueryView], error) {
	var bad schedule.FieldErrors
	size, after := paging.read(&bad)
	text = input.Line(&bad, "q", text, maxName)
	if err := mayList(caller, bad); err != nil {
		return Page[SavedQueryView]{}, err
	}
	queries, err := s.Store.SavedQueries(ctx, caller.Tenant, text, after, size+1)
	return pageOf(queries, size, func(q *schedule.SavedQuery) string { return q.Name }, viewSavedQuery), err
}

// SavedQueryRevision is one version of a saved query.
type SavedQueryRevision struct {
	Authorship
	SavedQuery SavedQueryDraft `json:"savedQuery"`
}

// SavedQueryRevisions lists a saved query's revisions, newest first.
func (s *Service) SavedQueryRevisions(ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging) (Page[SavedQueryRevision], error) {
	var bad schedule.FieldErrors
	size, before := paging.readDescending(&bad)
	if _, err := s.SavedQuery(ctx, caller, id); err != nil || len(bad) > 0 {
		return Page[SavedQueryRevision]{}, cmp.Or(err, bad.As(schedule.Invalid))
	}
	revisions, err := s.Store.SavedQueryRevisions(ctx, caller.Tenant, id, before, size+1)
	views := make([]SavedQueryRevision, len(revisions))
	for i, q := range revisions {
		views[i] = SavedQueryRevision{Authorship{Revision: q.Revision, ChangedBy: q.UpdatedBy, ChangedAt: Time(q.UpdatedAt)}, viewSavedQuery(q).SavedQueryDraft}
	}
	return pageOfRevisions(views, size, func(v *SavedQueryRevision) (*Authorship, []byte) { return &v.Authorship, encode(v.SavedQuery) }), err
}
