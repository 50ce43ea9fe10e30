package schedule

import (
	"fmt"
	"hash/fnv"
	"time"

	"github.com/google/uuid"

	"qsched/service/recurrence"
)

// Type is a kind of timetable.
type Type string

// The schedule types.
const (
	Once     Type = "ONCE"
	Interval Type = "INTERVAL"
	Cron     Type = "CRON"
	Daily    Type = "DAILY"
	Weekly   Type = "WEEKLY"
	Monthly  Type = "MONTHLY"
)

// Types lists every schedule type.
var Types = []Type{Once, Interval, Cron, Daily, Weekly, Monthly}

// LateAfter is how late a slot may be and still count as on time.
const LateAfter = time.Minute

// Timing says when a schedule runs. Its times are in UTC, so that == compares timings.
type Timing struct {
	Type    Type               `json:"type"`
	Zone    string             `json:"zone"`
	Cron    string             `json:"cron,omitempty"`
	Dialect recurrence.Dialect `json:"dialect,omitempty"`
	// An interval is kept in the unit that it was given in.
	IntervalSeconds int64 `json:"intervalSeconds,omitempty"`
	IntervalMs      int64 `json:"intervalMs,omitempty"`
	// Anchor is the first slot of an interval that has no Start.
	Anchor        time.Time `json:"anchor,omitzero"`
	Start         time.Time `json:"start,omitzero"`
	End           time.Time `json:"end,omitzero"`
	Calendar      string    `json:"calendar,omitempty"`
	MaxRuns       int64     `json:"maxRuns,omitempty"`
	JitterSeconds int       `json:"jitterSeconds,omitempty"`
}

// Interval is the time between the slots of an INTERVAL schedule.
func (t Timing) Interval() time.Duration {
	return time.Duration(t.IntervalSeconds)*time.Second + time.Duration(t.IntervalMs)*time.Millisecond
}

func (t Timing) first() time.Time {
	if t.Start.IsZero() {
		return t.Anchor
	}
	return t.Start
}

// jitter is the schedule's own delay, the same for every slot and on every node.
func (t Timing) jitter(id uuid.UUID) time.Duration {
	if t.JitterSeconds == 0 {
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write(id[:])
	return time.Duration(hash.Sum64()%uint64(t.JitterSeconds*1000+1)) * time.Millisecond
}

// Timetable is a timing made ready for use. As a rule, it gives the slots within the timing's window.
type Timetable struct {
	// Pattern repeats before and after the window too, as a backfill needs.
	Pattern    recurrence.Rule
	Zone       *time.Location
	start, end time.Time
}

// Timetable fails if the timing is spoiled, or names a zone that is no longer known.
func (t Timing) Timetable() (Timetable, error) {
	zone, err := recurrence.LoadZone(t.Zone)
	if err != nil {
		return Timetable{}, fmt.Errorf("timezone: %w", err)
	}
	table := Timetable{Zone: zone, start: t.first(), end: t.End}
	switch {
	case t.Type == Cron:
		if table.Pattern, err = recurrence.ParseCron(t.Cron, t.Dialect, zone); err != nil {
			return Timetable{}, fmt.Errorf("cronExpression: %w", err)
		}
	case t.Type == Interval && t.Interval() > 0:
		table.Pattern = recurrence.Every(t.first(), t.Interval())
	case t.Type == Once:
		table.Pattern = recurrence.Once(t.Start, zone)
	case t.Type == Daily:
		table.Pattern = recurrence.Daily(t.Start, zone)
	case t.Type == Weekly:
		table.Pattern = recurrence.Weekly(t.Start, zone)
	case t.Type == Monthly:
		table.Pattern = recurrence.Monthly(t.Start, zone)
	default:
		return Timetable{}, fmt.Errorf("scheduleType: %q lacks its timing", t.Type)
	}
	return table, nil
}

// Next returns the first slot in the window after the given time.
func (t Timetable) Next(after time.Time) (time.Time, bool) {
	if after.Before(t.start) {
		after = JustBefore(t.start)
	}
	slot, ok := t.Pattern.Next(after)
	if !ok || !t.end.IsZero() && slot.After(t.end) {
		return time.Time{}, false
	}
	return slot, true
}

// Describe says in words when the slots fall.
func (t Timetable) Describe() string { return t.Pattern.Describe() }

// Previous returns the pattern's slot before the given time, whether or not it ran.
func (t Timetable) Previous(before time.Time) (time.Time, bool) {
	// Forty years is the longest wait for a 29 February on a given weekday.
	return recurrence.Latest(t.Pattern, before.AddDate(-41, 0, 0), JustBefore(before))
}

// Now is the time as it is stored: in UTC, to the microsecond.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// JustBefore turns an inclusive bound into an exclusive one.
func JustBefore(t time.Time) time.Time { return t.Add(-time.Microsecond) }

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
