package resultformat_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"qsched/service/resultformat"
)

func TestParquetFindsAMisfitInAnyPartOfThePage(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	const offset, limit = 5, 60_001
	// Each column has its one misfit in this row: either side of the page's ends, and of the borders between three parts.
	misfits := []int{offset - 1, offset, offset + 19_999, offset + 20_000, offset + 39_999, offset + 40_000, offset + limit - 1, offset + limit}
	specs, rows := make([]string, len(misfits)), make([]string, offset+limit+1)
	for i := range specs {
		specs[i] = fmt.Sprintf("c%d numeric(4,0)", i)
	}
	for n := range rows {
		cells := make([]string, len(misfits))
		for i, misfit := range misfits {
			if cells[i] = `"7"`; n == misfit {
				cells[i] = `"NaN"`
			}
		}
		rows[n] = "[" + strings.Join(cells, ",") + "]"
	}
	content := download(t, stored(t, columns(specs...), rows...), resultformat.Options{Format: resultformat.Parquet, Offset: offset, Limit: limit})
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	must(t, err)
	var isText []bool
	for _, field := range file.Schema().Fields() {
		isText = append(isText, field.Type().Kind() == parquet.ByteArray)
	}
	assertEqual(t, isText, []bool{false, true, true, true, true, true, true, false})
	assertEqual(t, file.NumRows(), limit)
}
