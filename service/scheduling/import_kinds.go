package scheduling

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/sqltext"
	"qsched/service/workflow"
)

// shelves holds all that a tenant's schedules share.
type shelves struct {
	savedQueries *shelf[schedule.SavedQuery]
	workflows    *shelf[schedule.Workflow]
	calendars    *shelf[schedule.Calendar]
}

func newShelves() shelves {
	return shelves{
		savedQueries: newShelf(savedQueryKind{}, manifest.SavedQueries, "saved query"),
		workflows:    newShelf(workflowKind{}, manifest.Workflows, "workflow"),
		calendars:    newShelf(calendarKind{}, manifest.Calendars, "calendar"),
	}
}

func (s shelves) all() []anyShelf { return []anyShelf{s.savedQueries, s.workflows, s.calendars} }

type savedQueryKind struct{}

func (savedQueryKind) Key(name string) string { return nameKey(name) }

func (savedQueryKind) Page(ctx context.Context, store schedule.Store, tenant schedule.TenantID, after string, size int) ([]*schedule.SavedQuery, error) {
	return store.SavedQueries(ctx, tenant, "", after, size)
}

func (savedQueryKind) Facts(q *schedule.SavedQuery) sharedFacts {
	return sharedFacts{name: q.Name, owner: q.Owner, identity: q.ID.String(), version: int64(q.Revision)}
}

func (savedQueryKind) File(q *schedule.SavedQuery) ([]byte, error) {
	return encodeLegibly(viewSavedQuery(q).SavedQueryDraft), nil
}

func (savedQueryKind) Revise(p *planner, stored *schedule.SavedQuery, item manifest.Item) (*schedule.SavedQuery, error) {
	body := recaseMember(input.Recase[SavedQueryDraft](item.JSON), "parameters", input.Recase[map[string]typedValue])
	revised, err := p.service.reviseSavedQuery(p.change, input.Or(stored, p.service.blankSavedQuery(p.change)), Edit{Body: body})
	if err == nil && stored != nil && bytes.Equal(encode(viewSavedQuery(stored).SavedQueryDraft), encode(viewSavedQuery(revised).SavedQueryDraft)) {
		return stored, nil
	}
	return revised, err
}

func (s *Service) blankSavedQuery(c *change) schedule.SavedQuery {
	return schedule.SavedQuery{ID: schedule.NewID(), Tenant: c.caller.Tenant, Owner: c.caller.User.ID, Engine: s.defaultEngine(c.caller.Tenant), CreatedAt: c.Now}
}

func (savedQueryKind) Followed(stored, revised *schedule.SavedQuery) *sharedEdit {
	if stored.SQL == revised.SQL && maps.Equal(stored.Parameters, revised.Parameters) {
		return nil
	}
	return new(savedQueryEdit(revised))
}

func (savedQueryKind) Users(c *change, q *schedule.SavedQuery) schedules {
	return everySchedule(c.ctx, c.tx, q.Tenant, schedule.Filter{SavedQuery: q.ID})
}

func (savedQueryKind) Lock(c *change, q *schedule.SavedQuery, toChange bool) (*schedule.SavedQuery, error) {
	if toChange {
		return c.tx.LockSavedQuery(c.ctx, q.Tenant, q.ID)
	}
	return c.tx.SavedQuery(c.ctx, q.Tenant, q.ID)
}

func (savedQueryKind) Write(c *change, _, q *schedule.SavedQuery) error {
	return c.tx.SaveSavedQuery(c.ctx, q)
}

func (savedQueryKind) Delete(c *change, q *schedule.SavedQuery) error {
	return c.tx.DeleteSavedQuery(c.ctx, q.Tenant, q.ID)
}

type workflowKind struct{}

func (workflowKind) Key(name string) string { return nameKey(name) }

func (workflowKind) Page(ctx context.Context, store schedule.Store, tenant schedule.TenantID, after string, size int) ([]*schedule.Workflow, error) {
	return store.Workflows(ctx, tenant, "", after, size)
}

func (workflowKind) Facts(w *schedule.Workflow) sharedFacts {
	return sharedFacts{name: w.Name, owner: w.Owner, identity: w.ID.String(), version: int64(w.Version)}
}

func (workflowKind) File(w *schedule.Workflow) ([]byte, error) {
	definition, err := definitionOf(w)
	if err != nil {
		return nil, err
	}
	draft := workflowDraftOf(w, definition)
	for step := range definition.All() {
		makePortable(step)
	}
	draft.Steps = encodeLegibly(definition.Steps)
	return encodeLegibly(draft), nil
}

