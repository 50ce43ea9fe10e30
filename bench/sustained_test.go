package bench

import (
	"database/sql"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"qsched/service/slice"
)

var (
	sustainedMinutes = flag.Int("minutes", 5, "length of the sustained load")
	sustainedRate    = flag.Int("rate", 0, "runs a second in the sustained load (default: half of a herd's rate)")
)

// minute is what one minute of a sustained load came to.
type minute struct {
	succeeded   int
	median, p99 float64
	// The history is meant to grow, so it is weighed by the row.
	historyRowBytes, otherMegabytes float64
}

// BenchmarkSustained keeps up half of a herd's rate, and looks at each minute's lag and at the size of the tables.
func BenchmarkSustained(b *testing.B) {
	if *sustainedMinutes < 3 {
		b.Fatal("-minutes must be at least 3, as the last is compared with the second")
	}
	rate := *sustainedRate
	if rate == 0 {
		b.Run("herd", func(b *testing.B) {
			s := startServer(b)
			rate = int(medianOf(b, startRig(b, s.newDatabase(), s.url).run(herd(10_000), false), measurement.rate) / 2)
		})
	}
	var rounds [][]minute
	for range *roundCount {
		b.Run("load", func(b *testing.B) {
			minutes := sustain(b, rate)
			for i, m := range minutes {
				if m.succeeded != rate*60 {
					b.Fail()
				}
				b.Logf("minute %d: %d of %d slots succeeded; lag median %.1f ms, p99 %.1f ms; history %.0f bytes a row, other tables %.1f MB",
					i+1, m.succeeded, rate*60, m.median, m.p99, m.historyRowBytes, m.otherMegabytes)
			}
			rounds = append(rounds, minutes)
		})
	}
	if len(rounds) == 0 {
		return
	}
	title := fmt.Sprintf("%d runs/s: ", rate)
	byMinute := func(name string, figure func(minute) float64) (medians []float64) {
		for i := range *sustainedMinutes {
			medians = append(medians, median(slice.Map(rounds, func(minutes []minute) float64 { return figure(minutes[i]) })))
		}
		b.Logf("%s, by minute: %.1f", name, medians)
		return medians
	}
	compare := func(name, unit string, figure func(minute) float64) (worst float64) {
		// The first minute has not yet met a vacuum.
		medians := byMinute(name, figure)
		report(row{title + "last minute's " + name, unit, medians[len(medians)-1], "minute 2", medians[1], nearlyAsGood, lowerIsBetter})
		return slices.Max(medians)
	}
	compare("median lag", "ms", func(m minute) float64 { return m.median })
	worst := compare("lag p99", "ms", func(m minute) float64 { return m.p99 })
	report(row{title + "worst minute's lag p99", "ms", worst, "limit", 100, 1, lowerIsBetter})
	compare("history for each run", "bytes", func(m minute) float64 { return m.historyRowBytes })
	compare("other tables", "MB", func(m minute) float64 { return m.otherMegabytes })
}

// sustain runs the load on a server of its own.
func sustain(b *testing.B, rate int) []minute {
	const period = 5 * time.Second
	s, w := startServer(b), make(workload, rate*int(period.Seconds()))
	for i := range w {
		w[i] = time.Duration(i) * time.Second / time.Duration(rate)
	}
	r := startRig(b, s.newDatabase(), s.url)
	first, store := r.createSchedules(w, period, false), r.openStore()
	defer store.Close()
	minutes := make([]minute, *sustainedMinutes)
	for i := range minutes {
		elapsed := time.Duration(i+1) * time.Minute
		time.Sleep(time.Until(first.Add(elapsed)))
		minutes[i].weigh(b, store, float64(rate)*(elapsed+period).Seconds()) // each schedule's next run is there already
		b.Logf("minute %d has passed", i+1)
	}
	time.Sleep(period)
	r.pauseAll()
	for i := range minutes {
		minutes[i].readLags(b, store, first.Add(time.Duration(i)*time.Minute))
	}
	return minutes
}

func (m *minute) weigh(b *testing.B, store *sql.DB, executions float64) {
	check(b, store.QueryRow(`SELECT pg_total_relation_size('executions') / $1::float8, sum(pg_total_relation_size(relid)) / 1e6
		FROM pg_stat_user_tables WHERE relname <> 'executions'`, executions).Scan(&m.historyRowBytes, &m.otherMegabytes))
}

// readLags asks the store, as millions of executions would take long to page through.
func (m *minute) readLags(b *testing.B, store *sql.DB, from time.Time) {
	check(b, store.QueryRow(`SELECT count(*),
			percentile_disc(0.5) WITHIN GROUP (ORDER BY started_at - scheduled_at) / 1e3,
			percentile_disc(0.99) WITHIN GROUP (ORDER BY started_at - scheduled_at) / 1e3
		FROM executions WHERE status = 'SUCCESS' AND triggered_by = 'SCHEDULE' AND scheduled_at >= $1 AND scheduled_at < $2`,
		from.UnixMicro(), from.Add(time.Minute).UnixMicro()).Scan(&m.succeeded, &m.median, &m.p99))
}
