package alert

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"qsched/scripts/testenv/property"
	"qsched/service/schedule"
)

func columnsNamed(names ...string) (columns []schedule.Column) {
	for _, name := range names {
		columns = append(columns, schedule.Column{Name: name})
	}
	return columns
}

func watch(alert schedule.Alert, columns []schedule.Column, rows ...string) (schedule.Finding, *schedule.Failure) {
	w := Watch(alert)
	failure := w.Columns(columns)
	for _, row := range rows {
		if failure == nil {
			failure = w.Row([]byte(row))
		}
	}
	return w.Finding(int64(len(rows))), failure
}

// thresholdOn compares the column v: with text if the value is in quotes, and else with a number.
func thresholdOn(operator schedule.Comparison, value string) schedule.Alert {
	text := strings.Trim(value, "'")
	return schedule.Alert{When: schedule.WhenThreshold, Column: "v", Operator: operator, Value: text, Numeric: text == value}
}

func TestRowsGoByTheEnginesCount(t *testing.T) {
	for _, changed := range []int64{0, 3} {
		some, none := Watch(schedule.Alert{When: schedule.WhenRows}), Watch(schedule.Alert{When: schedule.WhenNoRows})
		if some.Finding(changed).Holds != (changed > 0) || none.Finding(changed).Holds != (changed == 0) {
			t.Errorf("wrong finding for a write that changed %d rows", changed)
		}
	}
}

func TestDigestIgnoresOnlyRowOrder(t *testing.T) {
	digestOf := func(names, rows string) string {
		finding, _ := watch(schedule.Alert{When: schedule.WhenChanged}, columnsNamed(strings.Fields(names)...), strings.Fields(rows)...)
		return finding.Digest
	}
	if digestOf("a", "[1] [2] [2]") != digestOf("a", "[2] [1] [2]") {
		t.Error("the order of rows changes the digest")
	}
	seen := map[string]bool{}
	for _, names := range []string{"a", "A", "a b", "b a", "ab"} {
		for _, rows := range []string{"", "[1]", `["1"]`, "[1] [1]", "[2] [2]", "[1] [1] [2]", "[1] [2] [2]", "[1,2] [3,4]", "[1,4] [3,2]"} {
			digest := digestOf(names, rows)
			if seen[digest] {
				t.Errorf("%s: %s has the digest of another result", names, rows)
			}
			seen[digest] = true
		}
	}
	// Digests are stored, so they must outlast an upgrade.
	if got := digestOf("a", "[1] [2]"); got != "152faf40973bff6d13ea9121818d9cda" {
		t.Errorf("the recipe has changed: got %s", got)
	}
}

func TestThresholdComparisons(t *testing.T) {
	const less, same, more, neither = "< <= !=", ">= <= =", "> >= !=", "!="
	for _, c := range []struct{ columnType, cell, value, want string }{
		{"bigint", "9", "10", less},
		{"bigint", "9007199254740993", "9007199254740992", more},
		{"bigint", "-9223372036854775808", "-9223372036854775807", less},
		{"decimal(38,10)", `"98765432109876543210.0123456780"`, "98765432109876543210.012345678", same},
		{"decimal(38,20)", `"0.10000000000000000001"`, "0.1", more},
		{"double", "0.1", "0.1", same},
		{"double", "1.0E10", "10000000000", same},
		{"double", "-0.0", "0", same},
		{"double", `"Infinity"`, "1e999999999999999999999", more},
		{"double", `"-Infinity"`, "-Infinity", same},
		{"double", `"NaN"`, "0", neither},
		{"double", `"NaN"`, "NaN", same},
		{"varchar", `"1e-999999999999"`, "0", more},
		{"char(4)", `"12  "`, "12", same},
		{"bigint", "null", "0", ""},
		{"varchar", "null", "'x'", ""},
		{"varchar", `"caf\u00e9"`, "'café'", same},
		{"varchar", `"9"`, "'10'", more},
		{"boolean", "true", "'TRUE'", same},
		{"boolean", "false", "'true'", less},
		{"date", `"2027-03-10"`, "'2027-3-2'", more},
		{"DATE", `"2027-03-10"`, "'2027-03-10 00:00:01'", less},
		{"timestamp(3)", `"2027-03-10 00:00:00.000"`, "'2027-03-10'", same},
		{"TIMESTAMP_NS", `"2027-03-01 10:00:00.000000001"`, "'2027-03-01T10:00'", more},
		{"timestamp(3) with time zone", `"2027-03-01 09:00:00.000 Europe/Berlin"`, "'2027-03-01T09:00:00+01:00'", same},
		{"timestamp(0)", `"2027-03-01 21:00:00"`, "'2027-03-01 9:00 PM'", same},
		{"timestamp(0)", `"2027-03-01 00:30:00"`, "'2027-03-01 12:30 a.m. UTC'", same},
		{"timestamp(0)", `"2027-03-01 12:30:00"`, "'2027-03-01 12:30 America/Lima'", same},
		{"timestamp with time zone", `"infinity"`, "'2027-03-01'", more},
	} {
		var holding []string
		for _, operator := range schedule.Comparisons {
			columns := []schedule.Column{{Name: "nested"}, {Name: "v", Type: c.columnType}}
			finding, failure := watch(thresholdOn(operator, c.value), columns, `[{"a":[1,"],\""]},`+c.cell+"]")
			if failure != nil {
				t.Fatal(failure)
			}
			if finding.Holds {
				holding = append(holding, string(operator))
			}
		}
		if got := strings.Join(holding, " "); got != c.want {
			t.Errorf("%s against %s: %q hold, want %q", c.cell, c.value, got, c.want)
		}
	}
}

