package enginetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"qsched/service/schedule"
)

func (s Subject) ping(t *testing.T) {
	if err := s.Engine.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func (s Subject) exactValues(t *testing.T) {
	for sql, want := range map[string]string{
		"\ufeff-- note\r\nSELECT 1; -- done\r\n":                           `[1]`,
		"SELECT 1 -- a comment to the end":                                 `[1]`,
		"SELECT 9223372036854775807, -9007199254740995":                    `[9223372036854775807,-9007199254740995]`,
		"SELECT CAST('98765432109876543210.0123456780' AS DECIMAL(38,10))": `["98765432109876543210.0123456780"]`,
		"SELECT NULL, CAST(NULL AS DATE), '', 'null'":                      `[null,null,"","null"]`,
		"SELECT DATE '2024-02-29', '{{n}} ? $1;'":                          `["2024-02-29","{{n}} ? $1;"]`,
	} {
		WantRows(t, s.Engine, Read(sql), want)
	}
}

func (s Subject) types(t *testing.T) {
	for _, c := range s.Types {
		got := MustRun(t, s.Engine, inZone(t, Read("SELECT "+c.Expression+" AS v"), "Asia/Kathmandu"))
		if !slices.Equal(got.Header, []schedule.Column{{Name: "v", Type: c.Name}}) || !slices.Equal(got.Rows, []string{"[" + c.JSON + "]"}) {
			t.Errorf("%s: got %v %s, want %s [%s]", c.Expression, got.Header, got.Rows, c.Name, c.JSON)
		}
	}
}

func (s Subject) duplicateNames(t *testing.T) {
	got := MustRun(t, s.Engine, Read("SELECT 10 AS id, 20 AS id, 30 AS id_2"))
	var names []string
	for _, column := range got.Header {
		names = append(names, column.Name)
	}
	if !slices.Equal(names, []string{"id", "id", "id_2"}) || !slices.Equal(got.Rows, []string{"[10,20,30]"}) {
		t.Errorf("got %q %s", names, got.Rows)
	}
}

func (s Subject) emptyResult(t *testing.T) {
	got := MustRun(t, s.Engine, Read("SELECT CAST(n AS DECIMAL(12,3)) AS amount FROM "+s.newTable(t)))
	if len(got.Rows) != 0 || len(got.Header) != 1 || got.Header[0].Name != "amount" || !strings.HasSuffix(got.Header[0].Type, "(12,3)") {
		t.Errorf("got %v %s, want the column amount with its precision and scale, and no row", got.Header, got.Rows)
	}
}

func (s Subject) series(n int) schedule.Query {
	return withValue(Read(s.Series), schedule.IntegerValue, strconv.Itoa(n))
}

func (s Subject) manyRows(t *testing.T) {
	const count = 10_000
	rows := MustRun(t, s.Engine, s.series(count)).Rows
	if len(rows) != count {
		t.Fatalf("got %d rows, want %d", len(rows), count)
	}
	for i, row := range rows {
		if row != fmt.Sprintf("[%d]", i+1) {
			t.Fatalf("row %d is %s", i+1, row)
		}
	}
}

func (s Subject) parameters(t *testing.T) {
	for _, c := range []struct {
		query      schedule.Query
		valueType  schedule.ValueType
		text, want string
	}{
		{Read("SELECT {{n}}, {{ N }} + 1"), schedule.IntegerValue, "-9223372036854775807", `[-9223372036854775807,-9223372036854775806]`},
		{Read("SELECT 1-{{n}}"), schedule.IntegerValue, "-2", `[3]`},
		{Read("SELECT 7 LIMIT {{n}}"), schedule.IntegerValue, "1", `[7]`},
		{Read("SELECT {{n}}"), schedule.DecimalValue, "-98765432109876543210.0123456780", `["-98765432109876543210.0123456780"]`},
		{Read("SELECT {{n}}"), schedule.DoubleValue, "0.25", `[0.25]`},
		{asking("{{n}} = 1.5e30"), schedule.DoubleValue, "1.5e+30", `[1]`},
		{asking("{{n}}"), schedule.BooleanValue, "true", `[1]`},
		{asking("{{n}}"), schedule.BooleanValue, "false", `[0]`},
		{Read("SELECT {{n}}"), schedule.DateValue, "2027-03-01", `["2027-03-01"]`},
		{asking("{{n}} - INTERVAL '1' DAY = DATE '2027-02-28'"), schedule.DateValue, "2027-03-01", `[1]`},
		{asking("{{n}} = TIMESTAMP '2027-03-01 23:30:00.123456'"), schedule.TimestampValue, "2027-03-02T00:30:00.123456+01:00", `[1]`},
		{Read("SELECT {{n}}"), schedule.StringValue, "007", `["007"]`},
		{Read("SELECT 1"), schedule.StringValue, "unused", `[1]`},
	} {
		WantRows(t, s.Engine, withValue(c.query, c.valueType, c.text), c.want)
	}
	query := Read("SELECT {{b}}, {{a}}, {{b}}")
	query.Values = map[string]schedule.Value{"a": {Type: schedule.IntegerValue, Text: "1"}, "b": {Type: schedule.StringValue, Text: "x"}}
	WantRows(t, s.Engine, query, `["x",1,"x"]`)
}

func (s Subject) nullParameters(t *testing.T) {
	for _, valueType := range []schedule.ValueType{
		schedule.StringValue, schedule.IntegerValue, schedule.DecimalValue, schedule.DoubleValue,
		schedule.BooleanValue, schedule.DateValue, schedule.TimestampValue,
	} {
		query := Read("SELECT {{n}}, CASE WHEN {{n}} IS NULL THEN 1 ELSE 0 END")
		query.Values = map[string]schedule.Value{"n": {Type: valueType, Null: true}}
		WantRows(t, s.Engine, query, `[null,1]`)
	}
}

func (s Subject) hostileStrings(t *testing.T) {
	for _, text := range []string{
		"", "'); DROP TABLE t; --", `\' OR 1=1 -- \`, `"" $$ ? $1 {{n}} /* %s`, "a\r\nb\tc\x01\x7f", "é 数据 🙂 \u2028", strings.Repeat("long ", 20_000),
	} {
		rows := MustRun(t, s.Engine, withValue(Read("SELECT {{n}}"), schedule.StringValue, text)).Rows
		var got []string
		if len(rows) != 1 || strings.ContainsAny(rows[0], "\r\n") || json.Unmarshal([]byte(rows[0]), &got) != nil || !slices.Equal(got, []string{text}) {
			t.Errorf("%.40q came back as %.80q", text, rows)
		}
	}
}

func (s Subject) zones(t *testing.T) {
	// These two never share a date.
	for _, name := range []string{"Pacific/Tongatapu", "Pacific/Pago_Pago", "UTC"} {
		query := inZone(t, Read("SELECT current_date"), name)
		today := func() string { return time.Now().In(query.Zone).Format(`["2006-01-02"]`) }
		before, got, after := today(), MustRun(t, s.Engine, query).Rows[0], today()
		if got != before && got != after {
			t.Errorf("current_date in %s is %s, want %s", name, got, after)
		}
	}
	local := asking("CAST({{n}} AS DATE) = DATE '2027-03-02' AND EXTRACT(HOUR FROM {{n}}) = 5 AND EXTRACT(MINUTE FROM {{n}}) = 15")
	WantRows(t, s.Engine, withValue(inZone(t, local, "Asia/Kathmandu"), schedule.TimestampValue, "2027-03-01T23:30:00Z"), `[1]`)

	// Neither of these exists on the clocks of its zone.
	WantRows(t, s.Engine, inZone(t, Read("SELECT DATE '2024-09-08'"), "America/Santiago"), `["2024-09-08"]`)
	skipped := MustRun(t, s.Engine, inZone(t, Read("SELECT TIMESTAMP '2024-03-10 02:30:00'"), "America/New_York")).Rows[0]
	if !strings.Contains(skipped, "02:30:00") {
		t.Errorf("a timestamp without a zone changed to %s", skipped)
	}
}

func (s Subject) concurrentRuns(t *testing.T) {
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			recorder := &Recorder{}
			_, err := s.Engine.Run(t.Context(), withValue(Read("SELECT {{n}}"), schedule.IntegerValue, strconv.Itoa(i)), recorder)
			if err != nil || !slices.Equal(recorder.Rows, []string{fmt.Sprintf("[%d]", i)}) {
				t.Errorf("run %d: got %s, %v", i, recorder.Rows, err)
			}
		})
	}
	runs.Wait()
}
