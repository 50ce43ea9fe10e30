package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// prepare makes a schedule, and reserves its first slot under the token.
func (f *fixture) prepare(name string, token uuid.UUID) (s *schedule.Schedule, run *schedule.Run) {
	f.now = origin
	s = f.create(acme, name, func(d *schedule.Definition) { d.Statement.Engine = schedule.DuckDB })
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
		_, orphan := f.prepare("dead", dead.Token)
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

		f.check(f.ClaimReserved(ctx, []schedule.Claim{{Execution: orphan.ID, Token: dead.Token}}, time.Hour))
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
