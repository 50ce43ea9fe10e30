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
			"2027-03-01 9:00 AM", "2027-03-01 2pm UTC", "1 Mar 2027 09:00:00", "Monday, March 1, 2027 at 9:00\u202fa.m.", "01-Mar-2027 09:00",
			"Mon, 01 Mar 2027 14:00:00 GMT", "“2027–03–01\u00a009:00”", "2027-03-01 10:00 −04:00",
		},
		"2027-03-01T05:00:00Z":        {"2027-03-01", "2027/03/01", "1 March 2027", "20270301", "2027-03-01 12:00 AM"},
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
		"":                              "is empty",
		"tomorrow":                      `write it as "2027-03-01 09:00"`,
		"2027-03-01 09:00 PST":          "may be a zone",
		"2027-03-01 09:00 Europe/Paris": "may be a zone",
		"2027-03-01 09:00 GMT+2":        "may be a zone",
		"2027-03-01 9":                  "is not a time",
		"1803891600":                    "is not a time",
		"2027-03-01 13:00 PM":           "hour out of range",
		"Tue 1 Mar 2027 09:00":          "is a Monday",
		"01/03/2027 09:00":              "is ambiguous",
		"25/12/2026":                    "has its year last",
		"09:00":                         "a date is needed too",
		"9 am":                          "a date is needed too",
		"1.3.27":                        "is ambiguous",
		"2027-02-30":                    "day out of range",
		"2027-13-01":                    "month out of range",
		"2027-03-01 24:00":              "hour out of range",
		"2027-03-01 09:00+99:00":        "out of range",
		"2027-03-01T09:00:00 02:00":     "write + as %2B",
		"2031-03-09 02:30":              `does not exist in America/New_York, where the clocks go forward past it; use "2031-03-09 03:00"`,
		"9999-12-31 23:00":              "years 1 to 9999",
		"0001-01-01T00:00:00+01:00":     "years 1 to 9999",
		strings.Repeat("9", 1000):       "too long",
	} {
		_, err := ParseTime(text, mustZone(t, "America/New_York"))
		wantError(t, text, err, want)
	}
}

// FuzzParseTime checks that a time which is read has the digits that were typed, and is read the same once it is spelt out.
func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"2031-11-02 01:30", "2027-03-01T16:00:00.25+02:00", "Mon, 1st of March 2027 at 9 p.m. UTC", "2031/9/7", "9999-12-31"} {
		f.Add(seed, uint8(5))
	}
	f.Fuzz(func(t *testing.T, text string, place uint8) {
		zone := mustZone(t, awkwardZones[int(place)%len(awkwardZones)])
		got, err := ParseTime(text, zone)
		end, endErr := ParseEnd(text, zone)
		if (err == nil) != (endErr == nil) {
			t.Fatalf("%q: as a start %v, and as an end %v", text, err, endErr)
		}
		if err != nil {
			return
		}
		if end.Before(got) || end.Sub(got) >= 2*day {
			t.Errorf("%q in %s starts at %v and ends at %v", text, zone, got, end)
		}
		for _, instant := range []time.Time{got, end} {
			if again, err := ParseTime(instant.Format(time.RFC3339Nano), zone); !again.Equal(instant) {
				t.Errorf("%q gave %v, which is read back as %v, %v", text, instant, again, err)
			}
		}
		if strict, err := time.Parse(time.RFC3339, text); err == nil && !strict.Truncate(time.Microsecond).Equal(got) {
			t.Errorf("%q: got %v, and RFC 3339 says %v", text, got, strict)
		}
		if local, err := time.Parse(time.DateTime, text); err == nil && got.In(zone).Format(time.DateTime) != local.Format(time.DateTime) {
			t.Errorf("%q: the clocks of %s show %v", text, zone, got.In(zone))
		}
	})
}
