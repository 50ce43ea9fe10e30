package dispatcher_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func equal[T any](c *cluster, what string, got, want T) {
	c.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		c.t.Errorf("at %s, %s (-want +got):\n%s", c.now(), what, diff)
	}
}

func (c *cluster) wantBetween(what string, got, earliest, latest time.Duration) {
	c.t.Helper()
	if got < earliest || got > latest {
		c.t.Errorf("%s: at %s, want from %s to %s", what, got, earliest, latest)
	}
}

func each[T, U any](items []T, field func(T) U) (values []U) {
	for _, item := range items {
		values = append(values, field(item))
	}
	return values
}

func (j job) do(action scheduling.Action) {
	j.t.Helper()
	j.check(j.try(action))
}

// wantHistory takes the executions as [cluster.spell] writes them.
func (j job) wantHistory(want ...string) {
	j.t.Helper()
	equal(j.cluster, "the history of "+j.name, each(j.history(), j.spell), want)
}

// wantSent takes each statement as its slot, "4s", or if it was sent later, "4s at 9s".
func (j job) wantSent(want ...string) {
	j.t.Helper()
	equal(j.cluster, "the statements of "+j.name, each(j.sent(), func(s statement) string {
		if s.sent.Equal(s.slot) {
			return s.slot.Sub(j.epoch).String()
		}
		return fmt.Sprintf("%s at %s", s.slot.Sub(j.epoch), s.sent.Sub(j.epoch))
	}), want)
}

func (j job) wantStatus(want schedule.Status) {
	j.t.Helper()
	equal(j.cluster, "the status of "+j.name, j.view().Status, want)
}

func (j job) wantNext(want time.Duration) {
	j.t.Helper()
	equal(j.cluster, "the next run of "+j.name, j.view().NextScheduledAt.String(), j.timeAt(want))
}

// wantAttempts takes the error code of each attempt of the first execution, or "" for a success.
func (j job) wantAttempts(want ...string) {
	j.t.Helper()
	equal(j.cluster, "the attempts of "+j.name, each(j.history()[0].Attempts, func(a scheduling.AttemptView) string {
		if a.Error == nil {
			return ""
		}
		return a.Error.Code
	}), want)
}

func (j job) sent() []statement { return j.engine.sent(j.name) }

// deliveries returns all that the outbox has been given.
func (c *cluster) deliveries() []schedule.Delivery {
	c.told = append(c.told, must(c.store.ClaimDeliveries(c.t.Context(), 10_000, 10_000*day))...)
	return slices.Clone(c.told)
}

func (j job) notices() []schedule.Delivery {
	return slices.DeleteFunc(j.deliveries(), func(d schedule.Delivery) bool { return d.Notice.ScheduleID != j.id })
}

// wantTold takes each notice as its event and time, "FAILED at 4s".
func (j job) wantTold(want ...string) {
	j.t.Helper()
	equal(j.cluster, "the notices of "+j.name, each(j.notices(), func(d schedule.Delivery) string {
		return fmt.Sprintf("%s at %s", d.Notice.Event, d.CreatedAt.Sub(j.epoch))
	}), want)
}

// byTick gives each scheduled run its own reply, and the last to all that follow.
func byTick(replies ...reply) script {
	return func(s statement) reply { return replies[min(s.tick, len(replies))-1] }
}

// byTry does the same for the attempts of each execution.
func byTry(replies ...reply) script {
	return func(s statement) reply { return replies[min(s.try, len(replies))-1] }
}

var writes = fields{"queryText": writeSQL}
