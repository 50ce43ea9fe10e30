package resultformat

import (
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	// rowGroupBytes bounds the rows, as stored JSON, that wait in memory in compressed pages.
	rowGroupBytes = 48 << 20
	// openPagesBytes is shared by the columns' unfinished pages.
	openPagesBytes = 4 << 20
)

var parquetCodec = &zstd.Codec{Level: zstd.SpeedFastest}

func writeParquet(w io.Writer, p page) error {
	columns, err := surveyColumns(p)
	if err != nil {
		return err
	}
	file := parquet.NewWriter(w, append(parquetSchema(uniqueNames(p.Columns()), columns),
		parquet.Compression(parquetCodec), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(openPagesBytes/max(len(columns), 1), parquet.DefaultPageBufferSize)),
		// Every reader takes these.
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain))...)

	batch, waiting := []parquet.Row{make(parquet.Row, len(columns))}, 0
	err = p.eachRow(func(row []value) error {
		for i, v := range row {
			batch[0][i] = parquet.NullValue().Level(0, 0, i)
			if !v.isNull() {
				converted, _ := columns[i].convert(v)
				batch[0][i] = converted.Level(0, 1, i)
			}
			waiting += len(v)
		}
		if _, err := file.WriteRows(batch); err != nil || waiting < rowGroupBytes {
			return err
		}
		waiting = 0
		return file.Flush()
	})
	if err != nil {
		return err
	}
	return file.Close()
}
