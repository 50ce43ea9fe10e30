package sqldb

import (
	"context"
	"runtime"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const benchmarkConnections = 16

// discard is an observer that keeps nothing.
type discard struct{}

func (discard) Sending() *schedule.Failure                  { return nil }
func (discard) Identified(string)                           {}
func (discard) Columns([]schedule.Column) *schedule.Failure { return nil }
func (discard) Row([]byte) *schedule.Failure                { return nil }

// BenchmarkSelectOne compares a read through the engine with the same query on a bare pgx pool.
func BenchmarkSelectOne(b *testing.B) {
	address := testenv.Postgres(b)
	engine, query := postgres.with(b, Config{URL: address, MaxConnections: benchmarkConnections, Dial: loopback}), read("SELECT 1")
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		b.Fatal(err)
	}
	config.MaxConns = benchmarkConnections
	pool, err := pgxpool.NewWithConfig(b.Context(), config)
	if err != nil {
		b.Fatal(err)
	}
	defer pool.Close()

	b.Run("engine", inParallel(func(ctx context.Context) error {
		_, err := engine.Run(ctx, query, discard{})
		return err
	}))
	b.Run("pgxpool", inParallel(func(ctx context.Context) error {
		return pool.QueryRow(ctx, query.SQL).Scan(new(int))
	}))
}

func inParallel(run func(context.Context) error) func(*testing.B) {
	return func(b *testing.B) {
		b.ReportAllocs()
		b.SetParallelism(max(1, benchmarkConnections/runtime.GOMAXPROCS(0)))
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if err := run(b.Context()); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
}

func BenchmarkPostgresRows(b *testing.B) {
	const rows = 200_000
	engine := postgres.at(b, testenv.Postgres(b))
	query := read("SELECT n, n * 1.5, now(), repeat('x', 150) FROM (SELECT generate_series(1, 200000) AS n) series")
	b.ReportAllocs()
	for b.Loop() {
		if count, err := engine.Run(b.Context(), query, discard{}); count != rows || err != nil {
			b.Fatal(count, err)
		}
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}
