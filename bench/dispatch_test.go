package bench

import (
	"fmt"
	"testing"

	"github.com/dustin/go-humanize"
)

func BenchmarkHerd(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, w := startServer(b), herd(size)
			title := "Herd of " + humanize.Comma(int64(size))
			// The peer goes first, on a server that nothing has used.
			unaided, helped := s.peerFigures(w, measurement.rate)
			variant := func(name, suffix string, target float64, run func(b *testing.B) []measurement) {
				b.Run(name, func(b *testing.B) {
					ours := medianOf(b, run(b), measurement.rate)
					report(row{title + suffix, "runs/s", ours, "River", max(unaided, helped), target, higherIsBetter})
					if suffix == "" && !*skipPeer {
						report(row{title, "runs/s", ours, "River unaided", unaided, 0, higherIsBetter})
					}
				})
			}
			onPostgres := func(storeResults bool) func(*testing.B) []measurement {
				return func(b *testing.B) []measurement {
					state := s.newDatabase()
					b.Cleanup(s.dropLastDatabase)
					return startRig(b, state, s.url).run(w, storeResults)
				}
			}
			variant("plain", "", 2, onPostgres(false))
			variant("stored", ", results stored", 1, onPostgres(true))
			variant("embedded", ", SQLite state", 1, func(b *testing.B) []measurement { return startRig(b, "", s.url).run(w, false) })
		})
	}
}

func BenchmarkLag(b *testing.B) {
	for _, steady := range []struct {
		name, title string
		work        workload
	}{
		{"spread", "Start lag p99, 200 runs/s spread evenly", spread()},
		{"seconds", "Start lag p99, 200 due on each second", onTheSecond()},
	} {
		b.Run(steady.name, func(b *testing.B) {
			s := startServer(b)
			unaided, helped := s.peerFigures(steady.work, measurement.lagP99)
			ours := medianOf(b, startRig(b, s.newDatabase(), s.url).run(steady.work, false), measurement.lagP99)
			report(row{steady.title, "ms", ours, "River", min(unaided, helped), 2, lowerIsBetter})
		})
	}
}
