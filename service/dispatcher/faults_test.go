package dispatcher_test

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/repository/timerqueue"
	"qsched/service/schedule"
)

var errAway = schedule.Errorf(schedule.Unavailable, "it cannot be reached")

// change begins or ends a fault.
func (c *cluster) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	apply()
	c.changed()
	c.unchanged, c.changed = context.WithCancel(context.Background())
}

func (c *cluster) setStoreAway(away bool)  { c.change(func() { c.storeAway = away }) }
func (c *cluster) setTimersAway(away bool) { c.change(func() { c.timersAway = away }) }
func (c *cluster) emptyTimers()            { c.change(func() { c.timers = timerqueue.NewMemory() }) }
func (n *node) loseReplies(count int)      { n.cluster.change(func() { n.repliesToLose = count }) }

// become has no effect on a node that has crashed.
func (n *node) become(state nodeState) {
	n.cluster.change(func() {
		if n.state != crashed {
			n.state = state
		}
	})
	if state != healthy {
		n.cluster.engine.strand(n)
	}
}

func (c *cluster) heal() {
	c.setStoreAway(false)
	c.setTimersAway(false)
	for _, n := range c.nodes {
		n.become(healthy)
		n.loseReplies(0)
	}
}

// outlook is what a node can reach, until unchanged ends.
type outlook struct {
	state     nodeState
	store     bool
	timers    *timerqueue.Memory
	unchanged context.Context
}

// look waits for as long as the node is frozen, whatever deadline passes.
func (n *node) look() outlook {
	for c := n.cluster; ; {
		c.mu.Lock()
		o := outlook{state: n.state, store: n.state == healthy && !c.storeAway, unchanged: c.unchanged}
		if n.state == healthy && !c.timersAway {
			o.timers = c.timers
		}
		c.mu.Unlock()
		if o.state != frozen {
			return o
		}
		<-o.unchanged.Done()
	}
}

// travel is one way of a trip to the store.
func (n *node) travel() error {
	if latency := n.cluster.latency; latency != nil {
		time.Sleep(latency())
	}
	if !n.look().store {
		return errAway
	}
	return nil
}

func (n *node) losesReply() bool {
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	if n.repliesToLose == 0 {
		return false
	}
	n.repliesToLose--
	return true
}

// trip makes a call that a fault may stop on its way there, or on its way back.
func trip[T any](n *node, call func() (T, error)) (none T, err error) {
	if err := n.travel(); err != nil {
		return none, err
	}
	reply, err := call()
	if lost := n.travel(); lost != nil {
		return none, lost
	}
	return reply, err
}

// faultyStore is the store as one node reaches it.
type faultyStore struct {
	schedule.Store
	node *node
}

func (s faultyStore) Atomically(ctx context.Context, work func(schedule.Store) error) error {
	tx, err := trip(s.node, func() (*watchedTransaction, error) {
		tx := &watchedTransaction{}
		return tx, s.Store.Atomically(ctx, func(inner schedule.Store) error {
			tx.Store = inner
			return work(tx)
		})
	})
	if err != nil {
		return err
	}
	time.Sleep(s.node.cluster.commitTime)
	if tx.wrote && s.node.losesReply() {
		return errAway
	}
	for _, call := range tx.afterCommit {
		call()
	}
	return nil
}

func (s faultyStore) Setting(ctx context.Context, name string) (string, error) {
	return trip(s.node, func() (string, error) { return s.Store.Setting(ctx, name) })
}

func (s faultyStore) ChangedClaims(ctx context.Context, claims []schedule.Claim) (map[uuid.UUID]schedule.Claim, error) {
	return trip(s.node, func() (map[uuid.UUID]schedule.Claim, error) { return s.Store.ChangedClaims(ctx, claims) })
}

func (s faultyStore) AnyRevoked(ctx context.Context, from, to time.Time) (bool, error) {
	time.Sleep(s.node.cluster.checkTime)
	return trip(s.node, func() (bool, error) { return s.Store.AnyRevoked(ctx, from, to) })
}

func (s faultyStore) ForgetReservedRuns(ctx context.Context, before time.Time) error {
	return s.Atomically(ctx, func(tx schedule.Store) error { return tx.ForgetReservedRuns(ctx, before) })
}

func (s faultyStore) AtRest(ctx context.Context, dueBy time.Time) (bool, error) {
	return trip(s.node, func() (bool, error) { return s.Store.AtRest(ctx, dueBy) })
}

