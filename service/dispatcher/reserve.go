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
	// alarm rings when the first coming run is due or, if it is after lookedThrough, a little before. It never rings before quietUntil.
	alarm *time.Timer

	mu                        sync.Mutex
	lookedThrough, quietUntil time.Time
	token                     uuid.UUID
	// openUntil is how long the last renewal lets more runs be reserved.
	openUntil time.Time
	closed    bool
	count     int
	// coming holds runs by their slots, and slots lists those in order.
	coming map[time.Time][]sheaf
	slots  []time.Time
	// due holds each line's runs in the order that they should start.
	due map[schedule.Line][]*schedule.Run
}

// sheaf is some runs of one line and slot, in the order that they should start.
type sheaf []*schedule.Run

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
	r.coming, r.due = map[time.Time][]sheaf{}, map[schedule.Line][]*schedule.Run{}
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

// add sorts the runs now, while there is time.
func (r *reserve) add(runs []*schedule.Run) {
	type place struct {
		slot time.Time
		line schedule.Line
	}
	sheaves := map[place]sheaf{}
	for _, run := range runs {
		at := place{run.ScheduledAt, run.Line}
		sheaves[at] = append(sheaves[at], run)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for at, runs := range sheaves {
		if runs[0].Token != r.token {
			continue
		}
		if r.coming[at.slot] == nil {
			i, _ := slices.BinarySearchFunc(r.slots, at.slot, time.Time.Compare)
			r.slots = slices.Insert(r.slots, i, at.slot)
		}
		slices.SortStableFunc(runs, byTurn)
		r.coming[at.slot] = append(r.coming[at.slot], runs)
		r.count += len(runs)
	}
	r.wind()
}

func (r *reserve) setAlarm(lookedThrough, quietUntil time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookedThrough, r.quietUntil = lookedThrough, quietUntil
	r.wind()
}

func (r *reserve) wind() {
	if len(r.slots) == 0 {
		return
	}
	at := r.slots[0]
	if at.After(r.lookedThrough) {
		at = at.Add(-lookBefore)
	}
	r.alarm.Reset(time.Until(schedule.Later(at, r.quietUntil)))
}

// wantsLook reports whether a slot is near that no claim has looked at.
func (r *reserve) wantsLook(now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.slots) > 0 && r.slots[0].After(r.lookedThrough) && r.slots[0].Sub(now) <= lookBefore
}

// expected returns how many runs each line may have at once by a time: those that are due, and the most that come together.
func (r *reserve) expected(through time.Time) map[schedule.Line]int {
	type burst struct {
		line schedule.Line
		at   time.Time
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	bursts, counts := map[burst]int{}, map[schedule.Line]int{}
	for i := 0; i < len(r.slots) && !r.slots[i].After(through); i++ {
		for _, runs := range r.coming[r.slots[i]] {
			b := burst{runs[0].Line, r.slots[i].Truncate(together)}
			bursts[b] += len(runs)
			counts[b.line] = max(counts[b.line], bursts[b])
		}
	}
	for line, runs := range r.due {
		counts[line] += len(runs)
	}
	return counts
}

// backlog returns the lines that have runs due.
func (r *reserve) backlog(now time.Time) []schedule.Backlog {
	r.mu.Lock()
	defer r.mu.Unlock()
	unsorted := map[schedule.Line]bool{}
	for ; len(r.slots) > 0 && !r.slots[0].After(now); r.slots = r.slots[1:] {
		for _, runs := range r.coming[r.slots[0]] {
			line, earlier := runs[0].Line, r.due[runs[0].Line]
			if len(earlier) > 0 && byTurn(earlier[len(earlier)-1], runs[0]) > 0 {
				unsorted[line] = true
			}
			r.due[line] = append(earlier, runs...)
		}
		delete(r.coming, r.slots[0])
	}
	for line := range unsorted {
		slices.SortStableFunc(r.due[line], byTurn)
	}
	if now.After(r.openUntil) {
		return nil
	}
	backlog := make([]schedule.Backlog, 0, len(r.due))
	for line, runs := range r.due {
		backlog = append(backlog, schedule.Backlog{Line: line, Priority: runs[0].Priority()})
	}
	return backlog
}

func (r *reserve) isEmpty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count == 0
}

// herdSize is enough runs at one slot to keep the processor busy for a tenth of a second.
const herdSize = 5000

func (r *reserve) hasHerd(from, to time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := slices.BinarySearchFunc(r.slots, from, time.Time.Compare)
	for ; i < len(r.slots) && r.slots[i].Before(to); i++ {
		size := 0
		for _, runs := range r.coming[r.slots[i]] {
			size += len(runs)
		}
		if size >= herdSize {
			return true
		}
	}
	return false
}

func (r *reserve) hasSlotBy(t time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.slots) > 0 && !r.slots[0].After(t)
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
		runs, r.due[line] = runs[:limit:limit], runs[limit:]
	} else {
		delete(r.due, line)
	}
	r.count -= len(runs)
	return runs
}
