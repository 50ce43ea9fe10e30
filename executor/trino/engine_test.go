package trino

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	engine, marker := openShared(t), uuid.NewString()
	enginetest.Run(t, enginetest.Subject{
		Engine: engine,
		Types: []enginetest.Type{
			{Expression: "nan()", Name: "double", JSON: `"NaN"`},
			{Expression: "-infinity()", Name: "double", JSON: `"-Infinity"`},
			{Expression: "X'00ff'", Name: "varbinary", JSON: `"AP8="`},
			{Expression: "DATE '12345-01-01'", Name: "date", JSON: `"+12345-01-01"`},
			{Expression: "TIMESTAMP '2027-03-01 09:00:00.123456789012'", Name: "timestamp(12)", JSON: `"2027-03-01 09:00:00.123456789012"`},
			{Expression: "from_unixtime(0)", Name: "timestamp(3) with time zone", JSON: `"1970-01-01 05:30:00.000 Asia/Kathmandu"`},
			{Expression: `JSON '{"n": 9007199254740993, "s": "a\nb"}'`, Name: "json", JSON: `{"n":9007199254740993,"s":"a\nb"}`},
			{Expression: "CAST(NULL AS JSON)", Name: "json", JSON: `null`},
			{Expression: "MAP(ARRAY[1], ARRAY[ARRAY[1.50]])", Name: "map(integer, array(decimal(3,2)))", JSON: `{"1":["1.50"]}`},
		},
		Series: "SELECT n FROM UNNEST(sequence(1, {{n}})) AS t (n) ORDER BY n",
		Slow:   slow(marker),
		Running: func(t *testing.T) bool {
			query := write("SELECT 1 FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED') AND query = '" + escape(slow(marker)) + "'")
			return len(enginetest.MustRun(t, engine, query).Rows) > 0
		},
		Leaks: []enginetest.Leak{
			{Set: "USE tpch.tiny", Probe: "SELECT current_catalog, current_schema"},
			{Set: "SET TIME ZONE 'Asia/Tokyo'", Probe: "SELECT current_timezone()"},
			{Set: "SET SESSION query_max_run_time = '7m'", Probe: "SHOW SESSION LIKE 'query_max_run_time'"},
			{Set: "PREPARE left_behind FROM SELECT 1", Probe: "EXECUTE left_behind"},
			{Set: "SET SESSION AUTHORIZATION somebody", Probe: "SELECT current_user"},
		},
	})
}

func TestErrorsPointIntoTheAuthorsSQL(t *testing.T) {
	engine := openShared(t)
	for sql, want := range map[string][2]int{
		"SELECT nope":                           {1, 8},
		"SELECT 1,\n  FROM t":                   {2, 3},
		"SELECT {{ n }}, 'it''s 🙂', nope":       {1, 28},
		"SELECT {{n}}, 'a' FROM )":              {1, 24},
		"-- note\r\nSELECT {{n}},\n{{n}}, nope": {3, 8},
	} {
		query, recorder := read(sql), &enginetest.Recorder{}
		query.Values = map[string]schedule.Value{"n": {Type: schedule.IntegerValue, Text: "1"}}
		_, err := engine.Run(t.Context(), query, recorder)
		failure := enginetest.AsFailure(t, err)
		if [2]int{failure.Line, failure.Column} != want || !strings.HasPrefix(failure.Message, fmt.Sprintf("line %d:%d: ", want[0], want[1])) {
			t.Errorf("%q: got %#v, want it at %v", sql, failure, want)
		}
		if state := stateOf(t, engine, query, recorder.ID()); state != `["FAILED","`+failure.Code+`"]` {
			t.Errorf("%q: Trino lists the id %q as %s", sql, recorder.ID(), state)
		}
	}

	query := read("SELECT {{n}}")
	query.Values = map[string]schedule.Value{"n": {Type: schedule.DateValue, Text: "2027-01-01' OR '"}}
	if failure := enginetest.MustFail(t, engine, query); failure.Code != "INVALID_LITERAL" || failure.Line != 0 || strings.HasPrefix(failure.Message, "line") {
		t.Errorf("an error in a value: got %#v, want no position", failure)
	}
}

