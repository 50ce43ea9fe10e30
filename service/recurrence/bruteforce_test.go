package recurrence

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// awkwardZones change at midnight, by half an hour, by two hours, by a whole day, for Ramadan, or not at all.
var awkwardZones = []string{
	"UTC", "Asia/Kathmandu", "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Santiago",
	"America/Havana", "Africa/Cairo", "Africa/Casablanca", "Antarctica/Troll", "Pacific/Apia", "America/Nuuk", "America/St_Johns",
}

// TestCronAgreesWithBruteForce compares Next with a clock that is watched minute by minute.
func TestCronAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compared := 0
	for range 3000 {
		compared += compareWithBruteForce(t, random)
	}
	if compared < 100_000 {
		t.Errorf("only %d slots were compared", compared)
	}
}

// compareWithBruteForce tries one expression in one zone, and returns the number of slots that it compared.
func compareWithBruteForce(t *testing.T, random *rand.Rand) int {
	zone, model := mustZone(t, pick(random, awkwardZones)), randomCron(random)
	after := nearClockChange(random, zone)
	through := after.Add(3 * day)
	if random.IntN(20) == 0 {
		through = after.Add(40 * day)
	}
	want := model.watch(zone, after, through)
	cron, err := ParseCron(model.expression, Unix, zone)
	if err != nil {
		if len(want) > 0 || !strings.Contains(err.Error(), "never fires") {
			t.Fatalf("%q: %v", model.expression, err)
		}
		return 0
	}
	got := slices.DeleteFunc(slots(cron, after, len(want)+1), through.Before)
	if !slices.EqualFunc(got, want, time.Time.Equal) {
		t.Fatalf("%q in %s after %v:\n got %v\nwant %v", model.expression, zone, after, got, want)
	}
	return len(want)
}

func FuzzCronAgreesWithBruteForce(f *testing.F) {
	f.Add(uint64(3), uint64(4))
	f.Fuzz(func(t *testing.T, high, low uint64) { compareWithBruteForce(t, rand.New(rand.NewPCG(high, low))) })
}

// FuzzParseCron checks any text that is accepted: its slots rise, none is passed over, and it can be put in words.
func FuzzParseCron(f *testing.F) {
	for _, seed := range []string{"*/5 9-17 * * MON-FRI", "@daily", "0 0 22-2/2 L-2W,15W NOV-FEB ? 2028/3", "0 0 9 ? * 6#2,FRIL", "0 0 1,L * 7", "*/7 * * 29 2 ? 9996"} {
		f.Add(seed, uint32(1_930_000_000), uint8(5))
	}
	f.Fuzz(func(t *testing.T, expression string, unix uint32, place uint8) {
		zone := mustZone(t, awkwardZones[int(place)%len(awkwardZones)])
		for _, dialect := range append([]Dialect{""}, Dialects...) {
			cron, err := ParseCron(expression, dialect, zone)
			if err != nil {
				continue
			}
			if _, ok := cron.Next(time.Time{}); !ok && !cron.allowsYear(lastYear) {
				t.Errorf("%s was accepted, but never fires", cron.Describe())
			}
			if text := cron.Describe(); strings.Contains(text, "  ") || strings.Contains(text, "%!") {
				t.Errorf("%q has a phrase missing", text)
			}
			checkSlotsAfter(t, cron, time.Unix(int64(unix), 0))
		}
	})
}

func checkSlotsAfter(t *testing.T, rule Rule, start time.Time) {
	after := start
	for i, slot := range slots(rule, start, 5) {
		if !slot.After(after) {
			t.Fatalf("%s: the slot after %v is %v", rule.Describe(), after, slot)
		}
		for _, between := range []time.Time{after.Add(slot.Sub(after) / 2), slot.Add(-time.Microsecond)} {
			if same, _ := rule.Next(between); !same.Equal(slot) {
				t.Fatalf("%s: after %v comes %v, but after %v comes %v", rule.Describe(), after, slot, between, same)
			}
		}
		if latest, _ := Latest(rule, start, slot); !latest.Equal(slot) || Count(rule, start, slot) != int64(i+1) {
			t.Fatalf("%s: slot %d after %v is %v, but Latest gives %v and Count %d", rule.Describe(), i+1, start, slot, latest, Count(rule, start, slot))
		}
		after = slot
	}
}

// modelCron is an expression together with its meaning, which is built without the parser.
type modelCron struct {
	expression string
	matches    func(wall time.Time) bool
	hourly     bool
}

func (m modelCron) watch(zone *time.Location, after, through time.Time) []time.Time {
	var fired []time.Time
	var furthest time.Time
	for now := after.Truncate(time.Minute).Add(-26 * time.Hour); !now.After(through); now = now.Add(time.Minute) {
		_, offset := now.In(zone).Zone()
		wall := now.Add(time.Duration(offset) * time.Second)
		if furthest.IsZero() {
			furthest = wall
		}
		due := m.hourly && m.matches(wall)
		for !m.hourly && furthest.Before(wall) {
			furthest = furthest.Add(time.Minute)
			due = due || m.matches(furthest)
		}
		if due && now.After(after) {
			fired = append(fired, now)
		}
	}
	return fired
}

