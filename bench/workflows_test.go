package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// BenchmarkWorkflowStarts starts 25 workflows at once through Conductor's API, many times over.
func BenchmarkWorkflowStarts(b *testing.B) {
	const atOnce, bursts = 25, 40
	s, table := startServer(b), timingTable{title: "25 workflow starts at once"}
	defer table.print()
	for _, store := range []struct{ name, url string }{{"PostgreSQL", s.newDatabase()}, {"SQLite", ""}} {
		b.Run(store.name, func(b *testing.B) {
			c := startRig(b, store.url, s.url).tenants[0]
			c.register(b, "query", `"type":"JDBC","inputParameters":{"connectionId":"db","type":"SELECT","statement":"SELECT 1"}`)
			var answered, started, ended []time.Duration
			for range bursts {
				ids, sent, took := make([]string, atOnce), make([]time.Time, atOnce), make([]time.Duration, atOnce)
				inParallel(b, atOnce, atOnce, func(i int) (err error) {
					sent[i] = time.Now()
					ids[i], err = c.startWorkflow("query")
					took[i] = time.Since(sent[i])
					return err
				})
				answered = append(answered, took...)
				for i, id := range slices.Backward(ids) {
					var e execution
					if check(b, c.call(http.MethodGet, "/v1/executions/"+id+"?wait=1m", nil, &e)); e.Status != schedule.Success {
						b.Fatalf("a workflow did not succeed: %+v", e)
					}
					started, ended = append(started, e.StartedAt.Sub(sent[i])), append(ended, e.FinishedAt.Sub(sent[i]))
				}
			}
			for _, p := range []int{50, 95, 99} {
				add := func(what string, times []time.Duration) {
					table.add(fmt.Sprintf("Until %s, p%d", what, p), store.name, milliseconds(percentile(times, p)))
				}
				add("answered", answered)
				add("started", started)
				add("ended", ended)
			}
		})
	}
}

// BenchmarkBesideWaitingWorkflows measures the start lag of ordinary runs, alone and then beside 10,000 waits of the same tenants.
func BenchmarkBesideWaitingWorkflows(b *testing.B) {
	const waiting = 10_000
	s := startServer(b)
	lag := func(waits int) float64 {
		r := startRig(b, s.newDatabase(), s.url)
		defer r.node.Stop()
		for _, c := range r.tenants {
			c.register(b, "nap", `"type":"WAIT","inputParameters":{"duration":"1d"}`)
		}
		inParallel(b, 8, waits, func(i int) error {
			_, err := r.tenants[i%tenantCount].startWorkflow("nap")
			return err
		})
		store := r.openStore()
		defer store.Close()
		for asleep := -1; asleep < waits; time.Sleep(100 * time.Millisecond) {
			check(b, store.QueryRow("SELECT count(*) FROM queue WHERE stage = $1", schedule.Delayed).Scan(&asleep))
		}
		return medianOf(b, r.steadyLags(), measurement.lagP99)
	}
	alone := lag(0)
	report(row{"Start lag p99 beside 10,000 waiting workflows", "ms", lag(waiting), "none waiting", alone, 0, lowerIsBetter})
}

// steadyLags runs the spread workload without waiting for the queue to empty, which a waiting workflow keeps it from doing.
func (r *rig) steadyLags() []measurement {
	const round = steadySeconds * time.Second
	first := time.Now().Add(schedule.Lead + 3*time.Second).Truncate(time.Second)
	inParallel(r.b, 8, steadyRate, func(i int) error {
		return r.tenants[i%tenantCount].call(http.MethodPost, "/v1/schedules", e2e.Object{
			"name": schedule.NewID(), "queryText": "SELECT 1", "dataSource": "db", "storeResults": false,
			"intervalSeconds": 1, "startTime": first.Add(time.Duration(i) * time.Second / steadyRate),
		}, nil)
	})
	r.openConnections()
	rounds := make([]measurement, *roundCount)
	end := first.Add(time.Duration(len(rounds)) * round)
	time.Sleep(time.Until(end.Add(time.Second)))
	r.pauseAll()
	for _, e := range r.executions(first, end.Add(-time.Microsecond)) {
		if e.Status != schedule.Success {
			r.b.Fatalf("a run did not succeed; is the machine busy? %+v", e)
		}
		m := &rounds[e.ScheduledAt.Sub(first)/round]
		m.Lags = append(m.Lags, e.StartedAt.Sub(e.ScheduledAt))
	}
	return rounds
}

// register saves a workflow of one task.
func (c caller) register(b *testing.B, name, task string) {
	tasks := json.RawMessage(`[{"taskReferenceName":"only",` + task + `}]`)
	check(b, c.call(http.MethodPost, "/api/metadata/workflow", e2e.Object{"name": name, "tasks": tasks}, nil))
}

func (c caller) startWorkflow(name string) (id string, err error) {
	id, _, err = c.fetch(http.MethodPost, "/api/workflow", jsonOf(e2e.Object{"name": name}))
	return id, err
}
