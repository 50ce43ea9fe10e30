package timerqueue

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const patience = 20 * time.Second

type queue interface {
	schedule.TimerQueue
	schedule.Signals
}

var queues = map[string]func(testing.TB) queue{
	"memory": func(testing.TB) queue { return NewMemory() },
	"redis":  func(t testing.TB) queue { return openRedis(t, testenv.Redis(t), "main") },
}

func forEachQueue(t *testing.T, test func(*testing.T, queue)) {
	for name, open := range queues {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func openRedis(t testing.TB, url, cluster string) *Redis {
	t.Helper()
	r, err := OpenRedis(url, cluster, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func slotIn(d time.Duration) schedule.Timer {
	return schedule.Timer{Kind: schedule.SlotTimer, ID: uuid.New(), At: time.Now().Add(d).Truncate(time.Microsecond)}
}

// overdue returns n timers at distinct times, earliest first.
func overdue(n int) []schedule.Timer {
	timers, start := make([]schedule.Timer, n), slotIn(-time.Hour).At
	for i := range timers {
		timers[i] = schedule.Timer{Kind: schedule.SlotTimer, ID: uuid.New(), At: start.Add(time.Duration(i) * time.Microsecond)}
	}
	return timers
}

func shuffled(timers []schedule.Timer) []schedule.Timer {
	timers = slices.Clone(timers)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(timers), func(i, j int) { timers[i], timers[j] = timers[j], timers[i] })
	return timers
}

func add(t testing.TB, q queue, timers ...schedule.Timer) {
	t.Helper()
	must(t, q.Add(t.Context(), timers))
}

func take(t testing.TB, q queue, limit int) []schedule.Timer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	due, err := q.Take(ctx, limit)
	must(t, err)
	return due
}

func wantTaken(t *testing.T, q queue, limit int, want ...schedule.Timer) {
	t.Helper()
	if diff := cmp.Diff(want, take(t, q, limit)); diff != "" {
		t.Fatalf("taken (-want +got):\n%s", diff)
	}
}

func wantFed(t *testing.T, q queue, want time.Time) {
	t.Helper()
	got, err := q.FedUntil(t.Context())
	if err != nil || !got.Equal(want) {
		t.Fatalf("fed until %v (%v), want %v", got, err, want)
	}
}

func await(t *testing.T, sent <-chan struct{}) {
	t.Helper()
	select {
	case <-sent:
	case <-time.After(patience):
		t.Fatal("the signal did not arrive")
	}
}

// takeEachOnce empties a queue through several takers at once.
func takeEachOnce(t *testing.T, takers ...queue) {
	want := overdue(100_000)
	add(t, takers[0], shuffled(want)...)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var (
		wg  sync.WaitGroup
		mu  sync.Mutex
		got []schedule.Timer
	)
	for _, q := range takers {
		wg.Go(func() {
			for due, err := q.Take(ctx, 1000); err == nil; due, err = q.Take(ctx, 1000) {
				mu.Lock()
				if got = append(got, due...); len(got) >= len(want) {
					cancel()
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	slices.SortFunc(got, func(a, b schedule.Timer) int { return a.At.Compare(b.At) })
	if !slices.EqualFunc(got, want, func(a, b schedule.Timer) bool { return a.ID == b.ID && a.At.Equal(b.At) }) {
		t.Fatalf("the %d timers taken are not the %d added", len(got), len(want))
	}
}

func TestEachTimerGoesToOneTaker(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) { takeEachOnce(t, q, q, q) })
}

func TestDueTimersComeEarliestFirstUpToTheLimit(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		timers := overdue(10_003)
		add(t, q)
		add(t, q, append(shuffled(timers), slotIn(time.Hour))...)
		wantTaken(t, q, 3, timers[:3]...)
		wantTaken(t, q, 20_000, timers[3:]...)
	})
}

func TestEarlierTimeStaysForEachKind(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		early := slotIn(-time.Hour)
		late, retry := early, early
		late.At = early.At.Add(2 * time.Minute)
		retry.Kind, retry.At = schedule.RetryTimer, early.At.Add(time.Minute)
		add(t, q, late, retry)
		add(t, q, early, late)
		add(t, q, late)
		wantTaken(t, q, 10, early, retry)
		add(t, q, late)
		wantTaken(t, q, 10, late)
	})
}

func TestTimerIsNeverEarly(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		for range 20 {
			timer := slotIn(3 * time.Millisecond)
			timer.At = timer.At.Add(999 * time.Nanosecond)
			add(t, q, timer)
			if due := take(t, q, 1); time.Now().Before(timer.At) || due[0].At.Before(timer.At) {
				t.Fatalf("a timer for %v came early, as %v", timer.At, due[0].At)
			}
		}
	})
}

func TestTakeEndsWithItsContext(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		add(t, q, slotIn(time.Hour))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		if due, err := q.Take(ctx, 1); len(due) > 0 || !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, %v", due, err)
		}
	})
}

func TestFedMarkMovesOnlyFromWhereItStands(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		first := slotIn(-time.Minute).At
		second := first.Add(time.Microsecond)
		must(t, q.MarkFed(t.Context(), first, second))
		wantFed(t, q, time.Time{})
		must(t, q.MarkFed(t.Context(), time.Time{}, first.Add(time.Nanosecond)))
		must(t, q.MarkFed(t.Context(), time.Time{}, second))
		must(t, q.MarkFed(t.Context(), second, second))
		wantFed(t, q, first)
		must(t, q.MarkFed(t.Context(), first, second))

		// Taking every timer, even one with no time, leaves the mark.
		add(t, q, slotIn(-time.Hour), schedule.Timer{Kind: schedule.SlotTimer, ID: uuid.New()})
		if due := take(t, q, 10); len(due) != 2 {
			t.Fatalf("took %v, want two timers", due)
		}
		wantFed(t, q, second)

		must(t, q.MarkFed(t.Context(), second, time.Time{}))
		add(t, q, slotIn(10*time.Millisecond))
		take(t, q, 10)
		wantFed(t, q, time.Time{})
	})
}

func TestSignalsReachTheirListenersAtOnce(t *testing.T) {
	forEachQueue(t, func(t *testing.T, q queue) {
		first, _ := q.Listen(schedule.RunsReady)
		second, _ := q.Listen(schedule.RunsReady)
		other, _ := q.Listen(schedule.MailWaiting)
		stopped, stop := q.Listen(schedule.RunsReady)
		stop()
		q.Send(schedule.RunsReady)
		q.Send(schedule.RunsReady)
		if got := []int{len(first), len(second), len(other), len(stopped)}; !slices.Equal(got, []int{1, 1, 0, 0}) {
			t.Fatalf("listeners hold %v", got)
		}
	})
}

func TestSleepersWakeExactlyForAnEarlierTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewMemory()
		add(t, q, slotIn(time.Hour))
		var sleepers sync.WaitGroup
		for range 3 {
			sleepers.Go(func() {
				if due, err := q.Take(t.Context(), 1); err != nil || !due[0].At.Equal(time.Now()) {
					t.Errorf("at %v, took %v, %v", time.Now(), due, err)
				}
			})
		}
		synctest.Wait()
		add(t, q, slotIn(250*time.Microsecond), slotIn(90*time.Millisecond))
		sleepers.Wait()
	})
}
