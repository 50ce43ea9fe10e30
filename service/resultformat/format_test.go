package resultformat_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"qsched/repository/resultstore"
	"qsched/scripts/testenv/property"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// columns reads each of its arguments as "name type".
func columns(specs ...string) []schedule.Column {
	parsed := make([]schedule.Column, len(specs))
	for i, spec := range specs {
		parsed[i].Name, parsed[i].Type, _ = strings.Cut(spec, " ")
	}
	return parsed
}

// record passes what fill writes through a real store. Commit repeats any failure that fill met.
func record(t testing.TB, fill func(schedule.RowSink)) schedule.ResultReader {
	t.Helper()
	store, err := resultstore.Open(t.Context(), "file://"+t.TempDir())
	must(t, err)
	w := store.Create(t.Context(), uuid.New(), uuid.New(), math.MaxInt64)
	fill(w)
	data, failure := w.Commit()
	if failure != nil {
		t.Fatal(failure)
	}
	result, err := store.Open(t.Context(), data)
	must(t, err)
	t.Cleanup(func() { must(t, result.Close()) })
	return result
}

func stored(t testing.TB, columns []schedule.Column, rows ...string) schedule.ResultReader {
	t.Helper()
	return record(t, func(sink schedule.RowSink) {
		_ = sink.Columns(columns)
		for _, row := range rows {
			_ = sink.Row([]byte(row))
		}
	})
}

func whole(format resultformat.Format) resultformat.Options {
	return resultformat.Options{Format: format, Limit: -1}
}

var rawCSV = resultformat.Options{Format: resultformat.CSV, Limit: -1, Raw: true}

func download(t testing.TB, result schedule.ResultReader, options resultformat.Options) string {
	t.Helper()
	var out strings.Builder
	must(t, resultformat.Write(&out, result, options))
	return out.String()
}

// exactValues holds numbers that a float would round, under names that clash.
func exactValues(t testing.TB) schedule.ResultReader {
	return stored(t, columns("id bigint", "id bigint", "id_2 decimal(30,10)"),
		`[9223372036854775807,-9007199254740995,"98765432109876543210.0123456780"]`,
		`[null, 0, "-0.5000000000"]`)
}

func TestTextFormatsKeepEveryDigitAndColumn(t *testing.T) {
	for format, want := range map[resultformat.Format]string{
		resultformat.JSON: `{"columns":[{"name":"id","type":"bigint"},{"name":"id","type":"bigint"},{"name":"id_2","type":"decimal(30,10)"}],` +
			`"rows":[[9223372036854775807,-9007199254740995,"98765432109876543210.0123456780"],[null, 0, "-0.5000000000"]],"rowCount":2}` + "\n",
		resultformat.NDJSON: `{"id":9223372036854775807,"id_3":-9007199254740995,"id_2":"98765432109876543210.0123456780"}` + "\n" +
			`{"id":null,"id_3":0,"id_2":"-0.5000000000"}` + "\n",
		resultformat.CSV: "\uFEFFid,id,id_2\r\n9223372036854775807,-9007199254740995,98765432109876543210.0123456780\r\n,0,-0.5000000000\r\n",
	} {
		assertEqual(t, download(t, exactValues(t), whole(format)), want)
	}
}

func TestHead(t *testing.T) {
	head, err := resultformat.Head(stored(t, columns("a bigint", "b numeric", "c varchar", "d array(integer)"),
		`[9223372036854775807,"1.50","caf\u00e9 \"x\"",[1,2]]`, `[null,null,"",null]`, `[3,"3","three",[]]`), 2)
	must(t, err)
	assertEqual(t, head, [][]resultformat.Cell{
		{{Text: "9223372036854775807", Numeric: true}, {Text: "1.50", Numeric: true}, {Text: `café "x"`}, {Text: "[1,2]"}},
		{{Null: true, Numeric: true}, {Null: true, Numeric: true}, {}, {Null: true}},
	})
}

func TestPagesCountTheWholeResult(t *testing.T) {
	const total = 60_000 // several blocks
	result := orders(t, total)
	for _, page := range []struct{ offset, limit, rows int64 }{{0, -1, total}, {7, 0, 0}, {1999, 5000, 5000}, {total - 1, 10, 1}, {total + 1, 10, 0}} {
		var got struct {
			Rows     [][]json.RawMessage
			RowCount int64
		}
		options := resultformat.Options{Format: resultformat.JSON, Offset: page.offset, Limit: page.limit}
		must(t, json.Unmarshal([]byte(download(t, result, options)), &got))
		assertEqual(t, []int64{int64(len(got.Rows)), got.RowCount}, []int64{page.rows, total})
		for i, row := range got.Rows {
			if want, _ := json.Marshal(page.offset + int64(i)); !bytes.Equal(row[0], want) {
				t.Fatalf("page %+v: row %d has the key %s", page, i, row[0])
			}
		}
	}
}

