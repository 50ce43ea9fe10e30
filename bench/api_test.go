package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"qsched/scripts/testenv"
)

// Each caller sends a request as soon as its last is answered. Many give the highest rate, but mostly wait for each other.
const (
	manyCallers, fewCallers = 32, 4
	apiRound                = 2 * time.Second
)

// startBare runs the program in bare/ on a database, with as many connections as a node has, and returns its URL.
func startBare(b *testing.B, databaseURL string) string {
	binary, address := filepath.Join(b.TempDir(), "bare"), fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(b))
	if output, err := exec.Command("go", "build", "-o", binary, "./bare").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	bare := caller{url: "http://" + address, header: http.Header{}}
	testenv.StartProgram(b, []string{binary, address, databaseURL + "&pool_max_conns=20"}, nil, os.Stderr, func() bool { return bare.call(http.MethodGet, "/readyz", nil, nil) == nil })
	return bare.url
}

// measureAPI sends the same requests to the node and to a bare handler, in turns. Each is for a schedule picked at random.
func (r *rig) measureAPI(p population) {
	bareURL := startBare(r.b, r.node.Settings["DATABASE_URL"])
	for _, route := range []struct {
		name string
		send func(c caller, id string) error
	}{
		{"get", func(c caller, id string) error { return c.call(http.MethodGet, "/v1/schedules/"+id, nil, nil) }},
		{"list", func(c caller, _ string) error { return c.call(http.MethodGet, "/v1/schedules", nil, nil) }},
		{"statistics", func(c caller, id string) error {
			return c.call(http.MethodGet, "/v1/schedules/"+id+"/executions", nil, nil)
		}},
		{"create", func(c caller, _ string) error { return c.call(http.MethodPost, "/v1/schedules", idleSchedule(), nil) }},
	} {
		r.b.Run(route.name, func(b *testing.B) {
			load := func(url string, callers int) measurement {
				return underLoad(b, callers, func() error {
					n := rand.IntN(p.schedules)
					c := r.tenants[n%p.tenants]
					c.url = url
					return route.send(c, p.scheduleID(n).String())
				})
			}
			var ours, bare, few []measurement
			for range *roundCount {
				ours, bare = append(ours, load(r.node.URL, manyCallers)), append(bare, load(bareURL, manyCallers))
				few = append(few, load(r.node.URL, fewCallers))
			}
			title := "Large store: API " + route.name
			report(row{title + ", 32 callers", "calls/s", medianOf(b, ours, measurement.rate), "bare gin", medianOf(b, bare, measurement.rate), 0.5, higherIsBetter})
			report(row{title + ", p99 of 32 callers", "ms", medianOf(b, ours, measurement.lagP99), "bare gin", medianOf(b, bare, measurement.lagP99), 0, lowerIsBetter})
			report(row{title + ", p99 of 4 callers", "ms", medianOf(b, few, measurement.lagP99), "limit", 10, 1, lowerIsBetter})
		})
	}
}

// underLoad calls send from every caller for a round. The lags are how long each call took.
func underLoad(b *testing.B, callers int, send func() error) measurement {
	began, taken := time.Now(), make([][]time.Duration, callers)
	inParallel(b, callers, callers, func(i int) (err error) {
		for sent := time.Now(); err == nil && sent.Sub(began) < apiRound; sent = time.Now() {
			err = send()
			taken[i] = append(taken[i], time.Since(sent))
		}
		return err
	})
	return measurement{Elapsed: time.Since(began), Lags: slices.Concat(taken...)}
}
