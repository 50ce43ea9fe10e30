package resultformat

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	longValueBytes = 1 << 10
	// A download waits for its survey, so a long one is shared among a few cores.
	maxSurveyors, leastRowsPerSurveyor = 4, 20_000
)

// surveyedColumn is how a column is written, once its values have been seen.
type surveyedColumn struct {
	parquetColumn
	long bool
}

func (c *surveyedColumn) isText() bool { return c.node == parquetText.node }

// surveyColumns reads the rows once beforehand, since a column has one type throughout
// the file: a single value that its own type cannot hold exactly makes it text.
func surveyColumns(p page) ([]surveyedColumn, error) {
	parts := max(1, min(maxSurveyors, int64(runtime.GOMAXPROCS(0)), p.Limit/leastRowsPerSurveyor))
	surveys := make([][]surveyedColumn, parts)
	var surveyors errgroup.Group
	for i := range parts {
		part, from, to := p, p.Limit*i/parts, p.Limit*(i+1)/parts
		part.Offset, part.Limit = p.Offset+from, to-from
		surveyors.Go(func() (err error) {
			surveys[i], err = surveyPart(part)
			return err
		})
	}
	err := surveyors.Wait()
	columns := surveys[0]
	for _, other := range surveys[1:] {
		for i, column := range other {
			if columns[i].long = columns[i].long || column.long; column.isText() {
				columns[i].parquetColumn = parquetText
			}
		}
	}
	return columns, err
}

func surveyPart(p page) ([]surveyedColumn, error) {
	columns := make([]surveyedColumn, len(p.Columns()))
	for i, t := range typesOf(p.Columns()) {
		columns[i].parquetColumn = parquetColumnFor(t)
	}
	err := p.eachRow(func(row []value) error {
		for i, v := range row {
			column := &columns[i]
			column.long = column.long || len(v) > longValueBytes
			if v.isNull() || column.isText() {
				continue
			}
			if _, exact := column.convert(v); !exact {
				column.parquetColumn = parquetText
			}
		}
		return nil
	})
	return columns, err
}
