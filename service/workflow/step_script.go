package workflow

import (
	"context"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"qsched/service/schedule"
	"qsched/service/workflow/script"
)

func (t *task) script(ctx context.Context) (string, *schedule.Failure) {
	if failure := t.starting(); failure != nil {
		return "", failure
	}
	globals, err := t.globals(t.Script)
	if err != nil {
		return "", expressionFailure("script", err)
	}
	output, err := script.Value(ctx, string(t.run.Tenant), t.Script, globals)
	// What a script throws may hold results, so it goes where they do.
	if fault, ok := errors.AsType[*script.Fault](err); ok && fault.Detail != "" {
		t.record.Output = schedule.JSON(map[string]string{"error": fault.Detail})
	}
	return output, t.scriptFailure(ctx, "", err)
}

// holds asks a condition.
func (t *task) holds(ctx context.Context, field, condition string) (bool, *schedule.Failure) {
	if failure := t.flush(); failure != nil {
		return false, failure
	}
	globals, err := t.globals(condition)
	if err != nil {
		return false, expressionFailure(field, err)
	}
	truth, err := script.Truth(ctx, string(t.run.Tenant), condition, globals)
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
// A loop's output grows with each pass, and most conditions want only its count.
func (t *task) globals(source string) (string, error) {
	var steps, globals object
	for step := range t.definition.All() {
		switch uses := mentions(source, step.Name); {
		case uses == 0:
		case step.Repeat != nil && uses == mentions(source, step.Name+"."+iterationKey):
			steps.add(step.Name, t.ownOutput(step.Name))
		default:
			output, err := t.output(step.Name, "")
			if err != nil {
				return "", err
			}
			steps.add(step.Name, output.json)
		}
	}
	globals.add(nameSteps, steps.String())
	globals.add(nameWith, t.values.locals[nameWith].json)
	for _, name := range reservedNames {
		globals.add(name, t.scope.names[name].json)
	}
	return globals.String(), nil
}

// mentions counts the places where the source has a name, other than as part of a longer one.
func mentions(source, name string) (count int) {
	inName := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for end := 0; ; {
		at := strings.Index(source[end:], name)
		if at < 0 {
			return count
		}
		start := end + at
		if end = start + len(name); !inName(utf8.DecodeLastRuneInString(source[:start])) && !inName(utf8.DecodeRuneInString(source[end:])) {
			count++
		}
	}
}
