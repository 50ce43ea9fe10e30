package repository_test

import (
	"testing"
	"time"

	"qsched/service/schedule"
)

func TestOutputsGiveTheirBytesBackOnce(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		s := f.create(acme, "report", runs(f.saveWorkflow(acme, "nightly")))
		record := func(run *schedule.Run, steps ...schedule.Step) {
			f.check(f.try(func(tx schedule.Store, changes *schedule.Changes) (err error) {
				changes.UsageOf(acme).ResultBytes, err = tx.RecordSteps(ctx, run.ID, steps...)
				return err
			}))
		}
		step := func(key, output string) schedule.Step { return schedule.Step{Key: key, Output: []byte(output)} }
		for minute := range 3 {
			run := f.ran(s, minute+1, nil, nil)
			f.check(f.SaveSteps(ctx, run.ID, schedule.InputStep(nil)))
			record(run, step("a", "1"), step("b", "123"), step("a", `"é"`))
			record(run, step("b", "123456"))
			record(run, step("b", "123456")) // the reply to its commit was lost
		}
		equal(f, "recorded", f.used(acme).ResultBytes, 30)

		must(f.DeleteExpiredOutputs(ctx, minutes(1).Add(24*time.Hour), many))
		equal(f, "after the first has expired", f.used(acme).ResultBytes, 20)
		must(f.TrimLongHistory(ctx, 1, many))
		equal(f, "after the first two are trimmed", f.used(acme).ResultBytes, 10)
		f.change(s, (*schedule.Changes).Delete)
		must(f.PurgeDeleted(ctx, many))
		equal(f, "after the schedule is deleted", f.used(acme).ResultBytes, 0)
	})
}
