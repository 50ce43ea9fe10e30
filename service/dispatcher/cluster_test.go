package dispatcher_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"qsched/repository"
	"qsched/repository/resultstore"
	"qsched/repository/timerqueue"
	"qsched/service/dispatcher"
	"qsched/service/schedule"
	"qsched/service/secret"
)

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	day    = 24 * hour
)

// TestMain compresses a result first. The shared compressor makes its channels on first use,
// and those made on one test's virtual clock could not be used by the next.
func TestMain(m *testing.M) {
	writer := new(resultstore.Store).Create(context.Background(), uuid.Nil, uuid.Nil, 1<<20)
	if failure := stream([]string{"1"}, writer); failure != nil {
		panic(failure)
	}
	if _, failure := writer.Commit(); failure != nil {
		panic(failure)
	}
	m.Run()
}

// cluster is real dispatchers and use cases over one SQLite store, on a virtual clock. Only the engine is scripted.
// Idle nodes poll, so a virtual minute costs real time: jump over long spans with [cluster.jumpTo].
type cluster struct {
	t *testing.T
	// epoch is the time from which tests count.
	epoch time.Time
	// config is what nodes start with.
	config dispatcher.Config
	store  *repository.Store
	box    *secret.Box
	engine *engine
	// latency, if set, gives the length of each trip to or from the store.
	latency func() time.Duration
	// commitTime is added to each transaction, and checkTime to each read of the revoked slots.
	commitTime, checkTime time.Duration
	told                  []schedule.Delivery

	mu         sync.Mutex
	nodes      []*node
	timers     *timerqueue.Memory
	storeAway  bool
	timersAway bool
	// unchanged ends whenever a fault begins or ends.
	unchanged context.Context
	changed   context.CancelFunc
}

// scenario runs a test, beside others, on a cluster that has no nodes yet.
func scenario(t *testing.T, test func(c *cluster)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newCluster(t)) })
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, timers: timerqueue.NewMemory(), engine: newEngine()}
	c.unchanged, c.changed = context.WithCancel(context.Background())
	c.beginAt("2031-01-06T00:00:00Z")

	folder := t.TempDir()
	c.store = must(repository.OpenSQLite(t.Context(), filepath.Join(folder, "state.db")))
	c.box = must(secret.NewBox(strings.Repeat("k", secret.MinKeyBytes)))
	c.config = dispatcher.Config{
		Results: must(resultstore.Open(t.Context(), "file://"+filepath.Join(folder, "results"))),
		Limits:  schedule.DefaultLimits, Workers: 10, Lease: 15 * second, Grace: 10 * second,
		Logger: slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelError, ReplaceAttr: c.failOnInternalError})),
	}
	t.Cleanup(func() {
		c.heal()
		c.stopAll()
		c.check(c.store.Close())
	})
	return c
}

// failOnInternalError fails the test if a node logs an error that no injected fault explains.
func (c *cluster) failOnInternalError(_ []string, attr slog.Attr) slog.Attr {
	if err, ok := attr.Value.Any().(error); ok && schedule.CodeOf(err) == schedule.Internal && !errors.Is(err, context.Canceled) {
		c.t.Errorf("no internal error: at %s a node logged: %v", c.now(), err)
	}
	return attr
}

// must is for calls that only a broken test or machine can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("at %s: %v", c.now(), err)
	}
}

func date(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

// beginAt moves the epoch forward, before any node has started.
func (c *cluster) beginAt(text string) {
	c.epoch = date(text)
	time.Sleep(time.Until(c.epoch))
}

func (c *cluster) now() time.Duration { return time.Since(c.epoch) }

func (c *cluster) timeAt(offset time.Duration) string {
	return c.epoch.Add(offset).Format(time.RFC3339Nano)
}

// runTo lets the nodes do all that is due up to and including an offset from the epoch.
func (c *cluster) runTo(offset time.Duration) {
	time.Sleep(offset - c.now())
	synctest.Wait()
}

// jumpTo stops the nodes, and starts one at the offset.
func (c *cluster) jumpTo(offset time.Duration) {
	c.stopAll()
	c.runTo(offset)
	c.start()
}

// node is one dispatcher, with its own way to the store, the timer queue and the engine.
type node struct {
	*dispatcher.Dispatcher
	cluster *cluster
	signals *timerqueue.Memory
	cancel  context.CancelFunc
	stopped chan struct{}

	// The rest is guarded by the cluster's lock.
	state    nodeState
	stopping bool
	// repliesToLose counts the coming commits whose replies will not arrive.
	repliesToLose int
}

type nodeState string

const (
	healthy nodeState = "healthy"
	frozen  nodeState = "frozen"
	// cutOff nodes reach only the engine.
	cutOff  nodeState = "cut off"
	crashed nodeState = "crashed"
)

func (c *cluster) start() *node {
	ctx, cancel := context.WithCancel(context.Background())
	n := &node{cluster: c, signals: timerqueue.NewMemory(), cancel: cancel, stopped: make(chan struct{}), state: healthy}
	config := c.config
	config.Store, config.Executor, config.Signals = faultyStore{c.store, n}, nodeEngine{c.engine, n}, nodeSignals{n.signals, n}
	c.change(func() {
		config.Timers, config.Node = faultyTimers{c.timers, n}, fmt.Sprint("node-", len(c.nodes)+1)
		n.Dispatcher = dispatcher.New(config)
		c.nodes = append(c.nodes, n)
	})
	go func() {
		defer close(n.stopped)
		n.Run(ctx)
	}()
	synctest.Wait()
	return n
}

// beginStop is the signal to stop gracefully.
func (n *node) beginStop() {
	n.cluster.change(func() { n.stopping = true })
	n.cancel()
}

func (n *node) stop() {
	n.beginStop()
	<-n.stopped
}

func (c *cluster) stopAll() {
	for _, n := range c.nodes {
		n.beginStop()
	}
	for _, n := range c.nodes {
		<-n.stopped
	}
}

// serving lists the healthy nodes that have not been told to stop.
func (c *cluster) serving() []*node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.stopping || n.state != healthy })
}
