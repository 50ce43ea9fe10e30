package trino

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"sync"

	"qsched/service/schedule"
)

// spacedScale finds the blank that the protocol puts in decimal(12, 3), and that SQL's typeof does not.
var spacedScale = regexp.MustCompile(`(decimal\(\d+), (\d+\))`)

// result passes a statement's pages to its observer, each while the next is being fetched.
type result struct {
	observer schedule.Observer
	// stop ends the statement once its rows are no longer wanted.
	stop func()

	delivering sync.WaitGroup
	refusal    *schedule.Failure

	columns []schedule.Column
	// silent is set when the columns only carry a change's acknowledgement.
	silent           bool
	hasJSON          bool
	rows, changed    int64
	compact, rebuilt bytes.Buffer
}

// take owns the page from here on.
func (r *result) take(p *page) {
	if r.wait() != nil {
		p.release()
		return
	}
	r.delivering.Go(func() {
		defer p.release()
		if r.refusal = r.deliver(p); r.refusal != nil {
			r.stop()
		}
	})
}

// wait returns when the pages taken so far have been delivered, with the reason if one could not be.
func (r *result) wait() *schedule.Failure {
	r.delivering.Wait()
	return r.refusal
}

func (r *result) count() int64 {
	if r.silent || len(r.columns) == 0 {
		return r.changed
	}
	return r.rows
}

func (r *result) deliver(p *page) *schedule.Failure {
	if p.UpdateCount != nil {
		r.changed = *p.UpdateCount
	}
	if len(r.columns) == 0 && p.columns != nil {
		if failure := r.describe(p); failure != nil {
			return failure
		}
	}
	if r.silent || len(r.columns) == 0 && p.UpdateType != "" {
		return nil
	}
	if p.spooled() {
		return schedule.Failuref(schedule.Permanent, codeBadReply,
			"Trino spooled the result, which qsched did not ask for; keep any gateway from adding the header X-Trino-Query-Data-Encoding")
	}
	if !p.validData() {
		return badReply(errors.New("its rows are not a JSON list"))
	}
	for row := range p.rows {
		if widthOf(row) != len(r.columns) || len(r.columns) == 0 {
			return badReply(errors.New("a row does not match the columns"))
		}
		if failure := r.observer.Row(r.tidy(row)); failure != nil {
			return failure
		}
		r.rows++
	}
	return nil
}

func (r *result) describe(p *page) *schedule.Failure {
	if err := json.Unmarshal(p.columns, &r.columns); err != nil {
		return badReply(errors.New("its columns are unreadable"))
	}
	if len(r.columns) == 0 {
		return nil
	}
	name := r.columns[0].Name
	if r.silent = p.UpdateType != "" && len(r.columns) == 1 && (name == "rows" || name == "result"); r.silent {
		return nil
	}
	for i, column := range r.columns {
		r.columns[i].Type = spacedScale.ReplaceAllString(column.Type, "$1,$2")
	}
	r.hasJSON = slices.ContainsFunc(r.columns, isJSON)
	return r.observer.Columns(slices.Clone(r.columns))
}

func isJSON(column schedule.Column) bool { return column.Type == "json" }

// widthOf is 0 for a value that is not a list.
func widthOf(row jsonValue) int {
	if s := (scanner{text: row.text}); !s.accept('[') || s.peek() == ']' {
		return 0
	}
	return row.commas + 1
}

// tidy returns a row as the observer takes it. Nearly always, that is as Trino wrote it.
func (r *result) tidy(row jsonValue) []byte {
	text := row.text
	if row.spaced {
		r.compact.Reset()
		_ = json.Compact(&r.compact, text) // the page has been validated
		text = r.compact.Bytes()
	}
	if r.hasJSON {
		text = r.nestJSON(text)
	}
	return slices.Clip(text)
}

// nestJSON replaces each string in which Trino wraps a json column with the text inside, digit for digit.
func (r *result) nestJSON(row []byte) []byte {
	r.rebuilt.Reset()
	s := scanner{text: row}
	for _, column := range r.columns {
		r.rebuilt.WriteByte(row[s.at]) // the bracket, or a comma
		s.at++
		cell := s.value().text
		var inner string
		if !isJSON(column) || json.Unmarshal(cell, &inner) != nil || json.Compact(&r.rebuilt, []byte(inner)) != nil {
			r.rebuilt.Write(cell)
		}
	}
	r.rebuilt.WriteByte(']')
	return r.rebuilt.Bytes()
}
