package cli

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) createCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create [NAME]", Short: "Create a schedule, from flags or in your editor", Args: takes(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		Long: `Create a schedule. Say what runs with --sql, --sql-file, --saved-query or --workflow,
and when with --cron, --every, --at or --repeat.

With no flags, it opens $EDITOR, where every field of the API can be set.`,
		Example: `  qsched create "Daily revenue" --sql-file revenue.sql --cron "0 6 * * *" --timezone Europe/Paris
  qsched create Heartbeat --sql "SELECT 1" --every 15m --notify ops@example.com
  qsched create Payroll --workflow payroll --repeat monthly --start "2031-01-31 18:00"`,
	}
	flags := a.addDraftFlags(command)
	return a.calling(command, func(s *session, args []string) error {
		create := func(body object, _ string) error {
			return s.save("Created", post("/schedules", schedule.JSON(body)), 0)
		}
		createNamed := func(body object, _ string) error {
			if len(args) > 0 {
				body["name"] = schedule.JSON(args[0])
			}
			return create(body, "")
		}
		body, err := flags.fields(s)
		switch {
		case err != nil:
			return err
		case flags.file != "":
			return s.saveFile(flags.file, createNamed)
		case len(body) == 0:
			starter := scheduling.Draft{Name: first(args)}
			starter.QueryText, starter.CronExpression, starter.Timezone = "SELECT 1", "0 6 * * *", "UTC"
			return s.saveFromEditor(starter, "", "create", create)
		case !body.has("queryText", "savedQueryId", "workflowName"):
			return errors.New("say what runs, with --sql, --sql-file, --saved-query or --workflow")
		case !body.has("cronExpression", "intervalSeconds", "intervalMs", "scheduleType"):
			return errors.New("say when it runs, with --cron, --every, --at or --repeat")
		default:
			return createNamed(body, "")
		}
	})
}

func (a *app) editCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "edit NAME", Short: "Change a schedule, by flags or in your editor", Args: takes(1, 1),
		Long: `Change the fields that flags name. An empty value, as in --end "", takes a field back to its default.

With no flags, it opens the whole schedule in $EDITOR. If the save is refused, what you typed is kept.`,
		Example: `  qsched edit "Daily revenue" --cron "30 7 * * MON-FRI" --param days=14
  qsched edit "Daily revenue"`,
	}
	flags := a.addDraftFlags(command)
	field{"name", "name", words, "a new `NAME`"}.addTo(command, flags.body)
	command.Flags().Var(setter{"NAME", func(name string) error { flags.parameters[name] = null; return nil }}, "drop-param", "remove a parameter")
	return a.onSchedules(command, func(s *session, args []string) error {
		old, err := s.schedule(args[0])
		if err != nil {
			return err
		}
		if err := checkDropped(flags.parameters, old.Parameters); err != nil {
			return err
		}
		keepTypes(flags.parameters, old.Parameters)
		body, err := flags.fields(s)
		if err != nil {
			return err
		}
		edit := request{method: http.MethodPut, path: schedulePath(old.ID)}
		save := func(body object, revision string) error {
			edit.body, edit.header = schedule.JSON(body), nil
			if revision != "" {
				edit.header = http.Header{"If-Match": {strconv.Quote(revision)}}
			}
			return s.save("Saved", edit, old.Revision)
		}
		switch {
		case flags.file != "":
			return s.saveFile(flags.file, save)
		case len(body) == 0:
			return s.saveFromEditor(old.Draft, fmt.Sprintf(revisionNote, old.Revision), "edit "+old.ID.String(), save)
		default:
			edit.method = http.MethodPatch
			return save(body, "")
		}
	})
}

func (s *session) save(verb string, r request, oldRevision int) error {
	saved, err := fetch[scheduling.ScheduleView](s, r)
	if err != nil {
		return err
	}
	return show(s.printer, saved, func() {
		if saved.Revision == oldRevision {
			s.say("%s stays at revision %d, and is %s", saved.Name, saved.Revision, standing(saved))
			return
		}
		s.say("%s %s: %s.\nIt is %s", verb, saved.Name, timingInWords(saved), standing(saved))
		for _, webhook := range saved.Webhooks {
			if webhook.Secret != "" {
				s.say("The signing secret of %s, which is not shown again, is %s", webhook.URL, webhook.Secret)
			}
		}
	})
}
