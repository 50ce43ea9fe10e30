package scheduling

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// CreateSchedule saves a new schedule, without contacting its engine.
func (s *Service) CreateSchedule(ctx context.Context, caller schedule.Caller, body []byte) (ScheduleView, error) {
	if view, err := s.createInGroup(ctx, caller, body); !errors.Is(err, errAlone) {
		return view, err
	}
	var created *schedule.Schedule
	var b *builder
	err := s.change(ctx, caller, schedule.Editor, func(c *change) error {
		b = s.builderFor(c)
		draft, definition, err := b.read(caller, body, nil)
		if err != nil {
			return err
		}
		c.adds.Schedules++
		created = c.Create(caller.Tenant, definition, caller.User.ID, input.Or(draft.Paused, false))
		return nil
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return b.viewSaved(created), nil
}

func (b *builder) read(caller schedule.Caller, body []byte, base func(*Draft) (Draft, []string)) (*Draft, *schedule.Definition, error) {
	draft, err := decodeEdit[ScheduleFacts](body, base, &b.bad)
	if err != nil {
		return nil, nil, err
	}
	owner, err := b.owner(caller, draft.Owner)
	if err != nil {
		return nil, nil, err
	}
	definition, err := b.definition(draft, owner)
	return draft, definition, err
}

// viewSaved is the one reply that shows the signing secrets that the save generated.
func (b *builder) viewSaved(saved *schedule.Schedule) ScheduleView {
	saved.Holidays = b.holidays
	view := viewSchedule(saved)
	for i, webhook := range view.Webhooks {
		view.Webhooks[i].Secret = b.newSecrets[webhook.URL]
	}
	return view
}

// changeSchedule runs a request on one schedule that the caller may change, and returns that as it is left.
func (s *Service) changeSchedule(ctx context.Context, caller schedule.Caller, id uuid.UUID, when Precondition,
	decide func(*change, *schedule.Schedule) error,
) (locked *schedule.Schedule, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) (err error) {
		if locked, err = c.lockAt(id, when); err != nil {
			return err
		}
		return decide(c, locked)
	})
	return locked, err
}

func (c *change) lockAt(id uuid.UUID, when Precondition) (*schedule.Schedule, error) {
	locked, err := c.lock(id)
	if err != nil {
		return nil, err
	}
	return locked, when.check(locked.Revision)
}

