package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Equal fails the test if got is not want.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// Only returns the one item, and ends the test if there is not exactly one.
func Only[T any](t *testing.T, what string, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("%s: got %d, want one: %+v", what, len(items), items)
	}
	return items[0]
}

// Holds fails the test for each part that the text lacks.
func Holds(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s should hold %q:\n%s", what, part, text)
		}
	}
}
