package dispatcher

import (
	"context"
	"time"

	"qsched/service/schedule"
)

// workersLoop follows the worker count that an operator sets.
func (d *Dispatcher) workersLoop(ctx context.Context) {
	set, stop := d.Signals.Listen(schedule.WorkersSet)
	defer stop()
	loop{name: "workers", every: 2 * time.Second, signal: set, pass: d.readWorkers}.run(ctx, d.Logger)
}

func (d *Dispatcher) readWorkers(ctx context.Context) (bool, error) {
	workers, err := schedule.WorkerCount(ctx, d.Store, d.Workers)
	if err == nil {
		d.pool.setWorkers(workers)
	}
	return false, err
}
