package recurrence

import (
	"strings"
	"testing"
)

func TestEveryListedZoneLoadsInAnyCase(t *testing.T) {
	for name := range strings.FieldsSeq(zoneNames) {
		if name == "EST" || name == "MST" {
			continue
		}
		zone := mustZone(t, name)
		if zone.String() != name || mustZone(t, strings.ToUpper(name)) != zone {
			t.Errorf("%s loads as %s, or is not cached", name, zone)
		}
	}
	if got := mustZone(t, " america/new york\r\n").String(); got != "America/New_York" {
		t.Errorf("got %s", got)
	}
}

func TestZoneRefusals(t *testing.T) {
	for name, want := range map[string]string{
		"":                       "is empty; use an IANA name",
		"Local":                  "the server's settings",
		"../zoneinfo/UTC":        "not an IANA time zone",
		"/etc/localtime":         "use an IANA name",
		"America/New_Yrok":       "did you mean America/New_York?",
		"berlin":                 "did you mean Europe/Berlin?",
		"Europe/Tokyo":           "did you mean Asia/Tokyo?",
		"Mars/Olympus_Mons":      "use an IANA name",
		"PST":                    "such as America/Los_Angeles",
		"EST":                    "such as America/New_York",
		"+02:00":                 "Etc/GMT-2 (the sign is reversed)",
		"UTC-5":                  "Etc/GMT+5",
		"+05:30":                 "is an offset",
		strings.Repeat("x", 1e6): "use an IANA name",
	} {
		_, err := LoadZone(name)
		wantError(t, name, err, want)
		if err != nil && len(err.Error()) > 300 {
			t.Errorf("%.80q: the message has %d bytes", name, len(err.Error()))
		}
	}
}
