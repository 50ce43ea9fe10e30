package workflow

import (
	"context"
	"errors"
	"strings"

	"qsched/service/schedule"
	"qsched/service/workflow/script"
)

func (t *task) script(ctx context.Context) (string, *schedule.Failure) {
	if failure := t.starting(); failure != nil {
		return "", failure
	}
	output, err := script.Value(ctx, string(t.run.Tenant), t.Script, t.globals(t.Script))
	// What a script throws may hold results, so it goes where they do.
	if fault, ok := errors.AsType[*script.Fault](err); ok && fault.Detail != "" {
		t.record.Output = encode(map[string]string{"error": fault.Detail})
	}
	return output, t.scriptFailure(ctx, "", err)
}

// holds asks a condition.
func (t *task) holds(ctx context.Context, field, condition string) (bool, *schedule.Failure) {
	if failure := t.flush(); failure != nil {
		return false, failure
	}
	truth, err := script.Truth(ctx, string(t.run.Tenant), condition, t.globals(condition))
	return truth, t.scriptFailure(ctx, field+": ", err)
}

func (t *task) scriptFailure(ctx context.Context, prefix string, err error) *schedule.Failure {
	switch fault, isFault := errors.AsType[*script.Fault](err); {
	case err == nil:
		return nil
	case isFault:
		return schedule.Failuref(schedule.Permanent, CodeScript, "%s%s", prefix, fault.Summary)
	case ctx.Err() != nil:
		return stopped()
	default:
		t.Logger.Warn("a script could not be run", "execution", t.run.ID, "error", err)
		return schedule.Failuref(schedule.Transient, CodeScript, "%sthe script's process failed; the node's log has the cause", prefix)
	}
}

// globals holds the outputs of only those steps that the source names, as all of them may come to megabytes.
func (t *task) globals(source string) string {
	var steps, globals object
	for step := range t.definition.All() {
		if strings.Contains(source, step.Name) {
			steps.add(step.Name, t.output(step.Name, "").json)
		}
	}
	globals.add(nameSteps, steps.String())
	globals.add(nameWith, t.values.locals[nameWith].json)
	for _, name := range reservedNames {
		globals.add(name, t.scope.names[name].json)
	}
	return globals.String()
}