func (s faultyStore) RenewClaims(ctx context.Context, claims []schedule.Claim, length time.Duration) ([]uuid.UUID, error) {
	return trip(s.node, func() ([]uuid.UUID, error) { return s.Store.RenewClaims(ctx, claims, length) })
}

func (s faultyStore) TakeOverRuns(ctx context.Context, lease schedule.Lease, limit int) ([]*schedule.Run, error) {
	return trip(s.node, func() ([]*schedule.Run, error) { return s.Store.TakeOverRuns(ctx, lease, limit) })
}

func (s faultyStore) ReadyDelayedRuns(ctx context.Context, now time.Time) (bool, error) {
	return trip(s.node, func() (bool, error) { return s.Store.ReadyDelayedRuns(ctx, now) })
}

func (s faultyStore) SavePermits(ctx context.Context, node uuid.UUID, permits map[schedule.SourceKey]int, length time.Duration) error {
	return s.Atomically(ctx, func(tx schedule.Store) error { return tx.SavePermits(ctx, node, permits, length) })
}

// watchedTransaction keeps back what waits for the commit, since a node whose reply is lost never learns of that.
type watchedTransaction struct {
	schedule.Store
	afterCommit []func()
	// wrote tells the transactions whose replies matter from idle polls.
	wrote bool
}

func (tx *watchedTransaction) Atomically(_ context.Context, work func(schedule.Store) error) error {
	return work(tx)
}

func (tx *watchedTransaction) AfterCommit(call func()) { tx.afterCommit = append(tx.afterCommit, call) }

func (tx *watchedTransaction) Write(ctx context.Context, w *schedule.Writes) error {
	tx.wrote = tx.wrote || len(w.Touched)+len(w.Updated)+len(w.Begun) > 0
	return tx.Store.Write(ctx, w)
}

func (tx *watchedTransaction) ClaimRuns(ctx context.Context, wanted map[schedule.Line]int, lease schedule.Lease) (map[schedule.Line][]*schedule.Run, error) {
	tx.wrote = true
	return tx.Store.ClaimRuns(ctx, wanted, lease)
}

// faultyTimers is the timer queue as one node reaches it.
type faultyTimers struct {
	schedule.TimerQueue
	node *node
}

func (q faultyTimers) Add(ctx context.Context, timers []schedule.Timer) error {
	if queue := q.node.look().timers; queue != nil {
		return queue.Add(ctx, timers)
	}
	return errAway
}

func (q faultyTimers) Take(ctx context.Context, limit int) ([]schedule.Timer, error) {
	for o := q.node.look(); o.timers != nil; o = q.node.look() {
		waiting, cancel := context.WithCancel(ctx)
		forget := context.AfterFunc(o.unchanged, cancel)
		timers, err := o.timers.Take(waiting, limit)
		forget()
		cancel()
		if err == nil || ctx.Err() != nil {
			return timers, err
		}
	}
	return nil, errAway
}

func (q faultyTimers) FedUntil(ctx context.Context) (time.Time, error) {
	if queue := q.node.look().timers; queue != nil {
		return queue.FedUntil(ctx)
	}
	return time.Time{}, errAway
}

func (q faultyTimers) MarkFed(ctx context.Context, from, to time.Time) error {
	if queue := q.node.look().timers; queue != nil {
		return queue.MarkFed(ctx, from, to)
	}
	return errAway
}

// nodeSignals travel with the timer queue, as they do on Redis: without it, only the sender hears them.
type nodeSignals struct {
	schedule.Signals
	node *node
}

func (s nodeSignals) Send(signal schedule.Signal) {
	c := s.node.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, to := range c.nodes {
		if to == s.node || !c.timersAway && s.node.state == healthy && to.state == healthy {
			to.signals.Send(signal)
		}
	}
}

func (s faultyStore) RenewReservation(ctx context.Context, lease schedule.Lease, startsThrough time.Time) error {
	return s.Atomically(ctx, func(tx schedule.Store) error { return tx.RenewReservation(ctx, lease, startsThrough) })
}

func (s faultyStore) LapsedReservation(ctx context.Context, own uuid.UUID, startedToo bool, limit int) (runs []*schedule.Run, through time.Time, err error) {
	runs, err = trip(s.node, func() (runs []*schedule.Run, err error) {
		runs, through, err = s.Store.LapsedReservation(ctx, own, startedToo, limit)
		return runs, err
	})
	return runs, through, err
}
