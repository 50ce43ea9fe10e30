package schedule

import (
	"math"
	"time"

	"qsched/service/recurrence"
)

// Every zone's days begin on a quarter hour, so a calendar leaves out the whole of a bucket or none of it.
const (
	LoadBucket  = 15 * time.Minute
	loadBuckets = int(24 * time.Hour / LoadBucket)
)

// Load counts the slots to come in each bucket of a day, the first of which holds Now.
type Load struct {
	Now   time.Time
	Slots [loadBuckets]float64
	// counted spares the work for schedules that share a timing.
	counted map[loadKey]*[loadBuckets]int64
}

type loadKey struct {
	timing   Timing
	after    time.Time
	runsLeft int64
}

// NewLoad returns an empty load.
func NewLoad(now time.Time) *Load {
	return &Load{Now: now, counted: map[loadKey]*[loadBuckets]int64{}}
}

// Start is when a bucket begins.
func (l *Load) Start(bucket int) time.Time {
	return l.Now.Truncate(LoadBucket).Add(time.Duration(bucket) * LoadBucket)
}

// End is when the last bucket ends.
func (l *Load) End() time.Time { return l.Start(loadBuckets) }

func (l *Load) bucketOf(slot time.Time) int { return int(slot.Sub(l.Start(0)) / LoadBucket) }

// Add counts the slots of a schedule that stands for so many of its tenant's.
func (l *Load) Add(s *Schedule, weight float64) {
	if s.awaitsPrepared(l.Now) && s.LastSlot.Before(l.End()) {
		l.Slots[l.bucketOf(s.LastSlot)] += weight
	}
	if s.NextSlot.IsZero() || !s.NextSlot.Before(l.End()) {
		return
	}
	key := loadKey{timing: s.Timing, after: Later(l.Now, JustBefore(s.NextSlot)), runsLeft: math.MaxInt64}
	if s.Timing.MaxRuns > 0 {
		key.runsLeft = s.Timing.MaxRuns - s.ScheduledRuns
	}
	if s.Timing.Type == Cron { // its start only bounds its slots, and NextSlot is past that
		key.timing.Start = time.Time{}
	}
	if l.counted[key] == nil {
		l.counted[key] = l.count(s, key.after, key.runsLeft)
	}
	for bucket, slots := range l.counted[key] {
		l.Slots[bucket] += float64(slots) * weight
	}
}

func (l *Load) count(s *Schedule, after time.Time, runsLeft int64) *[loadBuckets]int64 {
	var slots [loadBuckets]int64
	table, err := s.Timetable()
	if err != nil {
		return &slots // it is disabled when its slot comes
	}
	for slot, ok := table.Next(after); ok && slot.Before(l.End()) && runsLeft > 0; slot, ok = table.Next(after) {
		bucket := l.bucketOf(slot)
		if after = JustBefore(l.Start(bucket + 1)); !table.end.IsZero() && table.end.Before(after) {
			after = table.end
		}
		if !s.Holidays.Has(slot, table.Zone) {
			slots[bucket] = min(runsLeft, recurrence.Count(table.Pattern, JustBefore(slot), after))
			runsLeft -= slots[bucket]
		}
	}
	return &slots
}
