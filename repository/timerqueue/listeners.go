package timerqueue

import (
	"sync"

	"qsched/service/schedule"
)

// listeners carries signals within one process.
type listeners struct {
	mu      sync.Mutex
	waiting map[chan struct{}]schedule.Signal
}

func newListeners() *listeners {
	return &listeners{waiting: map[chan struct{}]schedule.Signal{}}
}

// Send wakes the signal's listeners.
func (l *listeners) Send(signal schedule.Signal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for sent, wanted := range l.waiting {
		if wanted == signal {
			nudge(sent)
		}
	}
}

// Listen returns a channel that holds a value whenever the signal has been sent since it was last read.
func (l *listeners) Listen(signal schedule.Signal) (<-chan struct{}, func()) {
	sent := make(chan struct{}, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[sent] = signal
	return sent, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, sent)
	}
}

// nudge leaves a value in a channel of capacity one, unless one is there already.
func nudge(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
