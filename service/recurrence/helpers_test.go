package recurrence

import (
	"strings"
	"testing"
	"time"
)

func mustZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func mustCron(t testing.TB, expression string, dialect Dialect, zone string) *Cron {
	t.Helper()
	cron, err := ParseCron(expression, dialect, mustZone(t, zone))
	if err != nil {
		t.Fatalf("%s %q: %v", dialect, expression, err)
	}
	return cron
}

// instant reads an RFC 3339 time.
func instant(t testing.TB, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// slots returns up to count slots of a rule.
func slots(rule Rule, after time.Time, count int) []time.Time {
	var found []time.Time
	for slot, ok := rule.Next(after); ok && len(found) < count; slot, ok = rule.Next(slot) {
		found = append(found, slot)
	}
	return found
}

// wantSlots checks the slots that follow after. They are separated by spaces, and "end" says that none follows.
func wantSlots(t *testing.T, rule Rule, after, want string) {
	t.Helper()
	count := len(strings.Fields(want))
	var got []string
	for _, slot := range slots(rule, instant(t, after), count) {
		got = append(got, slot.Format(time.RFC3339Nano))
	}
	if len(got) < count {
		got = append(got, "end")
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("%s, after %s:\n got %s\nwant %s", rule.Describe(), after, got, want)
	}
}

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80q: got error %v, want one with %q", input, err, want)
	}
}