func TestMessageThatQuotesDataIsStorable(t *testing.T) {
	failure := enginetest.MustFail(t, openShared(t), read("SELECT fail(rpad('a' || chr(0), 50000, 'b'))"))
	if !strings.HasPrefix(failure.Message, "a\uFFFDb") || len([]rune(failure.Message)) != maxMessageLength {
		t.Errorf("got %d bytes: %.20q", len(failure.Message), failure.Message)
	}
}

func TestParametersKeepTheirTypes(t *testing.T) {
	engine := openShared(t)
	for valueType, c := range map[schedule.ValueType]struct{ text, want string }{
		schedule.StringValue:  {"a", `["varchar","varchar","a"]`},
		schedule.IntegerValue: {"-9223372036854775808", `["bigint","bigint",-9223372036854775808]`},
		schedule.DecimalValue: {"-12.50", `["decimal(4,2)","decimal(38,0)","-12.50"]`},
		schedule.DoubleValue:  {"2", `["double","double",2.0]`},
		schedule.BooleanValue: {"true", `["boolean","boolean",true]`},
		schedule.DateValue:    {"2027-03-01", `["date","date","2027-03-01"]`},
		schedule.TimestampValue: {
			"2027-03-01T09:00:00Z",
			`["timestamp(6) with time zone","timestamp(6) with time zone","2027-03-01 09:00:00.000000 UTC"]`,
		},
	} {
		query := read("SELECT typeof({{v}}), typeof({{none}}), {{v}}")
		query.Values = map[string]schedule.Value{"v": {Type: valueType, Text: c.text}, "none": {Type: valueType, Null: true}}
		enginetest.WantRows(t, engine, query, c.want)
	}
}

func TestTimestampsInTheRepeatedHourStayApart(t *testing.T) {
	query := read("WITH t AS (SELECT {{early}} AS early) SELECT {{late}}, date_diff('minute', early, {{late}}) FROM t")
	query.Values = map[string]schedule.Value{
		"early": {Type: schedule.TimestampValue, Text: "2031-11-02T05:30:00Z"},
		"late":  {Type: schedule.TimestampValue, Text: "2031-11-02T06:30:00Z"},
	}
	var err error
	if query.Zone, err = time.LoadLocation("America/New_York"); err != nil {
		t.Fatal(err)
	}
	enginetest.WantRows(t, openShared(t), query, `["2031-11-02 01:30:00.000000 America/New_York",60]`)
}

func TestRepeatedLongValueIsRefused(t *testing.T) {
	query := read("SELECT 1" + strings.Repeat(", {{v}}", 100_000))
	query.Values = map[string]schedule.Value{"v": {Type: schedule.StringValue, Text: strings.Repeat("x", 1<<20)}}
	if _, failure := bind(query); failure == nil || failure.Code != codeTextTooLarge {
		t.Errorf("got %v, want %s", failure, codeTextTooLarge)
	}
}

func TestChangesAreCountedAndHaveNoResult(t *testing.T) {
	engine := openShared(t)
	table := newTable(t, engine)
	for _, c := range []struct {
		sql     string
		rows    int64
		columns int
	}{
		{"CREATE TABLE " + table + " AS SELECT * FROM tpch.tiny.nation", 25, 0},
		{"INSERT INTO " + table + " SELECT * FROM tpch.tiny.nation LIMIT 7", 7, 0},
		{"INSERT INTO " + table + " SELECT * FROM tpch.tiny.nation WHERE false", 0, 0},
		{`SELECT count(*) AS "rows" FROM ` + table, 1, 1},
		{"EXPLAIN ANALYZE INSERT INTO " + table + " SELECT * FROM tpch.tiny.nation", 1, 1},
		{"DROP TABLE " + table, 0, 0},
	} {
		recorder := &enginetest.Recorder{}
		rows, err := engine.Run(t.Context(), write(c.sql), recorder)
		if err != nil || rows != c.rows || len(recorder.Header) != c.columns || len(recorder.Rows) != c.columns {
			t.Errorf("%s: got %d rows, %v, the columns %v; want %d rows and %d columns", c.sql, rows, err, recorder.Header, c.rows, c.columns)
		}
	}
}