func TestNumbersCompareAsRationalsDo(t *testing.T) {
	spelling := rapid.StringMatching(`[-+]?([019]{1,3}(\.[019]{0,3})?|\.[019]{1,3})([eE][-+]?[0-3])?`)
	property.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(spelling, 20, 20).Draw(t, "texts")
		for _, a := range texts {
			for _, b := range texts {
				x, _ := new(big.Rat).SetString(a)
				y, _ := new(big.Rat).SetString(b)
				n, ok := parseNumber(a)
				m, _ := parseNumber(b)
				if got := n.compare(m); !ok || got != order(x.Cmp(y)) {
					t.Fatalf("%s against %s: got %d, %t", a, b, got, ok)
				}
			}
		}
	})
}

func TestThresholdCountsMatchesAndShowsTheFirst(t *testing.T) {
	got, _ := watch(thresholdOn(">", "5"), columnsNamed("V"), "[1]", `["7.50"]`, "[null]", "[9]", "[2]")
	if want := (schedule.Finding{Holds: true, Matches: 2, Example: "7.50"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	got, _ = watch(thresholdOn("!=", "''"), columnsNamed("V", "v"), `["","\u0000`+strings.Repeat("é", 5000)+`"]`)
	if want := "\uFFFD" + strings.Repeat("é", 99) + "…"; got.Example != want {
		t.Errorf("got the example %q, want %q", got.Example, want)
	}
}

func TestThresholdFailures(t *testing.T) {
	check := func(value string, columns []schedule.Column, row, code, message string) {
		t.Helper()
		_, failure := watch(thresholdOn(">", value), columns, row)
		if failure == nil || failure.Kind != schedule.Permanent || failure.Code != code || !strings.Contains(failure.Message, message) {
			t.Errorf("%s: got %v, want a permanent %s with %q", row, failure, code, message)
		}
	}
	check("1", columnsNamed("a", "b"), "[1,2]", CodeColumn, `use one of "a", "b"`)
	check("1", columnsNamed("v", "v"), "[1,2]", CodeColumn, `matches 2 of the result's columns, "v", "v"`)
	check("1", columnsNamed("V", "V"), "[1,2]", CodeColumn, "matches 2")
	check("1", make([]schedule.Column, 100), "[]", CodeColumn, "and 60 more")
	check("1,5", columnsNamed("v"), "[1]", CodeValue, `"1,5" is not a number`)
	check("'01/02/2027'", []schedule.Column{{Name: "v", Type: "date"}}, `["2027-03-01"]`, CodeValue, "is ambiguous")
	for _, text := range []string{"", "n/a", "1,000", "2027-03-01", ".", "1e", "1.2.3", "0x10", "--1", "1e99999999999x"} {
		check("1", columnsNamed("v"), fmt.Sprintf("[%q]", text), CodeValue, fmt.Sprintf("row 1 holds %q", text))
	}
	check("1", columnsNamed("v"), "[true]", CodeValue, `holds "true"`)
	check("1", columnsNamed("v"), "[[2]]", CodeValue, `holds "[2]"`)
}

func BenchmarkRow(b *testing.B) {
	row := []byte(`[1048576,"2027-03-01","a customer's name","12345.67",0.25]`)
	for _, alert := range []schedule.Alert{{When: schedule.WhenChanged}, thresholdOn(">", "12345.5")} {
		b.Run(string(alert.When), func(b *testing.B) {
			w := Watch(alert)
			if failure := w.Columns(columnsNamed("id", "day", "name", "v", "share")); failure != nil {
				b.Fatal(failure)
			}
			for b.Loop() {
				if failure := w.Row(row); failure != nil {
					b.Fatal(failure)
				}
			}
		})
	}
}
