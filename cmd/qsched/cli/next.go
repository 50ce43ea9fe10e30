package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/recurrence"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func nextCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "next EXPRESSION", Short: "Explain a cron expression and list its next times, without a server", Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		Example: `  qsched next "30 2 * * SUN" --timezone America/New_York
  qsched next "0 0 12 L * ?" --after 2031-01-01 --count 12`,
	}
	body := object{}
	addFields(command, body, timezoneField, dialectField,
		field{"count", "count", whole, "how many times to list (default 5)"},
		field{"after", "after", words, "list those after this `TIME` (default: now)"})
	suggest(command, "dialect", recurrence.Dialects)
	outputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		body["scheduleType"], body["cronExpression"] = schedule.JSON(schedule.Cron), schedule.JSON(args[0])
		preview, err := previewHere(body)
		if err != nil {
			return errors.New(strings.ReplaceAll(byFlag(command, err).Error(), "cronExpression: ", "the expression: "))
		}
		zone := input.Zone(new(schedule.FieldErrors), "", body.text("timezone"))
		p := newPrinter(command)
		return show(p, preview, func() {
			p.say("%s", preview.Description)
			p.slots(preview.Times, zone)
		})
	}
	return command
}

// previewHere runs the server's own use case, which needs no store while no calendar is named.
func previewHere(body object) (scheduling.Preview, error) {
	return new(scheduling.Service).Preview(context.Background(), schedule.Caller{Role: schedule.Viewer}, schedule.JSON(body))
}

// slots lists times in a zone, and marks where its clocks have changed.
func (p *printer) slots(times []scheduling.Time, zone *time.Location) {
	var rows [][]cell
	var lastOffset int
	for i, slot := range times {
		at := time.Time(slot).In(zone)
		remark := ""
		_, offset := at.Zone()
		if i > 0 && offset != lastOffset {
			remark = "the clocks have changed"
		}
		lastOffset = offset
		rows = append(rows, []cell{{text: at.Format("Mon 2006-01-02 15:04:05.999 MST"), whole: true}, {text: humanize.Time(at), color: faint}, {text: remark, color: yellow}})
	}
	if rows != nil {
		p.table(rows)
	}
}

func timingInWords(v scheduling.ScheduleView) string {
	words := new(scheduling.Service).InWords(context.Background(), v.TimingDraft)
	if v.StartTime == "" { // then an interval's first slot is not in the view
		words, _, _ = strings.Cut(words, ", starting")
	}
	return cmp.Or(words, v.ScheduleType)
}
