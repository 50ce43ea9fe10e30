package cli

import (
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) cancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "cancel NAME|ID", Short: "Cancel an execution, a backfill, or all that a schedule has unfinished", Args: takes(1, 1),
		Example: `  qsched cancel 01947c3a-52c0-7b7e-8f3d-6a1e0c9b4d21
  qsched cancel "Daily revenue" --reason "wrong dates"`,
	}
	reason := command.Flags().String("reason", "", "why, for whoever looks later")
	return a.onSchedules(command, func(s *session, args []string) error {
		switch found, err := s.subject(args[0]); {
		case err != nil:
			return err
		case found.execution != nil:
			return s.cancelExecution(found.execution.ID, *reason)
		case found.backfill != nil:
			return s.cancelBackfill(*found.backfill.ID, *reason)
		default:
			return s.cancelUnfinished(found.schedule, *reason)
		}
	})
}

func (s *session) cancelExecution(id uuid.UUID, reason string) error {
	e, err := fetch[scheduling.ExecutionView](s, post(executionPath(id)+"/cancel", because(reason)))
	switch {
	case err != nil:
	case e.Status.Ended():
		s.say("Cancelled execution %s.", id)
	default:
		s.say("Execution %s is a write that has been sent. It is %s until the engine says how it ended.", id, e.Status)
	}
	return err
}

func (s *session) cancelBackfill(id uuid.UUID, reason string) error {
	backfill, err := fetch[scheduling.BackfillView](s, post(backfillPath(id)+"/cancel", because(reason)))
	if err == nil {
		s.say("Cancelled backfill %s. %s", id, progressInWords(backfill))
	}
	return err
}

// cancelUnfinished goes newest first, so that ending one run does not start the next in line.
func (s *session) cancelUnfinished(of *scheduling.ScheduleView, reason string) error {
	search := request{path: schedulePath(of.ID) + "/executions", query: map[string]string{"status": "QUEUED,RUNNING,RETRYING"}}
	unfinished, _, err := fetchList[scheduling.ExecutionView](s, search, int(noLimit))
	if err == nil && len(unfinished) == 0 {
		s.say("%s has nothing waiting or running.", of.Name)
	}
	backfills := map[uuid.UUID]bool{}
	for _, e := range unfinished {
		switch {
		case err != nil:
			return err
		case e.BackfillID == uuid.Nil:
			if err = s.cancelExecution(e.ID, reason); schedule.CodeOf(err) == schedule.Conflict {
				err = nil // it ended meanwhile
			}
		case !backfills[e.BackfillID]:
			backfills[e.BackfillID], err = true, s.cancelBackfill(e.BackfillID, reason)
		}
	}
	return err
}
