package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"qsched/service/schedule"
)

// story is a notice made ready for telling.
type story struct {
	schedule.Notice
	// These are zero when the notice has none.
	run      schedule.ExecutionFacts
	backfill schedule.BackfillFacts
	alert    schedule.AlertFacts
	late     schedule.LateFacts
	result   *Result

	name, source string
	zone         *time.Location
	publicURL    string
}

func newStory(notice schedule.Notice, result *Result, publicURL string) *story {
	s := &story{
		Notice: notice, result: result,
		run: orZero(notice.Execution), backfill: orZero(notice.Backfill), alert: orZero(notice.Alert), late: orZero(notice.Late),
		name: oneLine(notice.ScheduleName), source: oneLine(notice.Source), zone: time.UTC, publicURL: publicURL,
	}
	// A spoiled zone may be the very thing that the notice reports.
	if zone, err := time.LoadLocation(notice.Timezone); err == nil {
		s.zone = zone
	}
	return s
}

func orZero[T any](facts *T) T { return *cmp.Or(facts, new(T)) }

// view adds what every notice has to what is particular to its event.
func (s *story) view() view {
	v := s.event()
	v.Problem, v.Result = s.problem(), s.shownResult()
	v.Facts = slices.DeleteFunc(slices.Concat(v.Facts, s.facts()), func(f fact) bool { return f.Value == "" })
	v.NextTitle = "What happens next"
	v.Steps, v.Pages = slices.DeleteFunc(v.Steps, func(step string) bool { return step == "" }), s.pages()
	v.Footer = fmt.Sprintf("Sent by qsched because this schedule, in the tenant “%s”, names you as a recipient or as its owner. Its owner can change who is told.",
		oneLine(string(s.Tenant)))
	return v
}

func (s *story) problem() *problem {
	failure := s.run.Error
	if failure == nil {
		return nil
	}
	title := oneLine(failure.Code)
	if failure.Line > 0 {
		title += fmt.Sprintf(" at line %d", failure.Line)
		if failure.Column > 0 {
			title += fmt.Sprintf(", column %d", failure.Column)
		}
	}
	return &problem{Title: title, Message: excerpt(failure.Message)}
}

func (s *story) facts() []fact {
	source, zone := fact{"Source", s.source}, fact{"Time zone", s.zone.String()}
	if s.Workflow != "" {
		source = fact{"Workflow", oneLine(s.Workflow)}
	}
	switch {
	case s.Execution != nil:
		return append(s.runFacts(), source, zone)
	case s.Backfill != nil, s.Late != nil:
		return []fact{source, zone}
	}
	return []fact{source}
}

func (s *story) runFacts() []fact {
	run := s.run
	if !run.SkippedThrough.IsZero() {
		return []fact{{"First slot", s.when(run.ScheduledAt)}, {"Last slot", s.when(run.SkippedThrough)}}
	}
	facts := []fact{{"Due", s.when(run.ScheduledAt)}}
	if run.Trigger == schedule.ByHand {
		facts = append(facts, fact{"Trigger", "Run by hand"})
	}
	if !run.StartedAt.IsZero() && !run.FinishedAt.IsZero() {
		facts = append(facts, fact{"Ended", s.when(run.FinishedAt)}, fact{"Took", duration(run.FinishedAt.Sub(run.StartedAt))})
	}
	if run.Attempts > 1 {
		facts = append(facts, fact{"Attempts", number(run.Attempts)})
	}
	if run.Status == schedule.Success && (s.Workflow == "" || !run.ResultExpiresAt.IsZero()) { // a workflow need not have a result
		facts = append(facts, fact{"Rows", number(run.RowCount)})
	}
	return facts
}

// when writes a time in the schedule's zone, with seconds only if it has any.
func (s *story) when(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	layout := "Mon 2 Jan 2006, 15:04:05 MST"
	if t.Second() == 0 {
		layout = strings.Replace(layout, ":05", "", 1)
	}
	return t.In(s.zone).Format(layout)
}
