package timerqueue

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Memory is the timer queue and the signals of a single process. It starts no goroutines.
type Memory struct {
	*listeners

	mu     sync.Mutex
	byTime timerHeap
	byKey  map[timerKey]*entry
	fed    int64
}

// NewMemory returns an empty queue.
func NewMemory() *Memory {
	return &Memory{listeners: newListeners(), byKey: map[timerKey]*entry{}}
}

// Add sets timers. If one of the same kind and ID is there, the earlier time stays.
func (m *Memory) Add(_ context.Context, timers []schedule.Timer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.earliest()
	for _, timer := range timers {
		key, due := timerKey{timer.Kind, timer.ID}, dueMicros(timer.At)
		if held, ok := m.byKey[key]; !ok {
			m.byKey[key] = &entry{timerKey: key, due: due}
			heap.Push(&m.byTime, m.byKey[key])
		} else if due < held.due {
			held.due = due
			heap.Fix(&m.byTime, held.index)
		}
	}
	if !m.earliest().Equal(before) {
		m.Send(earlierTimer)
	}
	return nil
}

// Take waits until a timer is due, then removes and returns at most limit due ones, earliest first.
func (m *Memory) Take(ctx context.Context, limit int) ([]schedule.Timer, error) {
	return awaitDue(ctx, m, m.pop, limit)
}

func (m *Memory) pop(_ context.Context, now time.Time, limit int) ([]schedule.Timer, time.Time, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var due []schedule.Timer
	for len(due) < limit && len(m.byTime) > 0 && m.byTime[0].due <= now.UnixMicro() {
		first := m.byTime[0]
		heap.Pop(&m.byTime)
		delete(m.byKey, first.timerKey)
		due = append(due, schedule.Timer{Kind: first.kind, ID: first.id, At: fromMicros(first.due)})
	}
	return due, m.earliest(), nil
}

func (m *Memory) earliest() time.Time {
	if len(m.byTime) == 0 {
		return time.Time{}
	}
	return fromMicros(m.byTime[0].due)
}

// FedUntil returns how far ahead the queue has been filled.
func (m *Memory) FedUntil(context.Context) (time.Time, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fedTime(m.fed), nil
}

// MarkFed moves FedUntil from one time to another. If it no longer stands at from, nothing changes.
func (m *Memory) MarkFed(_ context.Context, from, to time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fed == fedMicros(from) {
		m.fed = fedMicros(to)
	}
	return nil
}

type timerKey struct {
	kind schedule.TimerKind
	id   uuid.UUID
}

type entry struct {
	timerKey
	due   int64
	index int // its place in the heap
}

// timerHeap implements heap.Interface, earliest first.
type timerHeap []*entry

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].due < h[j].due }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(item any) {
	added := item.(*entry)
	added.index = len(*h)
	*h = append(*h, added)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	removed := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return removed
}
