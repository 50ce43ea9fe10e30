package dispatcher

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"qsched/service/schedule"
)

// pool holds a node's jobs, and runs them on its workers in fair shares.
type pool struct {
	attempt func(context.Context, *job) schedule.Outcome
	reports *inbox[report]
	// hungry rings when a claim might find a use.
	hungry  bell
	emptied bell

	mu sync.Mutex
	shares
	held map[*job]struct{}
	// backlog is set while the store may have ready runs.
	backlog bool
	// starting holds the lines whose foreseen runs have left the reserve and are not yet buffered. A look must leave them a permit.
	starting []offer
	closed   bool
}

func newPool(workers int, attempt func(context.Context, *job) schedule.Outcome, reports *inbox[report]) *pool {
	return &pool{
		attempt: attempt, reports: reports, hungry: newBell(), emptied: newBell(),
		shares: newShares(workers), held: map[*job]struct{}{},
	}
}

// with calls f under the lock, then starts whatever may start.
func (p *pool) with(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	for j := p.take(); j != nil; j = p.take() {
		go p.work(j)
	}
}

func (p *pool) take() *job {
	p.lend()
	j := p.next()
	if j != nil {
		j.start(time.Now())
	}
	return j
}

// work runs one job after another, for as long as there is one whose turn it is.
func (p *pool) work(j *job) {
	for j != nil {
		started := time.Now()
		var outcome schedule.Outcome
		if started.Before(j.startBy) {
			outcome = p.attempt(j.ctx, j)
		}
		j.cancel()
		p.reports.add(report{job: j, outcome: &outcome})
		now := time.Now()
		p.with(func() {
			p.ended(j.line, now.Sub(started), now)
			if p.backlog && j.line.buffered <= j.line.lowWater {
				p.hungry.ring()
			}
			j = p.take()
		})
	}
}

// accept takes up newly claimed jobs.
func (p *pool) accept(claims []claimed) {
	now := time.Now()
	p.with(func() {
		for _, c := range claims {
			for _, j := range c.jobs {
				j.bufferedAt, p.held[j] = now, struct{}{}
			}
			line := p.line(c.offer)
			p.buffer(line, c.jobs)
			line.lowWater = line.buffered / 2
		}
		if p.closed {
			p.handBack(func(*job) bool { return true })
		}
		p.forgetIdle()
	})
}

// adopt holds jobs that were taken over, and will not run here.
func (p *pool) adopt(jobs []*job) {
	p.with(func() {
		for _, j := range jobs {
			p.held[j] = struct{}{}
		}
	})
}

// giveUp hands back jobs that were never buffered.
func (p *pool) giveUp(jobs []*job) {
	p.adopt(jobs)
	for _, j := range jobs {
		p.reports.add(report{job: j, outcome: &schedule.Outcome{}})
	}
}

func (p *pool) hasBuffered() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.buffered > 0
}

func (p *pool) wantsPermits() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.buffered+len(p.borrowers) > 0
}

func (p *pool) isEmpty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.held) == 0
}

func (p *pool) isSlow(line schedule.Line) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lines[line] != nil && p.lines[line].slow
}

// release forgets jobs whose outcomes have been recorded or refused.
func (p *pool) release(jobs []*job) {
	p.with(func() {
		for _, j := range jobs {
			delete(p.held, j)
		}
		if len(p.held) == 0 {
			p.emptied.ring()
		}
	})
}

// handBack gives up the buffered jobs that match. The lock must be held.
func (p *pool) handBack(match func(*job) bool) {
	for _, j := range p.unbuffer(match) {
		p.reports.add(report{job: j, outcome: &schedule.Outcome{}})
	}
}

// maxBufferedFor is how long a job may wait here for a worker, when another node might have one free.
const maxBufferedFor = time.Second

// handBackStale returns the lines that have stalled.
func (p *pool) handBackStale(now time.Time) map[schedule.Line]bool {
	stalled := map[schedule.Line]bool{}
	p.with(func() {
		p.handBack(func(j *job) bool {
			if now.Sub(j.bufferedAt) <= maxBufferedFor {
				return false
			}
			stalled[j.run.Line] = true
			return true
		})
	})
	return stalled
}

// abandon stops jobs, running or not.
func (p *pool) abandon(jobs map[*job]bool) {
	p.with(func() {
		p.handBack(func(j *job) bool { return jobs[j] })
		for j := range jobs {
			j.stop(errStopped)
		}
	})
}

func (p *pool) setWorkers(workers int) {
	p.with(func() {
		if workers > p.workers {
			p.hungry.ring()
		}
		p.workers = workers
	})
}

func (p *pool) jobs() (jobs []*job) {
	p.with(func() { jobs = slices.Collect(maps.Keys(p.held)) })
	return jobs
}

// close starts nothing more.
func (p *pool) close() {
	p.with(func() {
		p.closed = true
		p.handBack(func(*job) bool { return true })
	})
}

func (p *pool) interruptAll() {
	p.with(func() {
		for j := range p.held {
			j.stop(errShutdown)
		}
	})
}

// awaitEmpty reports whether every job was released in time.
func (p *pool) awaitEmpty(limit time.Duration) bool {
	deadline := time.After(limit)
	for !p.isEmpty() {
		select {
		case <-p.emptied:
		case <-deadline:
			return false
		}
	}
	return true
}
