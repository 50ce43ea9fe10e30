package console

import (
	"html"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"qsched/scripts/testenv/property"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

var ownMarkup = regexp.MustCompile(`<span class="[a-z]+">|</span>`)

// An editor lays the coloured copy under the text, so the two must agree to the character.
func TestColouringKeepsEveryCharacterAsText(t *testing.T) {
	piece := rapid.SampledFrom([]string{"SELECT", " ", "\n", "'", `"`, "--", "/*", "*/", "{{", "}}", "<b>", "&lt;", "é", "😀", "1.5", "key: ", "#", "\t"})
	property.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		failure := &schedule.Failure{Line: rapid.IntRange(0, 4).Draw(t, "line"), Column: rapid.IntRange(0, 30).Draw(t, "column")}
		var shown string
		for _, line := range colour(rapid.SampledFrom([]string{"sql", "yaml"}).Draw(t, "language"), source).lines(failure) {
			shown += ownMarkup.ReplaceAllString(string(line.HTML), "")
		}
		if strings.Contains(shown, "<") || html.UnescapeString(shown) != source {
			t.Fatalf("%q is shown as %q", source, shown)
		}
	})
}

func TestErrorIsMarkedAtItsWord(t *testing.T) {
	lines := colour("sql", "SELECT 1,\r\n  'é😀', revnue FROM t").lines(&schedule.Failure{Line: 2, Column: 9})
	if lines[0].Error != nil || lines[1].Error == nil || !strings.Contains(string(lines[1].HTML), `<span class="blamed">revnue</span>`) {
		t.Errorf("the lines are %+v", lines)
	}
}

func TestBarsStayInsideTheirChart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		bars := slice.Map(rapid.SliceOfN(rapid.Float64Range(-1e300, 1e300), 1, 50).Draw(t, "values"), func(v float64) bar { return bar{value: v} })
		c := newChart("", bars, 0, 0, compact)
		for _, b := range c.Bars {
			if math.IsNaN(b.Y+b.Height) || b.Y < -1 || b.Y+b.Height > 100.02 || b.X < 0 || b.X+b.Width > 100 || len(c.Levels) > 6 {
				t.Fatalf("%+v in a chart of %d levels", b, len(c.Levels))
			}
		}
	})
}

func TestClockChangesAreMarked(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	at := func(month time.Month) scheduling.Time {
		return scheduling.Time(time.Date(2031, month, 1, 9, 0, 0, 0, london))
	}
	slots := previewSlots([]scheduling.Time{at(time.March), at(time.April), at(time.May), at(time.November)}, london, time.Time(at(time.January)))
	got := slice.Map(slots, func(s previewSlot) string { return s.Clock + " " + s.ClockChange })
	if want := []string{"09:00 ", "09:00 Clocks go forward 1 h, to BST", "09:00 ", "09:00 Clocks go back 1 h, to GMT"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPatchHoldsOnlyWhatChanged(t *testing.T) {
	was := values{
		"name": {"a"}, "queryText": {"SELECT\n1"}, "description": {"old"}, "timezone": {"UTC"}, "startTime": {"2031-03-01T09:00"},
		"runs": {""}, "workflowName": {"load"}, "workflowLabel": {"stable"},
		"alert.when": {"THRESHOLD"}, "alert.column": {"n"}, "alert.repeatAfterSeconds": {"60"},
		"parameters[].name": {"x", "y"}, "parameters[].type": {"STRING", "DATE"}, "parameters[].value": {"''", "NULL"},
	}
	for change, want := range map[string]string{
		"queryText=SELECT%0D%0A1":                       `{}`,
		"name=b&description=+":                          `{"description":null,"name":"b"}`,
		"timezone=Asia/Tokyo":                           `{"startTime":"2031-03-01T09:00","timezone":"Asia/Tokyo"}`,
		"interval=1.5&unit=3600":                        `{"intervalSeconds":"5400.000000"}`,
		"workflowName=other":                            `{"workflowLabel":"stable","workflowName":"other"}`,
		"workflowVersion=2":                             `{"workflowLabel":"stable","workflowVersion":"2"}`,
		"parameters[].value=&parameters[].value=":       `{"parameters":{"y":{"type":"DATE","value":""}}}`,
		"alert.column=m":                                `{"alert":{"column":"m"}}`,
		"alert.when=ROWS&alert.column=":                 `{"alert":{"repeatAfterSeconds":"60","when":"ROWS"}}`,
		"parameters[].name=x&parameters[].value='NULL'": `{"parameters":{"x":{"type":"STRING","value":"NULL"},"y":null}}`,
	} {
		now, _ := url.ParseQuery(change)
		for name, value := range was {
			if !now.Has(name) {
				now[name] = value
			}
		}
		var bad schedule.FieldErrors
		if diff := cmp.Diff(want, string(schedulePatch(was.schedule(&bad), values(now).schedule(&bad)).json())); diff != "" || len(bad) > 0 {
			t.Errorf("%s: %s %v", change, diff, bad)
		}
	}
}

func TestQuantitiesAreReadAsThePagesShowThem(t *testing.T) {
	for _, row := range []struct{ field, typed, want string }{
		{"maxSchedules", number(1_000_000), "1000000"}, {"maxRuns", "\u200b10\u202f000 ", "10000"}, {"maxRuns", "1,5", "1,5"},
		{"timeoutSeconds", duration(90 * time.Minute), "5400"}, {"alert.repeatAfterSeconds", "1 Day", "86400"},
		{"timeoutSeconds", "7,200", "7200"}, {"timeoutSeconds", "90", "90"}, {"timeoutSeconds", "1,5h", "1,5h"},
		{"maxResultBytes", "1.5 GiB", "1610612736"}, {"maxResultBytes", "500gb", "500000000000"}, {"maxResultBytes", "1,5 GB", "1,5 GB"},
		{"maxResultBytes", "9007199254740993", "9007199254740993"},
		{"retryBackoff", "1,500", "1,500"}, {"name", " 10,000 ", " 10,000 "},
	} {
		if got := asNumber(row.field, row.typed); got != row.want {
			t.Errorf("%s %q: got %q, want %q", row.field, row.typed, got, row.want)
		}
	}
}

func TestInvitationExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Console{Config: Config{PublicURL: &url.URL{Scheme: "http", Host: "localhost"}}}
		if _, ok := c.invitation.redeem(""); ok {
			t.Error("a node that invited nobody took an empty code")
		}
		for wait, want := range map[time.Duration]bool{InvitationLifetime - time.Second: true, InvitationLifetime + time.Second: false} {
			_, code, _ := strings.Cut(c.Invite("token"), "code=")
			time.Sleep(wait)
			if _, ok := c.invitation.redeem(code); ok != want {
				t.Errorf("after %s, redeemed is %t", wait, ok)
			}
		}
	})
}
