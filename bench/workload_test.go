package bench

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// workload is each run's due time, as an offset from the first. They rise.
type workload []time.Duration

func herd(size int) workload { return make(workload, size) }

// The steady workloads are 200 runs a second for 15 seconds.
const steadyRate, steadySeconds = 200, 15

func spread() workload {
	return steady(func(i int) time.Duration { return time.Duration(i) * time.Second / steadyRate })
}

func onTheSecond() workload {
	return steady(func(i int) time.Duration { return time.Duration(i/steadyRate) * time.Second })
}

func steady(offset func(int) time.Duration) workload {
	w := make(workload, steadyRate*steadySeconds)
	for i := range w {
		w[i] = offset(i)
	}
	return w
}

// measurement is the time from the first slot until every run is durably recorded, and each run's start after its slot.
type measurement struct {
	Elapsed time.Duration
	Lags    []time.Duration
}

func (m measurement) rate() float64 { return float64(len(m.Lags)) / m.Elapsed.Seconds() }

func (m measurement) lagP99() float64 { return milliseconds(percentile(m.Lags, 99)) }

func percentile(durations []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(durations))[(len(durations)-1)*p/100]
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// river has the peer do the work, on fresh tables each round.
func (s *server) river(w workload, promoted bool) (rounds []measurement) {
	for range *roundCount {
		offsets, _ := json.Marshal(w)
		peer := exec.Command("go", "run", ".", "-state", s.newDatabase(), "-source", s.url, "-connections", fmt.Sprint(connections), fmt.Sprint("-promoted=", promoted))
		peer.Dir, peer.Stdin, peer.Stderr = "river", bytes.NewReader(offsets), os.Stderr
		output, err := peer.Output()
		check(s.b, err)
		s.dropLastDatabase()
		rounds = append(rounds, measurement{})
		check(s.b, json.Unmarshal(output, &rounds[len(rounds)-1]))
	}
	return rounds
}

// run makes a recurring schedule for each run of the workload, measures each round of their slots, and pauses them.
func (r *rig) run(w workload, storeResults bool) (rounds []measurement) {
	const slowestRun = 150 * time.Microsecond
	// A round must end, and be read back, before the next is prepared.
	period := (w[len(w)-1] + time.Duration(len(w))*slowestRun + schedule.Lead + 3*time.Second).Truncate(time.Second)
	first := r.createSchedules(w, period, storeResults)
	for round := range *roundCount {
		rounds = append(rounds, r.measure(w, first.Add(time.Duration(round)*period)))
	}
	r.pauseAll()
	return rounds
}

// createSchedules returns the time of the first slot.
func (r *rig) createSchedules(w workload, period time.Duration, storeResults bool) time.Time {
	creation := time.Duration(len(w)) * r.creationTime() * 2
	first := time.Now().Add(creation + schedule.Lead + 3*time.Second).Truncate(time.Second)
	inParallel(r.b, 32, len(w), func(i int) error {
		return r.tenants[i%tenantCount].call(http.MethodPost, "/v1/schedules", e2e.Object{
			"name": schedule.NewID(), "queryText": "SELECT 1", "dataSource": "db", "storeResults": storeResults,
			"intervalSeconds": period.Seconds(), "startTime": first.Add(w[i]),
		}, nil)
	})
	if state := r.node.Settings["DATABASE_URL"]; state != "" {
		execute(r.b, state, "ANALYZE", "CHECKPOINT")
	}
	if time.Until(first) < schedule.Lead {
		r.b.Fatal("creating the schedules took too long; is the machine busy?")
	}
	return first
}

// creationTime is about how long a schedule takes to create, among many.
func (r *rig) creationTime() time.Duration {
	const samples = 1000
	began := time.Now()
	inParallel(r.b, 32, samples, func(i int) error {
		return r.tenants[i%tenantCount].call(http.MethodPost, "/v1/schedules", idleSchedule(), nil)
	})
	return time.Since(began) / samples
}

func idleSchedule() e2e.Object {
	return e2e.Object{"name": schedule.NewID(), "queryText": "SELECT 1", "dataSource": "db", "cronExpression": "0 6 29 2 *"}
}

func (r *rig) pauseAll() {
	inParallel(r.b, 2, tenantCount, func(i int) error {
		return r.tenants[i].call(http.MethodPost, "/v1/schedules/bulk", e2e.Object{"action": "pause", "filter": e2e.Object{"status": "ACTIVE", "owner": benchUser}}, nil)
	})
}

