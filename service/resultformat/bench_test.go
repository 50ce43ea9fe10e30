package resultformat_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/executor/trino"
	"qsched/scripts/testenv"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

// orders stores rows shaped like TPC-H's orders, whose first value is the row's number.
func orders(t testing.TB, count int) schedule.ResultReader {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("furiously quickly carefully slyly final, regular pending express ironic deposits requests accounts packages sleep haggle nag above the")
	priorities := []string{"1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"}
	return record(t, func(sink schedule.RowSink) {
		_ = sink.Columns(columns("orderkey bigint", "custkey bigint", "orderstatus varchar(1)", "totalprice decimal(12,2)", "orderdate date",
			"orderpriority varchar(15)", "clerk varchar(15)", "shippriority integer", "comment varchar(79)"))
		var row []byte
		for key := range count {
			row = fmt.Appendf(row[:0], `[%d,%d,"%c","%d.%02d","%s","%s","Clerk#%09d",0,"`, key, random.IntN(150_000), "OFP"[random.IntN(3)],
				random.IntN(500_000), random.IntN(100), time.Date(1992, 1, random.IntN(2400), 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
				priorities[random.IntN(len(priorities))], random.IntN(1000))
			for range 3 + random.IntN(7) {
				row = append(append(row, words[random.IntN(len(words))]...), ' ')
			}
			_ = sink.Row(append(row, `"]`...))
		}
	})
}

// BenchmarkDownload reports bytes of output a second, from a result's file.
func BenchmarkDownload(b *testing.B) {
	const rows = 200_000
	result := orders(b, rows)
	for _, format := range resultformat.Formats {
		b.Run(string(format), func(b *testing.B) {
			b.SetBytes(int64(len(download(b, result, whole(format)))))
			for b.Loop() {
				must(b, resultformat.Write(io.Discard, result, whole(format)))
			}
			b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func BenchmarkPage(b *testing.B) {
	result := orders(b, 1_500_000)
	for b.Loop() {
		options := resultformat.Options{Format: resultformat.JSON, Offset: rand.Int64N(result.RowCount()), Limit: 100}
		must(b, resultformat.Write(io.Discard, result, options))
	}
}

func openTrino(t testing.TB) *trino.Engine {
	engine, err := trino.Open(trino.Config{URL: testenv.Trino(t), UserTemplate: trino.DefaultUserTemplate, Dial: new(net.Dialer).DialContext, Trusted: true})
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	return engine
}

type rowsOnly struct{ schedule.RowSink }

func (rowsOnly) Sending() *schedule.Failure { return nil }
func (rowsOnly) Identified(string)          {}

// meter discards a download, and notes when it began and the most memory that the process held.
type meter struct {
	firstByte, sampled time.Time
	peak               uint64
}

func (m *meter) Write(p []byte) (int, error) {
	now := time.Now()
	if m.firstByte.IsZero() {
		m.firstByte = now
	}
	if now.Sub(m.sampled) > 10*time.Millisecond {
		m.sampled, m.peak = now, max(m.peak, heldMemory())
	}
	return len(p), nil
}

func heldMemory() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys - stats.HeapReleased
}

// BenchmarkLineitem downloads the 6 million rows of TPC-H's lineitem.
func BenchmarkLineitem(b *testing.B) {
	engine := openTrino(b)
	result := record(b, func(sink schedule.RowSink) {
		_, err := engine.Run(b.Context(), enginetest.Read("SELECT * FROM tpch.sf1.lineitem"), rowsOnly{sink})
		must(b, err)
	})
	for _, format := range resultformat.Formats {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				runtime.GC() // a pool is emptied by the second collection
				debug.FreeOSMemory()
				before, start := heldMemory(), time.Now()
				m := meter{peak: before}
				must(b, resultformat.Write(&m, result, whole(format)))
				b.ReportMetric(float64(m.peak-before)/1e6, "added-MB")
				b.ReportMetric(m.firstByte.Sub(start).Seconds()*1000, "first-byte-ms")
			}
		})
	}
}
