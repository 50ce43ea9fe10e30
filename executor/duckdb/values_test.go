//go:build cgo && (linux || darwin)

package duckdb

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/executor/enginetest"
)

var types = []enginetest.Type{
	{Expression: "sum(9223372036854775807) * 4", Name: "HUGEINT", JSON: `36893488147419103228`},
	{Expression: "-0.05::DECIMAL(9,4)", Name: "DECIMAL(9,4)", JSON: `"-0.0500"`},
	{Expression: "0.1::FLOAT", Name: "FLOAT", JSON: `0.1`},
	{Expression: "['nan', 'inf', '-inf', '1e300']::DOUBLE[]", Name: "DOUBLE[]", JSON: `["NaN","Infinity","-Infinity",1e+300]`},
	{Expression: "'a<b>&\"'", Name: "VARCHAR", JSON: `"a<b>&\""`},
	{Expression: `'\x00\xFFa'::BLOB`, Name: "BLOB", JSON: `"AP9h"`},
	{Expression: "'{\"id\":\n 9007199254740993, \"p\": 1.10}'::JSON", Name: "JSON", JSON: `{"id":9007199254740993,"p":1.10}`},
	{Expression: "'[NaN]'::JSON", Name: "JSON", JSON: `"[NaN]"`},
	{Expression: "'0195a3f0-7b1c-7def-8123-456789abcdef'::UUID", Name: "UUID", JSON: `"0195a3f0-7b1c-7def-8123-456789abcdef"`},
	{Expression: "INTERVAL '14 months 3 days 1.5 seconds'", Name: "INTERVAL", JSON: `"1 year 2 months 3 days 00:00:01.5"`},
	{Expression: "'1969-12-31 23:59:59.123456789'::TIMESTAMP_NS", Name: "TIMESTAMP_NS", JSON: `"1969-12-31 23:59:59.123456789"`},
	{Expression: "TIMESTAMPTZ '2027-03-01 23:30:00.25Z'", Name: "TIMESTAMP WITH TIME ZONE", JSON: `"2027-03-02 05:15:00.25+05:45"`},
	{Expression: "TIMESTAMPTZ '1900-01-01 00:00:00Z'", Name: "TIMESTAMP WITH TIME ZONE", JSON: `"1900-01-01 05:41:16+05:41:16"`},
	{Expression: "['infinity', '-infinity']::TIMESTAMP_NS[]", Name: "TIMESTAMP_NS[]", JSON: `["infinity","-infinity"]`},
	{Expression: "['infinity', '-infinity']::TIMESTAMPTZ[]", Name: "TIMESTAMP WITH TIME ZONE[]", JSON: `["infinity","-infinity"]`},
	{Expression: "['infinity', '12345-01-01']::DATE[]", Name: "DATE[]", JSON: `["infinity","12345-01-01"]`},
	{Expression: "'0010110011'::BIT", Name: "BIT", JSON: `"0010110011"`},
	{Expression: "'it''s'::ENUM('a', 'it''s')", Name: "ENUM('a', 'it''s')", JSON: `"it's"`},
	{Expression: "MAP {2: [1.50, NULL], 1: []}", Name: "MAP(INTEGER, DECIMAL(3,2)[])", JSON: `{"2":["1.50",null],"1":[]}`},
	{Expression: "MAP {['a']: 1}", Name: "MAP(VARCHAR[], INTEGER)", JSON: `{"[\"a\"]":1}`},
	{Expression: "{'z': 1, 'unit price': {'a': NULL::DATE}}", Name: `STRUCT(z INTEGER, "unit price" STRUCT(a DATE))`, JSON: `{"z":1,"unit price":{"a":null}}`},
	{Expression: "(1, 'a')", Name: "TUPLE(INTEGER, VARCHAR)", JSON: `[1,"a"]`},
	{Expression: "'x'::UNION(n INTEGER, s VARCHAR)", Name: "UNION(n INTEGER, s VARCHAR)", JSON: `{"s":"x"}`},
	{Expression: "[array_value(1, 2), array_value(3, NULL)]", Name: "INTEGER[2][]", JSON: `[[1,2],[3,null]]`},
	{Expression: "{'a': [1.50, NULL], 'b': {'c': 'x', 'd': []}}::VARIANT", Name: "VARIANT", JSON: `{"a":["1.50",null],"b":{"c":"x","d":[]}}`},
	{Expression: "'POINT (1 2)'::GEOMETRY", Name: "GEOMETRY", JSON: `"AQEAAAAAAAAAAADwPwAAAAAAAABA"`},
}

// DuckDB's test_all_types has the least, the greatest and a NULL of each type. Its own casts are the reference.
func TestExtremesOfEveryType(t *testing.T) {
	engine := open(t, Config{})
	for _, row := range enginetest.MustRun(t, engine, read("DESCRIBE FROM test_all_types()")).Rows {
		column, typeName := `"`+gjson.Get(row, "0").Str+`"`, gjson.Get(row, "1").Str
		t.Run(column, func(t *testing.T) {
			got := enginetest.MustRun(t, engine, read(strings.ReplaceAll("SELECT @, @::VARCHAR, @::VARIANT FROM test_all_types()", "@", column)))
			if want := strings.ReplaceAll(typeName, `"name"`, "name"); got.Header[0].Type != want {
				t.Errorf("the type is %s, want %s", got.Header[0].Type, want)
			}
			for _, row := range got.Rows {
				var cells []json.RawMessage
				if err := json.Unmarshal([]byte(row), &cells); err != nil {
					t.Fatalf("%s: %v", row, err)
				}
				checkExtreme(t, typeName, gjson.ParseBytes(cells[0]), gjson.ParseBytes(cells[1]), gjson.ParseBytes(cells[2]))
			}
		})
	}
}

func checkExtreme(t *testing.T, typeName string, value, text, variant gjson.Result) {
	reshapedByVariant := strings.HasPrefix(typeName, "MAP") || strings.HasPrefix(typeName, "UNION")
	if !reshapedByVariant && variant.Raw != value.Raw {
		t.Errorf("%s is %s as a VARIANT", value.Raw, variant.Raw)
	}
	spelledOtherwise := value.Type == gjson.JSON || typeName == "BLOB" || typeName == "GEOMETRY"
	if !spelledOtherwise && value.Raw != text.Raw && value.Raw != text.Str {
		t.Errorf("got %s, and DuckDB writes %s", value.Raw, text.Raw)
	}
}

func TestNestedValuesAcrossChunks(t *testing.T) {
	engine := open(t, Config{})
	mustWrite(t, engine, `CREATE TABLE nested AS SELECT v, v::VARIANT AS variant FROM (
		SELECT {'id': range, 'tags': [{'t': repeat('x', n * 7)} FOR n IN range(range % 4)], 'odd': nullif(range % 2, 0)} AS v
		FROM range(130000))`, "CHECKPOINT")
	for _, row := range enginetest.MustRun(t, engine, read("SELECT to_json(v), v, variant FROM nested WHERE v.id % 13 = 0")).Rows {
		cells := gjson.Parse(row).Array()
		sorted := func(cell gjson.Result) string { return cell.Get(`@pretty:{"sortKeys":true}`).Raw }
		if cells[1].Raw != cells[0].Raw || sorted(cells[2]) != sorted(cells[0]) {
			t.Fatalf("the three should be alike: %s", row)
		}
	}
}
