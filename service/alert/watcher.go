// Package alert evaluates a schedule's alert on a result as it streams, in flat memory.
package alert

import "qsched/service/schedule"

// The codes of an alert's failures, which are all Permanent.
const (
	// CodeColumn means that the threshold's column is missing or ambiguous.
	CodeColumn = "ALERT_COLUMN"
	// CodeValue means that the threshold's value cannot be compared with the column's.
	CodeValue = "ALERT_VALUE"
)

// Watcher is a schedule.RowSink that follows the result of one attempt.
type Watcher struct{ condition }

type condition interface {
	schedule.RowSink
	finding(rows int64) schedule.Finding
}

// Watch starts to evaluate an alert.
func Watch(alert schedule.Alert) *Watcher {
	switch alert.When {
	case schedule.WhenChanged:
		return &Watcher{&digest{}}
	case schedule.WhenThreshold:
		return &Watcher{&threshold{alert: alert}}
	default:
		return &Watcher{presence{wanted: alert.When == schedule.WhenRows}}
	}
}

// Finding says what the alert saw. It takes the engine's count: the rows produced or, for a write, changed.
func (w *Watcher) Finding(rows int64) schedule.Finding { return w.finding(rows) }

// presence goes by the engine's count alone, as a write changes rows without producing any.
type presence struct{ wanted bool }

func (presence) Columns([]schedule.Column) *schedule.Failure { return nil }
func (presence) Row([]byte) *schedule.Failure                { return nil }

func (p presence) finding(rows int64) schedule.Finding {
	return schedule.Finding{Holds: (rows > 0) == p.wanted}
}
