package resultformat_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"qsched/scripts/testenv"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

func saved(t testing.TB, result schedule.ResultReader, options resultformat.Options) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "result."+string(options.Format))
	must(t, os.WriteFile(path, []byte(download(t, result, options)), 0o600))
	return path
}

// shownRows returns the first sheet as a spreadsheet would show it.
func shownRows(t testing.TB, result schedule.ResultReader) [][]string {
	t.Helper()
	book, err := excelize.OpenFile(saved(t, result, whole(resultformat.XLSX)))
	must(t, err)
	defer book.Close()
	rows, err := book.GetRows("Sheet1")
	must(t, err)
	return rows
}

func TestXLSXKeepsEveryDigitAndColumn(t *testing.T) {
	assertEqual(t, shownRows(t, exactValues(t)), [][]string{
		{"id", "id", "id_2"},
		{"9223372036854775807", "-9007199254740995", "98765432109876543210.0123456780"},
		{"", "0", "-0.5000000000"},
	})
}

func TestXLSXKeepsAwkwardText(t *testing.T) {
	want := []string{" padded ", `<a href="x">&amp;`, "a\x00\x1b\r\n\tb\uFFFF", "_x0041_ and _x005F_x0041_", strings.Repeat("é", 32767)}
	row, err := json.Marshal(want)
	must(t, err)
	assertEqual(t, shownRows(t, stored(t, columns("a text", "b text", "c text", "d text", "e text"), string(row)))[1], want)
}

func TestXLSXSaysWhenTextIsCut(t *testing.T) {
	got := shownRows(t, stored(t, columns("a text"), `["`+strings.Repeat("🙂", 16384)+`"]`))[1][0]
	units := len(utf16.Encode([]rune(got)))
	if !strings.HasPrefix(got, "[Cut short: a cell cannot hold all 16384 characters") || units > 32767 || units < 32766 {
		t.Errorf("got %d units: %.100q", units, got)
	}
}

func TestXLSXRefusesTooManyColumns(t *testing.T) {
	err := resultformat.Write(io.Discard, stored(t, make([]schedule.Column, 1<<14+1)), whole(resultformat.XLSX))
	assertEqual(t, schedule.CodeOf(err), schedule.TooLarge)
}

func TestXLSXContinuesOnFurtherSheets(t *testing.T) {
	const perSheet = 1<<20 - 1
	result := record(t, func(sink schedule.RowSink) {
		_ = sink.Columns(columns("n integer"))
		for n := range perSheet + 3 {
			_ = sink.Row(fmt.Appendf(nil, "[%d]", n))
		}
	})
	path := saved(t, result, resultformat.Options{Format: resultformat.XLSX, Offset: 1, Limit: -1})
	book, err := excelize.OpenFile(path)
	must(t, err)
	defer book.Close()
	assertEqual(t, book.GetSheetList(), []string{"Sheet1", "Sheet2"})
	second, err := book.GetRows("Sheet2")
	must(t, err)
	assertEqual(t, second, [][]string{{"n"}, {"1048576"}, {"1048577"}})

	// Parsing the full sheet would take many seconds.
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer archive.Close()
	first, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
	must(t, err)
	assertEqual(t, bytes.Count(first, []byte("<row ")), perSheet+1)
	assertEqual(t, bytes.HasSuffix(first, []byte("<v>1048575</v></c></row></sheetData></worksheet>")), true)
}

// officeCell is a cell of a flat OpenDocument file.
type officeCell struct {
	Type    string `xml:"value-type,attr"`
	Formula string `xml:"formula,attr"`
	Shown   string `xml:"p"`
}

// throughLibreOffice opens a result's workbook and saves it with one of LibreOffice's filters.
func throughLibreOffice(t *testing.T, result schedule.ResultReader, filter string) []byte {
	path := saved(t, result, whole(resultformat.XLSX))
	extension, _, _ := strings.Cut(filter, ":")
	dir := filepath.Dir(path)
	convert := exec.CommandContext(t.Context(), testenv.Program(t, "soffice"), "-env:UserInstallation=file://"+dir+"/profile",
		"--headless", "--convert-to", filter, "--outdir", dir, path)
	if output, err := convert.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	converted, err := os.ReadFile(filepath.Join(dir, "result."+extension))
	must(t, err)
	return converted
}

func firstOfficeRow(t *testing.T, result schedule.ResultReader) []officeCell {
	var document struct {
		Rows []struct {
			Cells []officeCell `xml:"table-cell"`
		} `xml:"body>spreadsheet>table>table-row"`
	}
	must(t, xml.Unmarshal(throughLibreOffice(t, result, "fods"), &document))
	return document.Rows[1].Cells
}

func TestXLSXInLibreOffice(t *testing.T) {
	cases := []struct{ columnType, value, cellType, shown string }{
		{"date", `"2027-03-01"`, "date", "2027-03-01"},
		{"date", `"1900-03-01"`, "date", "1900-03-01"},
		{"date", `"1900-02-28"`, "string", "1900-02-28"},
		{"date", `"2044-03-15 BC"`, "string", "2044-03-15 BC"},
		{"timestamp(3)", `"2027-03-01 23:59:59.000"`, "date", "2027-03-01 23:59:59"},
		{"datetime(6)", `"2027-03-01 09:30:00.123456"`, "date", "2027-03-01 09:30:00.123"},
		{"timestamp(9)", `"2027-03-01 09:30:00.123456789"`, "string", "2027-03-01 09:30:00.123456789"},
		{"timestamp(3) with time zone", `"2027-03-01 09:30:00.250 Asia/Kathmandu"`, "date", "2027-03-01 09:30:00.250 Asia/Kathmandu"},
		{"timestamp with time zone", `"2027-03-01 09:30:00-05"`, "date", "2027-03-01 09:30:00 -05"},
		{"time(0)", `"09:30:00"`, "time", "09:30:00"},
		{"time", `"838:59:59"`, "string", "838:59:59"},
		{"varchar", `"=1+1"`, "string", "=1+1"},
		{"varchar", `"007"`, "string", "007"},
		{"varchar", `"2027-03-01"`, "string", "2027-03-01"},
		{"bigint", `-999999999999999`, "float", "-999999999999999"},
		{"bigint", `9007199254740993`, "string", "9007199254740993"},
		{"decimal(38,10)", `"12345678.5000000000"`, "float", "12345678.5000000000"},
		{"numeric", `"0.1234567890123456"`, "string", "0.1234567890123456"},
		{"double", `1.5`, "float", "1.5"},
		{"double", `"NaN"`, "string", "NaN"},
		{"double", `"-Infinity"`, "string", "-Infinity"},
		{"boolean", `true`, "float", "TRUE"},
		{"INTEGER[]", `[1,2]`, "string", "[1,2]"},
	}
	var specs, values []string
	for _, c := range cases {
		specs, values = append(specs, "v "+c.columnType), append(values, c.value)
	}
	cells := firstOfficeRow(t, stored(t, columns(specs...), "["+strings.Join(values, ",")+"]"))
	for i, c := range cases {
		got := cells[i]
		if c.columnType == "boolean" {
			got.Formula = "" // LibreOffice holds a truth value as a function that gives a number
		}
		if got != (officeCell{Type: c.cellType, Shown: c.shown}) {
			t.Errorf("%s %s: got %+v, want the %s %q", c.columnType, c.value, got, c.cellType, c.shown)
		}
	}
}
