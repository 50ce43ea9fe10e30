package repository_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var errChangedMind = errors.New("changed its mind")

func TestNestedTransactionsEndTogether(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		var seen []string
		look := func() { seen = append(seen, must(f.Setting(ctx, "key"))) }
		save := func(value string, end error) error {
			return f.Atomically(ctx, func(outer schedule.Store) error {
				f.check(outer.Atomically(ctx, func(inner schedule.Store) error {
					inner.AfterCommit(look)
					return inner.SaveSetting(ctx, "key", value)
				}))
				equal(f, "inside", must(outer.Setting(ctx, "key")), value)
				equal(f, "outside", must(f.Setting(ctx, "key")), "")
				return end
			})
		}
		if err := save("rolled back", errChangedMind); !errors.Is(err, errChangedMind) {
			f.t.Errorf("got %v, want the work's own error", err)
		}
		f.check(save("committed", nil))
		f.AfterCommit(look) // with no transaction, at once
		equal(f, "seen after commits", seen, []string{"committed", "committed"})
	})
}

func TestRolledBackRevisionIsForgotten(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "first")
		err := f.Atomically(ctx, func(tx schedule.Store) error {
			f.check(schedule.Ledger{Store: tx}.Apply(ctx, func(_ schedule.Store, c *schedule.Changes) error {
				c.Edit(must(tx.Schedule(ctx, acme, s.ID)), define("abandoned"), "owner")
				return nil
			}))
			equal(f, "inside", must(tx.Schedule(ctx, acme, s.ID)).Name, "abandoned")
			return errChangedMind
		})
		f.wantCode("the edit", err, schedule.Internal)
		equal(f, "after the rollback", f.reread(s), s)
		f.change(s, func(c *schedule.Changes, s *schedule.Schedule) { c.Edit(s, define("second"), "owner") })
		equal(f, "the revision of the same number", f.reread(s).Name, "second")
	})
}

func TestAbandonedTransactionLeavesNothing(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, cancel := context.WithCancel(f.t.Context())
		err := f.Atomically(ctx, func(tx schedule.Store) error {
			f.check(tx.SaveSetting(ctx, "cancelled", "saved"))
			cancel()
			return tx.SaveSetting(ctx, "other", "saved")
		})
		if !errors.Is(err, context.Canceled) || schedule.CodeOf(err) == schedule.Unavailable {
			f.t.Errorf("a caller that gave up: got %v, want its own cancellation and no outage", err)
		}
		ctx = f.t.Context()
		func() {
			defer func() { equal(f, "the panic goes on", recover() != nil, true) }()
			f.check(f.Atomically(ctx, func(tx schedule.Store) error {
				f.check(tx.SaveSetting(ctx, "panicked", "saved"))
				panic(errChangedMind)
			}))
		}()
		f.create(acme, "the store goes on")
		equal(f, "settings", must(f.Setting(ctx, "cancelled"))+must(f.Setting(ctx, "panicked")), "")
	})
}

func TestReopenedStoreKeepsItsDataAndRefusesANewerSchema(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report")
		f.check(f.Close())
		f.Store = must(f.open())
		equal(f, "schedule", f.reread(s), s)

		db := must(sql.Open(f.driver, f.address))
		defer db.Close()
		must(db.ExecContext(f.t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, TRUE)`))
		if _, err := f.open(); err == nil || !strings.Contains(err.Error(), "run a newer qsched") {
			f.t.Errorf("opening a newer schema: got %v, want to be told to run a newer qsched", err)
		}
	})
}

func TestPostgresThatIsCutOffIsUnavailable(t *testing.T) {
	t.Parallel()
	address := must(url.Parse(testenv.Postgres(t)))
	relay := testenv.Proxy(t, address.Host)
	address.Host = relay.Addr
	f, ctx := newFixture(t, "pgx", address.String()), t.Context()
	s := f.create(acme, "report")

	f.wantCode("a commit that is cut off", f.Atomically(ctx, func(tx schedule.Store) error {
		f.check(tx.SaveSetting(ctx, "key", "lost"))
		tx.AfterCommit(func() { t.Error("AfterCommit ran without a commit") })
		relay.Refuse(true)
		relay.Cut()
		return nil
	}), schedule.Unavailable)
	for what, err := range map[string]error{
		"Ping":        f.Ping(ctx),
		"Schedule":    errorOf(f.Schedule(ctx, acme, s.ID)),
		"SaveSetting": f.SaveSetting(ctx, "key", "lost"),
		"Claims":      errorOf(f.ChangedClaims(ctx, []schedule.Claim{{Execution: s.ID}})),
		"Write":       errorOf(f.tryCreate(acme, "other")),
	} {
		f.wantCode(what, err, schedule.Unavailable)
	}

	relay.Refuse(false)
	equal(f, "on its return", must(f.Setting(ctx, "key")), "")
	relay.Cut()
	f.wantCode("a transaction after pooled connections died", errorOf(f.tryCreate(acme, "other")), "")

	relay.DropReplies(true)
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	f.wantCode("a silent server", f.Ping(brief), schedule.Unavailable)
	relay.DropReplies(false)
	f.check(f.Ping(ctx))
}
