package recurrence

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"github.com/agnivade/levenshtein"

	"qsched/service/input/pasted"
)

//go:generate go run zones_generate.go $GOROOT/lib/time/zoneinfo.zip
//go:embed zones.txt
var zoneNames string

// zoneLoaders holds each zone under its proper spelling and in lower case. A zone is read once, when first used.
var zoneLoaders = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	loaders := make(map[string]func() (*time.Location, error))
	for name := range strings.FieldsSeq(zoneNames) {
		if folded := foldZoneName(name); abbreviations[folded] == "" {
			load := sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
			loaders[name], loaders[folded] = load, load
		}
	}
	return loaders
})

// abbreviations are refused in favour of the zone that people most often mean. That goes for EST and MST
// too: IANA has them, but without daylight saving, so a schedule would be an hour out all summer.
var abbreviations = map[string]string{
	"et": "America/New_York", "est": "America/New_York", "edt": "America/New_York",
	"ct": "America/Chicago", "cst": "America/Chicago", "cdt": "America/Chicago",
	"mt": "America/Denver", "mst": "America/Denver", "mdt": "America/Denver",
	"pt": "America/Los_Angeles", "pst": "America/Los_Angeles", "pdt": "America/Los_Angeles",
	"akst": "America/Anchorage", "akdt": "America/Anchorage", "brt": "America/Sao_Paulo",
	"bst": "Europe/London", "cest": "Europe/Berlin", "eest": "Europe/Athens", "msk": "Europe/Moscow",
	"sast": "Africa/Johannesburg", "ist": "Asia/Kolkata", "sgt": "Asia/Singapore", "hkt": "Asia/Hong_Kong",
	"jst": "Asia/Tokyo", "kst": "Asia/Seoul", "aest": "Australia/Sydney", "aedt": "Australia/Sydney",
	"nzst": "Pacific/Auckland", "nzdt": "Pacific/Auckland", "z": "UTC",
}

var offsetPattern = regexp.MustCompile(`^(?:utc|gmt)?_?([+-])(\d\d?)(?::?(\d\d))?$`)

const zoneAdvice = "use an IANA name such as Europe/Berlin, America/New_York or UTC"

// LoadZone returns the IANA zone with a name, given in any letter case. Its String is the proper spelling.
func LoadZone(name string) (*time.Location, error) {
	if load, ok := zoneLoaders()[name]; ok {
		return load()
	}
	folded := foldZoneName(name)
	if load, ok := zoneLoaders()[folded]; ok {
		return load()
	}
	return nil, unknownZone(name, folded)
}

func foldZoneName(name string) string {
	return strings.ReplaceAll(strings.ToLower(pasted.Value(name)), " ", "_")
}

func unknownZone(name, folded string) error {
	if folded == "" {
		return errors.New("is empty; " + zoneAdvice)
	}
	if folded == "local" {
		return fmt.Errorf("%.64q would depend on the server's settings; %s", name, zoneAdvice)
	}
	if meant, ok := abbreviations[folded]; ok {
		return fmt.Errorf("%.64q is an abbreviation, which does not say where or when the clocks change; use an IANA name such as %s", name, meant)
	}
	if offset := offsetPattern.FindStringSubmatch(folded); offset != nil {
		return fmt.Errorf("%.64q is an offset, which does not follow daylight saving; %s%s", name, zoneAdvice, fixedZoneAdvice(offset[1], offset[2], offset[3]))
	}
	if nearest := nearestZone(folded); nearest != "" {
		return fmt.Errorf("%.64q is not an IANA time zone; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("%.64q is not a time zone; %s", name, zoneAdvice)
}

// fixedZoneAdvice names the zone that keeps an offset all year, if there is one.
func fixedZoneAdvice(sign, hours, minutes string) string {
	name := fmt.Sprintf("Etc/GMT%s%d", map[string]string{"+": "-", "-": "+"}[sign], number(hours))
	if number(minutes) > 0 || number(hours) == 0 || zoneLoaders()[name] == nil {
		return ""
	}
	return ", or " + name + " (the sign is reversed) for that offset all year"
}

// nearestZone returns the zone whose name or city is closest to a folded name, or "" if none is close.
func nearestZone(folded string) string {
	if len(folded) > 64 {
		return ""
	}
	city := path.Base(folded)
	nearest, least := "", len(city)/3+1
	for name := range strings.FieldsSeq(zoneNames) {
		candidate := foldZoneName(name)
		distance := min(levenshtein.ComputeDistance(folded, candidate), levenshtein.ComputeDistance(city, path.Base(candidate)))
		if distance < least && abbreviations[candidate] == "" {
			nearest, least = name, distance
		}
	}
	return nearest
}
