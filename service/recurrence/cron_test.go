package recurrence

import (
	"strings"
	"testing"
	"time"
)

func TestCronSlots(t *testing.T) {
	tests := []struct{ name, expression, after, want string }{
		{"after is exclusive", "0 6 * * *", "2031-01-01T06:00:00Z", "2031-01-02T06:00:00Z"},
		{"a moment before", "0 6 * * *", "2031-01-01T05:59:59.999999999Z", "2031-01-01T06:00:00Z"},
		{"a missing day is skipped", "0 7 31 * *", "2031-04-01T00:00:00Z", "2031-05-31T07:00:00Z 2031-07-31T07:00:00Z"},
		{"2100 is no leap year", "0 0 29 2 *", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"steps restart each hour", "*/45 * * * *", "2031-01-01T00:00:00Z", "2031-01-01T00:45:00Z 2031-01-01T01:00:00Z"},
		{"an oversized step leaves the start", "5/99999999999999999999 * * * *", "2031-01-01T00:05:00Z", "2031-01-01T01:05:00Z"},
		{"a step carries across a wrap", "0 22-3/2 * * *", "2031-01-01T12:00:00Z", "2031-01-01T22:00:00Z 2031-01-02T00:00:00Z 2031-01-02T02:00:00Z 2031-01-02T22:00:00Z"},
		{"days wrap at 31", "0 0 30-2/2 * *", "2031-04-02T00:00:00Z", "2031-04-30T00:00:00Z 2031-05-01T00:00:00Z"},
		{"Unix ORs the days", "0 0 13 * FRI", "2031-01-09T00:00:00Z", "2031-01-10T00:00:00Z 2031-01-13T00:00:00Z"},
		{"Unix ANDs after a star", "0 0 */2 * FRI", "2031-01-04T00:00:00Z", "2031-01-17T00:00:00Z"},
		{"OR saves an impossible date", "0 0 30 2 MON", "2031-01-01T00:00:00Z", "2031-02-03T00:00:00Z"},
		{"Spring ANDs the days", "0 0 0 13 * FRI", "2031-01-01T00:00:00Z", "2031-06-13T00:00:00Z"},
		{"last day", "0 0 L * *", "2032-02-01T00:00:00Z", "2032-02-29T00:00:00Z 2032-03-31T00:00:00Z"},
		{"before the last day", "0 0 L-30 * *", "2031-01-02T00:00:00Z", "2031-03-01T00:00:00Z"},
		{"last weekday", "0 0 LW * *", "2031-05-01T00:00:00Z", "2031-05-30T00:00:00Z"},
		{"W stays in the month", "0 0 1W,31W * *", "2031-02-01T00:00:00Z", "2031-02-03T00:00:00Z 2031-03-03T00:00:00Z 2031-03-31T00:00:00Z"},
		{"31W on a Sunday", "0 0 31W * *", "2031-08-01T00:00:00Z", "2031-08-29T00:00:00Z 2031-10-31T00:00:00Z"},
		{"fifth and last", "0 0 * * MON#5,5L", "2031-03-01T00:00:00Z", "2031-03-28T00:00:00Z 2031-03-31T00:00:00Z 2031-04-25T00:00:00Z"},
		{"years end", "0 0 0 1 1 ? 2031,2033", "2020-01-01T00:00:00Z", "2031-01-01T00:00:00Z 2033-01-01T00:00:00Z end"},
		{"time ends", "* * * * * *", "9999-12-31T23:59:58Z", "9999-12-31T23:59:59Z end"},
		{"time begins", "0 6 * * *", "0001-01-01T00:00:00Z", "0001-01-01T06:00:00Z"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			wantSlots(t, mustCron(t, test.expression, "", "UTC"), test.after, test.want)
		})
	}
}

