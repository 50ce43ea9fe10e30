package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

func TestClaimsGoByPriorityThenTime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		plain, urgent := f.create(acme, "plain"), f.create(acme, "urgent", func(d *schedule.Definition) { d.Policy.Priority = 1 })
		f.trigger(f.create(globex, "theirs"), 0)
		third, second, first := f.trigger(plain, 2), f.trigger(plain, 1), f.trigger(urgent, 3)

		backlog := []schedule.Backlog{{Line: lineOf(acme), Priority: 1}, {Line: lineOf(globex), Priority: 5}}
		equal(f, "backlog", must(f.Backlog(ctx, nil, many)), backlog)
		equal(f, "its first page", must(f.Backlog(ctx, nil, 1)), backlog[:1])
		equal(f, "its second page", must(f.Backlog(ctx, &backlog[0].Line, 1)), backlog[1:])

		sameSet(f, "two claims", each(f.claim(acme, 2, time.Hour), runID), first.ID, second.ID)
		held := lease(time.Hour)
		rest := must(f.ClaimRuns(ctx, map[schedule.Line]int{lineOf(acme): many, lineOf(globex): many}, held))
		third.Stage, third.Token = schedule.Claimed, held.Token
		equal(f, "the rest of the line", rest[lineOf(acme)], []*schedule.Run{third})
		equal(f, "runs of the other line", len(rest[lineOf(globex)]), 1)
		equal(f, "backlog at the end", must(f.Backlog(ctx, nil, many)), nil)
	})
}

func TestLaneLetsOneRunGoAtATime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report", serial)
		first, third, second := f.trigger(s, 1), f.trigger(s, 3), f.trigger(s, 2)
		lanes := []schedule.LaneKey{{Schedule: s.ID, Lane: schedule.SerialLane}, {Schedule: s.ID, Lane: schedule.BackfillLane}}
		sameSet(f, "the lane", each(must(f.LockRuns(ctx, lanes)), runID), first.ID, second.ID, third.ID)
		sameSet(f, "first held", each(must(f.FirstHeldRuns(ctx, lanes)), runID), second.ID)
		for _, want := range []*schedule.Run{first, second, third} {
			claimed := f.claim(acme, many, time.Hour)
			sameSet(f, "claimed", each(claimed, runID), want.ID)
			f.finish(claimed[0], nil, nil)
			equal(f, "an ended run", must(f.LockRun(ctx, want.ID)), nil)
		}
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: 1})
	})
}

func TestTakeOverFencesTheFormerHolder(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report")
		for minute := range 4 {
			f.trigger(s, minute)
		}
		live, renewed, lost := f.claim(acme, 1, time.Hour)[0], f.claim(acme, 1, lapsed)[0], f.claim(acme, 1, lapsed)[0]
		claimOf := func(run *schedule.Run) schedule.Claim { return schedule.Claim{Execution: run.ID, Token: run.Token} }
		sameSet(f, "renewed", must(f.RenewClaims(ctx, []schedule.Claim{claimOf(renewed), {Execution: lost.ID, Token: live.Token}}, time.Hour)), renewed.ID)

		rescue := lease(time.Hour)
		sameSet(f, "taken over", each(must(f.TakeOverRuns(ctx, rescue, many)), runID), lost.ID)
		sameSet(f, "taken over again", must(f.TakeOverRuns(ctx, lease(time.Hour), many)))
		sameSet(f, "renewed by the former holder", must(f.RenewClaims(ctx, []schedule.Claim{claimOf(lost)}, time.Hour)))
		equal(f, "changed claims", must(f.ChangedClaims(ctx, []schedule.Claim{claimOf(live), claimOf(renewed), claimOf(lost)})),
			map[uuid.UUID]schedule.Claim{lost.ID: {Execution: lost.ID, Token: rescue.Token}})

		f.finish(live, nil, nil)
		equal(f, "the claim on an ended run", must(f.ChangedClaims(ctx, []schedule.Claim{claimOf(live)})), map[uuid.UUID]schedule.Claim{live.ID: {Execution: live.ID}})
		f.check(f.ExpireLeases(ctx))
		sameSet(f, "taken over by the only node", each(must(f.TakeOverRuns(ctx, lease(time.Hour), many)), runID), renewed.ID, lost.ID)
	})
}

