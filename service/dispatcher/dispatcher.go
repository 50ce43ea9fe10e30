// Package dispatcher runs a node's background loops, one a file. They fire due slots, claim runs,
// run them and record the outcomes, each step in batches of whatever is waiting.
// Nodes are identical, and agree through the store alone.
package dispatcher

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"

	"qsched/service/schedule"
)

// batchSize is the most schedules or runs that one transaction deals with.
const batchSize = 1000

// Config is what a dispatcher works with.
type Config struct {
	Store       schedule.Store
	Timers      schedule.TimerQueue
	Signals     schedule.Signals
	Executor    schedule.Executor
	Results     schedule.ResultStore
	Limits      schedule.Limits
	Logger      *slog.Logger
	Interpreter schedule.Interpreter
	// Monitor may be nil.
	Monitor schedule.Monitor

	// Node names this node in attempts.
	Node string
	// Sole is set if no other node can be alive, so that what an earlier one held is taken over at once.
	Sole bool
	// Workers applies until an operator sets a count for every node.
	Workers int
	// Lease is how long a silent node keeps its runs.
	Lease time.Duration
	// Grace is how long running statements get to finish when the node stops.
	Grace time.Duration
}

// Dispatcher is one node's share of the work.
type Dispatcher struct {
	Config
	id           uuid.UUID
	ledger       schedule.Ledger
	pool         *pool
	reserve      *reserve
	unarmed      *inbox[schedule.Timer]
	reports      *inbox[report]
	claiming     *claimState
	askingAtRest singleflight.Group
	// spareRuns is where the record loop copies a batch's prepared runs.
	spareRuns []schedule.Run
}

// New returns a dispatcher that does nothing until it is run.
func New(config Config) *Dispatcher {
	d := &Dispatcher{Config: config, id: uuid.New(), claiming: newClaimState(), unarmed: newInbox[schedule.Timer](), reports: newInbox[report]()}
	d.ledger = schedule.Ledger{Store: config.Store, Announcer: d, Limits: config.Limits, Monitor: config.Monitor}
	d.pool = newPool(config.Workers, d.attempt, d.reports)
	d.reserve = newReserve(d.pool.hungry)
	return d
}

// Ledger returns the means to change schedules such that every node hears of it.
func (d *Dispatcher) Ledger() schedule.Ledger { return d.ledger }

// Run works until ctx ends. It then takes no new work, gives running statements the
// grace period, hands back the rest, and returns once all of that is recorded.
func (d *Dispatcher) Run(ctx context.Context) {
	d.prepare(ctx)
	finishing, stopFinishing := context.WithCancel(context.WithoutCancel(ctx))
	var takers, finishers sync.WaitGroup
	for _, loop := range []func(context.Context){d.recordLoop, d.leaseLoop, d.armLoop} {
		finishers.Go(func() { loop(finishing) })
	}
	takers.Go(func() {
		d.claimLoop(ctx, true)
		finishers.Go(func() { d.claimLoop(finishing, false) }) // running statements still need their permits
	})
	for _, loop := range []func(context.Context){
		d.reserveLoop, d.lookLoop, d.timerLoop, d.sweepLoop, d.feedLoop, d.takeOverLoop, d.workersLoop, d.deadlineLoop, d.outageLoop, d.retentionLoop,
	} {
		takers.Go(func() { loop(ctx) })
	}

	<-ctx.Done()
	d.pool.close()
	d.reserve.close()
	takers.Wait()
	d.lastly(ctx, "reserved runs", d.endReservation)
	d.drain()
	stopFinishing()
	finishers.Wait()
	d.lastly(ctx, "timers", d.armAnnounced)
	d.lastly(ctx, "permits", func(ctx context.Context) error { return d.Store.SavePermits(ctx, d.id, nil, 0) })
	d.Signals.Send(schedule.RunsReady)
}

// lastly hands something on as the node stops, which spares the other nodes a wait.
func (d *Dispatcher) lastly(ctx context.Context, what string, release func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.reservationLease())
	defer cancel()
	if err := release(ctx); err != nil {
		d.Logger.Warn("the node's "+what+" were not handed on; the other nodes will catch up", "error", err)
	}
}

// prepare does what must come before the first claim, waiting for the store if need be.
func (d *Dispatcher) prepare(ctx context.Context) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	loop{name: "start", pass: func(ctx context.Context) (bool, error) {
		_, err := d.readWorkers(ctx)
		if err == nil && d.Sole {
			err = d.Store.ExpireLeases(ctx)
		}
		if err == nil {
			err = d.releaseAllLapsed(ctx, false)
		}
		if err == nil {
			done()
		}
		return false, err
	}}.run(ctx, d.Logger)
}

// lastWords is how long a stopping node waits for statements to stop and for the store to record that.
const lastWords = 20 * time.Second

func (d *Dispatcher) drain() {
	if d.pool.awaitEmpty(d.Grace) {
		return
	}
	d.pool.interruptAll()
	if !d.pool.awaitEmpty(lastWords) {
		d.Logger.Warn("stopping with runs unrecorded; they will be taken over when their leases end")
	}
}
