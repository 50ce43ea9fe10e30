package transfer

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// BenchmarkTransfer takes a YAML document through its life, and reports the seconds of each stage and the node's peak memory.
func BenchmarkTransfer(b *testing.B) {
	for _, store := range []string{"sqlite", "postgres"} {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(store, "/", size), func(b *testing.B) {
				settings := e2e.Embedded(b)
				if store == "postgres" {
					settings = e2e.Cluster(b, testenv.Postgres(b), testenv.Redis(b))
				}
				node := e2e.Start(b, settings)
				for b.Loop() {
					timeStages(b, newTenant(b, node), size)
				}
				reportPeakMemory(b, node)
			})
		}
	}
}

func timeStages(b *testing.B, a *tenant, size int) {
	timed := func(stage string, do func()) {
		began := time.Now()
		do()
		b.ReportMetric(time.Since(began).Seconds(), stage+"-s")
	}
	first, second := numbered(0, size, selectOne), numbered(0, size, "queryText: SELECT 2")
	timed("create", func() { a.apply("set=s", first, fmt.Sprintf("%d 0 0 0", size)) })
	timed("again", func() { a.apply("set=s", first, fmt.Sprintf("0 0 0 %d", size)) })
	timed("update", func() { a.apply("set=s", second, fmt.Sprintf("0 %d 0 0", size)) })
	timed("export", func() { a.export("yaml") })
	timed("prune", func() { a.apply("set=s&prune", "schedules: []", fmt.Sprintf("0 0 %d 0", size)) })
}

// reportPeakMemory reports nothing but on Linux.
func reportPeakMemory(b *testing.B, node *e2e.Node) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", node.PID()))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(peak, &kibibytes); err == nil {
		b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
	}
}