func TestCancelledWriteKeepsItsClaim(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "load", func(d *schedule.Definition) { d.Statement.Access = schedule.Write })
		f.trigger(s, 0)
		run, attempt := f.claim(acme, 1, time.Hour)[0], schedule.Attempt{Node: "node", StartedAt: origin}
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Begin(s, run, attempt) })
		begun := must(f.LockRun(ctx, run.ID))
		equal(f, "attempts", begun.Attempts, []schedule.Attempt{attempt})
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Cancel(s, begun, "enough") })
		equal(f, "claim", must(f.ChangedClaims(ctx, []schedule.Claim{{Execution: run.ID, Token: run.Token}}))[run.ID], schedule.Claim{Execution: run.ID, Token: run.Token, StopReason: "enough"})
		sameSet(f, "taken over", must(f.TakeOverRuns(ctx, lease(time.Hour), many)))
	})
}

func TestRetryWaitsForItsTime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report", func(d *schedule.Definition) { d.Policy.MaxRetries = 1 })
		run, due := f.ran(s, 0, nil, busy), origin.Add(30*time.Second)
		retry, slot := schedule.Timer{Kind: schedule.RetryTimer, ID: run.ID, At: due}, schedule.Timer{Kind: schedule.SlotTimer, ID: s.ID, At: minutes(1)}
		sameSet(f, "timers", must(f.TimersBetween(ctx, origin, minutes(1))), retry, slot)
		sameSet(f, "timers up to the retry", must(f.TimersBetween(ctx, origin, due)), retry)
		sameSet(f, "timers after the retry", must(f.TimersBetween(ctx, due, minutes(1))), slot)

		equal(f, "readied early", must(f.ReadyDelayedRuns(ctx, schedule.JustBefore(due))), false)
		sameSet(f, "claimed early", f.claim(acme, many, time.Hour))
		equal(f, "readied on time", must(f.ReadyDelayedRuns(ctx, due)), true)
		sameSet(f, "claimed", each(f.claim(acme, many, time.Hour), runID), run.ID)
	})
}

func TestPermits(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		type permits = map[schedule.SourceKey]int
		ctx, a, b, dead := f.t.Context(), uuid.New(), uuid.New(), uuid.New()
		shared, own := schedule.SourceKey{Name: "@TRINO"}, schedule.SourceKey{Tenant: acme, Name: "warehouse"}
		save := func(node uuid.UUID, held permits, length time.Duration) (elsewhere permits) {
			f.check(f.Atomically(ctx, func(tx schedule.Store) error {
				elsewhere = must(tx.LockPermits(ctx, node))
				return tx.SavePermits(ctx, node, held, length)
			}))
			return elsewhere
		}
		save(dead, permits{shared: 100}, lapsed)
		must(f.TakeOverRuns(ctx, lease(time.Hour), many)) // by now a dead node's hold is over
		save(a, permits{shared: 2, own: 1}, time.Hour)
		save(b, permits{shared: 3}, time.Hour)
		equal(f, "held by all", save(uuid.New(), nil, 0), permits{shared: 5, own: 1})
		equal(f, "held by others", save(a, permits{own: 4}, time.Hour), permits{shared: 3})
		equal(f, "after a replacement", save(b, nil, 0), permits{own: 4})
		f.check(errorOf(f.DeleteExpiredRecords(ctx, origin, origin, many)))
		equal(f, "after a release and upkeep", save(uuid.New(), nil, 0), permits{own: 4})
		f.check(f.ExpireLeases(ctx))
		equal(f, "for the only node", save(uuid.New(), nil, 0), nil)
	})
}

func TestDeadlineIsLiftedOnlyByASuccessInTime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report", func(d *schedule.Definition) { d.Notify.DeadlineSeconds = 90 })
		f.now = minutes(3)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Fire(s, schedule.Allowance{Slots: many}) })
		for range 2 { // too late for the first slot, and in time for the second
			f.finish(f.claim(acme, 1, time.Hour)[0], nil, nil)
		}
		slotOf := func(d schedule.Deadline) time.Time { return d.ScheduledAt }
		equal(f, "due now", each(must(f.DueDeadlines(ctx, minutes(3), many)), slotOf), []time.Time{minutes(1)})
		due := must(f.DueDeadlines(ctx, minutes(10), many))
		equal(f, "due later", each(due, slotOf), []time.Time{minutes(1), minutes(3)})
		f.check(f.Atomically(ctx, func(tx schedule.Store) error {
			equal(f, "taken", must(tx.TakeDeadlines(ctx, due)), map[uuid.UUID][]schedule.Deadline{s.ID: due})
			equal(f, "taken again", must(tx.TakeDeadlines(ctx, due)), nil)
			return nil
		}))
	})
}