func TestReadCannotWriteIndirectly(t *testing.T) {
	engine := openShared(t)
	table := newTable(t, engine)
	enginetest.MustRun(t, engine, write("CREATE TABLE "+table+" (n INTEGER)"))
	for _, sql := range []string{"EXPLAIN ANALYZE INSERT INTO " + table + " VALUES 1", "EXECUTE IMMEDIATE 'INSERT INTO " + table + " VALUES 1'"} {
		_ = wantFailure(t, attempt(t, engine, read(sql)), schedule.Permanent, schedule.CodeReadOnly, false)
	}
	enginetest.WantRows(t, engine, read("SELECT * FROM "+table), ``)
}

func TestStopWhileRowsFlow(t *testing.T) {
	engine, query := openShared(t), read("SELECT * FROM tpch.sf100.orders")
	ctx, stop := context.WithCancel(t.Context())
	recorder := &enginetest.Recorder{OnRow: func() *schedule.Failure {
		stop()
		return nil
	}}
	_, err := engine.Run(ctx, query, recorder)
	_ = wantFailure(t, err, schedule.Transient, schedule.CodeStopped, false)
	if state := stateOf(t, engine, query, recorder.ID()); state != cancelled {
		t.Errorf("after Run, the query is %s", state)
	}
}

func TestStoppedWriteIsCertainOnceTrinoConfirms(t *testing.T) {
	engine, recorder := openShared(t), &enginetest.Recorder{}
	query := write("CREATE TABLE " + newTable(t, engine) + " (n) AS " + slow("confirmed"))
	ctx, stop := context.WithCancel(t.Context())
	wait := enginetest.Start(ctx, t, engine, query, recorder)
	enginetest.Eventually(t, "the write runs", func() bool { return stateOf(t, engine, query, recorder.ID()) == `["RUNNING",null]` })
	stop()
	_ = wantFailure(t, wait(), schedule.Transient, schedule.CodeStopped, false)
	if state := stateOf(t, engine, query, recorder.ID()); state != cancelled {
		t.Errorf("after Run, the query is %s", state)
	}
}

func TestCancelOfAForgottenQuery(t *testing.T) {
	if err := openShared(t).Cancel(t.Context(), read(""), "20200101_000000_00000_aaaaa"); err != nil {
		t.Error(err)
	}
}

func TestSessionReachesTrino(t *testing.T) {
	engine, query := openShared(t), read("SELECT current_user, current_catalog, current_schema, (SELECT count(*) FROM nation)")
	query.Session = schedule.Session{Catalog: " TPCH", Schema: "Tiny", Properties: map[string]string{"Join_Distribution_Type": "BROADCAST"}}
	enginetest.WantRows(t, engine, query, `["analyst@acme","tpch","tiny",25]`)

	query.SQL = "SHOW SESSION LIKE 'join_distribution_type'"
	if row := enginetest.MustRun(t, engine, query).Rows[0]; !strings.HasPrefix(row, `["join_distribution_type","BROADCAST"`) {
		t.Errorf("got %s", row)
	}

	// The comma stays inside the value, which Trino then finds invalid.
	query.Session.Properties = map[string]string{"join_distribution_type": "BROADCAST,query_max_run_time=9d"}
	_ = wantFailure(t, attempt(t, engine, query), schedule.Permanent, "INVALID_SESSION_PROPERTY", false)

	query.Session.Properties = map[string]string{"query_max_run_time": "9d"}
	_ = wantFailure(t, attempt(t, engine, query), schedule.Permanent, codeBadSession, false)
}
