package console

import (
	"encoding/json"
	"iter"
	"slices"
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

type trialOutput struct {
	scheduling.QueryTrial
	Took  string
	Table resultTable
	// Code is the lines around the error, if the engine said where it is.
	Code []codeLine
}

const (
	trialRows    = 20
	linesAtError = 2
)

func testQuery(r *request) (reply, error) {
	var bad schedule.FieldErrors
	body := r.form.statement(&bad)
	if len(bad) > 0 {
		return fragment("trial", nil, bad.As(schedule.Invalid))
	}
	body["limit"] = schedule.JSON(trialRows)
	trial, err := r.TestQuery(r.ctx, r.caller, body.json())
	if err != nil {
		return fragment("trial", nil, err)
	}
	output := trialOutput{QueryTrial: trial, Took: duration(time.Duration(trial.DurationMs) * time.Millisecond)}
	if trial.OK {
		output.Table, err = newResultTable(trialResult{trial}, 0)
	} else if lines := colour("sql", r.form.get("queryText")).lines(trial.Error); placed(trial.Error, lines) {
		output.Code = lines[max(0, trial.Error.Line-1-linesAtError):min(len(lines), trial.Error.Line+linesAtError)]
	}
	return fragment("trial", output, err)
}

func placed(failure *schedule.Failure, lines []codeLine) bool {
	return failure != nil && failure.Line > 0 && failure.Line <= len(lines)
}

// trialResult lets a trial's rows be shown as a stored result's are.
type trialResult struct{ trial scheduling.QueryTrial }

func (t trialResult) Columns() []schedule.Column { return t.trial.Columns }
func (t trialResult) RowCount() int64            { return int64(len(t.trial.Rows)) }
func (trialResult) Close() error                 { return nil }

func (t trialResult) Rows(offset, limit int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		rows := t.trial.Rows[offset:min(offset+limit, t.RowCount())]
		yield(slices.Concat(slice.Map(rows, func(row json.RawMessage) []byte { return append(row, '\n') })...), nil)
	}
}