// makePortable hides a step's secrets, and leaves out what follows from its SQL and data source.
func makePortable(step *workflow.Step) {
	for name := range step.SecretHeaders {
		step.SecretHeaders[name] = hiddenSecret
	}
	if step.SQL == "" {
		return
	}
	parsed, err := sqltext.Parse(sqltext.Dialect(step.EngineType), step.SQL)
	if err == nil && parsed.UnknownVerb() == "" && parsed.Writes() == (step.Access == string(schedule.Write)) {
		step.Access = ""
	}
	if step.DataSource != "" {
		step.EngineType = ""
	}
}

func (workflowKind) Revise(p *planner, stored *schedule.Workflow, item manifest.Item) (*schedule.Workflow, error) {
	body := recaseMember(input.Recase[WorkflowDraft](item.JSON), "steps", input.Recase[[]workflow.Step])
	revised, err := p.service.reviseWorkflow(p.change, input.Or(stored, p.blankWorkflow()), Edit{Body: body})
	if err == nil && stored != nil && sameWorkflow(stored, revised) {
		return stored, nil
	}
	return revised, err
}

func (workflowKind) Followed(_, revised *schedule.Workflow) *sharedEdit {
	return new(workflowEdit(revised))
}

func (workflowKind) Users(c *change, w *schedule.Workflow) schedules {
	return everySchedule(c.ctx, c.tx, w.Tenant, schedule.Filter{Workflow: w.ID})
}

func (workflowKind) Lock(c *change, w *schedule.Workflow, toChange bool) (*schedule.Workflow, error) {
	if toChange {
		return c.tx.LockWorkflow(c.ctx, w.Tenant, w.Name)
	}
	return c.tx.Workflow(c.ctx, w.Tenant, w.Name, schedule.WorkflowChoice{})
}

func (workflowKind) Write(c *change, _, w *schedule.Workflow) error {
	return c.tx.SaveWorkflow(c.ctx, w)
}

func (workflowKind) Delete(c *change, w *schedule.Workflow) error {
	return c.tx.DeleteWorkflow(c.ctx, w.Tenant, w.ID)
}

type calendarKind struct{}

func (calendarKind) Key(name string) string { return strings.TrimSpace(name) }

func (calendarKind) Page(ctx context.Context, store schedule.Store, tenant schedule.TenantID, after string, size int) ([]*schedule.Calendar, error) {
	return store.Calendars(ctx, tenant, after, size)
}

func (calendarKind) Facts(c *schedule.Calendar) sharedFacts {
	return sharedFacts{name: c.Name, owner: c.Owner, identity: fmt.Sprint(c.Name, "/", c.CreatedAt.UnixMicro()), version: c.UpdatedAt.UnixMicro()}
}

func (calendarKind) File(c *schedule.Calendar) ([]byte, error) {
	return encodeLegibly(viewCalendar(c).CalendarDraft), nil
}

func (calendarKind) Revise(p *planner, stored *schedule.Calendar, item manifest.Item) (*schedule.Calendar, error) {
	revised := input.Or(stored, schedule.Calendar{Tenant: p.tenant.ID, Owner: p.change.caller.User.ID, CreatedAt: p.Now})
	switch err := p.applyCalendarEdit(&revised, Edit{Body: input.Recase[CalendarDraft](item.JSON)}); {
	case err != nil || stored == nil:
		return &revised, err
	case !slices.Equal(stored.Dates, revised.Dates):
		return &revised, p.mayChangeDates(stored)
	case stored.Description != revised.Description:
		return &revised, nil
	default:
		return stored, nil
	}
}

// Followed returns nothing, as schedules read their calendars afresh.
func (calendarKind) Followed(_, _ *schedule.Calendar) *sharedEdit { return nil }

func (calendarKind) Users(c *change, calendar *schedule.Calendar) schedules {
	const nobody = ""
	return every(math.MaxInt32, func(string) ([]*schedule.Schedule, error) {
		return c.tx.OthersOnCalendar(c.ctx, calendar, nobody, math.MaxInt32)
	}, func(s *schedule.Schedule) string { return s.Name })
}

func (calendarKind) Lock(c *change, calendar *schedule.Calendar, _ bool) (*schedule.Calendar, error) {
	return c.tx.Calendar(c.ctx, calendar.Tenant, calendar.Name)
}

func (calendarKind) Write(c *change, stored, calendar *schedule.Calendar) error {
	if stored == nil {
		return c.tx.AddCalendar(c.ctx, calendar)
	}
	return c.tx.UpdateCalendar(c.ctx, calendar)
}

func (calendarKind) Delete(c *change, calendar *schedule.Calendar) error {
	return c.tx.DeleteCalendar(c.ctx, calendar.Tenant, calendar.Name)
}

// recaseMember is for a field that its draft keeps as JSON, where [input.Recase] does not look.
func recaseMember(object []byte, name string, recase func([]byte) json.RawMessage) []byte {
	member := gjson.GetBytes(object, name)
	if !member.Exists() {
		return object
	}
	return slices.Concat(object[:member.Index], recase([]byte(member.Raw)), object[member.Index+len(member.Raw):])
}
