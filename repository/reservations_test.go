package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// prepare makes a schedule, and reserves its first slot under the token.
func (f *fixture) prepare(name string, token uuid.UUID, edits ...option) (s *schedule.Schedule, run *schedule.Run) {
	f.now = origin
	s = f.create(acme, name, append(edits, func(d *schedule.Definition) { d.Statement.Engine = schedule.Postgres })...)
	f.now = minutes(1).Add(-time.Second)
	var made *schedule.Changes
	f.change(s, func(c *schedule.Changes, s *schedule.Schedule) {
		made, c.Reservation = c, schedule.Reservation{Token: token, Wants: func(schedule.Line) bool { return true }}
		c.Fire(s, schedule.Allowance{})
	})
	return s, made.Reserved[0]
}

func TestReservationsLapse(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, own, live, dead := f.t.Context(), uuid.New(), lease(time.Hour), lease(lapsed)
		f.prepare("own", own)
		f.prepare("live", live.Token)
		orphaned, orphan := f.prepare("dead", dead.Token)
		f.check(f.RenewReservation(ctx, live, time.Time{}))
		lapsedRuns := func(startedToo bool) []uuid.UUID {
			runs, _, err := f.LapsedReservation(ctx, own, startedToo, many)
			f.check(err)
			return each(runs, runID)
		}
		sameSet(f, "never renewed", lapsedRuns(false), orphan.ID)

		f.check(f.RenewReservation(ctx, dead, minutes(1)))
		f.check(f.RenewReservation(ctx, dead, time.Time{}))
		sameSet(f, "unstarted", lapsedRuns(false))
		sameSet(f, "started too", lapsedRuns(true), orphan.ID)

		f.change(orphaned, func(c *schedule.Changes, s *schedule.Schedule) { c.Claim(s, orphan, time.Hour) })
		sameSet(f, "once it has a lease of its own", lapsedRuns(true))
		equal(f, "its stage", must(f.Runs(ctx, []uuid.UUID{orphan.ID}))[0].Stage, schedule.Claimed)
	})
}

func TestRevokedSlots(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		revoked := func(from, to int) bool { return must(f.AnyRevoked(f.t.Context(), minutes(from), minutes(to))) }
		s, _ := f.prepare("paused", uuid.New())
		equal(f, "before the pause", revoked(0, 2), false)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { f.check(c.Halt(s, schedule.Paused, "")) })
		equal(f, "its slot, an earlier span and a later one", []bool{revoked(1, 1), revoked(-1, 0), revoked(2, 3)}, []bool{true, false, false})
		later := minutes(1).Add(time.Second)
		equal(f, "a second after it", must(f.AnyRevoked(f.t.Context(), later, later)), false)
		must(f.DeleteExpiredRecords(f.t.Context(), minutes(1).Add(schedule.RevocationsKeptFor), origin, many))
		equal(f, "while it must be kept", revoked(1, 1), true)
		must(f.DeleteExpiredRecords(f.t.Context(), minutes(24*60), origin, many))
		equal(f, "a day later", revoked(1, 1), false)
	})
}

func TestStateReadWithoutALockIsWrittenOnlyIfCurrent(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		succeed := func(run *schedule.Run) error {
			f.now = minutes(1)
			return f.try(func(_ schedule.Store, c *schedule.Changes) error {
				c.Finish(new(*run.PreparedOn), new(*run), schedule.Outcome{Attempt: schedule.Attempt{StartedAt: f.now, FinishedAt: f.now}})
				return nil
			})
		}
		untouched, run := f.prepare("untouched", uuid.New())
		f.check(succeed(run))
		f.wantCode("recording it twice", succeed(run), schedule.Stale)
		equal(f, "successes", f.reread(untouched).SuccessCount, 1)

		paused, run := f.prepare("paused", uuid.New())
		f.change(paused, func(c *schedule.Changes, s *schedule.Schedule) { f.check(c.Halt(s, schedule.Paused, "")) })
		f.wantCode("recording it after a pause", succeed(run), schedule.Stale)
		sameSet(f, "history", f.history(paused))
		equal(f, "unfinished runs", f.used(acme).UnfinishedRuns, 0)
	})
}

func TestPreparedRunIsFoundThoughItIsNotInTheQueue(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		s, run := f.prepare("report", uuid.New())
		stranger := run.Claim()
		stranger.Token = uuid.New()
		queued := schedule.ExecutionFilter{Statuses: []schedule.ExecutionStatus{schedule.Queued}}
		found := func(when string, want int) {
			equal(f, "listed "+when, len(must(f.Executions(ctx, acme, queued, many))), want)
			equal(f, "listed for another tenant "+when, len(must(f.Executions(ctx, globex, queued, many))), 0)
			equal(f, "its node's claims lost "+when, len(must(f.ChangedClaims(ctx, []schedule.Claim{run.Claim()}))), 1-want)
			equal(f, "a stranger's claims lost "+when, len(must(f.ChangedClaims(ctx, []schedule.Claim{stranger}))), 1)
			equal(f, "orphaned files "+when, len(must(f.OrphanedFiles(ctx, []schedule.ResultFile{{Key: "file", Execution: run.ID, Token: run.Token}}))), 1-want)
			f.check(f.ForgetReservedRuns(ctx, time.Now().Add(time.Hour)))
			lapsed, _, err := f.LapsedReservation(ctx, uuid.New(), true, many)
			f.check(err)
			equal(f, "lapsed "+when, len(lapsed), want)
			equal(f, "at rest "+when, must(f.AtRest(ctx, origin)), want == 0)
		}
		found("while it is prepared", 1)
		run.PreparedOn = nil
		equal(f, "the run", must(f.LockRun(ctx, run.ID)), run)

		f.now = minutes(1)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Edit(s, s.Definition, "owner") })
		found("once an edit has put it in the queue", 1)
		equal(f, "the run in the queue", must(f.Runs(ctx, []uuid.UUID{run.ID})), []*schedule.Run{run})

		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Cancel(s, new(*run), "cancelled") })
		found("once it has ended", 0)
	})
}

func TestRestoreEndsAPreparedWriteWhoseScheduleHasExpired(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s, run := f.prepare("load", uuid.New(), func(d *schedule.Definition) { d.Statement.Access, d.Timing.End = schedule.Write, minutes(1) })
		f.now = minutes(1).Add(time.Millisecond)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Fire(s, schedule.Allowance{}) })
		equal(f, "the schedule", f.reread(s).Status, schedule.Expired)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Restore(s) })
		equal(f, "the run", must(f.Execution(f.t.Context(), acme, run.ID)).Status, schedule.Unknown)
	})
}

func TestCensusSeesTheSlotAfterAPreparedOne(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s, _ := f.prepare("frequent", uuid.New(), func(d *schedule.Definition) { d.Timing.IntervalSeconds, d.Timing.Start = 5, minutes(1) })
		equal(f, "its due time", f.reread(s).DueAt.IsZero(), true)
		equal(f, "the first slot with no run", must(f.Census(f.t.Context())).FirstSlot.UTC(), minutes(1).Add(5*time.Second))
	})
}
