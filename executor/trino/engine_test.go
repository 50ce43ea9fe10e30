package trino

import (
	"testing"

	"github.com/google/uuid"

	"qsched/executor/enginetest"
)

func TestConformance(t *testing.T) {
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
