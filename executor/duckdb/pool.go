//go:build cgo && (linux || darwin)

package duckdb

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"qsched/service/schedule"
)

const (
	// memoryPerStatement sets how many of a tenant's statements run at once.
	// Each takes a thread's stack and a buffer of rows before it has done any work.
	memoryPerStatement = 64 << 20
	// minTurn is how long a busy process keeps its place when others wait, so that starting it was worth while.
	minTurn = time.Second
)

var errClosed = errors.New("the engine is closed")

// lease is one statement's place: first in the queue, then in its tenant's process.
type lease struct {
	tenant schedule.TenantID
	// alone asks for a process with no other statement in it.
	alone bool
	// shared is set once another statement has run beside this one.
	shared atomic.Bool

	// answered is closed when process and granted, or else err, are set.
	answered chan struct{}
	process  *process
	granted  time.Time
	err      error
}

// pool keeps at most one process for each tenant, and at most MaxProcesses in all.
type pool struct {
	binary  string
	config  Config
	reapers sync.WaitGroup

	mu        sync.Mutex
	processes map[schedule.TenantID]*process
	queue     []*lease
	closed    bool
}

func newPool(binary string, config Config) *pool {
	return &pool{binary: binary, config: config, processes: map[schedule.TenantID]*process{}}
}

// change applies an edit under the lock, then serves whoever that lets in.
func (p *pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.serveQueue()
}

func (p *pool) acquire(ctx context.Context, tenant schedule.TenantID, alone bool) (*lease, error) {
	l := &lease{tenant: tenant, alone: alone, answered: make(chan struct{})}
	p.change(func() { p.queue = append(p.queue, l) })
	select {
	case <-l.answered:
		return l, l.err
	case <-ctx.Done():
		p.release(l)
		return nil, ctx.Err()
	}
}

func (p *pool) release(l *lease) {
	isThis := func(other *lease) bool { return other == l }
	p.change(func() {
		child := l.process
		if child == nil {
			p.queue = slices.DeleteFunc(p.queue, isThis)
			return
		}
		if child.leases = slices.DeleteFunc(child.leases, isThis); len(child.leases) > 0 {
			return
		}
		child.idleSince = time.Now()
		child.idleTimer.Reset(p.config.IdleTimeout)
		if child.retired {
			child.stop()
		}
	})
}

// retire lets a process finish what it has, and no more.
func (p *pool) retire(child *process) { p.change(func() { child.retired = true }) }

func (p *pool) close() {
	p.change(func() {
		p.closed = true
		for _, child := range p.processes {
			child.stop()
		}
	})
	p.reapers.Wait()
}

// serveQueue goes through the queue in order. A lease that cannot be served holds back its tenant's
// later ones. If it needs a place for a new process, it also holds back the tenant who must make room.
func (p *pool) serveQueue() {
	held := map[schedule.TenantID]bool{}
	making := map[*process]bool{} // each makes room for one waiting tenant
	p.queue = slices.DeleteFunc(p.queue, func(l *lease) bool {
		if held[l.tenant] {
			return false
		}
		if p.answer(l) {
			close(l.answered)
			return true
		}
		held[l.tenant] = true
		if p.processes[l.tenant] != nil {
			return false
		}
		if child := p.nextToLeave(making); child != nil {
			held[child.tenant], making[child] = true, true
			if len(child.leases) == 0 && !child.dismissed.Load() {
				child.stop()
			}
		}
		return false
	})
}

// answer grants or refuses a lease, unless it has to wait.
func (p *pool) answer(l *lease) bool {
	child := p.processes[l.tenant]
	switch {
	case p.closed:
		l.err = errClosed
		return true
	case child == nil && len(p.processes) >= p.config.MaxProcesses, child != nil && !p.admits(child, l):
		return false
	case child == nil:
		if child, l.err = p.start(l.tenant); l.err != nil {
			return true
		}
	}
	if len(child.leases) > 0 {
		l.shared.Store(true)
		child.leases[0].shared.Store(true) // any others are marked already
	}
	l.process, l.granted = child, time.Now()
	child.leases = append(child.leases, l)
	return true
}

func (p *pool) admits(child *process, l *lease) bool {
	if child.retired || child.dismissed.Load() {
		return false
	}
	running := len(child.leases)
	return running == 0 || !l.alone && !child.leases[0].alone && int64(running) < p.config.MemoryBytes/memoryPerStatement
}

// nextToLeave picks the process that is likely to free its place soonest: one that is leaving anyway,
// else the longest idle, else the one whose oldest statement is youngest.
func (p *pool) nextToLeave(taken map[*process]bool) *process {
	var idle, busy *process
	for _, child := range p.processes {
		switch {
		case taken[child]:
		case child.dismissed.Load():
			return child
		case len(child.leases) == 0:
			if idle == nil || child.idleSince.Before(idle.idleSince) {
				idle = child
			}
		case time.Since(child.started) >= minTurn:
			if busy == nil || child.leases[0].granted.After(busy.leases[0].granted) {
				busy = child
			}
		}
	}
	if idle != nil {
		return idle
	}
	return busy
}

func (p *pool) start(tenant schedule.TenantID) (*process, error) {
	child, err := startProcess(p.binary, p.config, tenant)
	if err != nil {
		return nil, err
	}
	p.processes[tenant] = child
	child.idleTimer = time.AfterFunc(p.config.IdleTimeout, func() {
		p.change(func() {
			if len(child.leases) == 0 {
				child.stop()
			}
		})
	})
	p.reapers.Go(func() {
		child.reap(p.config.Logger)
		p.change(func() { delete(p.processes, tenant) })
		close(child.exited)
	})
	return child, nil
}
