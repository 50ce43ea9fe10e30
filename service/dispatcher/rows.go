package dispatcher

import (
	"context"

	"qsched/service/alert"
	"qsched/service/schedule"
)

// rows streams an attempt's rows to its alert and to the result store, whichever it has.
//
// A write has taken effect whether or not its rows can be kept, and failing it would send it again.
// So its rows are dropped at the first failure, and the execution succeeds and says what went wrong.
type rows struct {
	alert  *alert.Watcher
	result schedule.ResultWriter
	sinks  []schedule.RowSink

	isWrite bool
	// quotaBinds is set if the tenant's quota leaves less room than one result may have.
	quotaBinds bool
	failure    *schedule.Failure
}

func (d *Dispatcher) newRows(ctx context.Context, j *job, access schedule.Access) rows {
	definition := j.run.Definition
	r := rows{isWrite: access == schedule.Write, quotaBinds: j.resultRoom < d.Limits.ResultBytes}
	if definition.Notify.Alert != nil && j.run.Trigger != schedule.ByBackfill {
		r.alert = alert.Watch(*definition.Notify.Alert)
		r.sinks = append(r.sinks, r.alert)
	}
	if definition.Results.Store {
		r.result = d.Results.Create(ctx, j.run.ID, j.run.Token, max(0, min(d.Limits.ResultBytes, j.resultRoom)))
		r.sinks = append(r.sinks, r.result)
	}
	return r
}

// Columns implements [schedule.RowSink].
func (r *rows) Columns(columns []schedule.Column) *schedule.Failure {
	return r.each(func(sink schedule.RowSink) *schedule.Failure { return sink.Columns(columns) })
}

// Row implements [schedule.RowSink].
func (r *rows) Row(row []byte) *schedule.Failure {
	return r.each(func(sink schedule.RowSink) *schedule.Failure { return sink.Row(row) })
}

func (r *rows) each(give func(schedule.RowSink) *schedule.Failure) *schedule.Failure {
	for _, sink := range r.sinks {
		if failure := give(sink); failure != nil {
			return r.fail(failure)
		}
	}
	return nil
}

// fail returns the failure that the attempt should end with, if any.
func (r *rows) fail(failure *schedule.Failure) *schedule.Failure {
	if failure.Code == schedule.CodeResultTooLarge && r.quotaBinds {
		failure = schedule.Failuref(schedule.Permanent, failure.Code,
			"the result would take the tenant past its quota of stored results (maxResultBytes); shorten resultRetentionDays, or ask the operator for more")
	}
	if r.failure, r.sinks = failure, nil; r.isWrite {
		return nil
	}
	return failure
}

func (r *rows) abort() {
	if r.result != nil {
		r.result.Abort()
	}
}

// finish takes how the statement ended and, if it succeeded, commits its result.
func (r *rows) finish(count int64, failure *schedule.Failure) (schedule.Yield, *schedule.Failure) {
	yield := schedule.Yield{Rows: count}
	if failure != nil || r.failure != nil {
		r.abort()
	} else if r.result != nil {
		var data schedule.ResultData
		if data, failure = r.result.Commit(); failure == nil {
			yield.Result = new(data)
		} else {
			failure = r.fail(failure)
		}
	}
	switch {
	case failure != nil:
	case r.failure != nil:
		yield.Reason = "the write succeeded, but its rows were not kept: " + schedule.Legible(r.failure.Message)
	case r.alert != nil:
		yield.Finding = new(r.alert.Finding(count))
	}
	return yield, failure
}
