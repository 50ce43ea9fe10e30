package cli

import (
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"qsched/scripts/testenv/property"
)

func TestAnyTextKeepsToItsLineAndToTheTerminalsWidth(t *testing.T) {
	letters := rapid.SampledFrom([]rune("ab 売上é\u0301👩\u200d\x00\a\b\t\n\r\x1b\x7f\u009b\u2028\u202e"))
	line := rapid.SliceOfN(rapid.Map(rapid.StringOfN(letters, 0, 80, -1), text[string]), 3, 3)
	property.Check(t, func(t *rapid.T) {
		var out strings.Builder
		rows, p := rapid.SliceOfN(line, 1, 5).Draw(t, "rows"), printer{out: &out, width: rapid.IntRange(40, 120).Draw(t, "width")}
		p.table(rows)
		if strings.Count(out.String(), "\n") != len(rows) || strings.ContainsAny(out.String(), "\x00\a\b\t\r\x1b\x7f\u009b\u2028\u202e") {
			t.Fatalf("control characters came through: %q", out.String())
		}
		for line := range strings.Lines(out.String()) {
			if width := uniseg.StringWidth(line); width > p.width {
				t.Fatalf("%q is %d columns wide", line, width)
			}
		}
	})
}
