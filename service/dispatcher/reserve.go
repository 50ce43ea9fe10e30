package dispatcher

import (
	"cmp"
	"slices"
	"sort"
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
	// alarm rings when the first coming run is due, but never before quietUntil.
	alarm *time.Timer
	// lookAlarm rings unseen a little before the first slot that is after lookedThrough.
	lookAlarm *time.Timer
	unseen    bell

	mu                        sync.Mutex
	lookedThrough, quietUntil time.Time
	token                     uuid.UUID
	// openUntil is how long the last renewal lets more runs be reserved.
	openUntil time.Time
	closed    bool
	count     int
	// coming is in the order of its slots.
	coming []sheaf
	// due holds each line's runs in the order that they should start.
	due map[schedule.Line][]*schedule.Run
}

// sheaf is some runs of one line and slot, in the order that they should start.
type sheaf struct {
	slot time.Time
	line schedule.Line
	runs []*schedule.Run
}

// sheavesOf sorts the runs, and groups them.
func sheavesOf(runs []*schedule.Run) []sheaf {
	slices.SortStableFunc(runs, func(a, b *schedule.Run) int {
		if order := a.ScheduledAt.Compare(b.ScheduledAt); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Line.Tenant, b.Line.Tenant), cmp.Compare(a.Line.Source, b.Line.Source), byTurn(a, b))
	})
	sheaves := make([]sheaf, 0, len(runs))
	for first, end := 0, 1; end <= len(runs); end++ {
		if end == len(runs) || !runs[end].ScheduledAt.Equal(runs[first].ScheduledAt) || runs[end].Line != runs[first].Line {
			sheaves, first = append(sheaves, sheaf{runs[first].ScheduledAt, runs[first].Line, runs[first:end]}), end
		}
	}
	return sheaves
}

func newReserve(wake bell) *reserve {
	r := &reserve{alarm: time.AfterFunc(time.Hour, wake.ring), unseen: newBell()}
	r.lookAlarm = time.AfterFunc(time.Hour, r.unseen.ring)
	r.drop()
	return r
}

// drop forgets every run, and the token that held them.
func (r *reserve) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.alarm.Stop()
	r.lookAlarm.Stop()
	r.token, r.openUntil, r.count = uuid.New(), time.Time{}, 0
	r.coming, r.due = nil, map[schedule.Line][]*schedule.Run{}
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

// add takes runs of one token. It sorts them now, while there is time.
func (r *reserve) add(runs []*schedule.Run) {
	added := sheavesOf(slices.Clone(runs))
	r.mu.Lock()
	defer r.mu.Unlock()
	if runs[0].Token != r.token {
		return
	}
	// Merging from the back moves only those that come later, which are usually few.
	held := len(r.coming)
	if held+len(added) > cap(r.coming) {
		r.coming = slices.Grow(r.coming, held+len(added)) // it slides along its array, so append would copy it far too often
	}
	for r.coming = append(r.coming, added...); len(added) > 0; {
		last := held + len(added) - 1
		if held > 0 && r.coming[held-1].slot.After(added[len(added)-1].slot) {
			r.coming[last], held = r.coming[held-1], held-1
		} else {
			r.coming[last], added = added[len(added)-1], added[:len(added)-1]
		}
	}
	r.count += len(runs)
	r.wind()
	r.windLook()
}

func (r *reserve) setAlarm(quietUntil time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quietUntil = quietUntil
	r.wind()
}

func (r *reserve) wind() {
	if len(r.coming) > 0 {
		r.alarm.Reset(time.Until(schedule.Later(r.coming[0].slot, r.quietUntil)))
	}
}

func (r *reserve) lookThrough(t time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookedThrough = t
	r.windLook()
}

func (r *reserve) windLook() {
	if unseen := r.coming[r.comingBy(r.lookedThrough):]; len(unseen) > 0 {
		r.lookAlarm.Reset(time.Until(unseen[0].slot) - lookBefore)
	} else {
		r.lookAlarm.Stop()
	}
}

// comingBy counts the sheaves whose slots are at or before a time.
func (r *reserve) comingBy(t time.Time) int {
	return sort.Search(len(r.coming), func(i int) bool { return r.coming[i].slot.After(t) })
}

// expected returns how many runs each line may have at once by a time: those that are due, and the most that come together.
func (r *reserve) expected(through time.Time) map[schedule.Line]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	burst, counts := map[schedule.Line]int{}, map[schedule.Line]int{}
	for rest := r.coming[:r.comingBy(through)]; len(rest) > 0; clear(burst) {
		for end := rest[0].slot.Truncate(together).Add(together); len(rest) > 0 && rest[0].slot.Before(end); rest = rest[1:] {
			burst[rest[0].line] += len(rest[0].runs)
		}
		for line, size := range burst {
			counts[line] = max(counts[line], size)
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
	come := r.coming[:r.comingBy(now)]
	for _, s := range come {
		earlier := r.due[s.line]
		if len(earlier) > 0 && byTurn(earlier[len(earlier)-1], s.runs[0]) > 0 {
			unsorted[s.line] = true
		}
		r.due[s.line] = append(earlier, s.runs...)
	}
	clear(come)
	r.coming = r.coming[len(come):]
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
	var slot time.Time
	size := 0
	for _, s := range r.coming[r.comingBy(from):r.comingBy(to)] {
		if !s.slot.Equal(slot) {
			slot, size = s.slot, 0
		}
		if size += len(s.runs); size >= herdSize {
			return true
		}
	}
	return false
}

func (r *reserve) hasSlotBy(t time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.coming) > 0 && !r.coming[0].slot.After(t)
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
