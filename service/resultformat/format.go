// Package resultformat writes a stored result in the formats that users download, streamed and with every value exact.
package resultformat

import (
	"io"

	"qsched/service/schedule"
)

// Format is a download format, and also its file extension.
type Format string

// The formats.
const (
	JSON    Format = "json"
	NDJSON  Format = "ndjson"
	CSV     Format = "csv"
	XLSX    Format = "xlsx"
	Parquet Format = "parquet"
)

// Formats lists every format, the default first.
var Formats = []Format{JSON, NDJSON, CSV, XLSX, Parquet}

var formats = map[Format]struct {
	contentType string
	write       func(io.Writer, page) error
}{
	JSON:    {"application/json; charset=utf-8", writeJSON},
	NDJSON:  {"application/x-ndjson", writeNDJSON},
	CSV:     {"text/csv; charset=utf-8", writeCSV},
	XLSX:    {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", writeXLSX},
	Parquet: {"application/vnd.apache.parquet", writeParquet},
}

// ContentType returns the format's media type.
func (f Format) ContentType() string { return formats[f].contentType }

// Options choose a format and the rows to write.
type Options struct {
	Format Format
	// Offset rows are skipped, and at most Limit are written. A negative Limit means all.
	Offset, Limit int64
	// Raw makes CSV plain RFC 4180, without the changes that make it safe in a spreadsheet.
	Raw bool
}

// Write streams a result to w. After an error, what was written is incomplete and must not pass for a whole file.
func Write(w io.Writer, result schedule.ResultReader, options Options) error {
	format, known := formats[options.Format]
	if !known {
		return schedule.FieldErrorf(schedule.Invalid, "format", "%q is not one of %v", options.Format, Formats)
	}
	options.Offset = min(max(options.Offset, 0), result.RowCount())
	if left := result.RowCount() - options.Offset; options.Limit < 0 || options.Limit > left {
		options.Limit = left
	}
	return format.write(w, page{result, options})
}

// Cell is a value as people read it.
type Cell struct {
	// Text is empty for NULL.
	Text string
	// Numeric is set throughout a column of numbers.
	Null, Numeric bool
}

// Head returns a result's first rows as display text.
func Head(result schedule.ResultReader, rows int) ([][]Cell, error) {
	types := typesOf(result.Columns())
	var head [][]Cell
	err := page{result, Options{Limit: int64(rows)}}.eachRow(func(row []value) error {
		cells := make([]Cell, len(row))
		for i, v := range row {
			cells[i] = Cell{Text: string(types[i].text(v)), Null: v.isNull(), Numeric: types[i].numeric()}
		}
		head = append(head, cells)
		return nil
	})
	return head, err
}
