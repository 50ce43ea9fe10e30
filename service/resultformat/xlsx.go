package resultformat

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"

	"qsched/service/schedule"
)

// Excel's limits. The header takes one more row.
const (
	maxSheetRows    = 1<<20 - 1
	maxSheetColumns = 1 << 14
)

const (
	xmlHeader     = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	sheetSchema   = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	packageSchema = "http://schemas.openxmlformats.org/package/2006"
	linkSchema    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	partType      = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

// writeXLSX writes the XML itself, because excelize builds the whole archive in memory.
func writeXLSX(w io.Writer, p page) error {
	if count := len(p.Columns()); count > maxSheetColumns {
		return schedule.Errorf(schedule.TooLarge, "a sheet holds %d columns and the result has %d: download it as CSV or Parquet", maxSheetColumns, count)
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 2) })
	sheets := max((p.Limit+maxSheetRows-1)/maxSheetRows, 1)
	if err := writeParts(archive, workbookParts(sheets)...); err != nil {
		return err
	}
	styles := newCellStyles()
	for i := range sheets {
		sheet := p
		sheet.Offset, sheet.Limit = p.Offset+i*maxSheetRows, min(p.Limit-i*maxSheetRows, maxSheetRows)
		file, err := archive.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1))
		if err != nil {
			return err
		}
		if err := writeSheet(file, sheet, styles); err != nil {
			return err
		}
	}
	if err := writeParts(archive, part{"xl/styles.xml", styles.xml()}); err != nil {
		return err
	}
	return archive.Close()
}

// part is a small XML file in the archive.
type part struct{ name, xml string }

func writeParts(archive *zip.Writer, parts ...part) error {
	for _, part := range parts {
		file, err := archive.Create(part.name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, xmlHeader+part.xml); err != nil {
			return err
		}
	}
	return nil
}

func workbookParts(sheets int64) []part {
	var types, links, tabs strings.Builder
	for n := int64(1); n <= sheets; n++ {
		fmt.Fprintf(&types, `<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%s.worksheet+xml"/>`, n, partType)
		fmt.Fprintf(&links, `<Relationship Id="sheet%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, n, linkSchema)
		fmt.Fprintf(&tabs, `<sheet name="Sheet%d" sheetId="%[1]d" r:id="sheet%[1]d"/>`, n)
	}
	const openLinks = `<Relationships xmlns="` + packageSchema + `/relationships">`
	return []part{
		{"[Content_Types].xml", `<Types xmlns="` + packageSchema + `/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + partType + `.sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + partType + `.styles+xml"/>` + types.String() + `</Types>`},
		{"_rels/.rels", openLinks +
			`<Relationship Id="workbook" Type="` + linkSchema + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + sheetSchema + `" xmlns:r="` + linkSchema + `">` +
			`<bookViews><workbookView/></bookViews><sheets>` + tabs.String() + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", openLinks + links.String() +
			`<Relationship Id="styles" Type="` + linkSchema + `/styles" Target="styles.xml"/></Relationships>`},
	}
}

func writeSheet(w io.Writer, p page, styles *cellStyles) error {
	types := typesOf(p.Columns())
	letters := make([]string, len(types))
	head := append(appendSheetLayout(nil, p.Columns(), types), `<sheetData><row r="1">`...)
	for i, column := range p.Columns() {
		letters[i] = columnLetters(i)
		head = appendTextCell(openCell(head, letters[i], []byte("1")), []byte(column.Name), headerStyle)
	}
	rowNumber, digits := int64(1), []byte(nil)
	err := p.stream(w, append(head, "</row>"...), func(out []byte, row []value) []byte {
		rowNumber++
		digits = strconv.AppendInt(digits[:0], rowNumber, 10)
		out = append(append(append(out, `<row r="`...), digits...), `">`...)
		for i, v := range row {
			if !v.isNull() {
				out = styles.appendCell(openCell(out, letters[i], digits), types[i].text(v), types[i])
			}
		}
		return append(out, "</row>"...)
	})
	if err == nil {
		_, err = io.WriteString(w, "</sheetData></worksheet>")
	}
	return err
}

// columnWidths are in characters. A number or date that does not fit its column shows as ####.
var columnWidths = map[kind]int{kindBoolean: 8, kindInt32: 12, kindDate: 12, kindTime: 14, kindTimestamp: 24, kindInstant: 44, kindUUID: 38}

// appendSheetLayout opens a sheet whose header stays in view.
func appendSheetLayout(out []byte, columns []schedule.Column, types []columnType) []byte {
	const usualWidth, maxWidth = 20, 60
	out = append(out, xmlHeader+`<worksheet xmlns="`+sheetSchema+`"><sheetViews><sheetView workbookViewId="0">`+
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`...)
	if len(columns) == 0 {
		return out
	}
	out = append(out, "<cols>"...)
	for i, column := range columns {
		width := max(cmp.Or(columnWidths[types[i].kind], usualWidth+types[i].scale), utf8.RuneCountInString(column.Name)+2)
		out = fmt.Appendf(out, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(width, maxWidth))
	}
	return append(out, "</cols>"...)
}

// columnLetters names columns from 0: A to Z, then AA.
func columnLetters(i int) string {
	last := string(rune('A' + i%26))
	if i < 26 {
		return last
	}
	return columnLetters(i/26-1) + last
}
