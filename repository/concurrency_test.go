package repository_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const rivals = 4

// race runs work on several goroutines at once, and gathers what they return.
func race[T any](f *fixture, work func(rival int) ([]T, error)) []T {
	f.t.Helper()
	var group errgroup.Group
	found := make([][]T, rivals)
	for rival := range rivals {
		group.Go(func() (err error) {
			found[rival], err = work(rival)
			return err
		})
	}
	f.check(group.Wait())
	return slices.Concat(found...)
}

// untilNone gathers batches until one is empty.
func untilNone[T any](take func() ([]T, error)) func(int) ([]T, error) {
	return func(int) (all []T, err error) {
		for {
			batch, err := take()
			if err != nil || len(batch) == 0 {
				return all, err
			}
			all = append(all, batch...)
		}
	}
}

func TestRivalsFireClaimAndTakeOverEachRunOnce(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		const schedules, slots = 10, 4
		ctx := f.t.Context()
		var ids []uuid.UUID
		for i := range schedules {
			ids = append(ids, f.create([]schedule.TenantID{acme, globex}[i%2], fmt.Sprint("report ", i), mailsFailures).ID)
		}
		fire := func(rival int) (added []uuid.UUID, err error) {
			err = f.try(func(tx schedule.Store, c *schedule.Changes) error {
				locked, err := tx.LockSchedules(ctx, slices.Concat(ids[rival:], ids[:rival]))
				for _, s := range locked {
					c.Fire(s, schedule.Allowance{Slots: many})
				}
				added = each(c.Added, runID)
				return err
			})
			return added, err
		}
		var fired []uuid.UUID
		for slot := range slots {
			f.now = minutes(slot + 1)
			fired = append(fired, race(f, fire)...)
		}
		equal(f, "fired", len(fired), schedules*slots)

		claimed := race(f, untilNone(func() ([]*schedule.Run, error) {
			runs, err := f.ClaimRuns(ctx, map[schedule.Line]int{lineOf(acme): 2, lineOf(globex): 1}, lease(lapsed))
			return append(runs[lineOf(acme)], runs[lineOf(globex)]...), err
		}))
		sameSet(f, "claimed", each(claimed, runID), fired...)
		taken := race(f, untilNone(func() ([]*schedule.Run, error) { return f.TakeOverRuns(ctx, lease(time.Hour), 3) }))
		taken = append(taken, must(f.TakeOverRuns(ctx, lease(time.Hour), many))...) // a rival that lost a round has stopped
		sameSet(f, "taken over", each(taken, runID), fired...)

		race(f, func(rival int) (none []bool, err error) {
			for i := rival; i < len(taken) && err == nil; i += rivals {
				err = f.tryChange(taken[i].Schedule, func(c *schedule.Changes, s *schedule.Schedule) {
					c.Finish(s, taken[i], schedule.Outcome{Attempt: schedule.Attempt{FinishedAt: f.now, Error: busy}})
				})
			}
			return none, err
		})
		for _, s := range must(f.LockSchedules(ctx, ids)) {
			equal(f, "failures of "+s.Name, s.FailureCount, slots)
		}
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: schedules / 2})
		told := race(f, untilNone(func() ([]schedule.Delivery, error) { return f.ClaimDeliveries(ctx, 3, time.Hour) }))
		sameSet(f, "told of", each(told, func(d schedule.Delivery) uuid.UUID { return d.Notice.ExecutionID() }), fired...)
	})
}

func TestRivalsDoUpkeepOnce(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s, deleted := f.t.Context(), f.create(acme, "report"), f.create(acme, "deleted")
		for minute := range 20 {
			f.ran(s, minute, inline("rows"), nil)
			f.ran(deleted, minute, inline("rows"), nil)
		}
		f.change(deleted, (*schedule.Changes).Delete)
		race(f, func(int) ([]bool, error) {
			for must(f.TrimLongHistory(ctx, 5, 2)) {
				f.repeat(func() (bool, error) { return f.PurgeDeleted(ctx, 2) })
			}
			f.repeat(func() (bool, error) {
				unwanted := f.unwanted(origin)
				return len(unwanted) > 0, f.DeleteResults(ctx, unwanted)
			})
			f.repeat(func() (bool, error) { return f.PurgeDeleted(ctx, 2) })
			return nil, nil
		})
		equal(f, "executions", len(f.history(s)), 5)
		equal(f, "their count", f.reread(s).HistoryLength, 5)
		equal(f, "usage", f.used(acme), schedule.Amounts{Schedules: 1, ResultBytes: 5 * 4})
		equal(f, "what is left of the deleted", must(f.LockSchedules(ctx, []uuid.UUID{deleted.ID})), nil)
	})
}

func TestRivalsNeverHoldMorePermitsThanTheLimit(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		const limit = 5
		ctx, source := f.t.Context(), schedule.SourceKey{Name: "@TRINO"}
		var held atomic.Int64
		race(f, func(int) ([]bool, error) {
			return nil, f.Atomically(ctx, func(tx schedule.Store) error {
				node := uuid.New()
				taken := min(2, limit-must(tx.LockPermits(ctx, node))[source])
				held.Add(int64(taken))
				time.Sleep(20 * time.Millisecond) // room for a rival, if the lock let one in
				return tx.SavePermits(ctx, node, map[schedule.SourceKey]int{source: taken}, time.Hour)
			})
		})
		equal(f, "permits", held.Load(), limit)
	})
}

func TestRivalRequestsGetTheFirstOnesReply(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		replies := race(f, func(int) (got []string, err error) {
			err = f.Atomically(ctx, func(tx schedule.Store) error {
				if earlier := must(tx.ReserveRequest(ctx, schedule.Request{Key: "key", ExpiresAt: minutes(1)}, origin)); earlier != nil {
					got = []string{string(earlier.Reply)}
					return nil
				}
				time.Sleep(20 * time.Millisecond) // room for a rival, if the reservation let one in
				return tx.SaveReply(ctx, "key", []byte("reply"))
			})
			return got, err
		})
		equal(f, "replayed", replies, slices.Repeat([]string{"reply"}, rivals-1))
	})
}

// SQLite has one writer, so only PostgreSQL has rows that another transaction holds.
func TestHeldRowsArePassedOver(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "pgx", testenv.Postgres(t)), t.Context()
	held, free := f.create(acme, "held"), f.create(acme, "free")
	f.trigger(held, 0)
	claimed, ready, other := f.claim(acme, 1, time.Hour)[0], f.trigger(held, 1), f.trigger(free, 2)
	f.check(f.Atomically(ctx, func(tx schedule.Store) error {
		must(tx.LockSchedules(ctx, []uuid.UUID{held.ID}))
		must(tx.LockRun(ctx, claimed.ID))
		must(tx.LockRun(ctx, ready.ID))
		sameSet(f, "overdue", each(must(f.LockOverdueSchedules(ctx, minutes(1), many)), scheduleName), "free")
		sameSet(f, "claimed", each(f.claim(acme, many, time.Hour), runID), other.ID)
		sameSet(f, "renewed", must(f.RenewClaims(ctx, []schedule.Claim{{Execution: claimed.ID, Token: claimed.Token}}, time.Hour)))
		return nil
	}))
}
