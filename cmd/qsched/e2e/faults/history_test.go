package faults

import (
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"qsched/service/schedule"
)

type execution struct {
	ID, Reason                         string
	Status                             schedule.ExecutionStatus
	Revision, Tick                     int
	ScheduledAt, StartedAt, FinishedAt time.Time
	Attempts                           []attempt
}

type attempt struct {
	Node, EngineQueryID   string
	StartedAt, FinishedAt time.Time
	Error                 struct{ Code, Message string }
}

func (e execution) lastAttempt() attempt {
	if len(e.Attempts) == 0 {
		return attempt{}
	}
	return e.Attempts[len(e.Attempts)-1]
}

// course lists each attempt's node and, if it has one, its error code.
func (e execution) course() (steps []string) {
	for _, a := range e.Attempts {
		if steps = append(steps, a.Node); a.Error.Code != "" {
			steps = append(steps, a.Error.Code)
		}
	}
	return steps
}

// history is a schedule's counters and all of its executions, oldest first.
type history struct {
	ExecutionCount, SuccessCount, FailureCount, ConsecutiveFailures int
	LastExecutionID, NextCursor                                     string
	Items                                                           []execution
}

func (u user) execution(path string) (e execution) {
	u.t.Helper()
	must(u.t, json.Unmarshal(u.Get(path).Body, &e))
	return e
}

func (u user) history(path string) (all history) {
	u.t.Helper()
	for query := "?limit=1000"; ; {
		var page history
		must(u.t, json.Unmarshal(u.Get(path+"/executions"+query).Body, &page))
		if page.Items = append(all.Items, page.Items...); page.NextCursor == "" {
			slices.Reverse(page.Items)
			return page
		}
		all, query = page, "?limit=1000&cursor="+url.QueryEscape(page.NextCursor)
	}
}

// awaitRunningOn waits until a node has an attempt under way that the engine has named.
func (u user) awaitRunningOn(path string, n *node) (running attempt) {
	u.t.Helper()
	eventually(u.t, "the execution to run on "+n.name, func() bool {
		e := u.execution(path)
		running = e.lastAttempt()
		return e.Status == schedule.Running && running.Node == n.name && running.EngineQueryID != ""
	})
	return running
}

// wantEnd waits for an execution to end, as it must, with the status and by the course.
func (u user) wantEnd(path string, status schedule.ExecutionStatus, course ...string) {
	u.t.Helper()
	u.Await(path, status)
	if e := u.execution(path); !slices.Equal(e.course(), course) {
		u.t.Errorf("the attempts went %q, want %q: %+v", e.course(), course, e)
	}
}

// value returns the first value of the result at a schedule's or an execution's path.
func (u user) value(path string) int64 {
	u.t.Helper()
	return u.Get(path + "/result").Get("rows.0.0").Int()
}
