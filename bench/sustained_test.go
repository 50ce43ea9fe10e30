package bench

import (
	"database/sql"
	"flag"
	"fmt"
	"testing"
	"time"
)

var (
	sustainedMinutes = flag.Int("minutes", 5, "length of the sustained load")
	sustainedRate    = flag.Int("rate", 0, "runs a second in the sustained load (default: half of a herd's rate)")
)

// BenchmarkSustained keeps up half of a herd's rate, and looks at each minute's lag and at the tables that runs turn over.
func BenchmarkSustained(b *testing.B) {
	const period = 5 * time.Second
	if *sustainedMinutes < 3 {
		b.Fatal("-minutes must be at least 3, as the last is compared with the second")
	}
	s, rate := startServer(b), *sustainedRate
	if rate == 0 {
		b.Run("herd", func(b *testing.B) {
			rate = int(medianOf(b, startRig(b, s.newDatabase(), s.url).run(herd(10_000), false), measurement.rate) / 2)
		})
		s.dropLastDatabase()
	}
	b.Run("load", func(b *testing.B) {
		r, w := startRig(b, s.newDatabase(), s.url), make(workload, rate*int(period.Seconds()))
		for i := range w {
			w[i] = time.Duration(i) * time.Second / time.Duration(rate)
		}
		first, store := r.createSchedules(w, period, false), r.openStore()
		defer store.Close()
		sizes := make([]float64, *sustainedMinutes)
		for minute := range sizes {
			time.Sleep(time.Until(first.Add(time.Duration(minute+1) * time.Minute)))
			check(b, store.QueryRow(`SELECT (pg_total_relation_size('queue') + pg_total_relation_size('reserved_spans') + pg_total_relation_size('schedule_states')) / 1e6`).Scan(&sizes[minute]))
		}
		time.Sleep(period)
		r.pauseAll()

		minutes := minutesOf(b, store, first)
		succeeded := 0
		for i, m := range minutes {
			succeeded += m.succeeded
			b.Logf("minute %d: %d of %d slots succeeded; lag median %.1f ms, p99 %.1f ms; queue and states %.0f MB", i+1, m.succeeded, rate*60, m.median, m.p99, sizes[i])
		}
		// The first minute has not yet met a vacuum.
		title, settled, last := fmt.Sprintf("%d runs/s, minute %d: ", rate, len(minutes)), 1, len(minutes)-1
		report(row{title + "slots that have succeeded", "", float64(succeeded), "due", float64(rate * 60 * len(minutes)), 1, higherIsBetter})
		report(row{title + "start lag p99", "ms", minutes[last].p99, "minute 2", minutes[settled].p99, 0.8, lowerIsBetter})
		report(row{title + "queue and states", "MB", sizes[last], "minute 2", sizes[settled], 0.8, lowerIsBetter})
	})
}

type minute struct {
	succeeded   int
	median, p99 float64
}

// minutesOf asks the store, as millions of executions would take long to page through.
func minutesOf(b *testing.B, store *sql.DB, first time.Time) []minute {
	minutes := make([]minute, *sustainedMinutes)
	for i := range minutes {
		m, from := &minutes[i], first.Add(time.Duration(i)*time.Minute)
		check(b, store.QueryRow(`SELECT count(*),
				percentile_disc(0.5) WITHIN GROUP (ORDER BY started_at - scheduled_at) / 1e3,
				percentile_disc(0.99) WITHIN GROUP (ORDER BY started_at - scheduled_at) / 1e3
			FROM executions WHERE status = 'SUCCESS' AND scheduled_at >= $1 AND scheduled_at < $2`,
			from.UnixMicro(), from.Add(time.Minute).UnixMicro()).Scan(&m.succeeded, &m.median, &m.p99))
	}
	return minutes
}
