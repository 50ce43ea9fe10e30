package compose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"qsched/service/resultformat"
	"qsched/service/schedule"
)

const resultLink = publicURL + "/downloads/" + executionID + "?format=csv&signature=k3J9x"

// resultOf reads lines of cells split by bars, the names first. A name that starts with # heads numbers, and ~ is NULL.
func resultOf(rowCount int64, lines ...string) *Result {
	result := &Result{RowCount: rowCount, Format: resultformat.CSV, Link: resultLink, LinkExpires: nineInBerlin.AddDate(0, 0, 7)}
	names := strings.Split(lines[0], "|")
	for _, name := range names {
		result.Columns = append(result.Columns, schedule.Column{Name: strings.TrimPrefix(name, "#")})
	}
	for _, line := range lines[1:] {
		var row []resultformat.Cell
		for i, text := range strings.Split(line, "|") {
			row = append(row, resultformat.Cell{Text: strings.TrimPrefix(text, "~"), Null: text == "~", Numeric: strings.HasPrefix(names[i], "#")})
		}
		result.Head = append(result.Head, row)
	}
	return result
}

func revenue(attachment Attachment) *Result {
	result := resultOf(12840, "day|region|#orders|#revenue|#refund_rate",
		"2027-02-28|Germany|1284|184220.50|0.012", "2027-02-28|France|972|131870.00|0.031", "2027-02-28|United Kingdom|1411|203115.75|0.008",
		"2027-02-28|Spain|433|51002.10|~", "2027-02-28|Italy|508|66340.90|0.064", "2027-02-28|Poland|297|28114.00|0.019",
		"2027-02-28|Sweden|188|30977.25|0.004", "2027-02-28|~|12|1409.99|~", "2027-02-28|Austria|164|22851.40|0.022", "2027-02-28|Ireland|96|14003.60|0.010")
	result.Attachment = attachment
	return result
}

func manyColumns() *Result {
	var names, values []string
	for i := range 40 {
		names, values = append(names, fmt.Sprint("#week_", i+1)), append(values, fmt.Sprint(1000+137*i))
	}
	return resultOf(3, append([]string{strings.Join(names, "|")}, slices.Repeat([]string{strings.Join(values, "|")}, 3)...)...)
}

func reportOf(rows int64) func(*notice) {
	return func(n *notice) { report(n); n.Execution.RowCount = rows }
}

const reportSubject = "Daily Revenue Report succeeded"

var resultCases = []mailCase{
	{
		name: "result-attached", change: report, result: revenue(Attachment{Data: make([]byte, 612_000)}), subject: reportSubject,
		has: []string{
			"United Kingdom", "184220.50", "The first 10 of 12,840 rows.", "attached as Daily-Revenue-Report-2027-03-01.csv (612 kB)",
			resultLink, "until Mon 8 Mar 2027, 09:00 CET", "page until Wed 31 Mar 2027, 10:00 CEST", executionURL,
		},
		lacks: []string{"not shown", "cut at"},
	},
	{
		name: "result-too-large", change: report, result: revenue(Attachment{Omitted: OverLimit, Limit: 10_000_000}), subject: reportSubject,
		has: []string{"the limit is 10 MB", resultLink}, lacks: []string{"attached as"},
	},
	{
		name: "result-refused", change: report, result: revenue(Attachment{Omitted: RefusedByServer}), subject: reportSubject,
		has: []string{"mail server refused", resultLink},
	},
	{
		name: "result-gone", change: report, result: &Result{Gone: true}, subject: reportSubject,
		has: []string{"no longer stored"}, lacks: []string{"result is kept", "Download"},
	},
	{name: "result-empty", change: reportOf(0), result: resultOf(0, "day|region|orders"), subject: reportSubject, has: []string{"returned no rows"}},
	{
		name: "result-many-columns", change: reportOf(3), result: manyColumns(), subject: reportSubject,
		has: []string{"week_12", "28 more columns not shown, from “week_13” on."}, lacks: []string{"week_14", "The first"},
	},
	{
		name: "result-awkward", change: reportOf(3), subject: reportSubject,
		result: resultOf(3, "#id|#amount|<b>note</b>",
			"9223372036854775807|98765432109876543210.0123456780|<img src=x> <!channel> ``` two\r\nlines",
			"-9007199254740995|~|"+strings.Repeat("A long remark that goes on. ", 1000), "0|0.0000000000|NULL"),
		has:   []string{"9223372036854775807", "-9007199254740995", "98765432109876543210.0123456780", "two lines", "…", "Long values are cut"},
		lacks: []string{"\r"},
	},
	{
		name: "result-recovered", change: func(n *notice) { succeed(n, schedule.EventRecovered) }, result: revenue(Attachment{}),
		subject: "Daily Revenue Report recovered", has: []string{"Germany", resultLink}, lacks: []string{"attach"},
	},
}

func TestTextTableLinesUp(t *testing.T) {
	got := newTable(resultOf(4, "name|#n|note", "売上|1|~", "Größe|~|NULL", "x|-12345|", "e\u0301|7|ok"), HeadRows).Text()
	want := strings.Join([]string{
		"name        n  note",
		"-----  ------  ------",
		"売上        1  NULL",
		`Größe    NULL  "NULL"`,
		"x      -12345",
		"e\u0301           7  ok",
	}, "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestLongNumberIsShownWholeAtTheCostOfOtherColumns(t *testing.T) {
	digits := strings.Repeat("1234567890", 30)
	table := newTable(resultOf(1, "#n|next", digits+"|x"), HeadRows)
	if !strings.HasSuffix(table.Text(), "\n"+digits) || table.Caption != "1 more column not shown, from “next” on." {
		t.Fatalf("%s\n%s", table.Text(), table.Caption)
	}
}
