package scheduling

import (
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"qsched/service/input"
	"qsched/service/schedule"
)

// mergePatch applies an RFC 7386 patch to the JSON form of a value, less the named fields.
func mergePatch[T any](value T, without []string, patch []byte) ([]byte, error) {
	base := map[string]json.RawMessage{}
	for name, member := range input.Members(encode(value)) {
		if !slices.Contains(without, name) {
			base[name] = member
		}
	}
	merged, err := jsonpatch.MergePatch(encode(base), patch)
	if err != nil {
		return nil, schedule.Errorf(schedule.Unreadable, "the body is not a merge patch: %v", err)
	}
	return merged, nil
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
	if body, err = mergePatch(present, obsolete, body); err != nil {
		return nil, err
	}
	return &merged, input.Decode[ReadOnly](body, &merged, bad)
}

// obsoletedBy lists the stored fields that a patch leaves no room for, so that it need not null each by name.
func obsoletedBy(patch *Draft, old *schedule.Definition) []string {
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
	drop(patch.QueryText != "", "savedQueryId")
	drop(patch.SavedQueryID != "", "queryText")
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
