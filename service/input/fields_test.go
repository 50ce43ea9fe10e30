package input

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"qsched/service/schedule"
)

const blamed = "(blamed)"

// check reads each text, and wants a value or else a complaint.
func check(t *testing.T, read func(bad *schedule.FieldErrors, text string) string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		var bad schedule.FieldErrors
		got := read(&bad, text)
		if bad.Has("field") {
			got = blamed
		}
		if got != want {
			t.Errorf("%q: got %q (%v), want %q", text, got, bad, want)
		}
	}
}

func TestChoice(t *testing.T) {
	check(t, func(bad *schedule.FieldErrors, text string) string {
		return Choice(bad, "field", text, "ROWS", "ROWS", "NO_ROWS")
	},
		map[string]string{" ": "ROWS", "no_rows": "NO_ROWS", " No rows ": "NO_ROWS", "noRows": "NO_ROWS", "row": blamed})
}

func TestLine(t *testing.T) {
	check(t, func(bad *schedule.FieldErrors, text string) string { return Line(bad, "field", text, 3) },
		map[string]string{"\t日本語\r\n": "日本語", "\uFEFFabc\u200b": "abc", "four": blamed, "a\nb": blamed, "a\x00": blamed, "\xff": blamed})
}

func TestEndTime(t *testing.T) {
	check(t, func(bad *schedule.FieldErrors, text string) string {
		return EndTime(bad, "field", text, Zone(bad, "zone", "america/new_york")).Format(time.RFC3339Nano)
	}, map[string]string{
		"2031-03-09":       "2031-03-10T03:59:59.999999Z", // a day of 23 hours
		"2031/11/2":        "2031-11-03T04:59:59.999999Z", // and one of 25
		"2031-03-01 00:00": "2031-03-01T05:00:00Z",
		"1 November 2031":  "2031-11-02T03:59:59.999999Z",
		"\uFEFF2031-03-01": "2031-03-02T04:59:59.999999Z",
		"2031-03-01 UTC":   "2031-03-01T23:59:59.999999Z",
		"9999-12-31":       "9999-12-31T23:59:59.999999Z",
		"0031-03-01":       blamed,
		"01/03/2031":       blamed,
	})
}

func TestWithinIsInclusive(t *testing.T) {
	for given, want := range map[int]int{0: 5, 1: 1, 10: 10, 11: 5} {
		var bad schedule.FieldErrors
		if got := Within(&bad, "field", &given, 5, 1, 10); got != want || bad.Has("field") != (given != want) {
			t.Errorf("%d: got %d (%v), want %d", given, got, bad, want)
		}
	}
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	if got := Excerpt(strings.Repeat("語", 100)); !utf8.ValidString(got) || len(got) > 90 {
		t.Errorf("got %q", got)
	}
}

func TestDidYouMeanOnlyWhatIsNear(t *testing.T) {
	known := []string{"name", "paused", "savedQueryId", "queryText", "timezone", "timeoutSeconds", "tick", "since"}
	check(t, func(_ *schedule.FieldErrors, text string) string {
		return strings.TrimPrefix(DidYouMean(text, known), "; did you mean ")
	}, map[string]string{
		"naem": "name?", "snice": "since?", "TIME_ZONE": "timezone?", "timeout": "timeoutSeconds?",
		"sql": "queryText?", "query": "queryText?", "enabled": "paused?", "tz": "timezone?",
		"tags": "", "a": "", "cron": "", "": "",
	})
}
