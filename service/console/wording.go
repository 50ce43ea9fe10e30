package console

import (
	"fmt"
	"html/template"
	"math"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// text spells any value that a template holds. A nil pointer is empty.
func text(value any) string {
	if v := reflect.Indirect(reflect.ValueOf(value)); v.IsValid() {
		return fmt.Sprint(v)
	}
	return ""
}

func lower(value any) string { return strings.ToLower(text(value)) }

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// words turns SAVED_LOCALLY into Saved locally.
func words(constant any) string { return capital(strings.ReplaceAll(lower(constant), "_", " ")) }

func sentence(message any) string { return capital(strings.TrimSuffix(text(message), ".")) + "." }

func number(n any) string { return humanize.Comma(reflect.Indirect(reflect.ValueOf(n)).Int()) }

func counted(n any, noun string) string {
	if text(n) != "1" {
		noun += "s"
	}
	return number(n) + " " + noun
}

// when and ago write a time in UTC, which times.js rewrites in the viewer's zone.
func when(t scheduling.Time) template.HTML { return timeElement(t, "full") }
func ago(t scheduling.Time) template.HTML  { return timeElement(t, "relative") }

func timeElement(t scheduling.Time, style string) template.HTML {
	if time.Time(t).IsZero() {
		return "–"
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, t, style, time.Time(t).UTC().Format("2 Jan 2006 15:04:05 UTC")))
}

// elapsed is zero until both times are known.
func elapsed(from, to scheduling.Time) time.Duration {
	if time.Time(from).IsZero() || time.Time(to).IsZero() {
		return 0
	}
	return time.Time(to).Sub(time.Time(from))
}

func took(from, to scheduling.Time) string {
	if d := elapsed(from, to); d > 0 {
		return duration(d)
	}
	return "–"
}

func seconds(n int) string { return duration(time.Duration(n) * time.Second) }

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return humanize.FtoaWithDigits(d.Seconds()*1000, 1) + " ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	case d < time.Hour:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second), " 0 s")
	default:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute), " 0 min")
	}
}

// icon draws one of those in the template "icons".
func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#icon-` + template.HTMLEscapeString(name) + `"/></svg>`)
}

// look is how a status is drawn: by colour, and by shape for those who cannot tell colours apart.
type look struct{ Tone, Icon string }

var looks = map[string]look{
	string(schedule.Active): {"good", "play"}, string(schedule.Paused): {"warn", "pause"}, string(schedule.Disabled): {"bad", "ban"},
	string(schedule.Completed): {"quiet", "check"}, string(schedule.Expired): {"quiet", "clock"},

	string(schedule.Queued): {"busy", "clock"}, string(schedule.Running): {"busy", "spinner"}, string(schedule.Retrying): {"warn", "retry"},
	string(schedule.Success): {"good", "check"}, string(schedule.Failed): {"bad", "cross"}, string(schedule.TimedOut): {"bad", "clock"},
	string(schedule.Unknown): {"bad", "alert"}, string(schedule.Cancelled): {"quiet", "ban"}, string(schedule.Skipped): {"quiet", "skip"},

	string(schedule.DeliveryPending): {"busy", "clock"}, string(schedule.DeliverySent): {"good", "check"}, string(schedule.DeliverySavedLocally): {"quiet", "check"},
	string(schedule.StepWaiting): {"busy", "clock"},
}

func lookOf(status any) look {
	if found, ok := looks[text(status)]; ok {
		return found
	}
	return look{"quiet", "skip"}
}

// compact writes 12500 as 12.5k.
func compact(n float64) string {
	for _, unit := range []struct {
		size   float64
		suffix string
	}{{1e12, "T"}, {1e9, "B"}, {1e6, "M"}, {1e3, "k"}} {
		if size := math.Abs(n); size >= unit.size && size < 1e15 {
			return fmt.Sprintf("%.3g%s", n/unit.size, unit.suffix)
		}
	}
	return fmt.Sprintf("%.3g", n)
}