func TestCronAcrossClockChanges(t *testing.T) {
	const newYork = "America/New_York"
	tests := []struct{ name, expression, zone, after, want string }{
		{"a skipped time fires when the gap ends", "30 2 * * *", newYork, "2031-03-09T00:00:00Z", "2031-03-09T07:00:00Z 2031-03-10T06:30:00Z"},
		{"skipped times merge with the next slot", "0,30 2,3 * * *", newYork, "2031-03-09T00:00:00Z", "2031-03-09T07:00:00Z 2031-03-09T07:30:00Z 2031-03-10T06:00:00Z"},
		{"a repeated time fires once", "30 1 * * *", newYork, "2031-11-02T00:00:00Z", "2031-11-02T05:30:00Z 2031-11-03T06:30:00Z"},
		{"even from inside the repeat", "30 1 * * *", newYork, "2031-11-02T06:10:00Z", "2031-11-03T06:30:00Z"},
		{"hourly fires in both copies", "30 0-23 * * *", newYork, "2031-11-02T05:00:00Z", "2031-11-02T05:30:00Z 2031-11-02T06:30:00Z 2031-11-02T07:30:00Z"},
		{"hourly adds nothing for a gap", "30 * * * *", newYork, "2031-03-09T06:00:00Z", "2031-03-09T06:30:00Z 2031-03-09T07:30:00Z"},
		{"a half-hour gap", "15 2 * * *", "Australia/Lord_Howe", "2031-10-04T00:00:00Z", "2031-10-04T15:30:00Z 2031-10-05T15:15:00Z"},
		{"a skipped midnight", "@daily", "America/Havana", "2031-03-08T12:00:00Z", "2031-03-09T05:00:00Z 2031-03-10T04:00:00Z"},
		{"the very last slot repeats", "0 30 * 5 4 ? 2031", "America/Santiago", "2031-04-06T02:00:00Z", "2031-04-06T02:30:00Z 2031-04-06T03:30:00Z end"},
		{"a skipped day", "0 9 * * *", "Pacific/Apia", "2011-12-29T20:00:00Z", "2011-12-30T10:00:00Z 2011-12-30T19:00:00Z"},
		{"the end of a leap year", "0 12 * * *", newYork, "2040-12-30T18:00:00Z", "2040-12-31T17:00:00Z 2041-01-01T17:00:00Z"},
		{"hourly at the end of a leap year", "0 * * * *", newYork, "2040-12-31T22:30:00Z", "2040-12-31T23:00:00Z 2041-01-01T00:00:00Z"},
		{"hourly in a distant summer", "0 0 * 1 7 ? 9000", newYork, "2031-01-01T00:00:00Z", "9000-07-01T04:00:00Z"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			wantSlots(t, mustCron(t, test.expression, "", test.zone), test.after, test.want)
		})
	}
}

func TestDialects(t *testing.T) {
	tests := []struct {
		expression  string
		given, want Dialect
		days        string
	}{
		{"0 9 * * 2", "", Unix, "on Tuesday"},
		{"0 9 * * */2", "", Unix, "on Tuesday, Thursday, Saturday and Sunday"},
		{"@Weekly", "", Unix, "on Sunday"},
		{"@weekly", Quartz, Quartz, "on Sunday"},
		{"0 0 9 * * 2", "", Spring, "on Tuesday"},
		{"0 0 9 * * */2", "", Spring, "on Sunday, Monday, Wednesday and Friday"},
		{"0 0 9 * * 7-2", "", Spring, "on Sunday through Tuesday"},
		{"0 0 9 ? * MON-FRI", "", Spring, "on Monday through Friday"},
		{"0 0 9 ? * 0", "", Spring, "on Sunday"},
		{"0 0 9 ? * 1-7", "", Spring, "every day"},
		{"0 0 9 ? * 2-6", Spring, Spring, "on Tuesday through Saturday"},
		{"0 0 9 ? * 2-6", Quartz, Quartz, "on Monday through Friday"},
		{"0 0 9 ? * 2 *", "", Quartz, "on Monday"},
		{"0 0 9 ? * L *", "", Quartz, "on Saturday"},
		{"0 0 9 ? * 6L *", "", Quartz, "on the last Friday of every month"},
	}
	for _, test := range tests {
		cron := mustCron(t, test.expression, test.given, "UTC")
		if cron.Dialect() != test.want || cron.describeDays() != test.days {
			t.Errorf("%q: got %s %s, want %s %s", test.expression, cron.Dialect(), cron.describeDays(), test.want, test.days)
		}
	}
}

