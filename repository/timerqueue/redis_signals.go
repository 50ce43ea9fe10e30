package timerqueue

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"qsched/service/schedule"
)

const (
	// pingAfter is how long a subscription may be quiet before it is pinged, and then before it is given up.
	pingAfter       = 2 * time.Second
	resubscribeWait = 100 * time.Millisecond
)

// Send reaches this node's listeners at once, and other nodes' soon if Redis is up. It never blocks.
func (r *Redis) Send(signal schedule.Signal) {
	r.listeners.Send(signal)
	r.unsent.add(signal)
}

// publish has one message in flight at a time, which carries every signal sent during the one before.
// A message is the sender's id, then a byte for each signal.
func (r *Redis) publish(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.unsent.filled:
		}
		r.publishUnsent(ctx)
	}
	// A stopping node's last signal may be that its runs are free for others to claim.
	r.publishUnsent(ctx)
}

func (r *Redis) publishUnsent(ctx context.Context) {
	signals := r.unsent.drain()
	if len(signals) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := r.client.Publish(ctx, r.channel, r.sender+string(signals)).Err(); err != nil {
		r.logger.DebugContext(ctx, "signals not published; other nodes will poll", "error", err)
	}
}

// subscribe hands other nodes' signals to this node's listeners.
func (r *Redis) subscribe(ctx context.Context) {
	for ctx.Err() == nil {
		r.listen(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(resubscribeWait):
		}
	}
}

// listen serves one subscription until it fails. go-redis's own channel pings too, but does not
// look for the answer, so it would stay with a primary that has gone silent and been replaced.
func (r *Redis) listen(ctx context.Context) {
	subscription := r.client.Subscribe(ctx, r.channel)
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for pinged := false; ; {
		event, err := subscription.ReceiveTimeout(ctx, pingAfter)
		if err != nil && (pinged || !os.IsTimeout(err) || subscription.Ping(ctx) != nil) {
			return
		}
		pinged = err != nil
		switch event := event.(type) {
		case *redis.Subscription:
			// Timers may have been added while this node could not hear.
			r.listeners.Send(earlierTimer)
		case *redis.Message:
			r.receive(event.Payload)
		}
	}
}

func (r *Redis) receive(message string) {
	split := min(len(r.sender), len(message))
	if message[:split] == r.sender {
		return
	}
	for _, signal := range []byte(message[split:]) {
		r.listeners.Send(schedule.Signal(signal))
	}
}

// signalSet gathers signals, each at most once, until they are drained.
type signalSet struct {
	filled chan struct{}

	mu      sync.Mutex
	signals []byte
}

func newSignalSet() *signalSet { return &signalSet{filled: make(chan struct{}, 1)} }

func (s *signalSet) add(signal schedule.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.signals, byte(signal)) {
		s.signals = append(s.signals, byte(signal))
		nudge(s.filled)
	}
}

func (s *signalSet) drain() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	signals := s.signals
	s.signals = nil
	return signals
}
