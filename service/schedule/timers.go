package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// TimerKind says what a timer's ID names.
type TimerKind byte

// The kinds of timer.
const (
	SlotTimer  TimerKind = 's' // a schedule has a slot due
	RetryTimer TimerKind = 'r' // an execution's retry delay, or its workflow's wait, is over
)

// Timer is a time at which to look at the database. It is a hint: it may be stale, repeated or lost.
type Timer struct {
	Kind TimerKind
	ID   uuid.UUID
	At   time.Time
}

// TimerQueue holds the cluster's timers. It may be emptied, or be away, at any moment.
type TimerQueue interface {
	// Add sets timers. If one of the same kind and ID is there, the earlier time stays.
	Add(ctx context.Context, timers []Timer) error
	// Take waits until a timer is due, then removes and returns at most limit due ones, earliest first.
	// It never returns one early, wakes when any node adds an earlier one, and gives each to one caller.
	Take(ctx context.Context, limit int) ([]Timer, error)
	// FedUntil returns how far ahead the queue has been filled: the zero time if it has been emptied since.
	FedUntil(ctx context.Context) (time.Time, error)
	// MarkFed moves FedUntil from one time to another. If it no longer stands at from, nothing changes.
	MarkFed(ctx context.Context, from, to time.Time) error
}

// Signal is a hint to every node that the database has changed. Nodes also poll, so it may be lost.
type Signal byte

// The signals.
const (
	RunsReady     Signal = 'r' // runs are waiting to be claimed
	ClaimsRevoked Signal = 'c' // a claimed run was cancelled or taken over
	RunsEnded     Signal = 'e' // executions have reached their outcomes
	MailWaiting   Signal = 'm' // the outbox has new deliveries
	WorkersSet    Signal = 'w' // the worker count has changed
	LitterLeft    Signal = 'l' // a deleted schedule's history and results can be removed
)

// Signals carries signals between nodes.
type Signals interface {
	// Send reaches this node's listeners at once and other nodes' soon. It never blocks or fails.
	Send(signal Signal)
	// Listen returns a channel that holds a value whenever the signal has been sent
	// since it was last read, until stop is called.
	Listen(signal Signal) (sent <-chan struct{}, stop func())
}
