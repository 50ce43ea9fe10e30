package recurrence

import (
	"testing"
	"time"
)

func TestDescribeCron(t *testing.T) {
	for expression, want := range map[string]string{
		"0 6 * * *":                   "At 06:00 every day",
		"0 6,12,18 * * *":             "At 06:00, 12:00 and 18:00 every day",
		"0,30 0 6 * * *":              "At 06:00:00 and 06:00:30 every day",
		"* * * * *":                   "Every minute",
		"*/15 * * * *":                "Every 15 minutes",
		"*/7 * * * *":                 "At every 7th minute from 0 through 56 of every hour",
		"*/45 * * * *":                "At minutes 0 and 45 of every hour",
		"5/15 * * * *":                "At minutes 5, 20, 35 and 50 of every hour",
		"*/90 * * * *":                "Every hour, on the hour",
		"30 * * * *":                  "At minute 30 of every hour",
		"30 9-17 * * *":               "Every hour from 09:30 through 17:30 every day",
		"0 */2 * * *":                 "Every 2 hours from 00:00 through 22:00 every day",
		"0 1,3,6-11 * * *":            "At minute 0 of hours 1, 3 and 6 through 11 every day",
		"*/15 9-17 * * 1-5":           "Every 15 minutes from 09:00 through 17:45 on Monday through Friday",
		"*/10 22-2 * * *":             "Every 10 minutes from 00:00 through 02:50 and from 22:00 through 23:50 every day",
		"*/10 1,5,6,9 * * *":          "Every 10 minutes during hours 1, 5, 6 and 9 every day",
		"* * * * * *":                 "Every second",
		"*/10 * 9 * * *":              "Every 10 seconds from 09:00:00 through 09:59:50 every day",
		"*/10 0-4 * * * *":            "Every 10 seconds during minutes 0 through 4 of every hour",
		"30 */5 * * * *":              "At second 30 of every 5th minute",
		"30 15 * * * *":               "At second 30 of minute 15 of every hour",
		"@yearly":                     "At 00:00 on the 1st of January",
		"0 0 * 6-8 *":                 "At 00:00 every day in June through August",
		"0 0 1-7,22 * *":              "At 00:00 on the 1st through the 7th and the 22nd of every month",
		"0 0 */2 * *":                 "At 00:00 on every 2nd day from the 1st through the 31st of every month",
		"0 0 L */3 *":                 "At 00:00 on the last day of January, April, July and October",
		"0 0 L-2 * *":                 "At 00:00 on the 3rd-to-last day of every month",
		"0 0 15W,LW * *":              "At 00:00 on the weekday nearest the 15th and the last weekday of every month",
		"0 0 L-1W * *":                "At 00:00 on the weekday nearest the 2nd-to-last day of every month",
		"0 0 * * 6,0":                 "At 00:00 on Saturday and Sunday",
		"0 0 * 11 THU#4":              "At 00:00 on the fourth Thursday of November",
		"0 0 * * MON,FRIL":            "At 00:00 on Monday and the last Friday of every month",
		"0 0 1 1 MON":                 "At 00:00 on the 1st of January and also on Monday in January",
		"0 0 1-31 * MON":              "At 00:00 every day",
		"0 0 0 13 * MON,FRI":          "At 00:00 on the 13th of every month when that falls on Monday or Friday",
		"0 0 0 1 1 ? 2030,2032-2034":  "At 00:00 on the 1st of January in 2030 and 2032 through 2034",
		"0 0 0 1 1 ? 2030-2037/2":     "At 00:00 on the 1st of January in every 2nd year from 2030 through 2036",
		"0 0/30 * ? * SUN-THU 2030/4": "Every 30 minutes on Sunday through Thursday in every 4th year from 2030",
	} {
		if got := mustCron(t, expression, "", "UTC").Describe(); got != want+" (UTC)" {
			t.Errorf("%q:\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestDescribeOtherRules(t *testing.T) {
	zone, start := mustZone(t, "America/New_York"), instant(t, "2031-01-31T11:00:00Z")
	for want, rule := range map[string]Rule{
		"Once, on 31 January 2031 at 06:00 (America/New_York)":                                       Once(start, zone),
		"At 06:00 every day (America/New_York)":                                                      Daily(start, zone),
		"At 06:00:30 every Friday (America/New_York)":                                                Weekly(start.Add(30*time.Second), zone),
		"At 06:00 on the 1st of every month (America/New_York)":                                      Monthly(start.Add(day), zone),
		"At 06:00 on the 31st of every month, or the last day of a shorter month (America/New_York)": Monthly(start, zone),
		"Every hour, starting on 31 January 2031 at 11:00 (UTC)":                                     Every(start, time.Hour),
		"Every 0.25 seconds, starting on 31 January 2031 at 11:00 (UTC)":                             Every(start, 250*time.Millisecond),
		"Every 1 day, 2 hours and 3 seconds, starting on 31 January 2031 at 11:00 (UTC)":             Every(start, 26*time.Hour+3*time.Second),
	} {
		if got := rule.Describe(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
