package cli

import (
	"github.com/spf13/cobra"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// listing says how one kind of thing is listed.
type listing[View any] struct {
	headings []string
	row      func(View) []cell
	// whenEmpty is said in place of an empty table.
	whenEmpty string
}

func (l listing[View]) print(s *session, r request, most limit) error {
	items, more, err := fetchList[View](s, r, int(most))
	if err != nil {
		return err
	}
	if more {
		defer s.note("These are the first %s. For the rest, add --limit all.", number(len(items)).text)
	}
	return show(s.printer, items, func() { l.table(s.printer, items) })
}

func (l listing[View]) table(p *printer, items []View) {
	if len(items) == 0 {
		p.note("%s", l.whenEmpty)
		return
	}
	rows := [][]cell{headings(l.headings...)}
	for _, item := range items {
		rows = append(rows, l.row(item))
	}
	p.table(rows)
}

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list [TEXT]", Aliases: []string{"ls"}, Short: "List schedules, or those that mention some text", Args: takes(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		Example: `  qsched list revenue
  qsched list --status paused,disabled
  qsched list --limit all -o json | jq -r '.[].name'`,
	}
	statuses := command.Flags().String("status", "", "only these, with commas between: "+either(lowerCase(schedule.Statuses)))
	owner := command.Flags().String("owner", "", "only this `USER`'s")
	most := limitFlag(command, 100)
	suggest(command, "status", schedule.Statuses)
	outputFlag(command)
	return a.calling(command, func(s *session, args []string) error {
		search := request{path: "/schedules", query: map[string]string{"status": *statuses, "owner": *owner, "q": first(args)}}
		schedules := listing[scheduling.ScheduleView]{
			headings: []string{"NAME", "STATUS", "NEXT RUN", "WHEN"}, whenEmpty: "There are no schedules. `qsched create --help` shows how to make one.",
			row: func(v scheduling.ScheduleView) []cell {
				return []cell{text(v.Name), status(v.Status), moment(v.NextScheduledAt), text(timingInWords(v))}
			},
		}
		if *statuses+*owner+first(args) != "" {
			schedules.whenEmpty = "No schedule matches."
		}
		if s.signsLocally && variable("QSCHED_TENANT") == "" {
			schedules.whenEmpty += "\nWith no QSCHED_TOKEN, these are the demo tenant's; QSCHED_TENANT names another."
		}
		return schedules.print(s, search, *most)
	})
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
