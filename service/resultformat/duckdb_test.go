//go:build cgo

package resultformat_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/parquet-go/parquet-go"

	"qsched/service/resultformat"
)

func openDuckDB(t *testing.T) *sql.DB {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(t.Context(), "SET TimeZone = 'UTC'")
	must(t, err)
	return db
}

// ask returns a query's rows as text, with NULL spelled out.
func ask(t *testing.T, db *sql.DB, format string, args ...any) (table [][]string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), "SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM ("+fmt.Sprintf(format, args...)+")")
	must(t, err)
	defer rows.Close()
	names, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		row, targets := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		must(t, rows.Scan(targets...))
		table = append(table, row)
	}
	must(t, rows.Err())
	return table
}

func TestParquetColumns(t *testing.T) {
	db := openDuckDB(t)
	// An empty read means the value's own text.
	for _, c := range []struct{ columnType, value, parquetType, read string }{
		{"BOOLEAN", `false`, "BOOLEAN", ""},
		{"smallint unsigned", `65535`, "INTEGER", ""},
		{"int(10) unsigned zerofill", `4294967295`, "BIGINT", ""},
		{"bigint", `-9223372036854775808`, "BIGINT", ""},
		{"bigint unsigned", `18446744073709551615`, "UBIGINT", ""},
		{"HUGEINT", `-36893488147419103228`, "DECIMAL(38,0)", ""},
		{"HUGEINT", `170141183460469231731687303715884105727`, "VARCHAR", ""},
		{"DECIMAL(9,4)", `"-0.0500"`, "DECIMAL(9,4)", ""},
		{"DECIMAL(18,3)", `"-999999999999999.999"`, "DECIMAL(18,3)", ""},
		{"numeric(5,2)", `"1.5"`, "DECIMAL(5,2)", "1.50"},
		{"decimal(38,0)", `"-99999999999999999999999999999999999999"`, "DECIMAL(38,0)", ""},
		{"decimal(38,0)", `"-18446744073709551616"`, "DECIMAL(38,0)", ""},
		{"decimal(65,30)", `"1.5"`, "VARCHAR", ""},
		{"numeric(5,2)", `"NaN"`, "VARCHAR", ""},
		{"numeric(2,-3)", `"12000"`, "VARCHAR", ""},
		{"numeric", `"1.50"`, "VARCHAR", ""},
		{"real", `0.1`, "FLOAT", ""},
		{"double precision", `0.30000000000000004`, "DOUBLE", ""},
		{"double", `"-Infinity"`, "DOUBLE", "-inf"},
		{"date", `"0001-01-01"`, "DATE", ""},
		{"date", `"infinity"`, "VARCHAR", ""},
		{"date", `"0044-03-15 BC"`, "VARCHAR", ""},
		{"date", `"0000-00-00"`, "VARCHAR", ""},
		{"time without time zone", `"23:59:59.999999"`, "TIME", ""},
		{"time", `"-12:00:00"`, "VARCHAR", ""},
		{"datetime(6)", `"1969-12-31 23:59:59.000001"`, "TIMESTAMP", ""},
		{"timestamp(3) without time zone", `"9999-12-31 23:59:59.999"`, "TIMESTAMP", ""},
		{"TIMESTAMP_NS", `"1969-12-31 23:59:59.123456789"`, "TIMESTAMP_NS", ""},
		{"timestamp(9)", `"2300-01-01 00:00:00.000000001"`, "VARCHAR", ""},
		{"timestamp(12)", `"2027-01-01 00:00:00.000000000001"`, "VARCHAR", ""},
		{"TIMESTAMP WITH TIME ZONE", `"1900-01-01 05:41:16+05:41:16"`, instant, "1900-01-01 00:00:00+00"},
		{"timestamp with time zone", `"2027-03-01 23:30:00.25-05"`, instant, "2027-03-02 04:30:00.25+00"},
		{"timestamp with time zone", `"0044-03-15 12:00:00+00 BC"`, "VARCHAR", ""},
		{"timestamp(0) with time zone", `"2024-03-10 03:00:00 America/New_York"`, instant, "2024-03-10 07:00:00+00"},
		{"timestamp(0) with time zone", `"2024-11-03 00:59:59 America/New_York"`, instant, "2024-11-03 04:59:59+00"},
		{"timestamp(0) with time zone", `"2024-11-03 01:30:00 America/New_York"`, "VARCHAR", ""},
		{"timestamp(0) with time zone", `"2024-11-03 02:00:00 America/New_York"`, instant, "2024-11-03 07:00:00+00"},
		{"timestamp(0) with time zone", `"2024-11-03 02:00:00 Mars/Olympus"`, "VARCHAR", ""},
		{"bytea", `"AP9h"`, "BLOB", `\x00\xFFa`},
		{"bytea", `""`, "BLOB", ""},
		{"UUID", `"0195a3f0-7b1c-7def-8123-456789abcdef"`, "UUID", ""},
		{"STRUCT(a DECIMAL(3,2)[])", `{"a":["1.50",null]}`, "JSON", ""},
		{"character varying(5)", `""`, "VARCHAR", ""},
		{"interval", `"1 year"`, "VARCHAR", ""},
	} {
		path := saved(t, stored(t, columns("v "+c.columnType), "[null]", "["+c.value+"]"), whole(resultformat.Parquet))
		got := ask(t, db, "SELECT typeof(v), v FROM '%s'", path)
		want := [][]string{{c.parquetType, "NULL"}, {c.parquetType, cmp.Or(c.read, strings.Trim(c.value, `"`))}}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%s %s: got %q, want %q", c.columnType, c.value, got, want)
		}
	}
}

