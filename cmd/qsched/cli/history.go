package cli

import (
	"cmp"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "history [NAME]", Short: "List a schedule's executions, or everyone's, newest first", Args: takes(0, 1),
		Example: `  qsched history "Daily revenue"
  qsched history --status failed,timeout,unknown --from 2031-03-01`,
	}
	f := command.Flags()
	statuses := f.String("status", "", "only these, with commas between: "+either(lowerCase(schedule.ExecutionStatuses)))
	from := f.String("from", "", "only those scheduled from this `TIME` on, in UTC unless it has an offset")
	to := f.String("to", "", "only those scheduled up to this `TIME`, or to the end of this date")
	most := limitFlag(command, 20)
	suggest(command, "status", schedule.ExecutionStatuses)
	outputFlag(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		search := request{path: "/executions", query: map[string]string{"status": *statuses, "from": *from, "to": *to}}
		if len(args) == 0 {
			return s.withScheduleNames(executionListing()).print(s, search, *most)
		}
		of, err := s.schedule(args[0])
		if err != nil {
			return err
		}
		search.query["scheduleId"] = of.ID.String()
		return executionListing().print(s, search, *most)
	})
}

func executionListing() listing[scheduling.ExecutionView] {
	return listing[scheduling.ExecutionView]{
		headings: []string{"SCHEDULED", "STATUS", "TOOK", "ROWS", "ID", "NOTE"}, whenEmpty: "There are no executions to show.",
		row: func(e scheduling.ExecutionView) []cell {
			return []cell{moment(e.ScheduledAt), status(e.Status), took(e.StartedAt, e.FinishedAt), rowCount(e), id(e.ID), text(remark(e))}
		},
	}
}

// withScheduleNames adds a first column, for which it reads each schedule once.
func (s *session) withScheduleNames(l listing[scheduling.ExecutionView]) listing[scheduling.ExecutionView] {
	names, rest := map[uuid.UUID]string{}, l.row
	l.headings = append([]string{"SCHEDULE"}, l.headings...)
	l.row = func(e scheduling.ExecutionView) []cell {
		if names[e.ScheduleID] == "" {
			of, _ := fetch[scheduling.ScheduleView](s, get(schedulePath(e.ScheduleID))) // it may have just been deleted
			names[e.ScheduleID] = cmp.Or(of.Name, e.ScheduleID.String())
		}
		return append([]cell{text(names[e.ScheduleID])}, rest(e)...)
	}
	return l
}

func rowCount(e scheduling.ExecutionView) cell {
	if e.RowCount == nil {
		return cell{}
	}
	return number(*e.RowCount)
}

// remark is what most needs saying about an execution, in a line.
func remark(e scheduling.ExecutionView) string {
	note := cmp.Or(failureInWords(e.Error), input.Or(e.Reason, ""))
	if note == "" && e.Trigger != schedule.BySchedule {
		note = strings.ToLower(string(e.Trigger))
	}
	return firstLine(note)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
