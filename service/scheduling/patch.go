package scheduling

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
)

// valueDepth is that of the inside of a typed parameter, the deepest part of any body.
const valueDepth = 2

// mergePatch applies an RFC 7386 patch, in time linear in its size. It departs from the RFC
// only inside a typed parameter, where null is a value like any other.
func mergePatch(members map[string]json.RawMessage, patch []byte, depth int) json.RawMessage {
	for name, value := range input.Members(patch) {
		switch {
		case depth < valueDepth && string(value) == "null":
			delete(members, name)
		case depth < valueDepth && value[0] == '{':
			members[name] = mergePatch(maps.Collect(input.Members(members[name])), value, depth+1)
		default:
			members[name] = value
		}
	}
	return encode(members)
}

// decodeEdit reads the body of a PUT or, if base is given, of a PATCH. Base returns the
// present value and those of its fields that the patch, decoded on its own, makes obsolete.
func decodeEdit[ReadOnly, T any](body []byte, base func(patch *T) (T, []string), bad *schedule.FieldErrors) (*T, error) {
	var given, merged T
	if base == nil {
		return &given, input.Decode[ReadOnly](body, &given, bad)
	}
	// The patch is read on its own too, as the merge would swallow an unknown field that is null.
	var inPatch schedule.FieldErrors
	body, err := input.Clean(body)
	if err == nil {
		err = input.Decode[ReadOnly](body, &given, &inPatch)
	}
	if err != nil {
		return nil, err
	}
	for _, blame := range inPatch {
		if blame.Field != "sessionProperties" { // where null removes a property
			bad.Addf(blame.Field, "%s", blame.Message)
		}
	}
	present, obsolete := base(&given)
	members := maps.Collect(input.Members(encode(present)))
	for _, name := range obsolete {
		delete(members, name)
	}
	return &merged, input.Decode[ReadOnly](mergePatch(members, body, 0), &merged, bad)
}

// patchable is the base for decodeEdit of a schedule.
func (b *builder) patchable(patch *Draft) (Draft, []string) {
	present := draftOf(b.old)
	b.patched = patch.Parameters
	if present.WorkflowName == "" {
		present.Parameters.spellAs(patch.Parameters)
	} else {
		present.Parameters.yieldTo(patch.Parameters)
	}
	return present, obsoletedBy(patch, &present, b.old)
}

// obsoletedBy lists the stored fields that a patch leaves no room for, so that it need not null each by name.
func obsoletedBy(patch, present *Draft, old *schedule.Definition) []string {
	obsolete := slices.Clone(old.Derived)
	drop := func(when bool, fields ...string) {
		if when {
			obsolete = append(obsolete, fields...)
		}
	}
	newType := typeOf(&patch.TimingDraft, new(schedule.FieldErrors))
	drop(newType != "" && newType != old.Timing.Type, "scheduleType", "cronExpression", "cronDialect", "intervalSeconds", "intervalMs")
	drop(patch.IntervalSeconds != nil, "intervalMs")
	drop(patch.IntervalMs != nil, "intervalSeconds")
	drop(patch.QueryText != "", "savedQueryId", "workflowName", "workflowVersion", "workflowLabel")
	drop(patch.SavedQueryID != "", "queryText", "workflowName", "workflowVersion", "workflowLabel")
	drop(patch.WorkflowName != "" && !strings.EqualFold(patch.WorkflowName, present.WorkflowName),
		append(present.stepFields(), "queryText", "savedQueryId", "workflowVersion", "workflowLabel")...)
	drop(patch.WorkflowVersion != nil, "workflowLabel")
	drop(patch.WorkflowLabel != "", "workflowVersion")
	drop(patch.DataSource != "", "engineType")
	drop(patch.Alert != nil && patch.Alert.When != "" && old.Notify.Alert != nil &&
		input.Choice(new(schedule.FieldErrors), "", patch.Alert.When, "", old.Notify.Alert.When) == "", "alert")
	return obsolete
}

// patchBase is the base for decodeEdit of a value whose fields do not depend on each other.
func patchBase[T any](edit Edit, present T) func(*T) (T, []string) {
	if !edit.Patch {
		return nil
	}
	return func(*T) (T, []string) { return present, nil }
}
