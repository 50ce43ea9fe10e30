package scheduling

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"qsched/service/calendarfile"
	"qsched/service/input"
	"qsched/service/schedule"
)

// CalendarDraft is a calendar as people write it. The dates of an iCalendar file are added to Dates, and read back there.
type CalendarDraft struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Dates       []string `json:"dates,omitzero"`
	ICalendar   string   `json:"ical,omitempty"`
}

// CalendarFacts are the fields of a calendar that cannot be set.
type CalendarFacts struct {
	Owner schedule.UserID `json:"owner"`
	Stamps
}

// CalendarView is a calendar as callers see it.
type CalendarView struct {
	CalendarDraft
	CalendarFacts
}

// Tag changes with every edit.
func (v CalendarView) Tag() int { return tagOf(v.Stamps) }

func viewCalendar(c *schedule.Calendar) CalendarView {
	return CalendarView{
		CalendarDraft{Name: c.Name, Description: c.Description, Dates: append([]string{}, c.Dates...)},
		CalendarFacts{Owner: c.Owner, Stamps: Stamps{Time(c.CreatedAt), Time(c.UpdatedAt)}},
	}
}

// CalendarFromFile returns the body that saves an iCalendar file under a name.
func CalendarFromFile(name string, file []byte) []byte {
	return encode(CalendarDraft{Name: name, ICalendar: string(file)})
}

// CreateCalendar saves a list of dates on which schedules can be told not to run.
func (s *Service) CreateCalendar(ctx context.Context, caller schedule.Caller, body []byte) (view CalendarView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		calendar := &schedule.Calendar{Tenant: caller.Tenant, Owner: caller.User.ID, CreatedAt: c.Now}
		if err := c.applyCalendarEdit(calendar, Edit{Body: body}); err != nil {
			return err
		}
		view = viewCalendar(calendar)
		return c.tx.AddCalendar(ctx, calendar)
	})
	return view, err
}

// EditCalendar replaces or patches a calendar. Its schedules follow it from their next slot.
func (s *Service) EditCalendar(ctx context.Context, caller schedule.Caller, name string, edit Edit) (view CalendarView, err error) {
	err = s.changeCalendar(ctx, caller, name, edit.Precondition, func(c *change, calendar *schedule.Calendar) error {
		dates := calendar.Dates
		if err := c.applyCalendarEdit(calendar, edit); err != nil {
			return err
		}
		if !slices.Equal(dates, calendar.Dates) {
			if err := c.mayChangeDates(calendar); err != nil {
				return err
			}
		}
		view = viewCalendar(calendar)
		return c.tx.UpdateCalendar(ctx, calendar)
	})
	return view, err
}

// mayChangeDates refuses an editor whose calendar a colleague's schedule uses.
func (c *change) mayChangeDates(calendar *schedule.Calendar) error {
	others, err := c.tx.OthersOnCalendar(c.ctx, calendar, c.caller.User.ID, 1)
	if err != nil || len(others) == 0 {
		return err
	}
	return c.mayChangeThrough(others[0], "calendar")
}

// DeleteCalendar removes a calendar that no schedule uses.
func (s *Service) DeleteCalendar(ctx context.Context, caller schedule.Caller, name string, when Precondition) error {
	return s.changeCalendar(ctx, caller, name, when, func(c *change, _ *schedule.Calendar) error {
		return c.tx.DeleteCalendar(ctx, caller.Tenant, name)
	})
}

func (s *Service) changeCalendar(ctx context.Context, caller schedule.Caller, name string, when Precondition, decide func(*change, *schedule.Calendar) error) error {
	return s.change(ctx, caller, schedule.Editor, func(c *change) error {
		if err := c.tx.HoldCalendar(ctx, caller.Tenant, name); err != nil {
			return err
		}
		calendar, err := s.within(c.tx).calendarNamed(ctx, caller.Tenant, name)
		if err != nil {
			return err
		}
		if err := cmp.Or(mayChange(c.caller, calendar.Owner, "calendar"), when.checkTag(viewCalendar(calendar).Tag())); err != nil {
			return err
		}
		return decide(c, calendar)
	})
}

func (c *change) applyCalendarEdit(calendar *schedule.Calendar, edit Edit) error {
	var bad schedule.FieldErrors
	draft, err := decodeEdit[CalendarFacts](edit.Body, patchBase(edit, viewCalendar(calendar).CalendarDraft), &bad)
	if err != nil {
		return err
	}
	calendar.Name = readPathName(&bad, draft.Name, calendar.Name)
	calendar.Description = input.Text(&bad, "description", draft.Description, maxDescription)
	calendar.UpdatedAt = c.stampAfter(calendar.UpdatedAt)

	var dates []string
	if draft.ICalendar != "" {
		if dates, err = calendarfile.ParseICalendar([]byte(draft.ICalendar), c.Now); err != nil {
			bad.Addf("ical", "%v", err)
		}
	} else if draft.Dates == nil && !bad.Has("ical") {
		bad.Addf("dates", "it is required, unless ical holds an iCalendar file")
	}
	var faults input.Faults
	for _, text := range draft.Dates {
		if strings.TrimSpace(text) == "" {
			continue
		}
		date, err := calendarfile.ParseDate(text)
		if dates = append(dates, date); err != nil {
			faults.Addf("%v", err)
		}
	}
	faults.Blame(&bad, "dates", "")
	slices.Sort(dates)
	if calendar.Dates = slices.Compact(dates); len(calendar.Dates) > calendarfile.MaxDates {
		bad.Addf("dates", "there are %d, and the most is %d; leave out the distant ones", len(calendar.Dates), calendarfile.MaxDates)
	}
	return bad.As(schedule.Invalid)
}

// Calendar returns one calendar.
func (s *Service) Calendar(ctx context.Context, caller schedule.Caller, name string) (CalendarView, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return CalendarView{}, err
	}
	calendar, err := s.calendarNamed(ctx, caller.Tenant, name)
	if err != nil {
		return CalendarView{}, err
	}
	return viewCalendar(calendar), nil
}

// Calendars lists the tenant's calendars by name.
func (s *Service) Calendars(ctx context.Context, caller schedule.Caller, paging Paging) (Page[CalendarView], error) {
	var bad schedule.FieldErrors
	size, after := paging.read(&bad)
	if err := mayList(caller, bad); err != nil {
		return Page[CalendarView]{}, err
	}
	calendars, err := s.Store.Calendars(ctx, caller.Tenant, after, size+1)
	return pageOf(calendars, size, func(c *schedule.Calendar) string { return c.Name }, viewCalendar), err
}
