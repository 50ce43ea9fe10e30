package calendarfile

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

const firstOfMarch = "DTSTART;VALUE=DATE:20270301|"

// calendarOf makes a file of events, whose lines are parted by bars.
func calendarOf(events ...string) string {
	body := "BEGIN:VEVENT|" + strings.Join(events, "|END:VEVENT|BEGIN:VEVENT|") + "|END:VEVENT"
	return strings.ReplaceAll("BEGIN:VCALENDAR|"+body+"|END:VCALENDAR|", "|", "\r\n")
}

func mustParse(t *testing.T, text string) []string {
	t.Helper()
	dates, err := ParseICalendar([]byte(text), now)
	if err != nil {
		t.Fatal(err)
	}
	return dates
}

var exports = map[string]string{
	"google":  "2027-03-01 2027-03-05 2027-03-20 2027-03-26 2027-12-24 2027-12-25 2027-12-26",
	"outlook": "2027-01-07 2027-01-21 2027-03-28 2027-05-01 2027-06-30 2027-07-30",
	"apple":   "2027-06-10 2027-06-11 2027-11-25 2028-11-23 2029-11-22",
}

func readExport(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".ics")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestExportsHoweverTheyAreSaved(t *testing.T) {
	for name, want := range exports {
		text := readExport(t, name)
		for form, saved := range map[string]string{
			"plain":            text,
			"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":               strings.ReplaceAll(text, "\n", "\r"),
			"lower case":       strings.ToLower(text),
			"no last newline":  strings.TrimSpace(text),
			"blank lines":      "\n" + strings.ReplaceAll(text, "\nEND", " \n\nEND") + "\n\n",
			"folded":           strings.ReplaceAll(text, "2027", "20\r\n\t27"),
			"joined to itself": text + text,
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				if got := strings.Join(mustParse(t, saved), " "); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			})
		}
	}
}