const instant = "TIMESTAMP WITH TIME ZONE"

func TestParquetKeepsEveryDigitAndColumn(t *testing.T) {
	db, path := openDuckDB(t), saved(t, exactValues(t), whole(resultformat.Parquet))
	assertEqual(t, ask(t, db, "SELECT column_name, column_type FROM (DESCRIBE '%s')", path),
		[][]string{{"id", "BIGINT"}, {"id_3", "BIGINT"}, {"id_2", "DECIMAL(30,10)"}})
	assertEqual(t, ask(t, db, "FROM '%s'", path), [][]string{
		{"9223372036854775807", "-9007199254740995", "98765432109876543210.0123456780"},
		{"NULL", "0", "-0.5000000000"},
	})
	assertEqual(t, ask(t, db, "SELECT id_3 FROM '%s' WHERE id_2 < 0", path), [][]string{{"0"}})
}

func TestOneLateValueMakesAParquetColumnText(t *testing.T) {
	rows := append(slices.Repeat([]string{`["2027-03-01"]`}, 50_000), `["infinity"]`)
	path := saved(t, stored(t, columns("v date"), rows...), whole(resultformat.Parquet))
	assertEqual(t, ask(t, openDuckDB(t), "SELECT typeof(v), v, count(*) FROM '%s' GROUP BY ALL ORDER BY v", path),
		[][]string{{"VARCHAR", "2027-03-01", "50000"}, {"VARCHAR", "infinity", "1"}})
}

func TestLargeFilesHoldEqualRows(t *testing.T) {
	db, result := openDuckDB(t), orders(t, 500_000)
	path := saved(t, result, whole(resultformat.Parquet))
	assertEqual(t, ask(t, db, "SELECT num_rows, num_row_groups FROM parquet_file_metadata('%s')", path), [][]string{{"500000", "2"}})

	const digest = "SELECT count(*), sum(hash(orderkey::BIGINT, custkey::BIGINT, orderstatus, totalprice::DECIMAL(12,2), orderdate::DATE, clerk, comment)) FROM %s"
	want := ask(t, db, digest, "read_ndjson('"+saved(t, result, whole(resultformat.NDJSON))+"')")
	assertEqual(t, ask(t, db, digest, "'"+path+"'"), want)
	assertEqual(t, ask(t, db, digest, "read_csv('"+saved(t, result, whole(resultformat.CSV))+"', all_varchar = true)"), want)
}

func TestCSVKeepsNullApartFromEmpty(t *testing.T) {
	result := stored(t, columns("a text", "b text", "c text"), `[null,"","x\r\n\"y\""]`)
	got := ask(t, openDuckDB(t), "FROM read_csv('%s', header = true, allow_quoted_nulls = false)", saved(t, result, rawCSV))
	assertEqual(t, got, [][]string{{"NULL", "", "x\r\n\"y\""}})
}

func TestLongValuesStayOutOfParquetStatistics(t *testing.T) {
	text := strings.Repeat("long ", 200_000)
	result := stored(t, columns("v text"), slices.Repeat([]string{`["` + text + `"]`}, 3)...)
	got := ask(t, openDuckDB(t), "SELECT count(*) FROM '%s' WHERE v = repeat('long ', 200000)", saved(t, result, whole(resultformat.Parquet)))
	assertEqual(t, got, [][]string{{"3"}})

	content := strings.NewReader(download(t, result, whole(resultformat.Parquet)))
	if content.Size() > 50_000 {
		t.Errorf("3 MB of one repeated word took %d bytes", content.Size())
	}
	file, err := parquet.OpenFile(content, content.Size())
	must(t, err)
	if index := file.ColumnIndexes()[0]; string(index.MinValues[0]) > text || string(index.MaxValues[0]) < text {
		t.Errorf("the page index, from %q to %q, hides the value", index.MinValues[0], index.MaxValues[0])
	}
}
