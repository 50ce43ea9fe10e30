package calendarfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	ics "github.com/arran4/golang-ical"
)

const (
	// maxParsedBytes is how much of a line may hold parameters. The library's cost is the square of their length.
	maxParsedBytes = 512
	maxNesting     = 8
	exportAdvice   = "export the calendar again as an .ics file"
)

// plainLines drops byte-order marks, of which joined files have several, and ends each line alike.
var plainLines = strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n")

// property is a content line, with its name in capitals.
type property struct {
	name, value string
	// zone is the TZID parameter. onwards is RANGE=THISANDFUTURE.
	zone    string
	onwards bool
}

// event holds the lines of a VEVENT that bear on its dates.
type event struct {
	number     int
	properties []property
}

// get returns the first property with a name, or else the zero one.
func (e event) get(name string) property {
	for _, p := range e.properties {
		if p.name == name {
			return p
		}
	}
	return property{}
}

func (e event) isCancelled() bool  { return strings.EqualFold(e.get("STATUS").value, "CANCELLED") }
func (e event) isOccurrence() bool { return e.get("RECURRENCE-ID").value != "" }

func (e event) blame(err error) error {
	if title := cmp.Or(e.get("SUMMARY").value, e.get("UID").value); title != "" {
		return fmt.Errorf("event %d (%.60q): %w", e.number, title, err)
	}
	return fmt.Errorf("event %d: %w", e.number, err)
}

// file is what an iCalendar file says of dates.
type file struct {
	events []event
	zones  zones

	// open lists the components around the line that is being read, and zoneName is the last VTIMEZONE's.
	open     []string
	zoneName string
}

// readFile goes line by line. The library's own tree of components wants names in capitals,
// and refuses a file for a flaw in a line that says nothing of dates.
func readFile(data []byte) (*file, error) {
	f := &file{zones: newZones()}
	stream := ics.NewCalendarStream(strings.NewReader(plainLines.Replace(string(data))))
	// The only error that bytes in memory can give is their end, which is followed by no line.
	for line, _, _ := stream.ReadLine(); line != nil; line, _, _ = stream.ReadLine() {
		if err := f.readLine(strings.TrimSpace(string(*line))); err != nil {
			if len(f.open) > 1 && f.open[1] == "VEVENT" {
				err = f.events[len(f.events)-1].blame(err)
			}
			return nil, err
		}
	}
	if len(f.open) > 0 {
		return nil, fmt.Errorf("the file is cut short, with no %.60q; %s", "END:"+f.open[len(f.open)-1], exportAdvice)
	}
	if len(f.events) == 0 {
		return nil, errors.New("the file has no events (BEGIN:VEVENT); export a calendar that has some")
	}
	return f, nil
}

func (f *file) readLine(line string) error {
	if len(f.open) == 0 && line != "" && !strings.EqualFold(line, "BEGIN:VCALENDAR") {
		return fmt.Errorf("the line %.40q stands where BEGIN:VCALENDAR should; %s, in UTF-8, or give a plain list in dates", line, exportAdvice)
	}
	name := strings.ToUpper(line[:max(0, strings.IndexAny(line, ":;= \t"))])
	keep := f.keeperOf(name)
	if keep == nil {
		return nil
	}
	head := line[:min(len(line), maxParsedBytes)]
	parsed, err := ics.ParseProperty(ics.ContentLine(head))
	if err != nil || parsed == nil {
		return fmt.Errorf("the line %.60q is malformed; write it as NAME:value or NAME;PARAMETER=setting:value", line)
	}
	p := property{name: name, value: strings.TrimSpace(parsed.Value + line[len(head):])}
	for parameter, values := range parsed.ICalParameters {
		switch strings.ToUpper(parameter) {
		case "TZID":
			p.zone = strings.Join(values, ",")
		case "RANGE":
			p.onwards = true
		}
	}
	return keep(p)
}

// keeperOf returns the method that takes a property, or nil if it says nothing of dates.
func (f *file) keeperOf(name string) func(property) error {
	switch name {
	case "BEGIN":
		return f.begin
	case "END":
		return f.end
	case "X-WR-TIMEZONE", "TZID", "TZOFFSETTO":
		return f.describeZone
	case "UID", "SUMMARY", "STATUS", "DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXRULE", "EXDATE", "RECURRENCE-ID", outlookAllDay:
		return f.describeEvent
	default:
		return nil
	}
}

func (f *file) begin(p property) error {
	component := strings.ToUpper(p.value)
	if len(f.open) == maxNesting || component == "VEVENT" && len(f.open) != 1 {
		return f.misplaced(p)
	}
	if f.open = append(f.open, component); component == "VEVENT" {
		f.events = append(f.events, event{number: len(f.events) + 1})
	}
	return nil
}

func (f *file) end(p property) error {
	if strings.ToUpper(p.value) != f.open[len(f.open)-1] {
		return f.misplaced(p)
	}
	f.open = f.open[:len(f.open)-1]
	return nil
}

func (f *file) misplaced(p property) error {
	return fmt.Errorf("%.60q comes before %.60q; give each BEGIN its END, or %s", p.name+":"+p.value, "END:"+f.open[len(f.open)-1], exportAdvice)
}

func (f *file) describeEvent(p property) error {
	if f.open[len(f.open)-1] == "VEVENT" && p.value != "" {
		e := &f.events[len(f.events)-1]
		e.properties = append(e.properties, p)
	}
	return nil
}

func (f *file) describeZone(p property) error {
	switch p.name {
	case "X-WR-TIMEZONE":
		f.zones.home = p.value
	case "TZID":
		f.zoneName = p.value
	default:
		f.zones.declare(f.zoneName, p.value)
	}
	return nil
}
