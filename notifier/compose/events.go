package compose

import (
	"fmt"
	"strings"

	"qsched/service/schedule"
)

// event words what is particular to the notice's event.
func (s *story) event() view {
	switch s.Event {
	case schedule.EventFailed:
		return s.failed()
	case schedule.EventUnknown:
		return s.unknown()
	case schedule.EventSucceeded:
		return s.succeeded("Succeeded", "The run ended without error.")
	case schedule.EventRecovered:
		return s.succeeded("Recovered", "This run succeeded, after one or more that failed. Failed runs are not made up by themselves.")
	case schedule.EventDisabled:
		return s.disabled()
	case schedule.EventSkipped:
		return s.skipped()
	case schedule.EventSourceDown:
		return s.sourceDown()
	case schedule.EventBackfillEnded:
		return s.backfillEnded()
	case schedule.EventAlert:
		return s.alerted()
	case schedule.EventAlertCleared:
		return s.cleared()
	case schedule.EventLate:
		return s.missedDeadline()
	}
	// During an upgrade, a newer node may record an event that this one has no words for.
	word := strings.ToLower(strings.ReplaceAll(string(s.Event), "_", " "))
	return view{Tone: warning, Label: word, Headline: s.name + ": " + word, Steps: []string{s.nextRun()}}
}

func (s *story) failed() view {
	headline, what := s.name+" failed", "The run ended with an error"
	if s.run.Status == schedule.TimedOut {
		headline, what = s.name+" failed: it timed out", "The run went past its time limit"
	}
	if s.run.Attempts > 1 {
		what += fmt.Sprintf(" on the last of %d attempts", s.run.Attempts)
	}
	return view{
		Tone: bad, Label: "Failed", Headline: headline,
		Summary: sentences(what, s.run.Reason),
		Steps:   []string{s.nextRun(), s.failuresLeft(), s.retry("To run it again for the same slot, retry it on the run's page.")},
	}
}

func (s *story) unknown() view {
	summary := "The statement was sent, but no answer came back, so it may or may not have changed your data. " +
		"It will not be sent again by itself, as that could write the same rows twice."
	if s.Workflow != "" {
		summary = "One of the workflow's steps was sent, but no answer came back, so it may or may not have taken effect. " +
			"It will not be sent again by itself, as that could do the same thing twice."
	}
	return view{
		Tone: warning, Label: "Outcome unknown", Headline: s.name + ": outcome unknown, please check",
		Summary: summary, Steps: []string{s.checkThenRetry(), s.nextRun(), s.failuresLeft()},
	}
}

func (s *story) succeeded(label, summary string) view {
	return view{
		Tone: good, Label: label, Headline: s.name + " " + strings.ToLower(label), Summary: summary,
		Steps: []string{s.nextRun(), s.download()},
	}
}

func (s *story) disabled() view {
	v := view{Tone: bad, Label: "Disabled", Steps: []string{s.enable()}}
	switch {
	case s.Execution == nil:
		v.Headline = s.name + " was disabled"
		v.Summary = sentences("Its stored settings can no longer be used", s.StatusReason)
	case s.ConsecutiveFailures == 1:
		v.Headline = s.name + " failed once and was disabled"
		v.Summary = "This schedule is set to stop at its first failure."
	default:
		v.Headline = fmt.Sprintf("%s failed %d times and was disabled", s.name, s.ConsecutiveFailures)
		v.Summary = fmt.Sprintf("It stopped after %d failures in a row. The last of them is shown here.", s.ConsecutiveFailures)
	}
	if s.run.Status == schedule.Unknown {
		v.Summary += " That run's outcome is unknown: it may or may not have changed your data."
		v.Steps = append(v.Steps, s.checkThenRetry())
	}
	return v
}

func (s *story) skipped() view {
	headline, what := s.name+" skipped a run", "This schedule writes data, and one of its slots did not run"
	if s.run.SkippedThrough.After(s.run.ScheduledAt) {
		headline, what = s.name+" skipped several runs", "This schedule writes data, and several of its slots did not run"
	}
	return view{
		Tone: warning, Label: "Skipped", Headline: headline,
		Summary: sentences(what, s.run.Reason),
		Steps:   []string{s.nextRun(), "What was skipped is not made up by itself. To run it now, backfill that span on the schedule's page."},
	}
}

func (s *story) sourceDown() view {
	return view{
		Tone: bad, Label: "Source down", Headline: s.name + " failed: its data source is down",
		Summary: fmt.Sprintf("The data source “%s” cannot be reached, so every schedule that uses it may fail until it is back.", s.source),
		Steps: []string{
			"This is the only notice that you will get of this outage, however many runs and schedules fail.",
			"Schedules that the outage disables come back by themselves when the source answers.",
			s.nextRun(),
			s.retry("Failed runs are not made up by themselves. Once the source is back, you can retry this one on the run's page."),
		},
	}
}

func (s *story) backfillEnded() view {
	b := s.backfill
	v := view{
		Tone: good, Label: "Backfill ended", Headline: s.name + ": backfill ended",
		Summary: fmt.Sprintf("%s of %s succeeded.", number(b.Succeeded), count(b.Succeeded+b.Failed+b.Cancelled, "run")),
		Facts:   []fact{{"From", s.when(b.From)}, {"To", s.when(b.To)}},
		Steps:   []string{s.nextRun()},
	}
	if b.Cancelled > 0 {
		v.Tone = warning
		v.Facts = append(v.Facts, fact{"Cancelled", number(b.Cancelled)})
	}
	if b.Failed > 0 {
		v.Tone = bad
		v.Headline += ", " + count(b.Failed, "run") + " failed"
		v.Facts = append(v.Facts, fact{"Failed", number(b.Failed)})
	}
	if v.Tone != good {
		v.Steps = append(v.Steps, "To run only the slots that have not succeeded, backfill the same span again. First check any write whose outcome is unknown.")
	}
	return v
}
