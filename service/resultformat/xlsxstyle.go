package resultformat

import (
	"fmt"
	"strings"
)

// A cell names its style by its place in the workbook's list, which starts with these.
const (
	plainStyle = iota
	headerStyle
	// literalStyle keeps text from turning into a formula when someone edits its cell.
	literalStyle
	// firstScaleStyle shows a number with no decimal places, the next with one, and so on.
	firstScaleStyle
)

const (
	firstCustomFormat = 164
	// maxCustomFormats is as many as every edition of Excel opens.
	maxCustomFormats = 200
)

// dateStyle shows an instant's zone after its time, as a cell has nowhere else to keep it.
type dateStyle struct {
	kind     kind
	fraction bool
	zone     string
}

func (d dateStyle) format() string {
	format := "yyyy-mm-dd hh:mm:ss"
	switch d.kind {
	case kindDate:
		format = "yyyy-mm-dd"
	case kindTime:
		format = "hh:mm:ss"
	}
	if d.fraction {
		format += ".000"
	}
	if d.zone != "" {
		format += `" ` + d.zone + `"`
	}
	return format
}

// cellStyles gathers the number formats that a workbook's cells use.
type cellStyles struct {
	formats []string
	dates   map[dateStyle]int
}

func newCellStyles() *cellStyles {
	formats := []string{"0"}
	for scale := 1; scale <= maxCellScale; scale++ {
		formats = append(formats, "0."+strings.Repeat("0", scale))
	}
	return &cellStyles{formats: formats, dates: map[dateStyle]int{}}
}

func (s *cellStyles) forDate(d dateStyle) (style int, ok bool) {
	if style, ok = s.dates[d]; ok || len(s.formats) == maxCustomFormats {
		return style, ok
	}
	style = firstScaleStyle + len(s.formats)
	s.dates[d], s.formats = style, append(s.formats, d.format())
	return style, true
}

func (s *cellStyles) xml() string {
	var formats, styles strings.Builder
	for i, format := range s.formats {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, appendEscaped(nil, []byte(format)))
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fontId="0" xfId="0" applyNumberFormat="1"/>`, firstCustomFormat+i)
	}
	const font = `<sz val="11"/><name val="Calibri"/></font>`
	return `<styleSheet xmlns="` + sheetSchema + `"><numFmts>` + formats.String() + `</numFmts>` +
		`<fonts><font>` + font + `<font><b/>` + font + `</fonts>` +
		`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs><xf numFmtId="0" fontId="0"/></cellStyleXfs><cellXfs>` +
		`<xf numFmtId="0" fontId="0" xfId="0"/>` +
		`<xf numFmtId="0" fontId="1" xfId="0" applyFont="1"/>` +
		`<xf numFmtId="0" fontId="0" xfId="0" quotePrefix="1"/>` + styles.String() +
		`</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
}
