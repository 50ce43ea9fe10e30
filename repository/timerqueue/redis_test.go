package timerqueue

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func twoNodes(t *testing.T, url string) (a, b *Redis) {
	a, b = openRedis(t, url, "main"), openRedis(t, url, "main")
	awaitSignals(t, a, b)
	awaitSignals(t, b, a)
	return a, b
}

// awaitSignals returns once one node hears another, and so has heard all that it sent before.
func awaitSignals(t *testing.T, from, to *Redis) {
	t.Helper()
	heard, stop := to.Listen(schedule.WorkersSet)
	defer stop()
	testenv.Eventually(t, "a signal from another node", patience, func() bool {
		from.Send(schedule.WorkersSet)
		return len(heard) > 0
	})
}

func TestNodesShareTimers(t *testing.T) {
	a, b := twoNodes(t, testenv.Redis(t))
	takeEachOnce(t, a, b)
}

func TestOnlyAnEarlierTimerWakesSleepers(t *testing.T) {
	a, b := twoNodes(t, testenv.Redis(t))
	here, _ := a.Listen(earlierTimer)
	there, _ := b.Listen(earlierTimer)
	first := slotIn(time.Minute)
	add(t, a, first)
	await(t, here)
	await(t, there)

	add(t, a, first)
	add(t, a, slotIn(time.Hour))
	if len(here) > 0 {
		t.Fatal("a repeated or later timer woke the sleepers")
	}
	add(t, a, slotIn(time.Hour), slotIn(time.Second))
	await(t, there)
}

func TestLargeAddPublishesOnce(t *testing.T) {
	a := openRedis(t, testenv.Redis(t), "main")
	messages := a.client.Subscribe(t.Context(), a.channel)
	defer messages.Close()
	_, err := messages.Receive(t.Context())
	must(t, err)
	timers := overdue(10 * timersPerCommand)
	for i := range timers {
		timers[i].At = timers[0].At
	}
	add(t, a, timers...)
	_, err = messages.ReceiveMessage(t.Context())
	must(t, err)
	if extra, err := messages.ReceiveTimeout(t.Context(), 100*time.Millisecond); err == nil {
		t.Fatalf("a second message: %v", extra)
	}
}

func TestSleeperFindsATimerWhoseWakeWasLost(t *testing.T) {
	a := openRedis(t, testenv.Redis(t), "main")
	timer := slotIn(0)
	time.AfterFunc(200*time.Millisecond, func() { _, _ = a.addBatch(t.Context(), []schedule.Timer{timer}) })
	wantTaken(t, a, 1, timer)
}

func TestSenderIgnoresItsEcho(t *testing.T) {
	a, b := twoNodes(t, testenv.Redis(t))
	here, _ := a.Listen(schedule.RunsReady)
	there, _ := b.Listen(schedule.RunsReady)
	reply, _ := a.Listen(schedule.RunsEnded)
	a.Send(schedule.RunsReady)
	await(t, here)
	await(t, there)
	// Messages arrive in order, so the echo comes before this reply.
	b.Send(schedule.RunsEnded)
	await(t, reply)
	if len(here) > 0 {
		t.Fatal("the sender was woken twice")
	}
}

func TestLastSignalSurvivesClose(t *testing.T) {
	a, b := twoNodes(t, testenv.Redis(t))
	there, _ := b.Listen(schedule.RunsReady)
	a.Send(schedule.RunsReady)
	must(t, a.Close())
	await(t, there)
}

func TestClustersAreApart(t *testing.T) {
	url := testenv.Redis(t)
	stranger := openRedis(t, url, "other")
	overheard, _ := stranger.Listen(schedule.WorkersSet)
	a, _ := twoNodes(t, url)
	own := slotIn(-time.Second)
	add(t, a, slotIn(-time.Hour))
	must(t, a.MarkFed(t.Context(), time.Time{}, time.Now()))
	add(t, stranger, own)
	wantTaken(t, stranger, 10, own)
	wantFed(t, stranger, time.Time{})
	if len(overheard) > 0 {
		t.Fatal("a signal crossed to another cluster")
	}
}

func TestFedMarkVanishesWithTheTimers(t *testing.T) {
	server := testenv.StartRedis(t)
	a, b := twoNodes(t, server.URL)
	losses := map[string]func(){
		"flush":    func() { must(t, a.client.FlushAll(t.Context()).Err()) },
		"eviction": func() { must(t, a.client.Del(t.Context(), a.key).Err()) },
		"restart":  func() { server.Stop(); server.Start() },
	}
	for name, lose := range losses {
		t.Log(name)
		fed := slotIn(time.Minute).At
		add(t, a, slotIn(-time.Hour))
		must(t, a.MarkFed(t.Context(), time.Time{}, fed))
		wantFed(t, b, fed)
		lose()
		awaitSignals(t, a, b)
		must(t, a.MarkFed(t.Context(), fed, fed.Add(time.Minute)))
		wantFed(t, b, time.Time{})

		fresh := slotIn(0)
		add(t, a, fresh)
		wantTaken(t, b, 10, fresh)
	}
}

// wantOutage checks that every call fails by itself, and that local signals still work.
func wantOutage(t *testing.T, r *Redis) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	here, stop := r.Listen(schedule.RunsReady)
	defer stop()
	for range 10_000 {
		r.Send(schedule.RunsReady)
		await(t, here)
	}
	_, takeErr := r.Take(ctx, 1)
	_, fedErr := r.FedUntil(ctx)
	for i, err := range []error{takeErr, fedErr, r.Ping(ctx), r.Add(ctx, overdue(1)), r.MarkFed(ctx, time.Now(), time.Now())} {
		if err == nil || ctx.Err() != nil {
			t.Fatalf("call %d returned %v, and the test's deadline is %v", i, err, ctx.Err())
		}
	}
}

func wantRecovery(t *testing.T, a, b *Redis) {
	t.Helper()
	awaitSignals(t, a, b)
	awaitSignals(t, b, a)
	must(t, a.Ping(t.Context()))
	add(t, a, slotIn(0))
	take(t, b, 10)
}

func TestNodesStartWithoutRedis(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	server.Stop()
	a, b := openRedis(t, server.URL, "main"), openRedis(t, server.URL, "main")
	for range 20 {
		wantOutage(t, a)
	}
	server.Start()
	wantRecovery(t, a, b)
}

func TestNodesOutliveAFrozenRedis(t *testing.T) {
	t.Parallel()
	relay := testenv.Proxy(t, strings.TrimPrefix(testenv.Redis(t), "redis://"))
	a, b := twoNodes(t, "redis://"+relay.Addr)
	relay.DropReplies(true)
	wantOutage(t, a)
	must(t, openRedis(t, "redis://"+relay.Addr, "main").Close())
	relay.DropReplies(false)
	wantRecovery(t, a, b)
}

func TestBadURLNamesTheSettingAndNotThePassword(t *testing.T) {
	for _, url := range []string{"", "localhost:6379", "http://:sesame@localhost", "redis://:sesame%zz@localhost", "redis://:sesame/x@localhost"} {
		_, err := OpenRedis(url, "main", slog.Default())
		if err == nil || !strings.Contains(err.Error(), "QSCHED_REDIS_URL") || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: got %v", url, err)
		}
	}
}