func TestStatementWithoutResult(t *testing.T) {
	result := record(t, func(schedule.RowSink) {})
	assertEqual(t, download(t, result, whole(resultformat.JSON)), `{"columns":[],"rows":[],"rowCount":0}`+"\n")
	assertEqual(t, download(t, result, rawCSV), "")
	for _, format := range resultformat.Formats {
		download(t, result, whole(format))
	}
}

func TestMadeUpNamesAvoidRealOnes(t *testing.T) {
	result := stored(t, columns("id int", "ID int", "Id_2 int", " int", "column int", "id int"), `[1,2,3,4,5,6]`)
	assertEqual(t, download(t, result, whole(resultformat.NDJSON)), `{"id":1,"ID_3":2,"Id_2":3,"column_2":4,"column":5,"id_4":6}`+"\n")
}

func TestCSVFields(t *testing.T) {
	for _, c := range []struct{ columnType, value, safe, raw string }{
		{"varchar", `null`, ``, ``},
		{"varchar", `""`, `""`, `""`},
		{"varchar", `"say \"hi\", twice\n"`, "\"say \"\"hi\"\", twice\n\"", "\"say \"\"hi\"\", twice\n\""},
		{"varchar", `"ends in \\"`, `ends in \`, `ends in \`},
		{"varchar", `"=1+1"`, `'=1+1`, `=1+1`},
		{"varchar", `"\u003d1+1"`, `'=1+1`, `=1+1`},
		{"varchar", `"+44 20"`, `'+44 20`, `+44 20`},
		{"varchar", `"-2+3"`, `'-2+3`, `-2+3`},
		{"varchar", `"@SUM(A1,A2)"`, `"'@SUM(A1,A2)"`, `"@SUM(A1,A2)"`},
		{"varchar", `"  =1"`, `'  =1`, `  =1`},
		{"varchar", `"＝1"`, `'＝1`, `＝1`},
		{"varchar", `"\tx"`, "\"'\tx\"", "\tx"},
		{"varchar", `"a;=1"`, `"a;=1"`, `a;=1`},
		{"bigint unsigned", `18446744073709551615`, `18446744073709551615`, `18446744073709551615`},
		{"double precision", `-1.5e-7`, `-1.5e-7`, `-1.5e-7`},
		{"double", `"-Infinity"`, `-Infinity`, `-Infinity`},
		{"DECIMAL(18,3)", `"-1.500"`, `-1.500`, `-1.500`},
		{"numeric", `"-1.5"`, `-1.5`, `-1.5`},
		{"numeric", `"-1+A1"`, `'-1+A1`, `-1+A1`},
		{"jsonb", `"1"`, `"""1"""`, `"""1"""`},
		{"array(row(a varchar))", `[{"a":"],\\"}]`, `"[{""a"":""],\\""}]"`, `"[{""a"":""],\\""}]"`},
	} {
		result := stored(t, columns("=x "+c.columnType, "y boolean"), "["+c.value+",true]")
		assertEqual(t, download(t, result, whole(resultformat.CSV)), "\uFEFF'=x,y\r\n"+c.safe+",true\r\n")
		assertEqual(t, download(t, result, rawCSV), "=x,y\r\n"+c.raw+",true\r\n")
	}
}

func TestRawCSVReadsBack(t *testing.T) {
	// encoding/csv drops a carriage return even inside quotes, so it cannot judge those.
	text := rapid.OneOf(rapid.StringMatching(`[^\r]*`), rapid.StringOf(rapid.RuneFrom([]rune("\"\\,\n[]{} a"))))
	property.Check(t, func(r *rapid.T) {
		want := rapid.SliceOfN(text, 3, 3).Draw(r, "row")
		row, err := json.Marshal(want)
		must(t, err)
		file := download(t, stored(t, columns("a text", "b text", "c text"), string(row)), rawCSV)
		got, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		if err != nil || !cmp.Equal(got[1], want) {
			r.Fatalf("read %q as %q: %v", file, got, err)
		}
	})
}

func TestMalformedRowsAreErrors(t *testing.T) {
	for _, row := range []string{``, `[1]`, `[1,2,3]`, `[1,`, `[1,"a]`, `[1,[2]`, `[1,["a]]`, `[,2]`, `{"a":1}`} {
		if resultformat.Write(io.Discard, stored(t, columns("a int", "b int"), row), rawCSV) == nil {
			t.Errorf("the row %q was written", row)
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	err := resultformat.Write(io.Discard, exactValues(t), whole("pdf"))
	assertEqual(t, schedule.CodeOf(err), schedule.Invalid)
}

func TestClosedConnectionIsAnError(t *testing.T) {
	reader, closed := io.Pipe()
	must(t, reader.Close())
	for _, format := range resultformat.Formats {
		if err := resultformat.Write(closed, exactValues(t), whole(format)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}
