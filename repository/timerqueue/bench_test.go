package timerqueue

import (
	"slices"
	"testing"
	"time"
)

// BenchmarkBurst adds 100,000 due timers at once, then takes them 1,000 at a time.
func BenchmarkBurst(b *testing.B) {
	timers := shuffled(overdue(100_000))
	for name, open := range queues {
		b.Run(name, func(b *testing.B) {
			q := open(b)
			var adding time.Duration
			for b.Loop() {
				start := time.Now()
				add(b, q, timers...)
				adding += time.Since(start)
				for left := len(timers); left > 0; {
					left -= len(take(b, q, 1000))
				}
			}
			b.ReportMetric(adding.Seconds()*1000/float64(b.N), "add-ms")
			b.ReportMetric((b.Elapsed()-adding).Seconds()*1000/float64(b.N), "take-ms")
		})
	}
}

// BenchmarkWake measures how long after its due time a sleeper returns with a timer.
func BenchmarkWake(b *testing.B) {
	for name, open := range queues {
		b.Run(name, func(b *testing.B) {
			q := open(b)
			var lags []time.Duration
			for b.Loop() {
				add(b, q, slotIn(5*time.Millisecond+time.Duration(len(lags)%10)*100*time.Microsecond))
				lags = append(lags, time.Since(take(b, q, 1)[0].At))
			}
			slices.Sort(lags)
			b.ReportMetric(float64(lags[len(lags)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(lags[len(lags)*99/100].Microseconds()), "p99-µs")
		})
	}
}