type modelField struct {
	text    string
	matches func(wall time.Time) bool
}

func randomCron(random *rand.Rand) modelCron {
	weekday := func(wall time.Time) int { return int(wall.Weekday()) }
	month := func(wall time.Time) int { return int(wall.Month()) }
	minutes := randomList(random, 10, func() modelField { return randomRange(random, 0, 59, time.Time.Minute) })
	hours := randomList(random, 25, func() modelField { return randomRange(random, 0, 23, time.Time.Hour) })
	months := randomList(random, 80, func() modelField { return randomRange(random, 1, 12, month) })
	dates := randomList(random, 60, func() modelField {
		return pick(random, []modelField{randomRange(random, 1, 31, time.Time.Day), randomSpecialDate(random)})
	})
	weekdays := randomList(random, 60, func() modelField {
		return pick(random, []modelField{randomRange(random, 0, 6, weekday), randomSpecialWeekday(random)})
	})

	model := modelCron{expression: strings.Join([]string{minutes.text, hours.text, dates.text, months.text, weekdays.text}, " "), hourly: true}
	for hour := range 24 {
		model.hourly = model.hourly && hours.matches(time.Date(2000, 1, 1, hour, 0, 0, 0, time.UTC))
	}
	model.matches = func(wall time.Time) bool {
		if !minutes.matches(wall) || !hours.matches(wall) || !months.matches(wall) {
			return false
		}
		if dates.text[0] == '*' || weekdays.text[0] == '*' {
			return dates.matches(wall) && weekdays.matches(wall)
		}
		return dates.matches(wall) || weekdays.matches(wall)
	}
	return model
}

func randomList(random *rand.Rand, percentStars int, item func() modelField) modelField {
	if random.IntN(100) < percentStars {
		return modelField{"*", func(time.Time) bool { return true }}
	}
	first := item()
	if random.IntN(2) == 0 {
		return first
	}
	rest := randomList(random, 0, item)
	return modelField{first.text + "," + rest.text, func(wall time.Time) bool { return first.matches(wall) || rest.matches(wall) }}
}

func randomRange(random *rand.Rand, low, high int, read func(time.Time) int) modelField {
	from, to, step := low+random.IntN(high-low+1), low+random.IntN(high-low+1), 1+random.IntN(8)
	text := fmt.Sprintf("%d-%d/%d", from, to, step)
	switch random.IntN(4) {
	case 0:
		text, to = fmt.Sprint(from), from
	case 1:
		text, step = fmt.Sprintf("%d-%d", from, to), 1
	case 2:
		text, from, to = fmt.Sprintf("*/%d", step), low, high
	}
	var values [60]bool
	for n, walked := from, 0; ; walked++ {
		values[n] = walked%step == 0
		if n == to {
			return modelField{text, func(wall time.Time) bool { return values[read(wall)] }}
		}
		if n++; n > high {
			n = low
		}
	}
}

func randomSpecialDate(random *rand.Rand) modelField {
	n := random.IntN(31)
	beforeLast := func(wall time.Time) int { return wall.AddDate(0, 1, 1-wall.Day()).AddDate(0, 0, -1).Day() - n }
	return pick(random, []modelField{
		{fmt.Sprintf("L-%d", n), func(wall time.Time) bool { return wall.Day() == beforeLast(wall) }},
		{fmt.Sprintf("L-%dW", n), func(wall time.Time) bool { return isWorkdayNearest(wall, beforeLast(wall)) }},
		{fmt.Sprintf("%dW", n+1), func(wall time.Time) bool { return isWorkdayNearest(wall, n+1) }},
	})
}

func isWorkdayNearest(wall time.Time, date int) bool {
	target := wall.AddDate(0, 0, date-wall.Day())
	for _, distance := range []int{0, -1, 1, -2, 2} {
		near := target.AddDate(0, 0, distance)
		if near.Month() == target.Month() && near.Weekday() != time.Saturday && near.Weekday() != time.Sunday {
			return near.Equal(wall)
		}
	}
	return false
}

func randomSpecialWeekday(random *rand.Rand) modelField {
	weekday, n := random.IntN(8), 1+random.IntN(5)
	onDay := func(wall time.Time) bool { return int(wall.Weekday()) == weekday%7 }
	return pick(random, []modelField{
		{fmt.Sprintf("%dL", weekday), func(wall time.Time) bool { return onDay(wall) && wall.AddDate(0, 0, 7).Month() != wall.Month() }},
		{fmt.Sprintf("%d#%d", weekday, n), func(wall time.Time) bool { return onDay(wall) && (wall.Day()+6)/7 == n }},
	})
}

// nearClockChange returns an instant within hours or days of a clock change, if the zone has one coming.
func nearClockChange(random *rand.Rand, zone *time.Location) time.Time {
	t := time.Date(2005, 1, 1+random.IntN(45*365), 0, 0, 0, 0, zone)
	if _, change := t.ZoneBounds(); !change.IsZero() {
		t = change
	}
	spread := pick(random, []time.Duration{time.Hour, day})
	return t.Add(time.Duration(random.NormFloat64() * float64(spread))).UTC()
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
