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
)

// shelves holds all that a tenant's schedules share.
type shelves struct {
	savedQueries *shelf[schedule.SavedQuery]
	workflows    *shelf[schedule.Workflow]
	calendars    *shelf[schedule.Calendar]
	versions     workflowKind
}

func newShelves() shelves {
	versions := workflowKind{}
	return shelves{
		versions:     versions,
		savedQueries: newShelf(savedQueryKind{}, manifest.SavedQueries, "saved query"),
		workflows:    newShelf(versions, manifest.Workflows, "workflow"),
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
	return schedule.JSON(viewSavedQuery(q).SavedQueryDraft), nil
}

func (savedQueryKind) Revise(p *planner, stored *schedule.SavedQuery, item manifest.Item) (*schedule.SavedQuery, error) {
	body := recaseMember(input.Recase[SavedQueryDraft](item.JSON), "parameters", input.Recase[map[string]typedValue])
	revised, err := p.service.reviseSavedQuery(p.change, input.Or(stored, p.service.blankSavedQuery(p.change)), Edit{Body: body})
	if err == nil && stored != nil && bytes.Equal(encode(viewSavedQuery(stored).SavedQueryDraft), encode(viewSavedQuery(revised).SavedQueryDraft)) {
		return stored, nil
	}
	return revised, err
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

func (savedQueryKind) Delete(a *applier, q *schedule.SavedQuery) error {
	return a.outer.tx.DeleteSavedQuery(a.outer.ctx, q.Tenant, q.ID)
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
	return schedule.JSON(viewCalendar(c).CalendarDraft), nil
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

func (calendarKind) Lock(c *change, calendar *schedule.Calendar, toChange bool) (*schedule.Calendar, error) {
	if toChange {
		if err := c.tx.HoldCalendar(c.ctx, calendar.Tenant, calendar.Name); err != nil {
			return nil, err
		}
	}
	return c.tx.Calendar(c.ctx, calendar.Tenant, calendar.Name)
}

func (calendarKind) Write(c *change, stored, calendar *schedule.Calendar) error {
	if stored == nil {
		return c.tx.AddCalendar(c.ctx, calendar)
	}
	if !slices.Equal(stored.Dates, calendar.Dates) {
		if err := c.mayChangeDates(stored); err != nil { // a colleague may have taken it up since the plan
			return err
		}
	}
	return c.tx.UpdateCalendar(c.ctx, calendar)
}

func (calendarKind) Delete(a *applier, calendar *schedule.Calendar) error {
	return a.outer.tx.DeleteCalendar(a.outer.ctx, calendar.Tenant, calendar.Name)
}

// recaseMember is for a field that its draft keeps as JSON, where [input.Recase] does not look.
func recaseMember(object []byte, name string, recase func([]byte) json.RawMessage) []byte {
	member := gjson.GetBytes(object, name)
	if !member.Exists() {
		return object
	}
	return slices.Concat(object[:member.Index], recase([]byte(member.Raw)), object[member.Index+len(member.Raw):])
}
