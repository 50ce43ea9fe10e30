package faults

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
)

var (
	seed       = flag.Uint64("seed", 1, "picks the faults of a fault run, their order and their lengths")
	faultCount = flag.Int("faults", 20, "faults in a fault run")
	slotCount  = flag.Int("slots", 5000, "slots in a fault run, at least")
)

// The cluster's run has the machine to itself, as it would make other tests late.
func TestFaultRunOnACluster(t *testing.T) {
	c := newCrashableCluster(t).with(e2e.Settings{"SHUTDOWN_GRACE": "500ms"})
	c.start(3)
	c.faultRun(*faultCount, moment, c.mishaps())
}

func TestFaultRunInEmbeddedMode(t *testing.T) {
	t.Parallel()
	c := newEmbedded(t)
	c.start(1)
	// A lone node must outlive the slowest read, or that read is rightly blamed for killing it. So half as many faults fit.
	c.faultRun(*faultCount/2, 2*time.Second, []mishap{kill})
}

func (c *cluster) faultRun(count int, rest time.Duration, mishaps []mishap) {
	random := rand.New(rand.NewPCG(*seed, 0))
	faults := plan(random, count, rest, mishaps, c.nodes)
	for _, tenant := range tenants[1:] {
		c.addSource(tenant)
	}
	all := c.save(workload(random, *slotCount, span(faults))...)

	start := all[0].first
	c.inflict(faults, start)
	inflicted := time.Since(start)
	report := c.nodes[0].audit(c.engine, all, faults)

	c.t.Logf("seed %d, %d nodes, %d schedules of %d tenants, with slots for %v\n%d faults in %v: %s\n%v",
		*seed, len(c.nodes), len(all), len(tenants), span(faults).Round(time.Second), len(faults), inflicted.Round(time.Second), tally(faults), report)
	if c.t.Failed() {
		for _, f := range faults {
			c.t.Log(f)
		}
	}
}

var tenants = []string{"acme", "globex", "initech"}

// mix is the statements of a workload, in their proportions. The slow ones are there to be in flight at faults,
// and the slowest lasts long enough for the engine to name it, so that whoever takes it over cancels it.
var mix = []struct {
	schedules int
	statement string
	interval  time.Duration
}{
	{1, "SELECT 1 FROM pg_sleep(1.2)", 5 * time.Second},
	{1, load + " FROM pg_sleep(0.2)", time.Second},
	{2, "SELECT 1 FROM pg_sleep(0.2)", time.Second},
	{3, load, 500 * time.Millisecond},
	{13, "SELECT {{tick}}", 500 * time.Millisecond},
}

// workload returns series that last for a time, and have at least so many slots between them.
func workload(random *rand.Rand, slots int, length time.Duration) (all []*series) {
	// A cut link to the engine costs a retry. An UNKNOWN is a failure, and must not stop the later slots.
	policy := e2e.Object{"maxRetries": 20, "retryDelaySeconds": 1, "disableAfterFailures": 0, "notifyOnFailure": false}
	for slots > 0 {
		for _, kind := range mix {
			for range kind.schedules {
				s := &series{
					tenant: tenants[len(all)%len(tenants)], statement: kind.statement, fields: policy,
					interval: kind.interval, slots: int(length/kind.interval) + 1, offset: upTo(random, 500*time.Millisecond),
				}
				all, slots = append(all, s), slots-s.slots
			}
		}
	}
	return all
}
