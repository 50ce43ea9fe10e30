package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) statusCommand(action scheduling.Action, short string) *cobra.Command {
	command := &cobra.Command{
		Use: string(action) + " NAME...", Short: short, Args: takes(1, many),
		Example: fmt.Sprintf(`  qsched %s "Daily revenue" "Weekly churn" --reason "the warehouse move"`, action),
	}
	reason := command.Flags().String("reason", "", "why, for whoever looks later")
	outputFlag(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		schedules, err := s.schedules(args)
		if err != nil {
			return err
		}
		replies, failures := fetchEach(schedules, func(one *scheduling.ScheduleView) (scheduling.ScheduleView, error) {
			return fetch[scheduling.ScheduleView](s, post(schedulePath(one.ID)+"/"+string(action), because(*reason)))
		})
		changed := []scheduling.ScheduleView{}
		for i, failure := range failures {
			if failure == nil {
				changed = append(changed, replies[i])
			} else {
				err = errors.Join(err, fmt.Errorf("%s: %w", schedules[i].Name, failure))
			}
		}
		return errors.Join(err, show(s.printer, changed, func() {
			for _, one := range changed {
				s.say("%s is %s", one.Name, standing(one))
			}
		}))
	})
}

func because(reason string) []byte { return schedule.JSON(object{"reason": schedule.JSON(reason)}) }

// standing ends a sentence with a schedule's status and next run.
func standing(v scheduling.ScheduleView) string {
	if next := moment(v.NextScheduledAt).text; next != "" {
		return fmt.Sprintf("%s, and runs next at %s.", v.Status, next)
	}
	return string(v.Status) + "."
}

func (a *app) deleteCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "delete NAME...", Aliases: []string{"rm"}, Short: "Delete schedules, with their history and results", Args: takes(1, many),
		Example: `  qsched delete "Daily revenue" --yes`,
	}
	yes := yesFlag(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		schedules, err := s.schedules(args)
		if err != nil {
			return err
		}
		for _, one := range schedules {
			if err := s.delete(schedulePath(one.ID), one.Name, "its history and results", *yes); err != nil {
				return err
			}
		}
		return nil
	})
}

func yesFlag(command *cobra.Command) *bool {
	return command.Flags().BoolP("yes", "y", false, "do not ask first")
}

func (s *session) delete(path, name, alsoLost string, agreed bool) error {
	if !agreed {
		if err := s.confirm(fmt.Sprintf("Delete %s, with %s?", name, alsoLost)); err != nil {
			return fmt.Errorf("%s was not deleted: %w", name, err)
		}
	}
	if _, err := fetch[struct{}](s, request{method: http.MethodDelete, path: path}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.say("Deleted %s.", name)
	return nil
}

func (s *session) confirm(question string) error {
	if !s.interactive() {
		return errors.New("there is no terminal to ask at, so add --yes")
	}
	fmt.Fprintf(s.notes, "%s [y/N] ", harmless(question))
	line, _ := s.unlessInterrupted(func() (string, error) { return bufio.NewReader(s.in).ReadString('\n') })
	if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
		return cmp.Or(s.ctx.Err(), errors.New("the answer was not yes"))
	}
	return nil
}
