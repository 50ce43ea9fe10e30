package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// exitStatuses tell a script how an execution ended. 1 is left for the command's own failure.
var exitStatuses = map[schedule.ExecutionStatus]int{
	schedule.Failed: 2, schedule.TimedOut: 3, schedule.Unknown: 4, schedule.Cancelled: 5, schedule.Skipped: 5,
}

const waitingHelp = `

Exit status: 0 SUCCESS, 2 FAILED, 3 TIMEOUT, 4 UNKNOWN, 5 CANCELLED or SKIPPED, and 1 if the command itself failed.
Ctrl-C stops the waiting (status 130) and leaves the execution running; "qsched cancel" stops that.`

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run NAME", Aliases: []string{"trigger"}, Short: "Run a schedule now, wait, and print the result", Args: takes(1, 1),
		Long: "Run a schedule now, even a paused one, wait for it and print its result." + waitingHelp,
		Example: `  qsched run "Daily revenue"
  qsched run "Daily revenue" --file revenue.xlsx
  qsched run "Daily revenue" -o json | jq .result.rows`,
	}
	w, parameters := addWatchFlags(command), object{}
	parameterFlag(command, parameters, "an input of the schedule's workflow, for this run only; may be repeated")
	return a.onSchedules(command, func(s *session, args []string) error {
		of, err := s.schedule(args[0])
		if err != nil {
			return err
		}
		body := object{}
		body.addParameters(parameters)
		return w.start(s, *of, post(schedulePath(of.ID)+"/trigger", schedule.JSON(body)))
	})
}

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "retry ID", Short: "Run an execution again, with the same slot values", Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		Long:    "Run an ended execution again, with its slot values and the schedule's present SQL, and print the result." + waitingHelp,
		Example: "  qsched retry 01947c3a-52c0-7b7e-8f3d-6a1e0c9b4d21",
	}
	w := addWatchFlags(command)
	return a.calling(command, func(s *session, args []string) error {
		old, err := withID[scheduling.ExecutionView](s, executionPath, args[0])
		if old == nil {
			return cmp.Or(err, fmt.Errorf("%q is not an execution's id; `qsched history` lists them", input.Excerpt(args[0])))
		}
		of, err := fetch[scheduling.ScheduleView](s, get(schedulePath(old.ScheduleID)))
		if err != nil {
			return err
		}
		return w.start(s, of, post(executionPath(old.ID)+"/retry", nil))
	})
}

// watch starts an execution and sees it to its end.
type watch struct {
	*resultFlags
	noWait *bool
}

func addWatchFlags(command *cobra.Command) watch {
	w := watch{addResultFlags(command), noWaitFlag(command)}
	command.MarkFlagsMutuallyExclusive("no-wait", "file")
	return w
}

func noWaitFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("no-wait", false, "print the id and return at once")
}

func (w watch) start(s *session, of scheduling.ScheduleView, start request) error {
	if err := w.settle(s.printer); err != nil {
		return err
	}
	e, err := fetch[scheduling.ExecutionView](s, start)
	if err != nil {
		return err
	}
	if *w.noWait {
		return show(s.printer, e, func() { s.say("%s", e.ID) })
	}
	if err := s.await(&e); err != nil {
		return stoppedWaiting("execution", e.ID, err)
	}
	r, err := s.reportOn(e)
	if err == nil {
		s.noteSteps(r)
		err = w.print(s, r)
	}
	if err != nil {
		return fmt.Errorf("execution %s ended as %s, but: %w", e.ID, e.Status, err)
	}
	return s.outcome(of, e)
}

// print wraps a JSON result with its execution, so that a script has a document to read however that ended.
func (w watch) print(s *session, e report) error {
	hasResult := !time.Time(e.ResultExpiresAt).IsZero()
	if s.format != jsonFormat || w.file != "" {
		switch {
		case hasResult:
			return w.deliver(s, executionPath(e.ID))
		case e.Status == schedule.Success && w.file != "":
			return fmt.Errorf("it stored no result, so %s was not written", w.file)
		case e.Outputs != nil && s.format == tableFormat:
			return s.printYAML(e.Outputs)
		default:
			return nil
		}
	}
	var result io.Reader = strings.NewReader("null")
	if hasResult {
		download, err := w.open(s, executionPath(e.ID))
		if err != nil {
			return err
		}
		defer download.Close()
		result = download
	}
	return s.copy(io.MultiReader(strings.NewReader(fmt.Sprintf(`{"execution":%s,"result":`, schedule.JSON(e))), result, strings.NewReader("}\n")))
}

func (s *session) outcome(of scheduling.ScheduleView, e scheduling.ExecutionView) error {
	if e.Status == schedule.Success {
		rows := ", with " + count(input.Or(e.RowCount, 0), "row")
		if of.WorkflowName != "" && time.Time(e.ResultExpiresAt).IsZero() {
			rows = ""
		}
		s.note("%s succeeded in %s%s (execution %s).", of.Name, took(e.StartedAt, e.FinishedAt).text, rows, e.ID)
		return nil
	}
	cause := cmp.Or(failureInWords(e.Error), input.Or(e.Reason, "")) + placeOfError(of, e)
	return &exitError{cmp.Or(exitStatuses[e.Status], 1), fmt.Sprintf("%s ended as %s (execution %s)\n%s", of.Name, e.Status, e.ID, cause)}
}

// await keeps an execution up to date until it ends, and says why when that takes a while.
func (s *session) await(e *scheduling.ExecutionView) error {
	watching := request{path: executionPath(e.ID), query: map[string]string{"wait": "1s"}}
	for toldAttempts, toldWaiting := 0, false; ; toldWaiting = true {
		if err := refresh(s, watching, e); err != nil || e.Status.Ended() {
			return err
		}
		if !toldWaiting {
			s.note("Waiting for execution %s, which is %s. Ctrl-C leaves it running.", e.ID, e.Status)
		}
		for ; toldAttempts < len(e.Attempts) && e.Attempts[toldAttempts].Error != nil; toldAttempts++ {
			s.note("Attempt %d failed, and will be retried. %s", toldAttempts+1, failureInWords(e.Attempts[toldAttempts].Error))
		}
	}
}

// refresh reads a view again. It sits out a short outage, such as a server's restart.
func refresh[View any](s *session, r request, view *View) error {
	const patience, pause = time.Minute, 250 * time.Millisecond
	for giveUp, told := time.Now().Add(patience), false; ; told = true {
		fresh, err := fetch[View](s, r)
		if err == nil {
			*view = fresh
		}
		if schedule.CodeOf(err) != schedule.Unavailable || time.Now().After(giveUp) {
			return err
		}
		if !told {
			s.note("The server is not answering; trying again for a minute.")
		}
		time.Sleep(pause)
	}
}

func stoppedWaiting(noun string, id uuid.UUID, cause error) error {
	if errors.Is(cause, context.Canceled) {
		return &exitError{exitInterrupted, fmt.Sprintf("the %s goes on; to stop it: qsched cancel %s", noun, id)}
	}
	return fmt.Errorf("%w\nThe %s may still be running: qsched show %s", cause, noun, id)
}
