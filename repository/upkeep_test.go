package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// repeat calls a step of upkeep until it has no more to do, and counts the calls that had.
func (f *fixture) repeat(step func() (bool, error)) (batches int) {
	f.t.Helper()
	for must(step()) {
		if batches++; batches == many {
			f.t.Fatal("upkeep does not come to an end")
		}
	}
	return batches
}

func (f *fixture) unwanted(now time.Time) []uuid.UUID {
	return each(must(f.UnwantedResults(f.t.Context(), now, many)), func(r schedule.Result) uuid.UUID { return r.Execution })
}

func TestExpiredResultsGiveTheirBytesBack(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report")
		small, large := f.ran(s, 0, inline("abc"), nil), f.ran(s, 1, &schedule.ResultData{Key: "file", Size: 1 << 33}, nil)
		theirs := f.ran(f.create(globex, "theirs"), 1, inline("abcd"), nil)
		f.ran(s, 2, inline("kept!"), nil)
		equal(f, "bytes", f.used(acme).ResultBytes, 1<<33+8)

		sameSet(f, "before any expires", f.unwanted(schedule.JustBefore(small.ResultExpiresAt)))
		equal(f, "one, without its bytes", must(f.UnwantedResults(ctx, large.ResultExpiresAt, 1))[0].ResultData, schedule.ResultData{Size: 3})
		expired := f.unwanted(large.ResultExpiresAt)
		sameSet(f, "expired", expired, small.ID, large.ID, theirs.ID)
		for range 2 { // as two nodes may
			f.check(f.DeleteResults(ctx, expired))
			equal(f, "bytes left", []int64{f.used(acme).ResultBytes, f.used(globex).ResultBytes}, []int64{5, 0})
		}
		f.wantCode("a removed result", errorOf(f.Result(ctx, acme, small.ID)), schedule.NotFound)
		equal(f, "executions", len(f.history(s)), 3)
	})
}

func TestOrphanedFiles(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report")
		ended := f.ran(s, 0, &schedule.ResultData{Key: "result", Size: 1}, nil)
		f.trigger(s, 1)
		running := f.claim(acme, 1, lapsed)[0]
		orphans := []schedule.ResultFile{
			{Key: "earlier attempt", Execution: ended.ID, Token: uuid.New()},
			{Key: "unknown", Execution: uuid.New(), Token: running.Token},
		}
		wanted := []schedule.ResultFile{
			{Key: "result", Execution: ended.ID, Token: ended.Token},
			{Key: "being written", Execution: running.ID, Token: running.Token},
			{Key: "a step's, from an earlier claim", Execution: running.ID, Token: uuid.New()},
		}
		sameSet(f, "orphans", must(f.OrphanedFiles(f.t.Context(), append(wanted, orphans...))), orphans...)
		sameSet(f, "orphans among no files", must(f.OrphanedFiles(f.t.Context(), nil)))
	})
}

func TestOldHistoryGoesUnlessItIsUnfinishedOrHasAResult(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report")
		withResult := f.ran(s, 0, inline("rows"), nil)
		for minute := range 5 {
			f.ran(s, minute, nil, busy)
		}
		unfinished := f.trigger(s, 9)
		deleteBefore := func(before time.Time) {
			var cursor uuid.UUID
			f.repeat(func() (_ bool, err error) {
				cursor, err = f.DeleteOldHistory(f.t.Context(), before, cursor, 2)
				return cursor != uuid.Nil, err
			})
		}
		deleteBefore(time.Now().Add(-time.Hour))
		equal(f, "recent executions", len(f.history(s)), 7)
		deleteBefore(time.Now().Add(time.Hour))
		sameSet(f, "old executions", f.history(s), withResult.ID, unfinished.ID)
		s = f.reread(s)
		equal(f, "length, successes and failures", []int64{s.HistoryLength, s.SuccessCount, s.FailureCount}, []int64{2, 1, 5})
	})
}

