package compose

import (
	"fmt"
	"time"

	"qsched/service/schedule"
)

func (s *story) alerted() view {
	v := view{Tone: warning, Label: "Alert", Steps: []string{s.nextAlert(), s.nextRun(), s.download()}}
	var gist string
	gist, v.Summary = s.finding()
	v.Headline = s.name + " alert: " + gist
	if s.alert.Repeat {
		v.Label, v.Headline = "Alert still holds", s.name+" alert still holds: "+gist
		v.Facts = []fact{{"Since", s.when(s.alert.Since)}}
	}
	return v
}

// finding says what raised the alert, in a few words and in full.
func (s *story) finding() (gist, summary string) {
	switch s.alert.When {
	case schedule.WhenRows:
		rows := count(s.run.RowCount, "row")
		return rows + " found", "The run found " + rows + ", and this alert is set to fire on any."
	case schedule.WhenNoRows:
		return "no rows found", "This alert is set to fire when a run finds no rows."
	case schedule.WhenChanged:
		return "the result changed", "The rows differ from those of the last successful run."
	}
	summary = fmt.Sprintf("%s holds in %s of %s.", s.threshold(), number(s.alert.Matches), count(s.run.RowCount, "row"))
	if example := clip(s.alert.Example, numberRunes); example != "" {
		summary += " The first such value is " + s.value(example) + "."
	}
	return s.threshold(), "The condition " + summary
}

func (s *story) threshold() string {
	return fmt.Sprintf("%s %s %s", clip(s.alert.Column, cellRunes), s.alert.Operator, s.value(clip(s.alert.Value, cellRunes)))
}

func (s *story) value(text string) string {
	if s.alert.Numeric {
		return text
	}
	return "“" + text + "”"
}

func (s *story) nextAlert() string {
	switch {
	case s.alert.When == schedule.WhenChanged:
		return "You will be told of each further change."
	case s.alert.RepeatAfterSeconds == 0:
		return "You will be told when the alert clears, and not before."
	}
	interval := span(time.Duration(s.alert.RepeatAfterSeconds) * time.Second)
	return "You will be told when the alert clears, or reminded after " + interval + " if it still holds."
}

func (s *story) cleared() view {
	summary := "The condition " + s.threshold() + " no longer holds in any row."
	switch s.alert.When {
	case schedule.WhenRows:
		summary = "This run found no rows."
	case schedule.WhenNoRows:
		summary = "This run found rows again."
	}
	return view{
		Tone: good, Label: "Cleared", Headline: s.name + ": alert cleared", Summary: summary,
		Facts: []fact{{"Held since", s.when(s.alert.Since)}},
		Steps: []string{"You will be told if the alert fires again.", s.nextRun(), s.download()},
	}
}

// lateBecause says where a run stood at its deadline.
var lateBecause = map[schedule.ExecutionStatus]string{
	schedule.Queued:    "It was still waiting its turn",
	schedule.Running:   "It was still running",
	schedule.Retrying:  "It had failed, and was waiting to be retried",
	schedule.Success:   "It succeeded, but too late",
	schedule.Failed:    "It had failed",
	schedule.TimedOut:  "It had timed out",
	schedule.Unknown:   "Its outcome is unknown",
	schedule.Cancelled: "It had been cancelled",
	schedule.Skipped:   "It had been skipped",
}

func (s *story) missedDeadline() view {
	late := s.late
	var others string
	if late.Slots > 1 {
		others = count(late.Slots-1, "later run") + " missed the deadline too"
	}
	var goesOn string
	if !late.Status.Ended() {
		goesOn = "A missed deadline does not stop the run, so it may still succeed."
	}
	return view{
		Tone: warning, Label: "Late", Headline: s.name + " missed its deadline",
		Summary: sentences("A run had not succeeded "+span(late.Deadline.Sub(late.ScheduledAt))+" after it was due", lateBecause[late.Status], others),
		Facts:   []fact{{"Due", s.when(late.ScheduledAt)}, {"Deadline", s.when(late.Deadline)}},
		Steps:   []string{goesOn, s.nextRun()},
	}
}
