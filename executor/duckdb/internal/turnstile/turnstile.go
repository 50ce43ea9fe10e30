// Package turnstile lets one process keep all others from changing the files of a folder, by file locks.
// A lock ends with its process, so a backup that is killed holds up nothing.
package turnstile

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Those who change files share the room. They pass through the gate to it, which
// whoever wants the room alone shuts first: otherwise it might never be empty.
const (
	gateFile = "gate.lock"
	roomFile = "room.lock"
)

const retryEvery = 5 * time.Millisecond

// Enter waits until files may be changed.
func Enter(ctx context.Context, dir string) (leave func(), err error) {
	return pass(ctx, dir, (*flock.Flock).TryRLockContext)
}

// Clear waits for those who have entered to leave, and keeps out all others.
func Clear(ctx context.Context, dir string) (reopen func(), err error) {
	return pass(ctx, dir, (*flock.Flock).TryLockContext)
}

func pass(ctx context.Context, dir string, lock func(*flock.Flock, context.Context, time.Duration) (bool, error)) (func(), error) {
	// The node must be able to open them even if a backup made them, as root.
	readable := flock.SetPermissions(0o644)
	gate, room := flock.New(filepath.Join(dir, gateFile), readable), flock.New(filepath.Join(dir, roomFile), readable)
	defer gate.Close()
	if _, err := lock(gate, ctx, retryEvery); err != nil {
		return nil, err
	}
	if _, err := lock(room, ctx, retryEvery); err != nil {
		return nil, errors.Join(err, room.Close())
	}
	return func() { room.Close() }, nil
}
