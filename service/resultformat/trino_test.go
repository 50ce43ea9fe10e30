//go:build cgo

package resultformat_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/executor/enginetest"
	"qsched/service/resultformat"
)

// trinoTypes has each of Trino's types. The last two fields are how DuckDB spells the
// Parquet value and how a spreadsheet shows the cell, where that is not Trino's own text.
var trinoTypes = []struct{ expression, parquetType, inParquet, inSheet string }{
	{"true", "BOOLEAN", "", "TRUE"},
	{"TINYINT '-128'", "INTEGER", "", ""},
	{"SMALLINT '32767'", "INTEGER", "", ""},
	{"INTEGER '-2147483648'", "INTEGER", "", ""},
	{"9223372036854775807", "BIGINT", "", ""},
	{"-9007199254740995", "BIGINT", "", ""},
	{"REAL '0.1'", "FLOAT", "", ""},
	{"DOUBLE '4.9e-324'", "DOUBLE", "5e-324", ""},
	{"nan()", "DOUBLE", "nan", ""},
	{"DECIMAL '-0.10'", "DECIMAL(2,2)", "-.10", ""},
	{"DECIMAL '98765432109876543210.0123456780'", "DECIMAL(30,10)", "", ""},
	{`U&'a"\\],[{\000a\2028 é \+01F642'`, "VARCHAR", "", ""},
	{"CAST('ab' AS CHAR(4))", "VARCHAR", "", ""},
	{"X'00ff10'", "BLOB", `\x00\xFF\x10`, ""},
	{`JSON '{"a":[9007199254740993]}'`, "JSON", "", ""},
	{"DATE '2024-02-29'", "DATE", "", ""},
	{"DATE '-0001-01-01'", "VARCHAR", "", ""},
	{"TIME '01:02:03.456'", "TIME", "", ""},
	{"TIME '23:59:59.999999999999'", "VARCHAR", "", ""},
	{"TIME '01:02:03.456 +05:45'", "VARCHAR", "", ""},
	{"TIMESTAMP '2024-03-10 02:30:00'", "TIMESTAMP", "", ""},
	{"TIMESTAMP '2024-03-10 02:30:00.123456789'", "TIMESTAMP_NS", "", ""},
	{"TIMESTAMP '12345-01-01 00:00:00.000000000001'", "VARCHAR", "", ""},
	{"TIMESTAMP '2024-07-01 01:30:00.125 America/New_York'", instant, "2024-07-01 05:30:00.125+00", ""},
	{"TIMESTAMP '2024-07-01 01:30:00 +05:45'", instant, "2024-06-30 19:45:00+00", ""},
	{"TIMESTAMP '2024-07-01 01:30:00 UTC'", instant, "2024-07-01 01:30:00+00", ""},
	{"TIMESTAMP '2024-07-01 01:30:00.123456789012 Europe/Paris'", "VARCHAR", "", ""},
	{"INTERVAL '1-2' YEAR TO MONTH", "VARCHAR", "", ""},
	{"INTERVAL '-3 04:05:06.789' DAY TO SECOND", "VARCHAR", "", ""},
	{"UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "UUID", "", ""},
	{"IPADDRESS '2001:db8::1'", "VARCHAR", "", ""},
	{"NULL", "VARCHAR", "NULL", ""},
	{"(SELECT approx_set(1))", "VARCHAR", "", ""},
	{"(SELECT make_set_digest(1))", "VARCHAR", "", ""},
	{"(SELECT qdigest_agg(BIGINT '1'))", "VARCHAR", "", ""},
	{"(SELECT tdigest_agg(1e0))", "VARCHAR", "", ""},
	{"ARRAY[ARRAY[nan(), NULL], NULL]", "JSON", "", ""},
	{"MAP(ARRAY[1.50], ARRAY[X'01'])", "JSON", "", ""},
	{"ARRAY[CAST(ROW(9007199254740993, MAP(ARRAY['k]'], ARRAY[DATE '2027-01-01'])) AS ROW(a BIGINT, b MAP(VARCHAR, DATE)))]", "JSON", "", ""},
}

func TestEveryTrinoTypeInEveryFormat(t *testing.T) {
	var expressions []string
	for _, c := range trinoTypes {
		expressions = append(expressions, c.expression)
	}
	sent := enginetest.MustRun(t, openTrino(t), enginetest.Read("SELECT "+strings.Join(expressions, ", ")))
	result := stored(t, sent.Header, sent.Rows...)

	assertEqual(t, gjson.Get(download(t, result, whole(resultformat.JSON)), "rows.0").Raw, sent.Rows[0])
	object := gjson.Parse(download(t, result, whole(resultformat.NDJSON)))
	lines, err := csv.NewReader(strings.NewReader(download(t, result, rawCSV))).ReadAll()
	must(t, err)
	const shownAsUTF8 = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true"
	sheet, err := csv.NewReader(bytes.NewReader(throughLibreOffice(t, result, shownAsUTF8))).ReadAll()
	must(t, err)
	db, path := openDuckDB(t), saved(t, result, whole(resultformat.Parquet))
	parquetTypes, parquet := ask(t, db, "SELECT typeof(COLUMNS(*)) FROM '%s'", path), ask(t, db, "FROM '%s'", path)

	for i, value := range gjson.Parse(sent.Rows[0]).Array() {
		c, text := trinoTypes[i], value.Raw
		if value.Type == gjson.String || value.Type == gjson.Null {
			text = value.Str
		}
		t.Run(sent.Header[i].Type, func(t *testing.T) {
			assertEqual(t,
				[]string{object.Get(sent.Header[i].Name).Raw, lines[1][i], sheet[1][i], parquetTypes[0][i], parquet[0][i]},
				[]string{value.Raw, text, cmp.Or(c.inSheet, text), c.parquetType, cmp.Or(c.inParquet, text)})
		})
	}
}
