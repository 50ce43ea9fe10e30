package recurrence

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestOnce(t *testing.T) {
	rule := Once(instant(t, "2031-01-01T09:00:00+01:00"), mustZone(t, "Europe/Berlin"))
	wantSlots(t, rule, "2020-01-01T00:00:00Z", "2031-01-01T08:00:00Z end")
}

func TestEvery(t *testing.T) {
	tests := []struct {
		name, first string
		interval    time.Duration
		after, want string
	}{
		{"the grid reaches back before first", "2031-01-01T00:00:00Z", 6 * time.Second, "2030-12-31T23:59:50Z", "2030-12-31T23:59:54Z 2031-01-01T00:00:00Z 2031-01-01T00:00:06Z"},
		{"the grid does not drift", "2031-01-01T00:00:00.05Z", 100 * time.Millisecond, "2031-06-01T00:00:00.1Z", "2031-06-01T00:00:00.15Z 2031-06-01T00:00:00.25Z"},
		{"all of time", "0001-01-01T00:00:00Z", time.Second, "9999-12-31T23:59:58Z", "9999-12-31T23:59:59Z end"},
		{"the longest interval", "9900-01-01T00:00:00Z", 1<<63 - 1, "9900-01-01T00:00:00Z", "end"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			wantSlots(t, Every(instant(t, test.first), test.interval), test.after, test.want)
		})
	}
}

func TestCalendarRules(t *testing.T) {
	tests := []struct {
		name               string
		rule               func(time.Time, *time.Location) Rule
		start, after, want string
	}{
		{"daily through a gap", Daily, "2031-03-08T02:30:00-05:00", "2031-03-07T00:00:00Z", "2031-03-07T07:30:00Z 2031-03-08T07:30:00Z 2031-03-09T07:00:00Z 2031-03-10T06:30:00Z"},
		{"daily through a repeat", Daily, "2031-01-01T01:30:00-05:00", "2031-11-02T00:00:00Z", "2031-11-02T05:30:00Z 2031-11-03T06:30:00Z"},
		{"daily from inside a repeat", Daily, "2031-01-01T01:30:00-05:00", "2031-11-02T06:10:00Z", "2031-11-03T06:30:00Z"},
		{"daily from a second occurrence", Daily, "2031-11-02T01:30:00-05:00", "2031-11-01T00:00:00Z", "2031-11-01T05:30:00Z 2031-11-02T06:30:00Z 2031-11-03T06:30:00Z"},
		{"daily keeps a fraction", Daily, "2031-01-01T09:00:00.25-05:00", "2031-01-05T14:00:00.1Z", "2031-01-05T14:00:00.25Z 2031-01-06T14:00:00.25Z"},
		{"daily ends", Daily, "2031-01-01T22:00:00-05:00", "9999-12-31T00:00:00Z", "9999-12-31T03:00:00Z end"},
		{"weekly keeps the local weekday", Weekly, "2031-03-01T22:00:00-05:00", "2031-03-02T03:00:00Z", "2031-03-09T03:00:00Z 2031-03-16T02:00:00Z"},
		{"weekly from later in the week", Weekly, "2031-01-06T09:00:00-05:00", "2031-12-31T00:00:00Z", "2032-01-05T14:00:00Z"},
		{"monthly returns to its day", Monthly, "2031-01-31T09:00:00-05:00", "2031-01-31T14:00:00Z", "2031-02-28T14:00:00Z 2031-03-31T13:00:00Z 2031-04-30T13:00:00Z"},
		{"monthly reaches back before its start", Monthly, "2031-03-31T09:00:00-04:00", "2031-01-01T00:00:00Z", "2031-01-31T14:00:00Z 2031-02-28T14:00:00Z 2031-03-31T13:00:00Z"},
		{"monthly into a leap year", Monthly, "2031-01-30T09:00:00-05:00", "2031-12-31T00:00:00Z", "2032-01-30T14:00:00Z 2032-02-29T14:00:00Z 2032-03-30T13:00:00Z"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			wantSlots(t, test.rule(instant(t, test.start), mustZone(t, "America/New_York")), test.after, test.want)
		})
	}
}

func TestLatestAgreesWithStepping(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		zone := mustZone(t, pick(random, awkwardZones))
		after := nearClockChange(random, zone)
		start := after.Add(time.Duration(random.NormFloat64() * float64(day)))
		cron, err := ParseCron(randomCron(random).expression, Unix, zone)
		if err != nil {
			continue
		}
		rule := pick(random, []Rule{
			cron, Once(start, zone), Daily(start, zone), Weekly(start, zone), Monthly(start, zone),
			Every(start, time.Duration(1+random.Int64N(1<<random.IntN(48)))),
		})
		stepped := slots(rule, after, 1+random.IntN(200))
		if len(stepped) == 0 {
			continue
		}
		through := stepped[len(stepped)-1].Add(-pick(random, []time.Duration{0, 1, time.Microsecond, time.Hour, 3 * day}))
		var want time.Time
		for _, slot := range stepped {
			if !slot.After(through) {
				want = slot
			}
		}
		if got, ok := Latest(rule, after, through); !got.Equal(want) || ok == want.IsZero() {
			t.Fatalf("%s in (%v, %v]: got %v, want %v", rule.Describe(), after, through, got, want)
		}
	}
}

type countedRule struct {
	Rule
	calls int
}

func (c *countedRule) Next(after time.Time) (time.Time, bool) {
	c.calls++
	return c.Rule.Next(after)
}

func TestLatestTakesFewSteps(t *testing.T) {
	start := instant(t, "2031-01-01T00:00:00Z")
	tests := []struct {
		rule          Rule
		through, want time.Time
		mostCalls     int
	}{
		{Daily(start, time.UTC), start.Add(day + time.Hour), start.Add(day), 2},
		{Daily(start, time.UTC), start.Add(2*day + time.Hour), start.Add(2 * day), 4},
		{Every(start, time.Microsecond), endOfTime.AddDate(1e6, 0, 0), endOfTime.Add(-time.Microsecond), 2 * 60},
	}
	for _, test := range tests {
		rule := &countedRule{Rule: test.rule}
		if got, _ := Latest(rule, start, test.through); !got.Equal(test.want) || rule.calls > test.mostCalls {
			t.Errorf("%s: got %v in %d calls, want %v in at most %d", rule.Describe(), got, rule.calls, test.want, test.mostCalls)
		}
	}
}
