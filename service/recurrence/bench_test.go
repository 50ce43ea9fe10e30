package recurrence

import (
	"strings"
	"testing"
	"time"
)

var benchmarkExpressions = map[string]string{
	"daily":    "0 6 * * *",
	"office":   "*/15 9-17 * * MON-FRI",
	"minutely": "* * * * *",
	"quartz":   "0 0 18 LW 3,6,9,12 ? 2030-2040",
}

func BenchmarkParseCron(b *testing.B) {
	for name, expression := range benchmarkExpressions {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := ParseCron(expression, "", time.UTC); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkParseWorstCron makes the search for a firing visit every year, and every item of a long list.
func BenchmarkParseWorstCron(b *testing.B) {
	expression := "0 0 0 31W 2,4,6,9,11 ? " + strings.Repeat("1970,", 190) + "*/1"
	for b.Loop() {
		if _, err := ParseCron(expression, "", time.UTC); err == nil {
			b.Fatal("accepted")
		}
	}
}

func BenchmarkCronNext(b *testing.B) {
	after := instant(b, "2031-07-04T12:34:56Z")
	for name, expression := range benchmarkExpressions {
		for _, zone := range []string{"UTC", "America/New_York"} {
			b.Run(name+"/"+zone, func(b *testing.B) {
				cron := mustCron(b, expression, "", zone)
				for b.Loop() {
					cron.Next(after)
				}
			})
		}
	}
}

func BenchmarkLoadZone(b *testing.B) {
	for b.Loop() {
		if _, err := LoadZone("America/New_York"); err != nil {
			b.Fatal(err)
		}
	}
}
