package workflow

import (
	"context"
	"time"

	"qsched/service/schedule"
)

// CheckRetry refuses a retry by hand that ought to go on from where its execution stopped, but for want of that one's
// outputs would start again, and so repeat a write.
func CheckRetry(ctx context.Context, store Store, retry *schedule.Run, now time.Time) error {
	e := &execution{Interpreter: &Interpreter{Config: Config{Store: store}}, run: retry}
	earlier, records, err := e.repeated(ctx)
	if earlier == nil || earlier.Status == schedule.Success {
		return err
	}
	if same, err := e.doesTheWorkOf(ctx, earlier); !same {
		return err
	}
	ran, err := store.Revisions(ctx, retry.Tenant, earlier.Schedule, earlier.Revision+1, 1)
	if err != nil || len(ran) == 0 || ran[0].Results.OutputsExpireAt(earlier.FinishedAt).After(now) {
		return err
	}
	version, err := store.WorkflowAt(ctx, retry.Tenant, *ran[0].Statement.Workflow)
	if err != nil {
		return err
	}
	definition, err := Load(version.Document)
	if err != nil {
		return err
	}
	if name := definition.finishedWrite(records); name != "" {
		return schedule.Errorf(schedule.Conflict, "a retry would repeat the step %s, which has made its change, as the steps' outputs are no longer stored "+
			"(storeResults, resultRetentionDays); to run every step again, trigger the schedule or backfill the slot", name)
	}
	return nil
}

// finishedWrite names a step that has succeeded and must not be repeated, if there is one.
func (d *Definition) finishedWrite(records []schedule.Step) string {
	succeeded := map[string]bool{}
	for _, record := range records {
		if name, _ := SplitKey(record.Key); record.Status == schedule.StepSucceeded {
			succeeded[name] = true
		}
	}
	for step := range d.All() {
		if succeeded[step.Name] && step.writes() && !step.repeatable() {
			return step.Name
		}
	}
	return ""
}
