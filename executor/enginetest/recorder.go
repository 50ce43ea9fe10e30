package enginetest

import (
	"sync"

	"qsched/service/schedule"
)

// Recorder is a schedule.Observer that keeps what it is told. Its zero value is ready.
// Read its fields once Run has returned.
type Recorder struct {
	// OnSending and OnRow, if set, give the answers to Sending and Row.
	OnSending func() *schedule.Failure
	OnRow     func() *schedule.Failure

	// Sends counts the calls of Sending.
	Sends int
	// Header is nil unless Columns was called.
	Header []schedule.Column
	Rows   []string

	mu sync.Mutex
	id string
}

// Sending implements schedule.Observer.
func (r *Recorder) Sending() *schedule.Failure {
	r.Sends++
	return answer(r.OnSending)
}

// Identified implements schedule.Observer.
func (r *Recorder) Identified(engineQueryID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.id = engineQueryID
}

// ID returns the engine's name for the statement. It may be called while the statement runs.
func (r *Recorder) ID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}

// Columns implements schedule.Observer.
func (r *Recorder) Columns(columns []schedule.Column) *schedule.Failure {
	if r.Header != nil {
		return schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "Columns was called twice")
	}
	r.Header = append([]schedule.Column{}, columns...)
	return nil
}

// Row implements schedule.Observer.
func (r *Recorder) Row(row []byte) *schedule.Failure {
	if r.Header == nil {
		return schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "Row was called before Columns")
	}
	r.Rows = append(r.Rows, string(row))
	return answer(r.OnRow)
}

func answer(hook func() *schedule.Failure) *schedule.Failure {
	if hook == nil {
		return nil
	}
	return hook()
}
