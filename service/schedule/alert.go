package schedule

import "time"

// AlertKind is what an alert looks for in a result.
type AlertKind string

// The kinds of alert.
const (
	WhenRows      AlertKind = "ROWS"
	WhenNoRows    AlertKind = "NO_ROWS"
	WhenChanged   AlertKind = "CHANGED"
	WhenThreshold AlertKind = "THRESHOLD"
)

// AlertKinds lists every kind of alert.
var AlertKinds = []AlertKind{WhenRows, WhenNoRows, WhenChanged, WhenThreshold}

// Comparison is a threshold's operator.
type Comparison string

// Comparisons lists every operator.
var Comparisons = []Comparison{">", ">=", "<", "<=", "=", "!="}

// Alert is a condition on a schedule's result that its readers are told of.
type Alert struct {
	When AlertKind `json:"when"`
	// A threshold holds if Column, in any row, compares so with Value: as a number if Numeric, else as text.
	Column   string     `json:"column,omitempty"`
	Operator Comparison `json:"operator,omitempty"`
	Value    string     `json:"value,omitempty"`
	Numeric  bool       `json:"numeric,omitempty"`
	// RepeatAfterSeconds is how often an alert that goes on holding is told again. Zero is never.
	RepeatAfterSeconds int `json:"repeatAfterSeconds,omitempty"`
}

func sameAlert(a, b *Alert) bool { return a == b || a != nil && b != nil && *a == *b }

// Finding is what an alert saw in one result.
type Finding struct {
	// Holds is not used by a CHANGED alert, which sets Digest: the same for the same rows in any order.
	Holds  bool
	Digest string
	// Matches counts the rows that meet a threshold. Example is the first one's value.
	Matches int64
	Example string
}

// AlertState is where a schedule's alert stands.
type AlertState string

// The alert states.
const (
	AlertUnchecked AlertState = "UNCHECKED"
	AlertOK        AlertState = "OK"
	AlertTriggered AlertState = "TRIGGERED"
)

// AlertMemory is what an alert remembers between runs. It is stored as JSON.
type AlertMemory struct {
	Checked bool `json:"checked,omitempty"`
	// Since is set while the alert holds. Told is the scheduled time of the run that last said so.
	Since  time.Time `json:"since,omitzero"`
	Told   time.Time `json:"told,omitzero"`
	Digest string    `json:"digest,omitempty"`
}

// State sums the memory up.
func (m AlertMemory) State() AlertState {
	switch {
	case !m.Checked:
		return AlertUnchecked
	case m.Since.IsZero():
		return AlertOK
	default:
		return AlertTriggered
	}
}

// weighAlert applies a successful run's finding, and reports whether the readers were told of it.
func (c *Changes) weighAlert(s *Schedule, run *Run, finding Finding) bool {
	alert, was := s.Notify.Alert, s.AlertMemory
	if !sameAlert(alert, run.Definition.Notify.Alert) || run.RunAs != s.Owner.ID {
		return false
	}
	if alert.When == WhenChanged {
		// Each change is an event of its own, with no repeat and no clearing.
		finding.Holds, was.Since = was.Checked && finding.Digest != was.Digest, time.Time{}
	}
	held := !was.Since.IsZero()
	s.AlertMemory = AlertMemory{Checked: true, Digest: finding.Digest}
	facts := &AlertFacts{Alert: *alert, Matches: finding.Matches, Example: finding.Example, Since: was.Since}
	event := EventAlert
	// Scheduled times are compared, so that a daily run that ends a little sooner than yesterday's still repeats.
	switch repeat := time.Duration(alert.RepeatAfterSeconds) * time.Second; {
	case !finding.Holds && !held:
		return false
	case !finding.Holds:
		event = EventAlertCleared
	case !held:
		facts.Since = run.FinishedAt
		s.AlertMemory.Since, s.AlertMemory.Told = facts.Since, run.ScheduledAt
	case repeat > 0 && run.ScheduledAt.Sub(was.Told) >= repeat:
		facts.Repeat = true
		s.AlertMemory.Since, s.AlertMemory.Told = was.Since, run.ScheduledAt
	default:
		s.AlertMemory = was
		return false
	}
	notice := s.resultNotice(event, run)
	notice.Alert = facts
	c.notify(s, notice, s.readers())
	return true
}
