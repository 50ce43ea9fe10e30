// Package bench measures the real binary through its API, beside its fastest peer. See docs/benchmarks.md.
package bench

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

var (
	roundCount = flag.Int("rounds", 3, "measurements to take the median of")
	skipPeer   = flag.Bool("skip-peer", false, "measure only qsched, as when tuning")
)

type direction bool

const higherIsBetter, lowerIsBetter direction = true, false

// row sets a figure of ours against a peer's, a bound's or a fixed one.
type row struct {
	work, unit string
	ours       float64
	against    string
	theirs     float64
	// target is the least ratio that will do. Zero is none.
	target float64
	better direction
}

// ratio is above 1 when ours is the better.
func (r row) ratio() float64 {
	if r.better == higherIsBetter {
		return r.ours / r.theirs
	}
	return r.theirs / r.ours
}

var rows []row

func report(r row) { rows = append(rows, r) }

// peerFigures measures River as it promotes its own jobs, and with that done for it beforehand.
func (s *server) peerFigures(w workload, figure func(measurement) float64) (unaided, helped float64) {
	if *skipPeer {
		return math.NaN(), math.NaN()
	}
	return medianOf(s.b, s.river(w, false), figure), medianOf(s.b, s.river(w, true), figure)
}

func medianOf[T any](b *testing.B, rounds []T, figure func(T) float64) float64 {
	b.Helper()
	figures := make([]float64, len(rounds))
	for i, round := range rounds {
		figures[i] = figure(round)
	}
	b.Logf("rounds: %.1f", figures)
	return median(figures)
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func TestMain(m *testing.M) {
	if flag.Parse(); *roundCount < 1 {
		log.Fatal("-rounds must be at least 1")
	}
	status := m.Run()
	tenantTimings.print()
	featureTimings.print()
	if len(rows) > 0 {
		printTable()
		printChart("Times as good as River", func(r row) bool { return r.against == "River" }, row.ratio)
		printChart("Times as good as the target", func(r row) bool { return r.against != "River" && r.target > 0 },
			func(r row) float64 { return r.ratio() / r.target })
	}
	measured := len(rows)+len(tenantTimings.rows)+len(featureTimings.rows) > 0
	if pattern := flag.Lookup("test.bench").Value.String(); pattern != "" && status == 0 && !measured {
		log.Fatalf("%q picks nothing that measures; docs/benchmarks.md names the benchmarks", pattern)
	}
	os.Exit(status)
}

func printTable() {
	fmt.Println("\n| Work | qsched | Against | Ratio | Target | |\n|---|--:|--:|--:|--:|---|")
	missed := 0
	for _, r := range rows {
		if fmt.Printf("| %s | %s %s |", r.work, figure(r.ours), r.unit); math.IsNaN(r.theirs) {
			fmt.Println(" | | | |")
			continue
		}
		target, verdict := fmt.Sprintf("%gx", r.target), "met"
		if r.target == 0 {
			target, verdict = "", ""
		} else if !(r.ratio() >= r.target) {
			verdict, missed = "**missed**", missed+1
		}
		fmt.Printf(" %s: %s | %.2fx | %s | %s |\n", r.against, figure(r.theirs), r.ratio(), target, verdict)
	}
	fmt.Println("\nTargets missed:", missed)
}

func figure(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

func printChart(title string, shows func(row) bool, times func(row) float64) {
	const blocksPerTimes, longest = 10, 50
	shown := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !shows(r) || math.IsNaN(r.theirs) })
	if len(shown) > 0 {
		fmt.Printf("\n%-60s %s 1.0\n", title, strings.Repeat("░", blocksPerTimes))
	}
	for _, r := range shown {
		fmt.Printf("%-60s %s %.1f\n", r.work, strings.Repeat("█", int(min(longest, times(r)*blocksPerTimes))), times(r))
	}
}
