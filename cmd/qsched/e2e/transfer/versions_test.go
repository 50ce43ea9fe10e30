package transfer

import (
	"fmt"
	"strings"
	"testing"

	"qsched/service/schedule"
)

// answering is the fields of a version whose output is a word.
func answering(word, more string) string {
	return fmt.Sprintf("steps: [{wait: 1ms}], outputs: {word: %s}, %s", word, more)
}

func workflowOf(fields string) string { return "\nworkflows: [{name: w, " + fields + "}]" }

// answers runs schedules, and returns their words.
func (u user) answers(names ...string) string {
	var words []string
	for _, name := range names {
		execution := u.Trigger(u.path(name))
		u.Await(execution, schedule.Success)
		words = append(words, u.Get(execution+"/steps").Text("outputs.word"))
	}
	return strings.Join(words, " ")
}

func pinnedVersions(t *testing.T, from, empty, other *tenant) {
	for _, fields := range []string{answering("unused", ""), answering("pinned", "label: stable"), answering("stable", "label: stable"), answering("newest", "")} {
		from.Post("/v1/import", workflowOf(fields)).Want(200)
	}
	from.apply("", schedules+runsWorkflow("a", "workflowVersion: 2"), "1 0 0 0")
	from.apply("", from.export("yaml"), "0 0 0 2")
	from.apply("", schedules+runsWorkflow("b", "workflowLabel: stable")+runsWorkflow("c", "")+runsWorkflow("d", "workflowVersion: 4"), "3 0 0 0")
	exported := from.export("yaml")
	if strings.Contains(exported, "unused") {
		t.Errorf("a version that nothing runs is in\n%s", exported)
	}
	from.apply("", exported, "0 0 0 5")

	empty.apply("", exported, "5 0 0 0")
	same(t, exported, empty.export("yaml"))

	// This one has the same numbers and label for other things, and one of the versions under another number.
	for _, fields := range []string{answering("pinned", "label: stable"), answering("x", ""), answering("y", "label: stable"), answering("z", "")} {
		other.Post("/v1/import", workflowOf(fields)).Want(200)
	}
	other.apply("", schedules+runsWorkflow("follower", "workflowLabel: stable")+runsWorkflow("own", "workflowVersion: 2"), "2 0 0 0")
	other.apply("", exported, "4 2 0 0")
	same(t, "[6,5,4,3,2,1]", other.Get("/v1/workflows/w/versions").Text("items.#.version"))
	same(t, "stable x", other.answers("follower", "own"))
	for _, target := range []*tenant{empty, other} {
		same(t, "pinned stable newest newest", target.answers("a", "b", "c", "d"))
		target.apply("", exported, "0 0 0 5")
	}
}

func versionsInFiles(t *testing.T, a *tenant) {
	calling := func(secret string) string {
		return workflowOf(answering("new", "Version: 3, older_versions: [{version: 1, Steps: [{HTTP: 'GET https://api.invalid/x', secretHeaders: {X-Key: "+secret+"}}]}]")) +
			schedules + runsWorkflow("old", "workflowVersion: 1")
	}
	a.refused("", calling("redacted"), 422, "workflows[0].olderVersions[0].steps[0].secretHeaders.X-Key:")
	a.apply("", calling("hunter2"), "2 0 0 0")
	a.apply("", calling("hunter2"), "0 0 0 2")
	exported := a.export("json")
	if strings.Contains(exported, "hunter2") {
		t.Errorf("the export is\n%s", exported)
	}
	a.apply("", exported, "0 0 0 2")
	a.colleague.refused("", calling("hunter3"), 403)
	a.apply("", calling("hunter3"), "0 2 0 0")
	a.apply("", calling("hunter3"), "0 0 0 2")
	same(t, "4", a.field("old", "workflowVersion"))

	for fields, blamed := range map[string]string{
		"olderVersions: [{version: 1}]":             "workflows[0].version: each version needs a number",
		"version: 2, olderVersions: [x]":            "olderVersions[0].version: each version needs a number",
		"version: 2, olderVersions: [{version: 1}]": "olderVersions[0].steps:",
		"version: 2, olderVersions: {version: 1}":   "olderVersions: it must be a list",
		"version: v2": "use label",
		"version: 2, olderVersions: [{version: 1, name: v, steps: [{wait: 1s}]}]": "olderVersions[0].name:",
	} {
		a.refused("", workflowOf(answering("new", fields)), 422, blamed)
	}
}