func TestDatesOfEvents(t *testing.T) {
	const weekly = "UID:a|" + firstOfMarch + "RRULE:FREQ=WEEKLY;COUNT=3"
	for _, c := range []struct{ name, file, want string }{
		{"no end", calendarOf(firstOfMarch), "03-01"},
		{"end on the start", calendarOf("DTSTART:2027-03-01|DTEND:2027-03-01"), "03-01"},
		{"days", calendarOf(firstOfMarch + "DURATION:P2D"), "03-01 03-02"},
		{"overnight", calendarOf("DTSTART:20270301T230000|DURATION:PT1H1S"), "03-01 03-02"},
		{"until midnight", calendarOf("DTSTART:20270301T230000|DTEND:20270302T000000"), "03-01"},
		{"a short day", calendarOf("DTSTART;TZID=Europe/Berlin:20270328T000000|DURATION:P1D"), "03-28"},
		{"24 hours on a short day", calendarOf("DTSTART;TZID=Europe/Berlin:20270328T000000|DURATION:PT24H"), "03-28 03-29"},
		{"midnights across a clock change", calendarOf("DTSTART;TZID=Europe/Berlin:20270321T000000|DTEND;TZID=Europe/Berlin:20270322T000000|RRULE:FREQ=WEEKLY;COUNT=2"), "03-21 03-28"},
		{"a day with no midnight", calendarOf("DTSTART;TZID=America/Havana:20270314T000000|DURATION:P1D"), "03-14"},
		{"a Windows zone", calendarOf("DTSTART;TZID=Pacific Standard Time:20270301T200000|RRULE:FREQ=DAILY;UNTIL=20270304T040000Z|EXDATE:20270303T040000Z"), "03-01 03-03"},
		{"an undeclared zone", calendarOf(`DTSTART;TZID="(UTC+01:00) Amsterdam, Berlin":20270301T003000`), "03-01"},
		{"UNTIL a date", calendarOf("DTSTART:20270301T200000|RRULE:FREQ=DAILY;UNTIL=20270302;"), "03-01 03-02"},
		{"UNTIL the end of a day in UTC", calendarOf(firstOfMarch + "RRULE:FREQ=DAILY;UNTIL=20270302T235959Z"), "03-01 03-02"},
		{"UNTIL the end of a day in New York", calendarOf(firstOfMarch + "RRULE:FREQ=DAILY;UNTIL=20270303T045959Z"), "03-01 03-02"},
		{"a start outside its rule counts", calendarOf(firstOfMarch + "RRULE:FREQ=WEEKLY;BYDAY=FR;COUNT=2"), "03-01 03-05"},
		{"a rule that never matches", calendarOf(firstOfMarch + "RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), "03-01"},
		{"extra dates", calendarOf(firstOfMarch + "DURATION:P2D|RDATE;VALUE=DATE:20270401,20270501|EXDATE:20270501"), "03-01 03-02 04-01 04-02"},
		{"periods", calendarOf("DTSTART:20270301T090000Z|RDATE;VALUE=PERIOD:20270401T230000Z/PT2H,20270501T230000Z/20270502T010000Z"), "03-01 04-01 04-02 05-01 05-02"},
		{"a long line", calendarOf(weekly + "|EXDATE:" + strings.Repeat("20270301,", 200) + "20270315"), "03-08"},
		{"an exclusion is the event's own", calendarOf(weekly+"|EXDATE:20270308", "DTSTART:20270308"), "03-01 03-08 03-15"},
		{"moved", calendarOf("UID:a|RECURRENCE-ID:20270301|DTSTART:20270302", weekly), "03-02 03-08 03-15"},
		{"one cancelled", calendarOf(weekly, "UID:a|RECURRENCE-ID:20270308|STATUS:CANCELLED"), "03-01 03-15"},
		{"all cancelled", calendarOf(weekly+"|STATUS:CANCELLED", "UID:a|RECURRENCE-ID:20270308|DTSTART:20270309"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := strings.ReplaceAll(strings.Join(mustParse(t, c.file), " "), "2027-", ""); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRulesAreFollowedForThirtyYears(t *testing.T) {
	for _, end := range []string{"", ";UNTIL=99991231", ";COUNT=5000"} {
		dates := mustParse(t, calendarOf("DTSTART:16040102|RRULE:FREQ=YEARLY"+end))
		if len(dates) != 454 || dates[453] != "2057-01-02" {
			t.Errorf("%q: got %d dates, up to %s", end, len(dates), dates[len(dates)-1])
		}
	}
}

func TestMovingARuleByCyclesKeepsItsDates(t *testing.T) {
	for _, text := range []string{
		"FREQ=YEARLY", "FREQ=YEARLY;BYWEEKNO=1,53;BYDAY=MO", "FREQ=YEARLY;BYYEARDAY=-1,60", "FREQ=YEARLY;BYDAY=53MO,-53FR",
		"FREQ=MONTHLY;BYDAY=5TU,-5SU", "FREQ=MONTHLY;BYMONTHDAY=13;BYDAY=FR", "FREQ=WEEKLY;INTERVAL=3;WKST=SU;BYDAY=SU,SA", "FREQ=DAILY;INTERVAL=11",
	} {
		unmoved, err := rrule.StrToRRule(text + ";DTSTART=18960229;UNTIL=20570102")
		if err != nil {
			t.Fatal(err)
		}
		want := []string{"1896-02-29"}
		for _, start := range unmoved.All() {
			want = append(want, start.Format(time.DateOnly))
		}
		if got := mustParse(t, calendarOf("DTSTART:18960229|RRULE:"+text)); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("%s: the dates differ", text)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	ruled := func(rule string) string { return calendarOf(firstOfMarch + "RRULE:" + rule) }
	var manyZones []string
	for i := range maxZones + 1 {
		manyZones = append(manyZones, fmt.Sprintf("DTSTART;TZID=%d:20270301T090000", i))
	}
	for _, c := range []struct{ file, want string }{
		{"", "has no events"},
		{"BEGIN:VCALENDAR\nBEGIN:VTODO\nDTSTART:20270301\nEND:VTODO\nEND:VCALENDAR", "has no events"},
		{"<!DOCTYPE html>", `"<!DOCTYPE html>" stands where BEGIN:VCALENDAR should`},
		{"BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20270301", `cut short, with no "END:VEVENT"`},
		{calendarOf(firstOfMarch + "BEGIN:VEVENT"), `event 1: "BEGIN:VEVENT" comes before "END:VEVENT"`},
		{calendarOf(strings.Repeat("BEGIN:X|", 100)), "give each BEGIN its END"},
		{calendarOf(firstOfMarch, "SUMMARY:Founders' Day"), `event 2 ("Founders' Day"): it has no start`},
		{calendarOf("UID:x|DTSTART:20270230"), `event 1 ("x"): DTSTART has "20270230", which is not a date`},
		{calendarOf(firstOfMarch + "RRULE FREQ=YEARLY"), `"RRULE FREQ=YEARLY" is malformed`},
		{calendarOf(firstOfMarch + "DTEND:20270228"), "ends before it starts"},
		{calendarOf(firstOfMarch + "DURATION:P1M"), "is not a duration"},
		{calendarOf(firstOfMarch + "DURATION:P999999999W"), "past 20000 dates"},
		{calendarOf("DTSTART:99991231|DURATION:P2D"), "outside the years"},
		{calendarOf("DTSTART:19500101|RRULE:FREQ=DAILY"), "past 20000 dates"},
		{calendarOf(firstOfMarch + "EXRULE:FREQ=DAILY"), "with EXDATE"},
		{calendarOf("UID:a|" + firstOfMarch + "RECURRENCE-ID;RANGE=THISANDFUTURE:20270301"), "has a RANGE"},
		{ruled("FREQ=SECONDLY"), "repeats within a day"},
		{ruled("FREQ=YEARLY;BYSECOND=1,2"), "repeats within a day"},
		{ruled("FREQ=MONTHLY;BYDAY=53MO"), "more than 5 times"},
		{ruled("FREQ=MONTHLY;BYDAY=MO,1TU"), "mixes weekdays"},
		{ruled("FREQ=YEARLY;BYEASTER=999"), "BYEASTER is not"},
		{ruled("FREQ=WEEKLY;INTERVAL=9223372036854775807"), "INTERVAL is over"},
		{ruled("FREQ=YEARLY;BYMONTH=13"), "between 1 and 12"},
		{ruled("FREQ=DAILY;BYSETPOS=2" + strings.Repeat(",2", 230)), "too intricate"},
		{ruled("RSCALE=HEBREW;FREQ=YEARLY"), "list the dates with RDATE"},
		{calendarOf(manyZones...), "time zones; split it"},
		{manyEvents("RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), "repeat too often"},
	} {
		if _, err := ParseICalendar([]byte(c.file), now); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.100q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func manyEvents(lines string) string {
	return calendarOf(slices.Repeat([]string{firstOfMarch + lines}, 2000)...)
}

func FuzzParseICalendar(f *testing.F) {
	for name := range exports {
		f.Add(readExport(f, name))
	}
	f.Add(calendarOf(firstOfMarch + "RRULE:FREQ=YEARLY;BYWEEKNO=-1,53;BYYEARDAY=366;BYDAY=-5SU;BYSETPOS=1|RDATE:20270401T230000Z/PT2H"))
	f.Fuzz(func(t *testing.T, text string) {
		dates, err := ParseICalendar([]byte(text), now)
		if err != nil && len(err.Error()) > 3000 || len(dates) > MaxDates || !slices.IsSorted(dates) {
			t.Fatalf("got %d dates, %v", len(dates), err)
		}
		for _, date := range dates {
			if again, err := ParseDate(date); again != date {
				t.Fatalf("%s is read back as %q, %v", date, again, err)
			}
		}
		// Saving it on Windows changes nothing.
		resaved := "\uFEFF" + strings.ReplaceAll(plainLines.Replace(text), "\n", "\r\n")
		if again, err := ParseICalendar([]byte(resaved), now); !slices.Equal(again, dates) {
			t.Fatalf("got %v, and with CRLF %v, %v", dates, again, err)
		}
	})
}

func BenchmarkParseICalendar(b *testing.B) {
	for name, text := range map[string]string{
		"single events":   manyEvents("DTEND;VALUE=DATE:20270302"),
		"yearly events":   manyEvents("RRULE:FREQ=YEARLY"),
		"daily events":    manyEvents("RRULE:FREQ=DAILY"),
		"never daily":     manyEvents("RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"),
		"never monthly":   manyEvents("RRULE:FREQ=MONTHLY;BYDAY=1MO;BYMONTHDAY=30"),
		"many positions":  calendarOf(slices.Repeat([]string{firstOfMarch + "RRULE:FREQ=DAILY;BYSETPOS=2" + strings.Repeat(",2", 60)}, 9)...),
		"many parameters": manyEvents("UID;A=" + strings.Repeat(",", 500) + ":a"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = ParseICalendar([]byte(text), now) // some are refused, which must be quick too
			}
		})
	}
}
