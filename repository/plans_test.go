package repository_test

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// Between herds the queue is empty, and that is what PostgreSQL's statistics then say when the next one comes.
func TestARunCostsLittleWhateverTheStatisticsSay(t *testing.T) {
	t.Parallel()
	const herd, few = 2000, 20
	f, ctx := newFixture(t, "pgx", testenv.Postgres(t)), t.Context()
	db := must(sql.Open(f.driver, f.address))
	defer db.Close()
	db.SetMaxOpenConns(1)
	tables := []string{"queue", "executions", "schedule_states", "deadlines"}
	for _, table := range tables {
		must(db.ExecContext(ctx, `ALTER TABLE `+table+` SET (autovacuum_enabled = false, vacuum_truncate = false)`))
	}
	fill := func(prefix string) {
		f.check(f.try(func(_ schedule.Store, c *schedule.Changes) error {
			for i := range herd {
				c.Now = origin
				s := c.Create(acme, define(fmt.Sprint(prefix, i), func(d *schedule.Definition) { d.Notify.DeadlineSeconds = 600 }), "owner", false)
				c.Now = minutes(1)
				c.Fire(s, schedule.Allowance{Slots: 1})
			}
			return nil
		}))
	}
	fill("earlier")
	for _, table := range tables {
		must(db.ExecContext(ctx, `DELETE FROM `+table))
		must(db.ExecContext(ctx, `VACUUM ANALYZE `+table))
	}
	fill("later")

	f.now = minutes(1)
	for range few {
		run := f.claim(acme, 1, time.Hour)[0]
		claims, lanes := []schedule.Claim{{Execution: run.ID, Token: run.Token}}, []schedule.LaneKey{{Schedule: run.Schedule, Lane: run.Lane}}
		must(f.ChangedClaims(ctx, claims))
		must(f.RenewClaims(ctx, claims, time.Hour))
		must(f.ReadyDelayedRuns(ctx, f.now))
		f.check(f.Atomically(ctx, func(tx schedule.Store) error {
			must(tx.Runs(ctx, []uuid.UUID{run.ID}))
			must(tx.LockRuns(ctx, lanes))
			must(tx.FirstHeldRuns(ctx, lanes))
			return nil
		}))
		f.finish(run, nil, nil)
	}

	for _, table := range tables {
		if read := f.indexEntriesRead(db, table); read < few || read > herd {
			t.Errorf("%d runs read %d index entries of %s", few, read, table)
		}
	}
}

func TestASlotOfABackfillCostsLittleHoweverManyWait(t *testing.T) {
	t.Parallel()
	const waiting, few = 2000, 20
	f := newFixture(t, "pgx", testenv.Postgres(t))
	db := must(sql.Open(f.driver, f.address))
	defer db.Close()
	db.SetMaxOpenConns(1)
	must(db.ExecContext(t.Context(), `ALTER TABLE queue SET (autovacuum_enabled = false)`))
	slots := make([]time.Time, waiting)
	for i := range slots {
		slots[i] = minutes(i - waiting)
	}
	f.check(f.try(func(_ schedule.Store, c *schedule.Changes) error {
		s := c.Create(acme, define("load"), "owner", false)
		c.Backfill(s, must(s.Timetable()), slots[0], slots[waiting-1], slots)
		return nil
	}))
	for _, slot := range slots[:few] {
		run := f.claim(acme, 1, time.Hour)[0]
		if f.finish(run, nil, nil); !run.ScheduledAt.Equal(slot) {
			t.Fatalf("%s ran in the place of %s", run.ScheduledAt, slot)
		}
	}
	if read := f.indexEntriesRead(db, "queue"); read < few || read > waiting {
		t.Errorf("%d slots read %d index entries of the queue", few, read)
	}
}

func TestNoQueryIsCompiled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "pgx", testenv.Postgres(t))
	db := must(sql.Open(f.driver, f.address))
	defer db.Close()
	must(db.ExecContext(t.Context(), `DROP TABLE settings; CREATE VIEW settings AS SELECT name, setting AS value FROM pg_settings`))
	equal(f, "jit, outside a transaction", must(f.Setting(t.Context(), "jit")), "off")
}

// indexEntriesRead closes the store, as a connection's counts are handed in as it ends.
func (f *fixture) indexEntriesRead(db *sql.DB, table string) (read int) {
	f.check(f.Close())
	for others := 1; others > 0; time.Sleep(10 * time.Millisecond) {
		f.check(db.QueryRow(`SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`).Scan(&others))
	}
	f.check(db.QueryRow(`SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = $1`, table).Scan(&read))
	return read
}
