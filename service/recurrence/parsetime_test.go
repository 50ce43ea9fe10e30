package recurrence

import (
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	zone := mustZone(t, "America/New_York")
	for want, spellings := range map[string][]string{
		"2027-03-01T14:00:00Z": {
			"2027-03-01T14:00:00Z", "2027-03-01t14:00:00z", "2027-03-01 14:00 UTC", "2027-03-01 14:00:00 +0000 UTC",
			"2027-03-01T16:00:00+02:00", "2027-03-01 16:00+0200", "2027-03-01 16:00:00+02", "2027-03-01T10:30-03:30",
			"2027-03-01 09:00", "2027-03-01T09:00:00", "2027/3/1 9:00", "\uFEFF 2027-03-01  09:00\r\n",
		},
		"2027-03-01T05:00:00Z":        {"2027-03-01", "2027/03/01"},
		"2027-03-01T00:00:00Z":        {"2027-03-01 utc"},
		"2027-03-01T14:00:00.123456Z": {"2027-03-01T14:00:00.1234569999Z", "2027-03-01 09:00:00,123456"},
		"2031-11-02T05:30:00Z":        {"2031-11-02 01:30"},
		"2031-11-02T06:30:00Z":        {"2031-11-02 01:30-05:00"},
	} {
		for _, text := range spellings {
			got, err := ParseTime(text, zone)
			if err != nil || got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestDateAloneIsTheStartOfItsDay(t *testing.T) {
	got, err := ParseTime("2031-03-09", mustZone(t, "America/Havana"))
	if want := instant(t, "2031-03-09T05:00:00Z"); err != nil || !got.Equal(want) {
		t.Errorf("a day without a midnight: got %v, %v; want %v", got, err, want)
	}
	_, err = ParseTime("2011-12-30", mustZone(t, "Pacific/Apia"))
	wantError(t, "a skipped day", err, "does not exist in Pacific/Apia")
}

func TestTimeRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "is empty",
		"tomorrow":                  `write it as "2027-03-01 09:00"`,
		"2027-03-01 09:00 PST":      "is not a time",
		"01/03/2027 09:00":          "is ambiguous",
		"25/12/2026":                "has its year last",
		"09:00":                     "a date is needed too",
		"9 am":                      "a date is needed too",
		"1.3.27":                    "put the year first",
		"2027-02-30":                "day out of range",
		"2027-13-01":                "month out of range",
		"2027-03-01 24:00":          "hour out of range",
		"2027-03-01 09:00+99:00":    "out of range",
		"2027-03-01T09:00:00 02:00": "write + as %2B",
		"2031-03-09 02:30":          `does not exist in America/New_York, where the clocks go forward past it; use "2031-03-09 03:00"`,
		"9999-12-31 23:00":          "years 1 to 9999",
		"0000-06-01T00:00:00Z":      "years 1 to 9999",
		strings.Repeat("9", 1000):   "too long",
	} {
		_, err := ParseTime(text, mustZone(t, "America/New_York"))
		wantError(t, text, err, want)
	}
}
