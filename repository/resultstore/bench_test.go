package resultstore

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var pagedBytes = flag.Int64("paged-bytes", 256<<20, "the stored size of BenchmarkOpenAndPage's result")

func benchEachBackend(b *testing.B, bench func(b *testing.B, store *Store)) {
	b.Run("folder", func(b *testing.B) { bench(b, mustOpen(b, "file://"+b.TempDir())) })
	b.Run("s3", func(b *testing.B) { bench(b, mustOpen(b, testenv.S3(b))) })
}

func BenchmarkTinyResult(b *testing.B) {
	store, id := mustOpen(b, "file://"+b.TempDir()), uuid.New()
	columns, row := []schedule.Column{{Name: "_col0", Type: "integer"}}, []byte("[1]")
	b.ReportAllocs()
	for b.Loop() {
		w := store.Create(b.Context(), id, id, noLimit)
		_ = w.Columns(columns)
		_ = w.Row(row)
		if _, failure := w.Commit(); failure != nil {
			b.Fatal(failure)
		}
	}
}

func BenchmarkOpenAndPage(b *testing.B) {
	benchEachBackend(b, func(b *testing.B, store *Store) {
		w, rows := begin(b, store, nil).(*writer), noisyRows(10_000, 100)
		for i := 0; w.size() < *pagedBytes; i++ {
			if failure := w.Row(rows[i%len(rows)]); failure != nil {
				b.Fatal(failure)
			}
		}
		data, failure := w.Commit()
		assertEqual(b, failure, nil)
		for b.Loop() {
			result, err := store.Open(b.Context(), data)
			must(b, err)
			_, err = readPage(result, rand.Int64N(result.RowCount()), 100)
			must(b, err)
			must(b, result.Close())
		}
		must(b, store.Remove(b.Context(), data.Key))
	})
}

// BenchmarkOpenWriters reports the heap that 64 large results hold while they are being written.
func BenchmarkOpenWriters(b *testing.B) {
	liveHeap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	benchEachBackend(b, func(b *testing.B, store *Store) {
		rows := noisyRows(10_000, 100)
		for b.Loop() {
			before, writers := liveHeap(), make([]schedule.ResultWriter, 64)
			for i := range writers {
				writers[i] = begin(b, store, rows)
			}
			b.ReportMetric(liveHeap()-before, "MB")
			for _, w := range writers {
				w.Abort()
			}
		}
	})
}
