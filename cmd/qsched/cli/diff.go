package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"qsched/service/manifest"
	"qsched/service/scheduling"
)

const exitDifferent = 2

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "diff -f FILE_OR_DIR", Short: "Show what apply would change",
		Long: `Show what apply would change, field by field, and change nothing.

The exit status is 0 if there are no differences, 2 if there are some, and 1 on an error.`,
		Example: `  qsched diff -f schedules/ --set analytics --prune`,
	}
	f := newImportFlags(command)
	f.DryRun = true
	return a.calling(command, func(s *session, args []string) error {
		report, err := f.send(s, args)
		if err == nil && len(report.Changes) > 0 {
			return &exitError{status: exitDifferent}
		}
		return err
	})
}

var (
	actionMarks = map[scheduling.ImportAction]string{scheduling.ImportCreates: "+", scheduling.ImportUpdates: "~", scheduling.ImportDeletes: "-"}
	markColors  = map[byte]color{'+': green, '~': yellow, '-': red}
)

func (p *printer) importReport(report scheduling.ImportReport) {
	for _, change := range report.Changes {
		p.marked("", actionMarks[change.Action]+" "+change.Kind+" "+change.Name)
		for _, field := range change.Fields {
			for _, line := range fieldDiff(field) {
				p.marked("    ", line)
			}
		}
		if change.Note != "" {
			p.say("    (%s)", change.Note)
		}
		for _, webhook := range change.Webhooks {
			p.say("    signing secret of %s, shown only now: %s", webhook.URL, webhook.Secret)
		}
	}
	summary := "%s created, %s updated, %s deleted, %s unchanged."
	if report.DryRun {
		summary = "%s to create, %s to update, %s to delete, %s unchanged."
	}
	p.say(summary, number(report.Created).text, number(report.Updated).text, number(report.Deleted).text, number(report.Unchanged).text)
}

// marked prints a line in the color of its first character.
func (p *printer) marked(indent, line string) {
	fmt.Fprintln(p.out, indent+p.paint(markColors[line[0]], harmless(line)))
}

var lineMarks = map[udiff.OpKind]string{udiff.Insert: "+ ", udiff.Delete: "- ", udiff.Equal: "  "}

// fieldDiff compares a field's two values as YAML, line by line.
func fieldDiff(field scheduling.FieldChange) (lines []string) {
	from, to := asYAML(field.Field, field.From), asYAML(field.Field, field.To)
	diff, _ := udiff.ToUnifiedDiff("", "", from, udiff.Lines(from, to), udiff.DefaultContextLines) // its own edits always fit
	for i, hunk := range diff.Hunks {
		if hunk.FromLine > 1 {
			if i == 0 {
				lines = append(lines, "  "+field.Field+":")
			}
			lines = append(lines, "    …")
		}
		for _, line := range hunk.Lines {
			lines = append(lines, lineMarks[line.Kind]+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}

func asYAML(name string, value json.RawMessage) string {
	if value == nil {
		return ""
	}
	text, err := manifest.ToYAML(fmt.Appendf(nil, "{%q:%s}", name, value))
	if err != nil {
		return fmt.Sprintf("%s: %s\n", name, value)
	}
	return string(text)
}
