package dispatcher

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"qsched/service/schedule"
)

// retryPause is the wait after a pass that failed.
const retryPause = 250 * time.Millisecond

// loop repeats a pass.
type loop struct {
	name string
	// every is the longest wait between passes. A value on either channel cuts it short.
	every        time.Duration
	wake, signal <-chan struct{}
	// signalled, if not nil, is set before the first pass that follows a signal.
	signalled *bool
	// pass reports whether it should run again at once.
	pass func(context.Context) (again bool, err error)
}

// run repeats the pass until ctx ends. It logs when failures begin and end, not each one.
func (l loop) run(ctx context.Context, logger *slog.Logger) {
	timer := time.NewTimer(l.every)
	defer timer.Stop()
	began, failing := time.Now(), false
	for ctx.Err() == nil {
		select {
		case <-l.signal:
			l.noteSignal()
		default:
		}
		again, err := l.pass(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
		case err != nil:
			if !failing {
				logger.Error("background work is failing, and will be tried again", "loop", l.name, "error", err)
			}
			failing = true
			sleep(ctx, max(retryPause, min(l.every, time.Second)))
		case failing:
			failing = false
			logger.Info("background work has recovered", "loop", l.name)
		case !again:
			// Loops that keep the same beat wake together, which is most of what an idle node costs.
			timer.Reset(l.every - time.Since(began)%max(l.every, 1))
			select {
			case <-ctx.Done():
			case <-timer.C:
			case <-l.wake:
			case <-l.signal:
				l.noteSignal()
			}
		}
	}
}

func (l loop) noteSignal() {
	if l.signalled != nil {
		*l.signalled = true
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// bisect applies a batch. If that fails for a reason of its own, it applies the halves in turn,
// so that one bad item cannot hold up the rest, and passes each such item to reject.
func bisect[T any](items []T, apply func([]T) error, reject func(T, error)) error {
	err := apply(items)
	if schedule.CodeOf(err) != schedule.Internal || errors.Is(err, context.Canceled) {
		return err
	}
	if len(items) == 1 {
		reject(items[0], err)
		return nil
	}
	half := len(items) / 2
	if err := bisect(items[:half], apply, reject); err != nil {
		return err
	}
	return bisect(items[half:], apply, reject)
}

// bell wakes a loop. Rings that come together count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// inbox gathers items for a loop that takes them in batches. Adding never blocks.
type inbox[T any] struct {
	filled bell
	mu     sync.Mutex
	items  []T
}

func newInbox[T any]() *inbox[T] { return &inbox[T]{filled: newBell()} }

func (in *inbox[T]) add(items ...T) {
	in.mu.Lock()
	in.items = append(in.items, items...)
	in.mu.Unlock()
	in.filled.ring()
}

// takeInto tops a batch up to a length.
func (in *inbox[T]) takeInto(batch []T, length int) []T {
	in.mu.Lock()
	defer in.mu.Unlock()
	count := min(len(in.items), length-len(batch))
	batch = append(batch, in.items[:count]...)
	// The room is used again, unless a flood has made it large.
	if cap(in.items) <= 10*batchSize {
		in.items = slices.Delete(in.items, 0, count)
		return batch
	}
	clear(in.items[:count])
	if in.items = in.items[count:]; len(in.items) == 0 {
		in.items = nil
	}
	return batch
}

func (in *inbox[T]) length() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.items)
}
