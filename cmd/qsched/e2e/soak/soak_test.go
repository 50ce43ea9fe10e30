// Package soak keeps two real nodes under a steady mix of work, to show that they leak nothing and that no slot is lost or doubled.
//
// By default it is too short to judge the levels, and only audits. Its full form is:
//
//	scripts/test ./cmd/qsched/e2e/soak -run TestSoak -v -timeout 1h -soak 30m
//
// To find a leak, add -artifacts, and compare the profiles of two periods with go tool pprof -diff_base.
// GODEBUG=memprofilerate=4096 makes them finer.
package soak

import (
	"cmp"
	"flag"
	"sync"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

var soak = flag.Duration("soak", 0, "soak for this long, and fail unless the nodes stay level; give at least 10m")

const (
	briefly = 12 * time.Second
	// patience bounds each wait. It is long because machines under test are busy.
	patience = 2 * time.Minute
)

func TestSoak(t *testing.T) {
	length, outside := cmp.Or(*soak, briefly), newOutside(t)
	c := startCluster(t, 2, e2e.Settings{"TRINO_URL": testenv.Trino(t), "RESULTS_URL": testenv.S3(t), "SMTP_URL": outside.mailbox.SMTPURL})
	site := furnish(t, c, outside)
	site.series = saveSeries(t, c, outside, length)

	start := time.Now()
	var users sync.WaitGroup
	for _, a := range activities {
		users.Go(func() { t.Run(a.name, func(t *testing.T) { a.repeat(t, site, start.Add(length)) }) })
	}
	defer users.Wait()
	var levels levels
	if *soak > 0 {
		levels = c.watch(t, start, length)
	}
	users.Wait()

	t.Log(audit(t, c, outside, site.series))
	if *soak > 0 {
		t.Logf("the lowest sample in each fifth of %v:\n%v", length, levels)
		for _, rise := range levels.rises() {
			t.Errorf("%v rose from %.0f to %.0f", rise.gauge, rise.from, rise.to)
		}
	}
}

// watch goes by the clock: on a slow machine it takes fewer samples, and none when the work has stopped.
func (c *cluster) watch(t *testing.T, start time.Time, length time.Duration) (l levels) {
	ticks := time.Tick(length / samples)
	for period := range periods {
		for end := start.Add(length / periods * time.Duration(period+1)); time.Now().Before(end); <-ticks {
			l[period] = append(l[period], c.sample(t))
		}
		if len(l[period]) == 0 {
			t.Fatalf("the machine was too slow to take a sample in period %d", period+1)
		}
		c.saveProfiles(t, period+1)
	}
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
