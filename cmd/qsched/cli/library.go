package cli

import (
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/scheduling"
)

// command lists all that is at a path.
func (l listing[View]) command(a *app, use, short, path string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions}
	most := limitFlag(command, 100)
	outputFlag(command)
	return a.calling(command, func(s *session, _ []string) error { return l.print(s, get(path), *most) })
}

func (a *app) queriesCommand() *cobra.Command {
	return listing[scheduling.SavedQueryView]{
		headings: []string{"NAME", "ENGINE", "REVISION", "OWNER", "DESCRIPTION"}, whenEmpty: "There are no saved queries.",
		row: func(v scheduling.SavedQueryView) []cell {
			return []cell{text(v.Name), text(v.EngineType), number(v.Revision), text(v.Owner), text(v.Description)}
		},
	}.command(a, "queries", "List saved queries", "/saved-queries")
}

func (a *app) calendarsCommand() *cobra.Command {
	return listing[scheduling.CalendarView]{
		headings: []string{"NAME", "DATES", "LAST", "DESCRIPTION"}, whenEmpty: "There are no calendars.",
		row: func(v scheduling.CalendarView) []cell {
			last := first(v.Dates[max(0, len(v.Dates)-1):])
			return []cell{text(v.Name), number(len(v.Dates)), text(last), text(v.Description)}
		},
	}.command(a, "calendars", "List calendars", "/calendars")
}

func (a *app) sourcesCommand() *cobra.Command {
	return listing[scheduling.SourceView]{
		headings: []string{"NAME", "ENGINE", "CONCURRENCY", "URL"}, whenEmpty: "There are no data sources besides the server's own.",
		row: func(v scheduling.SourceView) []cell {
			return []cell{text(v.Name), text(v.EngineType), number(input.Or(v.MaxConcurrency, 0)), text(v.URL)}
		},
	}.command(a, "sources", "List data sources", "/data-sources")
}
