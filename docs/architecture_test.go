package docs

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// rings are the parts of the tree, from the innermost. A package belongs to the longest path here that holds it.
var rings = [][]string{
	{"service/input/pasted", "service/durable", "service/slice"},
	{"service/recurrence", "service/sqltext", "service/netguard", "service/secret", "openapi", "migrations"},
	{"service/schedule"},
	{"service/input", "service/alert", "service/resultformat"},
	{"service/calendarfile", "service/manifest", "service/workflow"},
	{"service/scheduling", "service/dispatcher"},
	{"service/httpapi", "service/auth"},
	{"service/console", "service/mcp", "service/conductor"},
	{"cmd/qsched/cli"},
	{"cmd/qsched"},
	{"scripts"},
	{"cmd/qsched/e2e"},
	{"bench", "docs"},
}

// adapters implement the domain's ports. Only the wiring knows them, and they know no use case.
var adapters = []string{"repository", "executor", "notifier", "service/telemetry"}

// The outermost ring that an adapter may import, and the innermost that may import one.
const helpersRing, wiringRing = 3, 9

func partOf(path string) (part string) {
	for _, candidate := range slices.Concat(slices.Concat(rings...), adapters) {
		if strings.HasPrefix(path+"/", candidate+"/") && len(candidate) > len(part) {
			part = candidate
		}
	}
	return part
}

func ringOf(part string) int {
	return slices.IndexFunc(rings, func(ring []string) bool { return slices.Contains(ring, part) })
}

func mayImport(importer, imported string) bool {
	from, to := partOf(importer), partOf(imported)
	switch {
	case from == to:
		return true
	case slices.Contains(adapters, to):
		return ringOf(from) >= wiringRing
	case slices.Contains(adapters, from):
		return ringOf(to) <= helpersRing
	default:
		return ringOf(to) < ringOf(from)
	}
}

func TestImportsPointInwards(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "qsched/...").Output()
	must(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], "qsched/")
		if partOf(importer) == "" {
			t.Errorf("%s is new: give it a place here, and in architecture.md", importer)
		}
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, "qsched/"); ours && !mayImport(importer, imported) {
				t.Errorf("%s imports %s, which is not further in", importer, imported)
			}
		}
	}
}

func TestOutwardImportsAreCaught(t *testing.T) {
	for _, pair := range [][2]string{
		{"service/schedule", "service/input"}, {"service/scheduling", "service/httpapi"}, {"service/scheduling", "service/dispatcher"},
		{"service/dispatcher", "repository/timerqueue"}, {"service/console", "repository"}, {"cmd/qsched/cli", "executor"},
		{"executor/trino", "repository"}, {"notifier", "service/scheduling"}, {"cmd/qsched", "scripts/testenv"},
	} {
		if mayImport(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
