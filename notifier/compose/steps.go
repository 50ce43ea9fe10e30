package compose

import (
	"cmp"
	"fmt"
	"time"

	"qsched/service/schedule"
)

// Each step is the zero step, which is left out, when it does not apply.

func (s *story) nextRun() step {
	switch {
	case s.ScheduleStatus == schedule.Paused:
		return step{Text: "The schedule is paused, so it will not run until it is resumed."}
	case s.ScheduleStatus == schedule.Disabled:
		return step{Text: "The schedule is disabled, so no further run is planned for now."}
	case s.NextScheduledAt.IsZero():
		return step{Text: "The schedule has no more runs to come."}
	}
	return step{Text: "The next run is due " + s.when(s.NextScheduledAt) + "."}
}

func (s *story) failuresLeft() step {
	left := s.DisableAfterFailures - s.ConsecutiveFailures
	if left <= 0 || s.NextScheduledAt.IsZero() {
		return step{}
	}
	return step{Text: fmt.Sprintf("After %s in a row, the schedule will be disabled. A success clears the count.", count(left, "more failure"))}
}

func (s *story) enable() step {
	text := "It will not run again until it is enabled, and slots that pass meanwhile are not made up. Mend the cause, then enable it:"
	if s.run.Error != nil && s.run.Error.Code == schedule.CodeUnreachable {
		text = "If an outage of its source was the only cause, it comes back by itself when the source answers. To enable it now:"
	}
	return step{text, s.scheduleCall("POST", "/enable")}
}

func (s *story) checkThenRetry() step {
	return s.retry("Check the table that the statement writes to. Only if the change is missing, run it again:")
}

func (s *story) retry(text string) step {
	if !s.run.Status.IsFailure() {
		return step{}
	}
	return s.runStep(text, "POST", "/retry")
}

func (s *story) download() step {
	if s.result == nil || s.result.Gone {
		return step{}
	}
	text := "The result is kept until " + s.when(s.run.ResultExpiresAt.Truncate(time.Minute)) + ". To fetch it with your own token:"
	return s.runStep(text, "GET", "/result?format=csv")
}

func (s *story) makeUp() step {
	return step{
		"What was skipped is not made up by itself. To run it now (add \"force\": true if the SQL uses no slot value):",
		s.backfillCall(s.run.ScheduledAt, cmp.Or(s.run.SkippedThrough, s.run.ScheduledAt)),
	}
}

func (s *story) details() step {
	if s.Backfill != nil {
		return step{"To list the runs:", s.scheduleCall("GET", "/executions")}
	}
	if s.Execution == nil && s.Late == nil {
		return step{"To see the schedule:", s.scheduleCall("GET", "")}
	}
	return s.runStep("To see the run in full:", "GET", "")
}

func (s *story) runStep(text, method, path string) step {
	return step{text, fmt.Sprintf("%s %s/v1/executions/%s%s", method, s.publicURL, cmp.Or(s.run.ID, s.late.ExecutionID), path)}
}

func (s *story) scheduleCall(method, path string) string {
	return fmt.Sprintf("%s %s/v1/schedules/%s%s", method, s.publicURL, s.ScheduleID, path)
}

func (s *story) backfillCall(from, to time.Time) string {
	return fmt.Sprintf("%s\n{\"from\": %q, \"to\": %q}", s.scheduleCall("POST", "/backfill"),
		from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano))
}
