package api

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// Requests that arrive together share a transaction, which must not show in what any of them is told.
func TestCreatesThatArriveTogether(t *testing.T) {
	t.Parallel()
	state, engine := testenv.Postgres(t), testenv.Postgres(t)
	node := e2e.Start(t, e2e.Cluster(t, state, testenv.Redis(t)))

	t.Run("each gets its own answer", func(t *testing.T) {
		a, sourceless, suspended := newTenant(t, node, engine), newTenant(t, node, ""), newTenant(t, node, engine)
		suspended.configure(object{"suspended": true})
		a.create(object{"name": "taken"})
		replies := race(t, map[int]int{201: 10, 403: 20, 409: 10, 422: 10}, func(i int) (e2e.Reply, error) {
			client := []*e2e.Client{a.Client, a.Client, a.viewer, sourceless.Client, suspended.Client}[i%5]
			name := []string{fmt.Sprint("report ", i), "taken"}[i%5%2]
			return client.Try("POST", "/v1/schedules", a.draft(object{"name": name}))
		})
		for i := 0; i < len(replies); i += 5 {
			expect(t, a.Get(location(replies[i])), "name", fmt.Sprint("report ", i), "tenantId", a.id)
		}
		expect(t, a.operator.Get("/v1/admin/tenants/"+a.id), "usage.schedules", "11")
	})

	t.Run("one tenant's lock does not hold up another", func(t *testing.T) {
		locked, free := newTenant(t, node, engine), newTenant(t, node, engine)
		locked.create(nil)
		db, err := sql.Open("pgx", state)
		check(t, err)
		defer db.Close()
		holder, err := db.BeginTx(t.Context(), nil)
		check(t, err)
		_, err = holder.Exec(`SELECT FROM tenants WHERE id = $1 FOR UPDATE`, locked.id)
		check(t, err)
		status := make(chan int)
		go func() {
			reply, _ := locked.Try("POST", "/v1/schedules", locked.draft(nil))
			status <- reply.Status
		}()
		for waiting := false; !waiting; time.Sleep(5 * time.Millisecond) {
			check(t, db.QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&waiting))
		}
		free.create(nil)
		check(t, holder.Rollback())
		if got := <-status; got != 201 {
			t.Errorf("the request that waited got %d", got)
		}
		expect(t, locked.Get("/v1/schedules"), "items.#", "2")
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
