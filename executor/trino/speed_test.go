package trino

import (
	"database/sql"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

type discard struct{ enginetest.Recorder }

func (*discard) Row([]byte) *schedule.Failure { return nil }

// BenchmarkDrain reads 1.5 million rows with this engine, with bare HTTP that parses nothing, and with the stock client.
func BenchmarkDrain(b *testing.B) {
	const query, count = "SELECT * FROM tpch.sf1.orders", 1_500_000
	engine := openShared(b)
	bare := func(b *testing.B) {
		bareQuery(b, query, func(page []byte) string { return gjson.GetBytes(page[:min(len(page), 1024)], "nextUri").Str })
	}
	bare(b) // warms Trino up

	measure(b, "bare", bare)
	measure(b, "engine", func(b *testing.B) {
		if rows, err := engine.Run(b.Context(), read(query), &discard{}); rows != count || err != nil {
			b.Fatal(rows, err)
		}
	})
	measure(b, "stock", func(b *testing.B) {
		if rows, err := drainWithStockClient(testenv.Trino(b), query); rows != count || err != nil {
			b.Fatal(rows, err)
		}
	})
}

func drainWithStockClient(address, query string) (count int, err error) {
	db, err := sql.Open("trino", address)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	rows, err := db.Query(query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		count++
	}
	return count, rows.Err()
}

func measure(b *testing.B, name string, drain func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		before := cpuTime(b)
		for b.Loop() {
			drain(b)
		}
		b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
	})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
