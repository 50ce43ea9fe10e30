package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// inherit lets a retry by hand go on from where the execution that it repeats stopped.
// It starts afresh if that one succeeded or did other work, or if its outputs have expired.
func (e *execution) inherit(ctx context.Context) error {
	earlier, records, err := e.repeated(ctx)
	expired := func(r schedule.Step) bool { return r.Status == schedule.StepSucceeded && r.Output == nil }
	if earlier == nil || earlier.Status == schedule.Success || slices.ContainsFunc(records, expired) {
		return err
	}
	if same, err := e.doesTheWorkOf(ctx, earlier); !same {
		return err
	}
	steps := e.definition.ByName()
	if failure := earlier.Failure(); failure != nil && failure.Code == CodeLimit {
		dropPolls(steps, records)
	}
	var kept []schedule.Step
	bytes := 0
	for _, record := range records {
		name, _ := SplitKey(record.Key)
		switch step := steps[name]; {
		case step == nil, step.Result && step.repeatable(): // a stored result belongs to one execution
		case isOver(record) || step.Repeat != nil:
			record.Yield = nil
			kept, bytes = append(kept, record), bytes+len(record.Output)
		}
	}
	if !e.fail(e.checkQuota(bytes)) {
		e.note(kept...)
	}
	return nil
}

// repeated returns the execution that the run repeats, if any. It looks past retries that ended before their first step.
func (e *execution) repeated(ctx context.Context) (*schedule.Execution, []schedule.Step, error) {
	for id := e.run.RetryOf; id != uuid.Nil; {
		earlier, err := e.Store.Execution(ctx, e.run.Tenant, id)
		if schedule.CodeOf(err) == schedule.NotFound {
			break
		} else if err != nil {
			return nil, nil, err
		}
		if records, err := e.Store.Steps(ctx, id); err != nil {
			return nil, nil, err
		} else if hasBegun(records) {
			return earlier, records, nil
		}
		id = earlier.RetryOf
	}
	return nil, nil, nil
}

// hasBegun overlooks the records of the run as a whole, which have no kind.
func hasBegun(records []schedule.Step) bool {
	return slices.ContainsFunc(records, func(r schedule.Step) bool { return r.Kind != "" })
}

// doesTheWorkOf overlooks edits that no step can see, such as the longer timeout that often comes before a retry.
func (e *execution) doesTheWorkOf(ctx context.Context, earlier *schedule.Execution) (bool, error) {
	found, err := e.Store.Revisions(ctx, e.run.Tenant, earlier.Schedule, earlier.Revision+1, 1)
	if err != nil || len(found) == 0 || found[0].Statement.Workflow == nil {
		return false, err
	}
	then, now := found[0].Definition, e.run.Definition
	return earlier.RunAs == e.run.RunAs && then.Timing.Zone == now.Timing.Zone &&
		*then.Statement.Workflow == *now.Statement.Workflow && maps.Equal(then.Statement.Parameters, now.Statement.Parameters), nil
}

// dropPolls takes out the unfinished loops that change nothing. Their passes are used up, so they must start again.
func dropPolls(steps map[string]*Step, records []schedule.Step) {
	for _, record := range records {
		loop := steps[record.Key]
		if loop == nil || loop.Repeat == nil || isOver(record) {
			continue
		}
		if all := slices.Collect(allOf([]Step{*loop})); !slices.ContainsFunc(all, (*Step).writes) {
			for _, step := range all {
				delete(steps, step.Name)
			}
		}
	}
}
