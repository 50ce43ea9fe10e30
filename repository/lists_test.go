package repository_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// createMany makes schedules named by a format of their numbers. Those that paused picks start so.
func (f *fixture) createMany(tenant schedule.TenantID, format string, count int, paused func(n int) bool) (made []*schedule.Schedule) {
	f.check(f.try(func(_ schedule.Store, changes *schedule.Changes) error {
		for n := range count {
			made = append(made, changes.Create(tenant, define(fmt.Sprintf(format, n)), "owner", paused(n)))
		}
		return nil
	}))
	return made
}

func never(int) bool { return false }

// A filter that picks little is served in two parts, which must meet exactly.
func TestSparseFiltersSpanALargeTenant(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		all := f.createMany(acme, "report %04d", 2500, func(n int) bool { return n%500 != 3 })
		f.createMany(globex, "report %04d", 10, never)
		for _, c := range []struct {
			filter schedule.Filter
			limit  int
		}{
			{schedule.Filter{Text: "9"}, 700},
			{schedule.Filter{Text: "00"}, 130},
			{schedule.Filter{Text: "report 20"}, 20},
			{schedule.Filter{Text: "report 2", AfterName: "report 0007"}, 20},
			{schedule.Filter{Text: "nowhere"}, 20},
			{schedule.Filter{Statuses: []schedule.Status{schedule.Active}}, 20},
			{schedule.Filter{Statuses: []schedule.Status{schedule.Active}}, 3},
			{schedule.Filter{Statuses: []schedule.Status{schedule.Expired, schedule.Paused}, Text: "49"}, 50},
		} {
			var want []string
			for _, s := range all {
				hasStatus := c.filter.Statuses == nil || slices.Contains(c.filter.Statuses, s.Status)
				if hasStatus && strings.Contains(s.Name, c.filter.Text) && s.Name > c.filter.AfterName && len(want) < c.limit {
					want = append(want, s.Name)
				}
			}
			equal(f, fmt.Sprintf("%+v", c), each(must(f.Schedules(f.t.Context(), acme, c.filter, c.limit)), scheduleName), want)
		}
	})
}

func TestSchedulesAreFoundByNameAndID(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		own, others := f.createMany(acme, "Report %d", 4, never), f.createMany(globex, "Report %d", 4, never)
		for _, filter := range []schedule.Filter{
			{Names: []string{"REPORT 3", "report 1", "report"}},
			{IDs: []uuid.UUID{own[3].ID, others[2].ID, own[1].ID}},
		} {
			equal(f, fmt.Sprintf("%+v", filter), each(must(f.Schedules(f.t.Context(), acme, filter, many)), scheduleName), []string{"Report 1", "Report 3"})
		}
	})
}

// history is executions of every status, some made at their slots and some far from them.
type history struct {
	schedules []*schedule.Schedule
	// shown holds what the tenant can see, newest first.
	shown []*schedule.Execution
}

func (f *fixture) makeHistory(random *rand.Rand, now time.Time) (h history) {
	// More schedules hold "report" than are looked through one by one.
	h.schedules = f.createMany(acme, "report %04d", 1010, never)[:5]
	hidden := []*schedule.Schedule{f.create(globex, "report 0001"), f.create(acme, "report 0001, deleted")}
	owners := slices.Concat(h.schedules, hidden)
	var made []*schedule.Run
	for range 120 {
		s := owners[random.IntN(len(owners))]
		f.now = now.Add(time.Duration(random.IntN(240)-120) * time.Second)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) {
			run := c.Trigger(s)
			made = append(made, run)
			if run.Status = schedule.ExecutionStatuses[random.IntN(len(schedule.ExecutionStatuses))]; run.Status == schedule.Running {
				run.Stage, run.Attempts = schedule.Claimed, []schedule.Attempt{{StartedAt: f.now}}
			}
		})
	}
	f.change(hidden[1], (*schedule.Changes).Delete)
	for _, run := range slices.Backward(made) {
		if run.Schedule != hidden[0].ID && run.Schedule != hidden[1].ID {
			h.shown = append(h.shown, &run.Execution)
		}
	}
	return h
}

func (h history) randomFilter(random *rand.Rand, now time.Time) (filter schedule.ExecutionFilter) {
	sometimes := func() bool { return random.IntN(3) == 0 }
	for _, i := range random.Perm(len(schedule.ExecutionStatuses))[:random.IntN(4)] {
		filter.Statuses = append(filter.Statuses, schedule.ExecutionStatuses[i])
	}
	for _, bound := range []*time.Time{&filter.From, &filter.To} {
		if sometimes() {
			*bound = []time.Time{h.shown[random.IntN(len(h.shown))].ScheduledAt, now.AddDate(-100, 0, 0), now.AddDate(7000, 0, 0)}[max(0, random.IntN(8)-5)]
		}
	}
	if sometimes() {
		filter.Schedule = h.schedules[random.IntN(len(h.schedules))].ID
	}
	if sometimes() {
		filter.Before = h.shown[random.IntN(len(h.shown))].ID
	}
	if sometimes() {
		filter.Text = []string{"report", "report 000", "0001", "nowhere"}[random.IntN(4)]
	}
	return filter
}

func (h history) pick(filter schedule.ExecutionFilter, limit int) (picked []uuid.UUID) {
	for _, e := range h.shown {
		name := h.schedules[slices.IndexFunc(h.schedules, func(s *schedule.Schedule) bool { return s.ID == e.Schedule })].Name
		switch {
		case len(picked) == limit, !strings.Contains(name, filter.Text):
		case filter.Statuses != nil && !slices.Contains(filter.Statuses, e.Status):
		case filter.Schedule != uuid.Nil && e.Schedule != filter.Schedule:
		case filter.Before != uuid.Nil && e.ID.String() >= filter.Before.String():
		case e.ScheduledAt.Before(filter.From), !filter.To.IsZero() && e.ScheduledAt.After(filter.To):
		default:
			picked = append(picked, e.ID)
		}
	}
	return picked
}

func TestAnyExecutionFilterPicksWhatAPlainSearchDoes(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		random, now := rand.New(rand.NewPCG(5, 6)), schedule.Now()
		h := f.makeHistory(random, now)
		for range 300 {
			filter, limit := h.randomFilter(random, now), []int{1, 3, many}[random.IntN(3)]
			got := must(f.Executions(f.t.Context(), acme, filter, limit))
			equal(f, fmt.Sprintf("%d of %+v", limit, filter), each(got, executionID), h.pick(filter, limit))
		}
		for _, status := range []schedule.ExecutionStatus{schedule.Queued, schedule.Success, schedule.Failed} {
			filter := schedule.ExecutionFilter{Schedule: h.schedules[0].ID, Statuses: []schedule.ExecutionStatus{status}, To: now}
			equal(f, "what another tenant sees", len(must(f.Executions(f.t.Context(), globex, filter, many))), 0)
		}
	})
}
