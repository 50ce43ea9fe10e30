// Command river gives the peer the benchmark's work, at its best known tuning, and prints how it did as JSON.
// It is a module of its own, so that River is no dependency of qsched.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

var (
	stateURL    = flag.String("state", "", "an empty PostgreSQL database for River's tables")
	sourceURL   = flag.String("source", "", "the database that the jobs query")
	connections = flag.Int("connections", 16, "connections to the source")
	workers     = flag.Int("workers", 1000, "River's MaxWorkers")
	poll        = flag.Duration("poll", 2*time.Millisecond, "River's fetch cooldown and poll interval")
	promoted    = flag.Bool("promoted", false, "make the jobs available by SQL beforehand, which River itself does only five seconds ahead")
	gcPercent   = flag.Int("gogc", 800, "GOGC")
)

// warmUp lets River elect a leader and promote its jobs, which it does up to five seconds early.
const warmUp = 7 * time.Second

type query struct{ Number int }

func (query) Kind() string { return "query" }

// measurement is in nanoseconds: from the first due time until all is recorded, and each job's start after its own.
type measurement struct {
	Elapsed time.Duration
	Lags    []time.Duration
}

func main() {
	flag.Parse()
	debug.SetGCPercent(*gcPercent)
	var offsets []time.Duration // of each job's due time from the first
	if err := json.NewDecoder(os.Stdin).Decode(&offsets); err != nil {
		log.Fatal(err)
	}
	measured, err := measure(context.Background(), offsets)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(measured)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, offsets []time.Duration) (*measurement, error) {
	state, stateErr := connect(ctx, *stateURL, 10)
	source, sourceErr := connect(ctx, *sourceURL, *connections)
	if err := errors.Join(stateErr, sourceErr); err != nil {
		return nil, err
	}
	const insertionPerJob = 60 * time.Microsecond
	first := time.Now().Add(warmUp + 2*time.Second + time.Duration(len(offsets))*insertionPerJob).Truncate(time.Second)
	measured := &measurement{Lags: make([]time.Duration, len(offsets))}
	var unfinished sync.WaitGroup
	unfinished.Add(len(offsets))

	client, err := newClient(ctx, state, func(ctx context.Context, job *river.Job[query]) error {
		defer unfinished.Done()
		return source.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			measured.Lags[job.Args.Number] = time.Since(first) - offsets[job.Args.Number]
			return conn.QueryRow(ctx, "SELECT 1").Scan(new(int))
		})
	})
	if err != nil {
		return nil, err
	}
	jobs := make([]river.InsertManyParams, len(offsets))
	for i, offset := range offsets {
		jobs[i] = river.InsertManyParams{Args: query{i}, InsertOpts: &river.InsertOpts{ScheduledAt: first.Add(offset)}}
	}
	_, insertErr := client.InsertManyFast(ctx, jobs)
	if *promoted && insertErr == nil {
		_, insertErr = state.Exec(ctx, "UPDATE river_job SET state = 'available'") // none is fetched before its time
	}
	_, vacuumErr := state.Exec(ctx, "VACUUM ANALYZE")
	_, checkpointErr := state.Exec(ctx, "CHECKPOINT")
	if err := errors.Join(insertErr, vacuumErr, checkpointErr); err != nil {
		return nil, err
	}
	if time.Until(first) < warmUp {
		return nil, errors.New("inserting the jobs took too long; is the machine busy?")
	}
	time.Sleep(time.Until(first) - warmUp)
	if err := client.Start(ctx); err != nil {
		return nil, err
	}
	unfinished.Wait()
	for running := true; running && err == nil; time.Sleep(time.Millisecond) {
		err = state.QueryRow(ctx, "SELECT EXISTS (SELECT FROM river_job WHERE state = 'running')").Scan(&running)
		measured.Elapsed = time.Since(first)
	}
	return measured, errors.Join(err, checkCompleted(ctx, state, len(offsets)))
}

func newClient(ctx context.Context, state *pgxpool.Pool, work func(context.Context, *river.Job[query]) error) (*river.Client[pgx.Tx], error) {
	driver, quiet := riverpgxv5.New(state), slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	kinds := river.NewWorkers()
	river.AddWorker(kinds, river.WorkFunc(work))
	return river.NewClient(driver, &river.Config{
		Logger: quiet, Workers: kinds, FetchCooldown: *poll, FetchPollInterval: *poll,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: *workers}},
	})
}

// connect returns a pool that opens all of its connections at once.
func connect(ctx context.Context, url string, size int) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MinConns, config.MaxConns = int32(size), int32(size)
	return pgxpool.NewWithConfig(ctx, config)
}

func checkCompleted(ctx context.Context, state *pgxpool.Pool, want int) error {
	var completed int
	err := state.QueryRow(ctx, "SELECT count(*) FROM river_job WHERE state = 'completed'").Scan(&completed)
	if err == nil && completed != want {
		return fmt.Errorf("%d of %d jobs completed", completed, want)
	}
	return err
}
