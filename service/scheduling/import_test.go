package scheduling_test

import (
	"strings"
	"testing"

	"qsched/executor"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func editor(name schedule.UserID) schedule.Caller {
	return schedule.Caller{Tenant: "acme", User: schedule.User{ID: name}, Role: schedule.Editor}
}

// plan returns what commits an import, so that a test can put another change between the two.
func (y yard) plan(by schedule.UserID, document string, options scheduling.ImportOptions) func() error {
	y.t.Helper()
	y.Executor = executor.NewRouter(nil, nil, nil)
	plan, err := y.PlanImport(y.t.Context(), editor(by), []byte(document), options)
	y.check(err)
	return func() error {
		_, err := y.Import(y.t.Context(), plan)
		return err
	}
}

func (y yard) export() string {
	var text strings.Builder
	y.check(y.Export(y.t.Context(), y.viewer, manifest.YAML, &text))
	return text.String()
}

const (
	waits   = "\nworkflows: [{name: w, steps: [{wait: 1s}]}]"
	holiday = "\ncalendars: [{name: c, dates: []}]"
)

func TestPruningRacesAMoveToAnotherSet(t *testing.T) {
	inBothYards(t, func(y yard) {
		for _, pruneFirst := range []bool{true, false} {
			y.check(y.plan("owner", holiday, scheduling.ImportOptions{Set: "old"})())
			first := y.plan("owner", holiday, scheduling.ImportOptions{Set: "new"})
			second := y.plan("owner", "calendars: []", scheduling.ImportOptions{Set: "old", Prune: true})
			if pruneFirst {
				first, second = second, first
			}
			y.check(first())
			same(y, "the later import", schedule.CodeOf(second()), schedule.Conflict)
			same(y, "the calendar is kept", strings.Contains(y.export(), "calendars"), !pruneFirst)
		}
	})
}

func TestCalendarIsTakenUpAfterThePlan(t *testing.T) {
	inBothYards(t, func(y yard) {
		y.check(y.plan("owner", holiday+waits, scheduling.ImportOptions{})())
		commit := y.plan("owner", "calendars: [{name: c, dates: [2031-01-01]}]", scheduling.ImportOptions{})
		y.check(y.plan("colleague", "schedules: [{name: s, workflowName: w, calendar: c, intervalSeconds: 60}]", scheduling.ImportOptions{})())
		same(y, "the change of dates", schedule.CodeOf(commit()), schedule.Forbidden)
	})
}

func TestImportThatIsOvertakenAppliesNothing(t *testing.T) {
	inBothYards(t, func(y yard) {
		every := func(seconds string) string {
			return "\nschedules: [{name: s, workflowName: w, intervalSeconds: " + seconds + "}]"
		}
		y.check(y.plan("owner", waits+every("60"), scheduling.ImportOptions{Set: "s"})())
		edit := y.plan("owner", holiday+every("70"), scheduling.ImportOptions{})
		prune := y.plan("owner", holiday, scheduling.ImportOptions{Set: "s", Prune: true})
		y.check(y.plan("owner", every("80"), scheduling.ImportOptions{})())
		before := y.export()
		same(y, "the edit", schedule.CodeOf(edit()), schedule.Conflict)
		same(y, "the prune", schedule.CodeOf(prune()), schedule.Conflict)
		same(y, "the export", y.export(), before)
	})
}

func TestWhatAStartMadeIsNotExportedAndGoesWithItsWorkflow(t *testing.T) {
	inBothYards(t, func(y yard) {
		y.check(y.plan("owner", waits, scheduling.ImportOptions{Set: "s"})())
		before := y.export()
		w, err := y.Workflow(y.t.Context(), y.viewer, "w", scheduling.WorkflowSearch{})
		y.check(err)
		run, err := y.StartWorkflow(y.t.Context(), editor("owner"), w, nil, scheduling.Draft{})
		y.check(err)
		same(y, "the export", y.export(), before)

		prune := func() error {
			return y.plan("owner", "workflows: []", scheduling.ImportOptions{Set: "s", Prune: true})()
		}
		same(y, "a prune during the run", schedule.CodeOf(prune()), schedule.Conflict)
		_, err = y.CancelExecution(y.t.Context(), editor("owner"), run.ID, nil)
		y.check(err)
		y.check(prune())
		same(y, "the export", y.export(), "schedules: []\n")
	})
}
