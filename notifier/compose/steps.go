package compose

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Each step is empty, and so left out, when it does not apply.

func (s *story) nextRun() string {
	switch {
	case s.ScheduleStatus == schedule.Paused:
		return "The schedule is paused, so it will not run until it is resumed."
	case s.ScheduleStatus == schedule.Disabled:
		return "The schedule is disabled, so no further run is planned for now."
	case s.NextScheduledAt.IsZero():
		return "The schedule has no more runs to come."
	}
	return "The next run is due " + s.when(s.NextScheduledAt) + "."
}

func (s *story) failuresLeft() string {
	left := s.DisableAfterFailures - s.ConsecutiveFailures
	if left <= 0 || s.NextScheduledAt.IsZero() {
		return ""
	}
	return fmt.Sprintf("After %s in a row, the schedule will be disabled. A success clears the count.", count(left, "more failure"))
}

func (s *story) enable() string {
	if s.run.Error != nil && s.run.Error.Code == schedule.CodeUnreachable && s.Workflow == "" {
		return "If an outage of its source was the only cause, it comes back by itself when the source answers. You can also enable it now, on the schedule's page."
	}
	return "It will not run again until it is enabled, and slots that pass meanwhile are not made up. Mend the cause, then enable it on the schedule's page."
}

func (s *story) checkThenRetry() string {
	if s.Workflow != "" {
		return s.retry("The run's page shows the step. Check whether it took effect before you retry the run there.")
	}
	return s.retry("Check the table that the statement writes to. Only if the change is missing, retry the run on its page.")
}

func (s *story) retry(text string) string {
	switch {
	case !s.run.Status.IsFailure():
		return ""
	case s.Workflow != "":
		return text + " That starts the workflow again from its first step."
	}
	return text
}

func (s *story) download() string {
	if s.result == nil || s.result.Gone {
		return ""
	}
	return "The result is kept on the run's page until " + s.when(s.run.ResultExpiresAt.Truncate(time.Minute)) + "."
}

// pages lead to the console, the most useful first.
func (s *story) pages() []link {
	ofSchedule := link{"Open the schedule", s.scheduleURL()}
	switch {
	case s.Backfill != nil:
		return []link{{"Open the backfill", s.publicURL + "/backfills/" + s.backfill.ID.String()}, ofSchedule}
	case s.ExecutionID() != uuid.Nil:
		return []link{{"Open the run", s.executionURL()}, ofSchedule}
	}
	return []link{ofSchedule}
}

func (s *story) scheduleURL() string { return s.publicURL + "/schedules/" + s.ScheduleID.String() }

func (s *story) executionURL() string { return s.publicURL + "/executions/" + s.ExecutionID().String() }
