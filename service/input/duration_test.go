package input

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"qsched/scripts/testenv/property"
)

func TestParseDuration(t *testing.T) {
	for want, spellings := range map[time.Duration][]string{
		0:                 {"0", "0s"},
		24 * time.Hour:    {"1d", "1D", "1 day", "24h0m0s", "24 Hours", "\"1d\"\r\n", "1\u00a0day"},
		90 * time.Minute:  {"1.5h", "1h30m", "1 hr, 30 mins", "5400 seconds"},
		14 * day:          {"2w", "2 weeks"},
		261 * time.Second: {"4.35m"},
		time.Second / 2:   {".5s", "500ms"},
	} {
		for _, text := range spellings {
			if got, err := ParseDuration(text, 14*day); got != want || err != nil {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for want, texts := range map[string][]string{
		"is not a duration": {"", "15", "-1h", "1,5h", "1h30", "1:30", "1 month", "1mo", "PT15M"},
		"the most is 14d":   {"14d 1ms", strings.Repeat("9", 400) + "s"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text, 14*day); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestDurationsAreReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(0, LongestDuration.Milliseconds()).Draw(t, "ms")) * time.Millisecond
		if got, err := ParseDuration(FormatDuration(want), LongestDuration); got != want {
			t.Fatalf("%s: got %v, %v", FormatDuration(want), got, err)
		}
	})
}
