package calendarfile

import (
	"fmt"
	"time"

	ics "github.com/arran4/golang-ical"

	"qsched/service/recurrence"
)

// maxZones bounds the time that is spent on looking names up.
const maxZones = 250

// zones resolves the names of a file's time zones.
type zones struct {
	// home names the calendar's own zone. Google writes single events in UTC, and shows them in this.
	home     string
	offsets  map[string]int
	resolved map[string]*time.Location
}

func newZones() zones {
	return zones{offsets: map[string]int{}, resolved: map[string]*time.Location{"": time.UTC}}
}

// declare notes one of the offsets that the file gives a zone, and keeps the greatest.
func (z zones) declare(name, offset string) {
	t, err := time.Parse("-0700", offset)
	if err != nil {
		return
	}
	_, seconds := t.Zone()
	if greatest, ok := z.offsets[name]; !ok || seconds > greatest {
		z.offsets[name] = seconds
	}
}

// find takes an IANA or a Windows name. Any other, such as Outlook's "Customized Time Zone", gets a fixed offset.
// That leaves the dates as they are written, and the greatest offset keeps a rule's last occurrence within its UNTIL.
func (z zones) find(name string) (*time.Location, error) {
	if zone, ok := z.resolved[name]; ok {
		return zone, nil
	}
	if len(z.resolved) > maxZones {
		return nil, fmt.Errorf("the file uses more than %d time zones; split it", maxZones)
	}
	zone := ics.WindowsTimezoneToIANA(name)
	if zone == nil {
		var err error
		if zone, err = recurrence.LoadZone(name); err != nil {
			zone = time.FixedZone(name, z.offsets[name])
		}
	}
	z.resolved[name] = zone
	return zone, nil
}
