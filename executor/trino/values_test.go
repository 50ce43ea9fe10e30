package trino

import (
	"encoding/json"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/service/schedule"
)

var everyType = []string{
	"true", "TINYINT '-128'", "SMALLINT '32767'", "INTEGER '-2147483648'", "BIGINT '9223372036854775807'",
	"REAL '0.1'", "REAL 'NaN'", "DOUBLE '4.9e-324'", "DOUBLE '-0.0'", "infinity()",
	"DECIMAL '0.10'", "DECIMAL '-98765432109876543210.012345678012345678'",
	`U&'a"\\],[{\000a\0000\2028 é \+01F642'`, `'"data":[[1]]'`, "CAST('ab' AS CHAR(4))", "X'00ff10'",
	"DATE '-0001-01-01'", "TIME '23:59:59.999999999999'", "TIME '01:02:03.456789012345 +05:45'",
	"TIMESTAMP '2024-03-10 02:30:00'", "TIMESTAMP '12345-01-01 00:00:00.000000000001'",
	"TIMESTAMP '2024-11-03 01:30:00.123456789012 America/New_York'",
	"INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '-3 04:05:06.789' DAY TO SECOND",
	"UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "IPADDRESS '2001:db8::1'", "NULL", "CAST(NULL AS ROW(a BIGINT))",
	"(SELECT approx_set(1))", "(SELECT CAST(approx_set(1) AS P4HyperLogLog))", "(SELECT make_set_digest(1))",
	"(SELECT qdigest_agg(BIGINT '1'))", "(SELECT tdigest_agg(1e0))",
	"ARRAY[]", "ARRAY[ARRAY[nan(), NULL], NULL]", `ARRAY[JSON '{"a":1}']`, "MAP(ARRAY[1.50], ARRAY[X'01'])",
	"CAST(ROW(9007199254740993, ARRAY[MAP(ARRAY['k'], ARRAY[ROW(TIMESTAMP '2027-01-01 00:00:00.123456789012')])]) " +
		`AS ROW("Id" BIGINT, "x, y" ARRAY(MAP(VARCHAR, ROW(moment TIMESTAMP(12))))))`,
}

func TestEveryTypeIsAsTrinoWroteIt(t *testing.T) {
	sql := "SELECT " + strings.Join(everyType, ", ")
	var want struct {
		Columns []schedule.Column
		Data    []json.RawMessage
	}
	bareQuery(t, sql, func(page []byte) string {
		var state struct{ NextURI string }
		if json.Unmarshal(page, &want) != nil || json.Unmarshal(page, &state) != nil {
			t.Fatalf("unreadable page: %s", page)
		}
		return state.NextURI
	})

	got := enginetest.MustRun(t, openShared(t), read(sql))
	if len(got.Rows) != 1 || len(want.Data) != 1 || got.Rows[0] != string(want.Data[0]) {
		t.Fatalf("got  %s\nwant %s", got.Rows, want.Data)
	}
	for i, column := range want.Columns {
		if strings.ReplaceAll(got.Header[i].Type, ", ", ",") != strings.ReplaceAll(column.Type, ", ", ",") || got.Header[i].Name != column.Name {
			t.Errorf("%s: got the column %v, want %v", everyType[i], got.Header[i], column)
		}
	}
}

func TestJSONColumnsAreNested(t *testing.T) {
	query := read(`SELECT '[1]', JSON '[1.5, {"é": "\"\n"}]', ARRAY[1, 2], JSON '"text"', CAST(DECIMAL '0.12345678901234567890123' AS JSON)`)
	enginetest.WantRows(t, openShared(t), query, `["[1]",[1.5,{"é":"\"\n"}],[1,2],"text",0.12345678901234567890123]`)
}
