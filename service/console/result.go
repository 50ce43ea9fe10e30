package console

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"qsched/service/resultformat"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

// resultTable is a page of a result. Its cells are text from the engine's own digits, and never pass through a float.
type resultTable struct {
	Columns []resultColumn
	Rows    []resultRow
	// First and Last number its rows from 1.
	First, Last, Total int64
}

type resultColumn struct {
	schedule.Column
	Numeric bool
}

type resultRow struct {
	Number int64
	Cells  []resultformat.Cell
}

// maxCellBytes keeps a page small. A download has all of each value.
const maxCellBytes = 2000

func newResultTable(result schedule.ResultReader, offset int64) (resultTable, error) {
	offset = min(offset, result.RowCount())
	rows, err := resultformat.Head(laterRows{result, offset}, int(min(pageSize, result.RowCount()-offset)))
	table := resultTable{First: offset + 1, Last: offset + int64(len(rows)), Total: result.RowCount()}
	for i, column := range result.Columns() {
		table.Columns = append(table.Columns, resultColumn{column, len(rows) > 0 && rows[0][i].Numeric})
	}
	for i, cells := range rows {
		for j := range cells {
			cells[j].Text = shorten(cells[j].Text, maxCellBytes)
		}
		table.Rows = append(table.Rows, resultRow{table.First + int64(i), cells})
	}
	return table, err
}

func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// laterRows is a result without its first rows.
type laterRows struct {
	schedule.ResultReader
	skipped int64
}

func (l laterRows) Rows(offset, limit int64) iter.Seq2[[]byte, error] {
	return l.ResultReader.Rows(l.skipped+offset, limit)
}

// Previous is the offset of the page before.
func (t resultTable) Previous() int64 { return max(0, t.First-1-pageSize) }

// resultChart draws one column of numbers against the first other column.
type resultChart struct {
	chart
	// Plotted is one of the Candidates, which are columns' positions.
	Plotted    int
	Candidates []int
}

// chart returns nil if there is nothing to compare.
func (t resultTable) chart(wanted string) *resultChart {
	names := max(0, slices.IndexFunc(t.Columns, func(c resultColumn) bool { return !c.Numeric }))
	c := &resultChart{}
	for i, column := range t.Columns {
		if column.Numeric && i != names {
			c.Candidates = append(c.Candidates, i)
		}
	}
	if len(c.Candidates) == 0 || len(t.Rows) < 2 {
		return nil
	}
	c.Plotted = c.Candidates[len(c.Candidates)-1] // measures tend to follow keys
	if chosen, err := strconv.Atoi(wanted); err == nil && slices.Contains(c.Candidates, chosen) {
		c.Plotted = chosen
	}
	bars := slice.Map(t.Rows, func(row resultRow) bar {
		cell := row.Cells[c.Plotted]
		value, _ := strconv.ParseFloat(cell.Text, 64)
		if math.IsNaN(value) || math.Abs(value) > 1e300 {
			value = 0
		}
		return bar{value: value, Name: shorten(row.Cells[names].Text, 200), Tip: cell.Text}
	})
	c.chart = newChart(t.Columns[c.Plotted].Name+" by "+t.Columns[names].Name, markEvenly(bars, 5), 0, 0, compact)
	return c
}

// download checks the caller's rights, and leaves the streaming to a signed link that is good for a moment.
func download(r *request) (reply, error) {
	result, err := r.Result(r.ctx, r.caller, r.id, scheduling.ResultRequest{Format: cmp.Or(r.param("format"), string(resultformat.CSV))})
	if err != nil {
		return nil, err
	}
	link := r.ResultLink(r.caller.Tenant, r.id, string(result.Format), time.Now().Add(time.Minute))
	return redirect(strings.TrimPrefix(link, r.PublicURL)), result.Close()
}
