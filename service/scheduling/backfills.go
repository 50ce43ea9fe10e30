package scheduling

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

type backfillRequest struct {
	From   string `json:"from"`
	To     string `json:"to"`
	DryRun bool   `json:"dryRun"`
	Rerun  bool   `json:"rerun"`
	Force  bool   `json:"force"`
}

// BackfillView is a backfill and its progress. That of a dry run has no id, and lists its first slots.
type BackfillView struct {
	ID         *uuid.UUID `json:"id"`
	ScheduleID uuid.UUID  `json:"scheduleId"`
	From       Time       `json:"from"`
	To         Time       `json:"to"`
	Count      int        `json:"count"`
	Succeeded  int        `json:"succeeded"`
	Failed     int        `json:"failed"`
	Cancelled  int        `json:"cancelled"`
	Times      []Time     `json:"times,omitempty"`
}

func viewBackfill(b *schedule.Backfill) BackfillView {
	return BackfillView{
		ID: optional(b.ID), ScheduleID: b.Schedule, From: Time(b.From), To: Time(b.To),
		Count: b.Count, Succeeded: b.Succeeded, Failed: b.Failed, Cancelled: b.Cancelled,
	}
}

// StartBackfill runs a schedule's past slots, one at a time and in order.
func (s *Service) StartBackfill(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte, dryRun bool) (view BackfillView, err error) {
	var request backfillRequest
	_ = input.Decode[input.Nothing](body, &request, new(schedule.FieldErrors)) // planning reports what is wrong with it
	if dryRun || request.DryRun {
		return s.previewBackfill(ctx, caller, id, body)
	}
	_, err = s.changeSchedule(ctx, caller, id, Precondition{}, func(c *change, locked *schedule.Schedule) error {
		plan, err := s.within(c.tx).planBackfill(ctx, locked, body, c.Now)
		if err != nil {
			return err
		}
		c.adds.UnfinishedRuns = int64(len(plan.slots))
		if err := c.checkQuotas(c.adds); err != nil {
			return err
		}
		view = viewBackfill(c.Backfill(locked, plan.table, plan.from, plan.to, plan.slots))
		return nil
	})
	return view, err
}

// previewBackfill changes nothing, and so locks nothing.
func (s *Service) previewBackfill(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (BackfillView, error) {
	if _, err := admit(ctx, s.Store, caller, schedule.Editor); err != nil {
		return BackfillView{}, err
	}
	of, err := s.Store.Schedule(ctx, caller.Tenant, id)
	if err != nil {
		return BackfillView{}, err
	}
	if err := mayChange(caller, of.Owner.ID, "schedule"); err != nil {
		return BackfillView{}, err
	}
	plan, err := s.planBackfill(ctx, of, body, schedule.Now())
	view := BackfillView{ScheduleID: id, From: Time(plan.from), To: Time(plan.to), Count: len(plan.slots)}
	for _, slot := range plan.slots[:min(len(plan.slots), maxPageSize)] {
		view.Times = append(view.Times, Time(slot))
	}
	return view, err
}

type backfillPlan struct {
	backfillRequest
	table    schedule.Timetable
	from, to time.Time
	slots    []time.Time
}

func (s *Service) planBackfill(ctx context.Context, of *schedule.Schedule, body []byte, now time.Time) (plan backfillPlan, err error) {
	var bad schedule.FieldErrors
	if err := input.Decode[input.Nothing](body, &plan.backfillRequest, &bad); err != nil {
		return plan, err
	}
	if plan.table, err = of.Timetable(); err != nil {
		return plan, schedule.Errorf(schedule.Conflict, "the schedule cannot run as it is stored (%v); edit it first", err)
	}
	plan.readSpan(&bad, now)
	if !of.Statement.UsesSlot() && !plan.Force {
		bad.Addf("force", "what it runs uses no slot value, such as {{scheduled_date}}, so every slot would do the same; set force to true to run it anyway")
	}
	if err := bad.As(schedule.Invalid); err != nil {
		return plan, err
	}
	// A slot that is still to fire is the schedule's own to run.
	last := minTime(plan.to, now)
	if !of.NextSlot.IsZero() {
		last = minTime(last, schedule.JustBefore(of.NextSlot))
	}
	var ok bool
	if plan.slots, ok = schedule.Slots(of.Holidays.Except(plan.table.Pattern, plan.table.Zone), plan.from, last, s.Limits.BackfillSlots); !ok {
		return plan, schedule.FieldErrorf(schedule.Invalid, "to", "the span has over %d slots, the limit (QSCHED_MAX_BACKFILL_SLOTS); split it", s.Limits.BackfillSlots)
	}
	// A slot that is waiting or running is always left out, so that sending a backfill twice does not run it twice.
	statuses := []schedule.ExecutionStatus{schedule.Queued, schedule.Running, schedule.Retrying}
	if !plan.Rerun {
		statuses = append(statuses, schedule.Success)
		if !of.Statement.Repeatable() {
			statuses = append(statuses, schedule.Unknown) // the write may have taken effect
		}
	}
	taken, err := s.Store.SlotsWithStatus(ctx, of.Tenant, of.ID, plan.from, last, statuses)
	plan.slots = slices.DeleteFunc(plan.slots, func(slot time.Time) bool { return taken[slot] })
	return plan, err
}

func (p *backfillPlan) readSpan(bad *schedule.FieldErrors, now time.Time) {
	p.from, p.to = input.Time(bad, "from", p.From, p.table.Zone), input.EndTime(bad, "to", p.To, p.table.Zone)
	switch {
	case p.from.IsZero():
		bad.Addf("from", "it is required: the time or date of the first slot")
	case p.from.After(now):
		bad.Addf("from", "it is in the future, and a backfill runs past slots")
	}
	switch {
	case p.to.IsZero():
		bad.Addf("to", "it is required: the time or date of the last slot")
	case p.to.Before(p.from):
		bad.Addf("to", "it is before from; swap them")
	}
}

func minTime(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Backfill returns a backfill's progress.
func (s *Service) Backfill(ctx context.Context, caller schedule.Caller, id uuid.UUID) (BackfillView, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return BackfillView{}, err
	}
	backfill, err := s.Store.Backfill(ctx, caller.Tenant, id)
	if err != nil {
		return BackfillView{}, err
	}
	return viewBackfill(backfill), nil
}

// CancelBackfill cancels those of a backfill's runs that have not ended.
func (s *Service) CancelBackfill(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (BackfillView, error) {
	err := s.change(ctx, caller, schedule.Editor, func(c *change) error {
		backfill, err := c.tx.Backfill(ctx, caller.Tenant, id)
		if err != nil {
			return err
		}
		locked, err := c.lock(backfill.Schedule)
		if err != nil {
			return err
		}
		reason, err := readReason(body)
		c.CancelBackfill(locked, id, cmp.Or(reason, c.by("its backfill was cancelled")))
		return err
	})
	if err != nil {
		return BackfillView{}, err
	}
	return s.Backfill(ctx, caller, id)
}