func TestSpellingsOfOneExpression(t *testing.T) {
	want := mustCron(t, "0 9 * 4,7 1-5", "", "UTC").Describe()
	for _, expression := range []string{
		"00 09 ? 04,07 1-5",
		"\uFEFF 0\t9  * apr,Jul mon-FRI\r\n",
		"0\u00a09 * April,July Monday-Friday",
		"0 9 * 4-7/3 MON,TUES,WED,THURS,FRI",
	} {
		if got := mustCron(t, expression, "", "UTC").Describe(); got != want {
			t.Errorf("%q: got %q, want %q", expression, got, want)
		}
	}
}

func TestCronRefusals(t *testing.T) {
	tests := []struct {
		expression string
		dialect    Dialect
		want       string
	}{
		{" ", "", "is empty"},
		{"* * * *", "", "has 4 fields, but needs 5 for UNIX"},
		{"* * * * *", Quartz, "has 5 fields, but needs 6 or 7 for QUARTZ"},
		{"* * * * * * *", Spring, "has 7 fields, but needs 6 for SPRING"},
		{"* * * * *", "AWS", "use UNIX, SPRING or QUARTZ"},
		{"@reboot", "", "use @hourly"},
		{"CRON_TZ=UTC 0 9 * * *", "", "put the zone in timezone"},
		{"0 9 * * MON, FRI", "", "without spaces"},
		{"1,,2 * * * *", "", `minute "1,,2": a list item is empty`},
		{"0 24 * * *", "", `hour "24": 24 is out of range; use 0-23`},
		{"0 -1 * * *", "", `hour "-1": a value is missing`},
		{"+5 * * * *", "", "is not a value of this field"},
		{"*/0 * * * *", "", `minute "*/0": the step`},
		{"*/ * * * *", "", "the step"},
		{"0 12 * * ? *", "", `month "?": ? is only for the two day fields`},
		{"0 0 * foo *", "", `month "foo": "FOO" is not a value of this field; use 1-12 or JAN-DEC`},
		{"0 0 L-31 * *", "", "up to 30"},
		{"0 0 32W * *", "", "32 is out of range"},
		{"0 0 * * 5#0", "", "from 1 to 5"},
		{"0 0 * * 5#6", "", "from 1 to 5"},
		{"0 0 * * 9L", "", "9 is out of range"},
		{"0 0 0 ? * 0", Quartz, "Sunday is 1"},
		{"0 0 0 1 * MON", Quartz, "put ? in one of them"},
		{"0 0 0 1 1 ? 2032-2030", "", "write 2030-2032"},
		{"0 0 30 2 *", "", "never fires: no date falls on the 30th of February"},
		{"0 0 0 1-7 * MON#2", "", "never fires"},
		{"0 0 0 29 2 ? 2029-2031", "", "never fires"},
		{"0 0 9 ? * 2-6", "", `SPRING reads it as "At 09:00 on Tuesday through Saturday (UTC)" and QUARTZ as "At 09:00 on Monday through Friday (UTC)"; set cronDialect`},
		{"0 0 9 ? * 6#2", "", "is ambiguous"},
		{strings.Repeat("1,", 500) + "1 * * * *", "", "limit of 1,000 characters"},
	}
	for _, test := range tests {
		_, err := ParseCron(test.expression, test.dialect, time.UTC)
		wantError(t, test.expression, err, test.want)
	}
}

func TestPastedCron(t *testing.T) {
	for _, expression := range []string{"“0 9–17 * * MON–FRI”", "'0 9-17 * * mon-fri'\r\n", "`0\u00a09-17\t* * MON-FRI\u200b`"} {
		if got, want := mustCron(t, expression, "", "UTC").Describe(), mustCron(t, "0 9-17 * * 1-5", "", "UTC").Describe(); got != want {
			t.Errorf("%q: got %s, want %s", expression, got, want)
		}
	}
}