func (r *rig) measure(w workload, first time.Time) measurement {
	time.Sleep(time.Until(first.Add(-time.Second)))
	store := r.openStore()
	defer store.Close()
	r.openConnections()
	last := first.Add(w[len(w)-1])
	r.b.Logf("a round starts at %s", first.Format(time.TimeOnly))
	time.Sleep(time.Until(last.Add(20 * time.Millisecond)))
	recorded := r.awaitRecorded(store, first, len(w))

	m := measurement{Elapsed: recorded.Sub(first)}
	for _, e := range r.executions(first, last) {
		if e.Status != schedule.Success || e.StartedAt.Before(e.ScheduledAt) || e.FinishedAt.After(recorded) {
			r.b.Fatalf("a run failed, started early, or ended after the clock was stopped at %s: %+v", recorded, e)
		}
		m.Lags = append(m.Lags, e.StartedAt.Sub(e.ScheduledAt))
	}
	if len(m.Lags) != len(w) {
		r.b.Fatalf("%d runs were recorded, for %d slots", len(m.Lags), len(w))
	}
	r.b.Logf("start lag: first %s, median %s, p99 %s", percentile(m.Lags, 0), percentile(m.Lags, 50), percentile(m.Lags, 99))
	return m
}

// openConnections gives the node what the peer has too: connections that are open when the work arrives.
func (r *rig) openConnections() {
	inParallel(r.b, connections, connections, func(i int) error {
		return r.tenants[i].call(http.MethodPost, "/v1/queries/test", e2e.Object{"queryText": "SELECT pg_sleep(0.2)", "dataSource": "db"}, nil)
	})
}

// awaitRecorded returns the time by which the store showed every run of the round as finished. It polls the store itself, as is done for the peer.
func (r *rig) awaitRecorded(store *sql.DB, first time.Time, runs int) (recorded time.Time) {
	// An id begins with the millisecond of its making.
	made := first.Add(-schedule.Lead - time.Second).UnixMilli()
	earliest := fmt.Sprintf("%08x-%04x-0000-0000-000000000000", made>>16, made&0xffff)
	for began, unfinished, finished := time.Now(), earliest, 0; finished < runs; {
		time.Sleep(max(2*time.Millisecond, time.Since(began)/100)) // asking takes the processor from the work
		err := store.QueryRow("SELECT id FROM executions WHERE id >= $1 AND finished_at IS NULL ORDER BY id LIMIT 1", unfinished).Scan(&unfinished)
		if errors.Is(err, sql.ErrNoRows) {
			recorded, unfinished = time.Now(), earliest
			err = store.QueryRow("SELECT count(finished_at) FROM executions WHERE id >= $1", earliest).Scan(&finished)
		}
		check(r.b, err)
	}
	return recorded
}

func (r *rig) openStore() *sql.DB {
	driver, address := "pgx", r.node.Settings["DATABASE_URL"]
	if address == "" {
		driver, address = "sqlite", filepath.Join(r.node.Settings["DATA_DIR"], "state.db")
	}
	store, err := sql.Open(driver, address)
	check(r.b, errors.Join(err, store.Ping()))
	return store
}

type execution struct {
	ID                                 string
	Status                             schedule.ExecutionStatus
	ScheduledAt, StartedAt, FinishedAt time.Time
}

// executions reads back, newest first, those of a span that has just passed.
func (r *rig) executions(from, to time.Time) (all []execution) {
	var mu sync.Mutex
	inParallel(r.b, 2, tenantCount, func(i int) error {
		for query := (url.Values{"limit": {"1000"}}); ; {
			var page struct {
				Items      []execution
				NextCursor string
			}
			if err := r.tenants[i].call(http.MethodGet, "/v1/executions?"+query.Encode(), nil, &page); err != nil {
				return err
			}
			older := slices.ContainsFunc(page.Items, func(e execution) bool { return e.ScheduledAt.Before(from.Add(-schedule.Lead)) })
			mu.Lock()
			all = append(all, slices.DeleteFunc(page.Items, func(e execution) bool { return e.ScheduledAt.Before(from) || e.ScheduledAt.After(to) })...)
			mu.Unlock()
			if query.Set("cursor", page.NextCursor); older || page.NextCursor == "" {
				return nil
			}
		}
	})
	return all
}
