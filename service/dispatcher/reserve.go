package dispatcher

import (
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// maxReserved bounds a node's memory, and keeps a run's wait here well within schedule.LateAfter.
// Slots beyond it are fired when they come.
const maxReserved = 200_000

// reserve holds the runs that were prepared for this node, until they are due and the pool has room for them.
// One lease covers them all. The node gives them up by dropping its token, which any node then finds to have lapsed.
type reserve struct {
	// alarm rings when the first coming run is due.
	alarm *time.Timer

	mu    sync.Mutex
	token uuid.UUID
	// openUntil is how long the last renewal lets more runs be reserved.
	openUntil time.Time
	closed    bool
	count     int
	// coming holds runs by their slots, and slots lists those in order.
	coming map[time.Time][]*schedule.Run
	slots  []time.Time
	// due holds each line's runs in the order that they should start.
	due map[schedule.Line][]*schedule.Run
}

func newReserve(wake bell) *reserve {
	r := &reserve{alarm: time.AfterFunc(time.Hour, wake.ring)}
	r.drop()
	return r
}

// drop forgets every run, and the token that held them.
func (r *reserve) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.alarm.Stop()
	r.token, r.openUntil, r.count, r.slots = uuid.New(), time.Time{}, 0, nil
	r.coming, r.due = map[time.Time][]*schedule.Run{}, map[schedule.Line][]*schedule.Run{}
}

func (r *reserve) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// offer returns the present token, and whether more runs may be reserved under it.
func (r *reserve) offer() (uuid.UUID, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.token, !r.closed && r.count < maxReserved && time.Now().Before(r.openUntil)
}

// renewable returns the token to renew. Runs that were held through an outage are dropped, so that the catch-up rule gets them.
func (r *reserve) renewable() uuid.UUID {
	r.mu.Lock()
	lapsed := r.count > 0 && time.Now().After(r.openUntil)
	r.mu.Unlock()
	if lapsed {
		r.drop()
	}
	token, _ := r.offer()
	return token
}

func (r *reserve) renewed(token uuid.UUID, until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if token == r.token {
		r.openUntil = until
	}
}

func (r *reserve) add(runs []*schedule.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range runs {
		if run.Token != r.token {
			continue
		}
		slot := run.ScheduledAt
		if r.coming[slot] == nil {
			i, _ := slices.BinarySearchFunc(r.slots, slot, time.Time.Compare)
			r.slots = slices.Insert(r.slots, i, slot)
		}
		r.coming[slot] = append(r.coming[slot], run)
		r.count++
	}
	r.setAlarm()
}

func (r *reserve) setAlarm() {
	if len(r.slots) > 0 {
		r.alarm.Reset(time.Until(r.slots[0]))
	}
}

// backlog returns the lines that have runs due.
func (r *reserve) backlog(now time.Time) []schedule.Backlog {
	r.mu.Lock()
	defer r.mu.Unlock()
	unsorted := map[schedule.Line]bool{}
	for ; len(r.slots) > 0 && !r.slots[0].After(now); r.slots = r.slots[1:] {
		for _, run := range r.coming[r.slots[0]] {
			line := r.due[run.Line]
			if len(line) > 0 && byTurn(line[len(line)-1], run) > 0 {
				unsorted[run.Line] = true
			}
			r.due[run.Line] = append(line, run)
		}
		delete(r.coming, r.slots[0])
	}
	r.setAlarm()
	if now.After(r.openUntil) {
		return nil
	}
	backlog := make([]schedule.Backlog, 0, len(r.due))
	for line, runs := range r.due {
		if unsorted[line] {
			slices.SortStableFunc(runs, byTurn)
		}
		backlog = append(backlog, schedule.Backlog{Line: line, Priority: runs[0].Priority()})
	}
	return backlog
}

func (r *reserve) hasDue() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.due) > 0
}

// take removes up to limit of a line's due runs.
func (r *reserve) take(line schedule.Line, limit int) []*schedule.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := r.due[line]
	if len(runs) > limit {
		runs, r.due[line] = runs[:limit], runs[limit:]
	} else {
		delete(r.due, line)
	}
	r.count -= len(runs)
	return runs
}
