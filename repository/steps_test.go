package repository_test

import (
	"encoding/json"
	"testing"
	"time"

	"qsched/service/schedule"
)

func finishedStep(key string) schedule.Step {
	return schedule.Step{
		Key: key, Kind: "sql", Status: schedule.StepSucceeded, StartedAt: origin, FinishedAt: minutes(1),
		Output: json.RawMessage(`{"rows": [["\u0000<é>"]]}`), Yield: &schedule.Yield{Rows: 1, Result: inline("\x00\xff")},
	}
}

func TestStepsKeepTheOrderOfTheirFirstRecord(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report")
		run, other := f.trigger(s, 1).ID, f.trigger(s, 2).ID
		begun := func(key string) schedule.Step { return schedule.Step{Key: key, Status: schedule.StepRunning} }
		z, a, m := finishedStep("z"), finishedStep(awkward), schedule.Step{Key: "m", Status: schedule.StepFailed, Error: busy}
		f.check(f.SaveSteps(ctx, run, begun("z"), begun(awkward), z))
		f.check(f.SaveSteps(ctx, other, begun("m")))
		f.check(f.SaveSteps(ctx, run, finishedStep("m"), a))
		f.check(f.SaveSteps(ctx, run, m))
		f.check(f.SaveSteps(ctx, run))

		equal(f, "all", must(f.Steps(ctx, run)), []schedule.Step{z, a, m})
		equal(f, "the other run's", must(f.Steps(ctx, other)), []schedule.Step{begun("m")})
		equal(f, "the first page", must(f.StepsAfter(ctx, run, "", 1)), []schedule.Step{z})
		equal(f, "the next", must(f.StepsAfter(ctx, run, "z", many)), []schedule.Step{a, m})

		bookmark := schedule.Step{Key: schedule.BookmarkKey, Bookmark: &schedule.Bookmark{Keys: []string{"m"}, Rest: schedule.StepTally{Records: 1, Bytes: 2}}}
		f.check(f.SaveSteps(ctx, run, bookmark))
		equal(f, "the bookmark", must(f.StepsByKey(ctx, run, bookmark.Key)), []schedule.Step{bookmark})
		equal(f, "a first page beside it", must(f.StepsAfter(ctx, run, "", many)), []schedule.Step{z, a, m})
		equal(f, "a later one", must(f.StepsAfter(ctx, run, awkward, many)), []schedule.Step{m})
		equal(f, "by key", must(f.StepsByKey(ctx, run, "m", "absent")), []schedule.Step{m})
	})
}

func TestStepsGoWithTheirExecution(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		old, deleted := f.create(acme, "old"), f.create(globex, "deleted")
		aged, purged := f.ran(old, 1, nil, nil).ID, f.ran(deleted, 1, nil, nil).ID
		f.check(f.SaveSteps(ctx, aged, finishedStep("a")))
		f.check(f.SaveSteps(ctx, purged, finishedStep("a")))

		f.change(deleted, (*schedule.Changes).Delete)
		must(f.PurgeDeleted(ctx, many))
		equal(f, "a deleted schedule's", must(f.Steps(ctx, purged)), nil)
		equal(f, "another's", len(must(f.Steps(ctx, aged))), 1)
		must(f.TrimLongHistory(ctx, 0, many))
		equal(f, "a removed execution's", must(f.Steps(ctx, aged)), nil)
	})
}

func TestOutputsExpireAsAResultWould(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, w := f.t.Context(), f.saveWorkflow(acme, "nightly")
		kept := f.create(acme, "kept", runs(w))
		unkept := f.create(acme, "unkept", runs(w), func(d *schedule.Definition) { d.Results.Store = false })
		input, whole, blank := schedule.InputStep(map[string]schedule.Value{"n": {Type: schedule.IntegerValue, Text: "1"}}), finishedStep("a"), finishedStep("a")
		blank.Output, blank.Yield = nil, nil
		all := []*schedule.Run{f.ran(unkept, 1, nil, nil), f.ran(kept, 1, nil, nil), f.trigger(kept, 1)}
		for _, run := range all {
			f.check(f.SaveSteps(ctx, run.ID, input, whole))
		}
		for _, want := range []struct {
			after time.Duration
			steps []schedule.Step
		}{
			{24*time.Hour - time.Second, []schedule.Step{blank, whole, whole}},
			{24 * time.Hour, []schedule.Step{blank, blank, whole}},
		} {
			must(f.DeleteExpiredOutputs(ctx, minutes(1).Add(want.after), many))
			for i, run := range all {
				equal(f, want.after.String(), must(f.Steps(ctx, run.ID)), []schedule.Step{input, want.steps[i]})
			}
		}
	})
}
