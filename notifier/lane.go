package notifier

import (
	"time"

	"qsched/service/schedule"
)

// maxQueued bounds a lane's queue. What does not fit is left in the outbox, and comes again when its lease ends.
const maxQueued = 1024

// lane queues claimed deliveries that share some senders, so that slow ones hold up no other lane.
type lane struct {
	senders int
	timeout time.Duration

	queue    []queued
	inFlight int
	// lastStart shows whether the lane is moving.
	lastStart time.Time
}

type queued struct {
	schedule.Delivery
	// startBy is the last moment at which a send can begin, take all its time, and be recorded within its lease.
	startBy time.Time
}

func (l *lane) add(delivery schedule.Delivery, leaseEnd time.Time) {
	if len(l.queue) < maxQueued {
		l.queue = append(l.queue, queued{delivery, leaseEnd.Add(-l.timeout - outboxTimeout)})
	}
}

// expire forgets what has waited too long. It too comes again when its lease ends.
func (l *lane) expire(now time.Time) {
	for len(l.queue) > 0 && now.After(l.queue[0].startBy) {
		l.pop()
	}
}

func (l *lane) pop() schedule.Delivery {
	first := l.queue[0].Delivery
	l.queue[0] = queued{}
	l.queue = l.queue[1:]
	return first
}

func (l *lane) ready() bool { return len(l.queue) > 0 && l.inFlight < l.senders }

func (l *lane) idle() bool { return len(l.queue) == 0 && l.inFlight == 0 }
