package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func (a *app) backfillCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backfill NAME --from TIME --to TIME", Short: "Run a schedule's past slots, in order", Args: takes(1, 1),
		Long: `Run a schedule's past slots, one at a time and in order. Times are in the schedule's zone, and both ends count.
Slots that have succeeded are left out, so running it again does only what is missing.

Exit status: 0 if all succeeded, 2 if any failed, 5 if some were cancelled, and 1 if the command itself failed.
Ctrl-C stops the waiting (status 130) and leaves the backfill running; "qsched cancel" stops that.`,
		Example: `  qsched backfill "Daily revenue" --from 2026-03-01 --to 2026-03-31 --dry-run`,
	}
	body := object{}
	addFields(command, body, []field{
		{"from", "from", words, "the `TIME` or date of the first slot"},
		{"to", "to", words, "the `TIME` or date of the last slot"},
		{"dry-run", "dryRun", onOff, "list the slots, and run none"},
		{"rerun", "rerun", onOff, "run the slots that have succeeded, too"},
		{"force", "force", onOff, "run SQL that uses no slot value, and so does the same each time"},
	}...)
	noWait := noWaitFlag(command)
	outputFlag(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		of, err := s.schedule(args[0])
		if err != nil {
			return err
		}
		switch b, err := fetch[scheduling.BackfillView](s, post(schedulePath(of.ID)+"/backfill", schedule.JSON(body))); {
		case err != nil:
			return err
		case b.ID == nil:
			return show(s.printer, b, func() { s.plan(b, of.Timezone) })
		case *noWait:
			return show(s.printer, b, func() { s.say("%s", b.ID) })
		default:
			return s.finishBackfill(b)
		}
	})
}

func (p *printer) plan(b scheduling.BackfillView, zone string) {
	p.slots(b.Times, input.Zone(new(schedule.FieldErrors), "", zone))
	if unlisted := b.Count - len(b.Times); unlisted > 0 {
		p.say("and %s more", number(unlisted).text)
	}
	p.note("%s would run.", count(b.Count, "slot"))
}

func (s *session) finishBackfill(b scheduling.BackfillView) error {
	if err := s.followBackfill(&b); err != nil {
		return stoppedWaiting("backfill", *b.ID, err)
	}
	switch err := show(s.printer, b, func() { s.say("%s", progressInWords(b)) }); {
	case err != nil:
		return err
	case b.Failed > 0:
		return &exitError{exitStatuses[schedule.Failed], "`qsched history` says why they failed; the same command runs them again"}
	case b.Cancelled > 0:
		return &exitError{status: exitStatuses[schedule.Cancelled]}
	default:
		return nil
	}
}

// followBackfill redraws a bar on a terminal. Elsewhere it prints a line for each tenth of the way.
func (s *session) followBackfill(b *scheduling.BackfillView) error {
	if b.Count == 0 {
		return nil
	}
	s.note("Backfill %s has %s. Ctrl-C leaves it running.", b.ID, count(b.Count, "slot"))
	width := terminalWidth(s.notes)
	if width > 0 {
		defer fmt.Fprintln(s.notes)
	}
	for started, told := time.Now(), 0; ; time.Sleep(100 * time.Millisecond) {
		if err := refresh(s, get(backfillPath(*b.ID)), b); err != nil {
			return err
		}
		if tenths := 10 * ended(*b) / b.Count; width > 0 {
			fmt.Fprint(s.notes, "\r"+shorten(progressBar(*b, time.Since(started)), width-1)+"\x1b[K")
		} else if tenths > told {
			told = tenths
			s.note("%s", progress(*b, time.Since(started)))
		}
		if ended(*b) >= b.Count {
			return nil
		}
	}
}

func ended(b scheduling.BackfillView) int { return b.Succeeded + b.Failed + b.Cancelled }

func progressBar(b scheduling.BackfillView, elapsed time.Duration) string {
	const length = 30
	filled := min(length*ended(b)/b.Count, length)
	return strings.Repeat("█", filled) + strings.Repeat("░", length-filled) + " " + progress(b, elapsed)
}

func progress(b scheduling.BackfillView, elapsed time.Duration) string {
	done := ended(b)
	words := fmt.Sprintf("%d%% (%d of %d)", 100*done/b.Count, done, b.Count)
	if b.Failed > 0 {
		words += fmt.Sprintf(", %d failed", b.Failed)
	}
	if left := (elapsed / time.Duration(max(done, 1)) * time.Duration(b.Count-done)).Round(time.Second); done > 0 && left > 0 {
		words += ", about " + input.FormatDuration(left) + " left"
	}
	return words
}

func progressInWords(b scheduling.BackfillView) string {
	if b.Count == 0 {
		return "There is no slot to run. Those that have succeeded are left out, unless you add --rerun."
	}
	words := fmt.Sprintf("Of %s, %d succeeded, %d failed and %d were cancelled", count(b.Count, "slot"), b.Succeeded, b.Failed, b.Cancelled)
	if left := b.Count - ended(b); left > 0 {
		words += fmt.Sprintf(", with %d to go", left)
	}
	return words + "."
}
