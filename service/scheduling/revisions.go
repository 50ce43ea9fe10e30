package scheduling

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Authorship says who made a revision, when, and which fields it changed.
type Authorship struct {
	Revision      int             `json:"revision"`
	ChangedBy     schedule.UserID `json:"changedBy"`
	ChangedAt     Time            `json:"changedAt"`
	ChangedFields []string        `json:"changedFields"`
}

// RevisionView is one version of a schedule.
type RevisionView struct {
	Authorship
	Schedule Draft `json:"schedule"`
}

// Revisions lists a schedule's revisions, newest first.
func (s *Service) Revisions(ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging) (Page[RevisionView], error) {
	var bad schedule.FieldErrors
	size, before := paging.readDescending(&bad)
	if _, err := s.readSchedule(ctx, caller, id); err != nil || len(bad) > 0 {
		return Page[RevisionView]{}, cmp.Or(err, bad.As(schedule.Invalid))
	}
	revisions, err := s.Store.Revisions(ctx, caller.Tenant, id, before, size+1)
	views := make([]RevisionView, len(revisions))
	for i, r := range revisions {
		views[i] = RevisionView{Authorship{Revision: r.Number, ChangedBy: r.ChangedBy, ChangedAt: Time(r.ChangedAt)}, draftOf(r.Definition)}
		// A schedule's history shows the SQL or the version that ran, even when it followed a saved query or a workflow.
		views[i].Schedule.QueryText = r.Statement.SQL
		if ran := r.Statement.Workflow; ran != nil {
			views[i].Schedule.WorkflowVersion = new(ran.Version)
		}
	}
	return pageOfRevisions(views, size, func(v *RevisionView) (*Authorship, []byte) { return &v.Authorship, encode(v.Schedule) }), err
}

// pageOfRevisions fills in what each revision changed, from the one that follows it in the list.
func pageOfRevisions[View any](views []View, size int, parts func(*View) (*Authorship, []byte)) Page[View] {
	var older []byte
	for i := range slices.Backward(views) {
		authorship, content := parts(&views[i])
		authorship.ChangedFields, older = changedFields(older, content), content
	}
	return pageOf(views, size, func(v View) string {
		authorship, _ := parts(&v)
		return strconv.Itoa(authorship.Revision)
	}, func(v View) View { return v })
}

// changedFields compares two JSON objects. A first revision changes nothing.
func changedFields(older, newer []byte) []string {
	changed := []string{}
	if older == nil {
		return changed
	}
	was := maps.Collect(input.Members(older))
	for name, value := range input.Members(newer) {
		if !bytes.Equal(was[name], value) {
			changed = append(changed, name)
		}
		delete(was, name)
	}
	return append(changed, slices.Sorted(maps.Keys(was))...)
}
