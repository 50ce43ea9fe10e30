package cli

import (
	"bytes"
	"net/url"

	"github.com/spf13/cobra"

	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) workflowsCommand() *cobra.Command {
	workflows := listing[scheduling.WorkflowView]{
		headings: []string{"NAME", "VERSION", "LABEL", "UPDATED", "DESCRIPTION"}, whenEmpty: "There are no workflows. `qsched apply` saves one from a file.",
		row: func(v scheduling.WorkflowView) []cell {
			return []cell{text(v.Name), number(v.Version), text(v.Label), moment(v.UpdatedAt), text(v.Description)}
		},
	}
	command := workflows.command(a, "workflows", "List, show and delete workflows", "/workflows")
	command.Aliases, command.Args = []string{"workflow"}, cobra.NoArgs
	command.Example = `  qsched workflows
  qsched workflows show payroll
  qsched create Payroll --workflow payroll --cron "0 18 L * *"`
	command.AddCommand(workflows.command(a, "list", "List workflows", "/workflows"), a.showWorkflowCommand(), a.deleteWorkflowCommand())
	return command
}

func (a *app) showWorkflowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show NAME", Short: "Print a workflow's definition", Args: takes(1, 1), ValidArgsFunction: a.completeNames("/workflows")}
	version := command.Flags().String("version", "", "print version `N`, not the newest")
	outputFlag(command, "yaml", jsonFormat)
	return a.calling(command, func(s *session, args []string) error {
		found, err := s.workflow(args[0])
		if err == nil && *version != "" {
			found, err = fetch[scheduling.WorkflowView](s, get(workflowPath(found.Name)+"/versions/"+url.PathEscape(*version)))
		}
		if err != nil {
			return err
		}
		if s.format == jsonFormat {
			return printJSON(s.printer, found)
		}
		s.note("Version %d, saved by %s at %s.", found.Version, found.UpdatedBy, moment(found.UpdatedAt).text)
		return s.printYAML(schedule.JSON(found.WorkflowDraft))
	})
}

func (a *app) deleteWorkflowCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete NAME", Short: "Delete a workflow that no schedule runs", Args: takes(1, 1), ValidArgsFunction: a.completeNames("/workflows")}
	yes := yesFlag(command)
	return a.calling(command, func(s *session, args []string) error {
		found, err := s.workflow(args[0])
		if err != nil {
			return err
		}
		return s.delete(workflowPath(found.Name), found.Name, "all its versions", *yes)
	})
}

func workflowPath(name string) string { return "/workflows/" + url.PathEscape(name) }

func (s *session) workflow(name string) (scheduling.WorkflowView, error) {
	return named(s, "workflow", "/workflows", name, "qsched workflows", func(v scheduling.WorkflowView) string { return v.Name })
}

func (p *printer) printYAML(document []byte) error {
	text, err := manifest.ToYAML(document)
	if err != nil {
		return err
	}
	return p.copy(bytes.NewReader(text))
}
