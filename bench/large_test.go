package bench

import (
	"testing"
	"time"
)

// nearlyAsGood is within 25% of the empty store's figure.
const nearlyAsGood = 0.8

// BenchmarkLargeStore measures a node on a million idle schedules and ten million past executions.
func BenchmarkLargeStore(b *testing.B) {
	s := startServer(b)
	r := startRig(b, s.newDatabase(), s.url)
	p := r.seed(tenantCount, scaled(1_000_000), scaled(10_000_000))
	ready := medianOf(b, inRounds(func() float64 {
		r.node.Stop()
		return timeOnce(b, func() error { r.node.Start(); return nil })
	}), itself)
	report(row{"Large store: time to ready", "ms", ready, "limit", 2000, 1, lowerIsBetter})

	b.Run("idle", func(b *testing.B) { r.in(b).measureIdling(s) })
	for _, c := range []struct {
		name, title, unit string
		work              workload
		figure            func(measurement) float64
		better            direction
	}{
		{"herd", "herd of 10,000", "runs/s", herd(10_000), measurement.rate, higherIsBetter},
		{"lag", "start lag p99, spread evenly", "ms", spread(), measurement.lagP99, lowerIsBetter},
	} {
		b.Run(c.name, func(b *testing.B) {
			large := medianOf(b, r.in(b).run(c.work, false), c.figure)
			empty := medianOf(b, startRig(b, s.newDatabase(), s.url).run(c.work, false), c.figure)
			report(row{"Large store: " + c.title, c.unit, large, "empty", empty, nearlyAsGood, c.better})
		})
	}
	b.Run("api", func(b *testing.B) {
		r.in(b).measureAPI(p)
		report(row{"Large store: resident memory after all this", "MB", residentMegabytes(b, r.node.PID()), "limit", 300, 1, lowerIsBetter})
	})
}

func itself(figure float64) float64 { return figure }

// in returns the rig for use by a sub-benchmark.
func (r *rig) in(b *testing.B) *rig {
	inner := *r
	inner.b = b
	return &inner
}

// measureIdling watches for a minute in all, which is how often the slowest of the frequent loops runs.
func (r *rig) measureIdling(s *server) {
	const settling, window = 5 * time.Second, 20 * time.Second
	type shares struct{ node, postgres float64 }
	time.Sleep(settling)
	rounds := inRounds(func() shares {
		node, postgres := cpuSeconds(r.b, r.node.PID()), cpuSeconds(r.b, s.postgres.PID())
		time.Sleep(window)
		const percent = 100 / float64(window/time.Second)
		return shares{(cpuSeconds(r.b, r.node.PID()) - node) * percent, (cpuSeconds(r.b, s.postgres.PID()) - postgres) * percent}
	})
	r.b.Logf("percent of a core, for the node and PostgreSQL: %.2f", rounds)
	both := medianOf(r.b, rounds, func(s shares) float64 { return s.node + s.postgres })
	report(row{"Large store: idle CPU, node and PostgreSQL", "% of a core", both, "limit", 1, 1, lowerIsBetter})
	report(row{"Large store: resident memory when idle", "MB", residentMegabytes(r.b, r.node.PID()), "limit", 300, 1, lowerIsBetter})
}
