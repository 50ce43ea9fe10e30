package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) showCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "show NAME|ID", Aliases: []string{"get"}, Short: "Describe a schedule, an execution or a backfill", Args: takes(1, 1),
		Example: `  qsched show "daily revenue"
  qsched show 01947c3a-52c0-7b7e-8f3d-6a1e0c9b4d21 -o json`,
	}
	outputFlag(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		switch found, err := s.subject(args[0]); {
		case err != nil:
			return err
		case found.execution != nil:
			return s.showExecution(*found.execution)
		case found.backfill != nil:
			return show(s.printer, found.backfill, func() { s.say("%s", progressInWords(*found.backfill)) })
		default:
			return s.showSchedule(*found.schedule)
		}
	})
}

func (s *session) showSchedule(v scheduling.ScheduleView) error {
	history, err := fetch[scheduling.History](s, request{path: schedulePath(v.ID) + "/executions", query: map[string]string{"limit": "5"}})
	if err != nil {
		return err
	}
	return show(s.printer, v, func() {
		s.facts(
			fact{"Name", cell{text: v.Name, color: bold}}, fact{"Description", text(v.Description)}, fact{"ID", id(v.ID)},
			fact{"Status", explained(status(v.Status), v.StatusReason)}, fact{"Alert", text(v.AlertState)},
			fact{"When", text(timingInWords(v))}, fact{"Cron", text(v.CronExpression)}, fact{"Until", text(v.EndTime)}, fact{"Except", text(v.Calendar)},
			fact{"Next run", moment(v.NextScheduledAt)}, fact{"Runs", text(tally(history))},
			fact{"Owner", text(v.Owner)}, fact{"Source", text(cmp.Or(v.DataSource, v.EngineType))}, fact{"Policy", text(policyInWords(v))},
			fact{"Notifies", text(v.NotificationEmails)}, fact{"Revision", text(fmt.Sprintf("%d, of %s", v.Revision, moment(v.UpdatedAt).text))},
			fact{"Parameters", text(parameterLines(v.Parameters))},
			fact{"Workflow", text(v.WorkflowName)}, fact{"Saved query", text(v.SavedQueryID)}, fact{"SQL", text(v.QueryText)},
		)
		if len(history.Items) > 0 {
			s.say("")
			executionListing().table(s.printer, history.Items)
		}
	})
}

// explained adds a reason to a status, if there is one.
func explained(status cell, reason *string) cell {
	if reason != nil {
		status.text += " (" + *reason + ")"
	}
	return status
}

func tally(h scheduling.History) string {
	words := fmt.Sprintf("%s succeeded, %s failed", number(h.SuccessCount).text, number(h.FailureCount).text)
	if h.ConsecutiveFailures > 1 {
		words += fmt.Sprintf(", the last %d in a row", h.ConsecutiveFailures)
	}
	return words
}

func policyInWords(v scheduling.ScheduleView) string {
	length := func(seconds *int) string {
		return input.FormatDuration(time.Duration(input.Or(seconds, 0)) * time.Second)
	}
	return fmt.Sprintf("timeout %s, retries %d (after %s), overlap %s, catch-up %s",
		length(v.TimeoutSeconds), input.Or(v.MaxRetries, 0), length(v.RetryDelaySeconds), v.Overlap, v.CatchUp)
}

func parameterLines(parameters scheduling.Parameters) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		lines = append(lines, name+" = "+string(parameters[name]))
	}
	return strings.Join(lines, "\n")
}

func (s *session) showExecution(e scheduling.ExecutionView) error {
	of, err := fetch[scheduling.ScheduleView](s, get(schedulePath(e.ScheduleID)))
	if err != nil {
		return err
	}
	r, err := s.reportOn(e)
	if err != nil {
		return err
	}
	return show(s.printer, r, func() {
		s.facts(
			fact{"Execution", id(e.ID)}, fact{"Schedule", text(fmt.Sprintf("%s, revision %d", of.Name, e.Revision))},
			fact{"Status", explained(status(e.Status), e.Reason)}, fact{"Trigger", text(e.Trigger)}, fact{"Run as", text(e.RunAs)},
			fact{"Scheduled", moment(e.ScheduledAt)}, fact{"Through", moment(e.SkippedThrough)}, fact{"Started", moment(e.StartedAt)},
			fact{"Took", took(e.StartedAt, e.FinishedAt)}, fact{"Rows", rowCount(e)}, fact{"Kept until", moment(e.ResultExpiresAt)},
			fact{"Error", text(failureInWords(e.Error) + placeOfError(of, e))},
			fact{"Outputs", text(cmp.Or(string(r.Outputs), r.OutputsWithheld))},
		)
		if len(r.Steps) > 0 {
			s.say("")
			stepListing.table(s.printer, r.Steps)
		}
		if len(e.Attempts) > 1 {
			s.say("")
			attemptListing.table(s.printer, e.Attempts)
		}
	})
}

var attemptListing = listing[scheduling.AttemptView]{
	headings: []string{"ATTEMPTED", "TOOK", "NODE", "ERROR"},
	row: func(a scheduling.AttemptView) []cell {
		return []cell{moment(a.StartedAt), took(a.StartedAt, a.FinishedAt), text(a.Node), text(failureInWords(a.Error))}
	},
}

func failureInWords(failure *schedule.Failure) string {
	if failure == nil {
		return ""
	}
	return failure.Code + ": " + failure.Message
}

// placeOfError points at an error in the schedule's SQL, unless that has been edited since.
func placeOfError(of scheduling.ScheduleView, e scheduling.ExecutionView) string {
	lines := strings.Split(of.QueryText, "\n")
	if e.Error == nil || of.QueryText == "" || of.Revision != e.Revision || e.Error.Line < 1 || e.Error.Line > len(lines) {
		return ""
	}
	margin, line := fmt.Sprintf("%4d | ", e.Error.Line), []rune(oneLine.Replace(harmless(strings.TrimRight(lines[e.Error.Line-1], "\r"))))
	before := string(line[:min(max(e.Error.Column-1, 0), len(line))])
	return "\n" + margin + string(line) + "\n" + strings.Repeat(" ", len(margin)+uniseg.StringWidth(before)) + "^"
}
