package recurrence_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"qsched/service/recurrence"
)

func TestCountAgreesWithNext(t *testing.T) {
	zone, err := recurrence.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	forward, back := time.Date(2027, 3, 28, 1, 0, 0, 0, time.UTC), time.Date(2027, 10, 31, 1, 0, 0, 0, time.UTC)
	rules := []recurrence.Rule{recurrence.Every(forward, 700*time.Millisecond), recurrence.Once(back, zone), recurrence.Daily(forward, zone)}
	for _, expression := range []string{"* * * * * *", "*/7 */3 * * * *", "*/10 * 2 * * *", "5,50 0-10 1-3 * * *", "0 */5 * * * *"} {
		rule, err := recurrence.ParseCron(expression, "", zone)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, rule := range rules {
		for i := range 40 {
			after := []time.Time{forward, back}[i%2].Add(-time.Duration(random.IntN(7200)) * time.Second / 2)
			through := after.Add(time.Duration(random.IntN(15000)) * time.Second / 2)
			var want int64
			for slot, ok := rule.Next(after); ok && !slot.After(through); slot, ok = rule.Next(slot) {
				want++
			}
			if got := recurrence.Count(rule, after, through); got != want {
				t.Errorf("%s, from %s to %s: got %d, want %d", rule.Describe(), after, through, got, want)
			}
		}
	}
}