// EditSchedule replaces or patches a schedule. An edit that changes nothing makes no revision.
func (s *Service) EditSchedule(ctx context.Context, caller schedule.Caller, id uuid.UUID, edit Edit) (ScheduleView, error) {
	var b *builder
	var locked *schedule.Schedule
	err := s.change(ctx, caller, schedule.Editor, func(c *change) (err error) {
		if err := c.holdShared(id, edit.Body); err != nil {
			return err
		}
		if locked, err = c.lockAt(id, edit.Precondition); err != nil {
			return err
		}
		b = s.builderFor(c)
		return b.edit(c, locked, edit)
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return b.viewSaved(locked), nil
}

func (b *builder) edit(c *change, locked *schedule.Schedule, edit Edit) error {
	b.old = locked.Definition
	var base func(*Draft) (Draft, []string)
	if edit.Patch {
		base = b.patchable
	} else {
		b.echoed = b.old.Derived
	}
	draft, definition, err := b.read(c.caller, edit.Body, base)
	if err != nil {
		return err
	}
	if !sameDefinition(*definition, *b.old, edit.Patch) {
		c.Edit(locked, definition, c.caller.User.ID)
	}
	return c.setPaused(locked, draft.Paused)
}

// sameDefinition can overlook which fields were derived, as a fetched schedule that is sent back spells them all out.
func sameDefinition(a, b schedule.Definition, derivedCounts bool) bool {
	if !derivedCounts {
		a.Derived, b.Derived = nil, nil
	}
	return a.Defect == b.Defect && bytes.Equal(encode(a), encode(b))
}

func (c *change) setPaused(s *schedule.Schedule, paused *bool) error {
	switch {
	case paused == nil:
		return nil
	case *paused:
		return c.Halt(s, schedule.Paused, c.by("paused"))
	case s.Status == schedule.Paused:
		return c.Resume(s)
	default:
		return nil
	}
}

// DeleteSchedule cancels what is unfinished, and has the schedule's history and results removed.
func (s *Service) DeleteSchedule(ctx context.Context, caller schedule.Caller, id uuid.UUID, when Precondition) error {
	_, err := s.changeSchedule(ctx, caller, id, when, func(c *change, locked *schedule.Schedule) error {
		c.Delete(locked)
		return nil
	})
	return err
}

// Action is something that can be done to a schedule without editing it.
type Action string

// The actions.
const (
	Pause    Action = "pause"
	Resume   Action = "resume"
	Disable  Action = "disable"
	Enable   Action = "enable"
	Delete   Action = "delete"
	Transfer Action = "transfer"
)

// reasoned is the optional body of a request that can say why it was made.
type reasoned struct {
	Reason string `json:"reason"`
}

func readReason(body []byte) (string, error) {
	var request reasoned
	var bad schedule.FieldErrors
	if err := input.Decode[input.Nothing](body, &request, &bad); err != nil {
		return "", err
	}
	reason := input.Text(&bad, "reason", request.Reason, maxReason)
	return reason, bad.As(schedule.Invalid)
}

// SetStatus pauses, resumes, disables or enables a schedule. It is safe to repeat.
func (s *Service) SetStatus(ctx context.Context, caller schedule.Caller, id uuid.UUID, action Action, when Precondition, body []byte) (ScheduleView, error) {
	changed, err := s.changeSchedule(ctx, caller, id, when, func(c *change, locked *schedule.Schedule) error {
		reason, err := readReason(body)
		if err != nil {
			return err
		}
		return c.setStatus(locked, action, reason)
	})
	if err != nil {
		return ScheduleView{}, err
	}
	return viewSchedule(changed), nil
}

func (c *change) setStatus(s *schedule.Schedule, action Action, reason string) error {
	switch action {
	case Pause:
		return c.Halt(s, schedule.Paused, cmp.Or(reason, c.by("paused")))
	case Disable:
		return c.Halt(s, schedule.Disabled, cmp.Or(reason, c.by("disabled")))
	default:
		wasHalted := s.Status.Halted()
		err := c.Resume(s)
		if wasHalted && s.Status == schedule.Active {
			s.StatusReason = reason
		}
		return err
	}
}

// Schedule returns one schedule.
func (s *Service) Schedule(ctx context.Context, caller schedule.Caller, id uuid.UUID) (ScheduleView, error) {
	found, err := s.readSchedule(ctx, caller, id)
	if err != nil {
		return ScheduleView{}, err
	}
	return viewSchedule(found), nil
}

func (s *Service) readSchedule(ctx context.Context, caller schedule.Caller, id uuid.UUID) (*schedule.Schedule, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return nil, err
	}
	return s.Store.Schedule(ctx, caller.Tenant, id)
}

// ScheduleSearch picks schedules, as the caller typed it.
type ScheduleSearch struct {
	Status       input.List `json:"status"`
	Text         string     `json:"q"`
	Name         string     `json:"name"`
	Owner        string     `json:"owner"`
	AutoDisabled bool       `json:"autoDisabled"`
	Failing      bool       `json:"failing"`
}

func (q ScheduleSearch) filter(bad *schedule.FieldErrors, prefix string) schedule.Filter {
	filter := schedule.Filter{
		Statuses:     choices(bad, prefix+"status", q.Status, schedule.Statuses),
		Text:         input.Line(bad, prefix+"q", q.Text, maxName),
		Owner:        schedule.UserID(input.Line(bad, prefix+"owner", q.Owner, maxID)),
		AutoDisabled: q.AutoDisabled,
		Failing:      q.Failing,
	}
	if q.Name != "" {
		filter.Names = []string{input.Line(bad, prefix+"name", q.Name, maxName)}
	}
	return filter
}

// Schedules lists schedules by name.
func (s *Service) Schedules(ctx context.Context, caller schedule.Caller, search ScheduleSearch, paging Paging) (Page[ScheduleView], error) {
	var bad schedule.FieldErrors
	filter := search.filter(&bad, "")
	size, after := paging.read(&bad)
	if err := mayList(caller, bad); err != nil {
		return Page[ScheduleView]{}, err
	}
	filter.AfterName = after
	found, err := s.Store.Schedules(ctx, caller.Tenant, filter, size+1)
	return pageOf(found, size, func(s *schedule.Schedule) string { return s.Name }, viewSchedule), err
}

// mayList refuses a caller who may not read, and then a search that is at fault.
func mayList(caller schedule.Caller, bad schedule.FieldErrors) error {
	return cmp.Or(caller.Require(schedule.Viewer), bad.As(schedule.Invalid))
}