func TestLongHistoryLosesItsOldest(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		long, short := f.create(acme, "long"), f.create(acme, "short")
		unfinished := f.trigger(long, 0)
		f.claim(acme, 1, time.Hour)
		var ended []uuid.UUID
		for minute := range 7 {
			ended = append(ended, f.ran(long, minute, inline("rows"), nil).ID)
		}
		kept := f.ran(short, 0, inline("rows"), nil)
		equal(f, "batches", f.repeat(func() (bool, error) { return f.TrimLongHistory(f.t.Context(), 2, 2) }), 3)
		sameSet(f, "the long history", f.history(long), unfinished.ID, ended[5], ended[6])
		sameSet(f, "the short history", f.history(short), kept.ID)
		sameSet(f, "results to remove", f.unwanted(origin), ended[:5]...)
		equal(f, "successes", f.reread(long).SuccessCount, 7)
	})
}

func TestDeletedScheduleIsPurgedAfterItsResults(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		s := f.create(acme, "deleted", func(d *schedule.Definition) { d.Notify.OnSuccess, d.Notify.DeadlineSeconds = true, 1 })
		other := f.create(acme, "other")
		kept := f.ran(other, 0, inline("kept"), nil)
		var results []uuid.UUID
		for range 5 {
			results = append(results, f.ran(s, 0, inline("rows"), nil).ID)
		}
		var backfill *schedule.Backfill
		f.now = minutes(1)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) {
			c.Fire(s, schedule.Allowance{Slots: 1})
			backfill = c.Backfill(s, must(s.Timetable()), origin, origin, []time.Time{origin})
		})
		f.change(s, (*schedule.Changes).Delete)
		purge := func() int { return f.repeat(func() (bool, error) { return f.PurgeDeleted(ctx, 2) }) }

		equal(f, "batches while it has results", purge(), 0)
		sameSet(f, "results to remove", f.unwanted(origin), results...)
		f.check(f.DeleteResults(ctx, results))
		if batches := purge(); batches < 4 {
			f.t.Errorf("seven executions went in %d batches of two", batches)
		}
		sameSet(f, "schedules", each(must(f.LockSchedules(ctx, []uuid.UUID{s.ID, other.ID})), scheduleName), "other")
		equal(f, "deliveries", must(f.ClaimDeliveries(ctx, many, time.Hour)), nil)
		equal(f, "deadlines", must(f.DueDeadlines(ctx, time.Now(), many)), nil)
		f.wantCode("backfill", errorOf(f.Backfill(ctx, acme, backfill.ID)), schedule.NotFound)
		sameSet(f, "the other's history", f.history(other), kept.ID)
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: 1, ResultBytes: 4})
	})
}

func TestExpiredRecordsAreDeleted(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report", mailsFailures)
		isNew := func(key string, expires time.Time) bool {
			return must(f.ReserveRequest(ctx, schedule.Request{Key: key, ExpiresAt: expires}, origin)) == nil
		}
		for _, key := range []string{"a", "b", "c"} {
			isNew(key, minutes(1))
		}
		isNew("live", minutes(3))
		for _, failure := range []*schedule.Failure{busy, refused, busy} {
			f.ran(s, 0, nil, failure)
		}
		deliveries := must(f.ClaimDeliveries(ctx, many, time.Hour))
		for _, delivery := range deliveries[:2] {
			delivery.Status, delivery.NextAttemptAt = schedule.DeliverySent, time.Time{}
			f.check(f.RecordDelivery(ctx, delivery))
		}
		keptAfter := func(before time.Time) []bool {
			f.repeat(func() (bool, error) { return f.DeleteExpiredRecords(ctx, minutes(2), before, 2) })
			return each(deliveries, func(d schedule.Delivery) bool { return errorOf(f.Delivery(ctx, acme, d.ID)) == nil })
		}
		equal(f, "recent deliveries", keptAfter(time.Now().Add(-time.Hour)), []bool{true, true, true})
		equal(f, "old ones: sent, of an outage that lasts, and pending", keptAfter(time.Now().Add(time.Hour)), []bool{false, true, true})
		forgotten := each([]string{"a", "b", "c", "live"}, func(key string) bool { return isNew(key, minutes(9)) })
		equal(f, "forgotten requests", forgotten, []bool{true, true, true, false})
	})
}
