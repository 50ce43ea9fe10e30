package scheduling

import (
	"context"
	"math"
	"slices"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Searches finds the schedules that run workflows, and their executions, for callers who page by position.
type Searches struct{ Store schedule.SearchStore }

// Everything is the window of a list that has no pages.
var Everything = schedule.Window{Size: math.MaxInt32}

// ReadWindow reads a window as the caller typed it.
func ReadWindow(bad *schedule.FieldErrors, start, size string) schedule.Window {
	return schedule.Window{
		Offset: int(wholeNumber(bad, "start", start, 0, 0, math.MaxInt32)),
		Size:   int(wholeNumber(bad, "size", size, defaultPageSize, 0, maxPageSize)),
	}
}

// maySearch refuses a caller who may not read, and then text that no name could hold.
func maySearch(caller schedule.Caller, names ...string) error {
	var bad schedule.FieldErrors
	for _, name := range names {
		input.Line(&bad, "name", name, maxName)
	}
	return mayList(caller, bad)
}

// Schedules lists schedules by name.
func (s Searches) Schedules(ctx context.Context, caller schedule.Caller, search schedule.WorkflowScheduleSearch) (schedule.Hits[ScheduleView], error) {
	if err := maySearch(caller, search.Name, search.NamePart, search.Workflow); err != nil {
		return schedule.Hits[ScheduleView]{}, err
	}
	hits, err := s.Store.SearchSchedules(ctx, caller.Tenant, search)
	return viewHits(hits, viewSchedule), err
}

// RunView is an execution with its schedule as that was then.
type RunView struct {
	ExecutionView
	Start    schedule.Start
	Schedule Draft
}

// Runs lists executions.
func (s Searches) Runs(ctx context.Context, caller schedule.Caller, search schedule.WorkflowRunSearch) (schedule.Hits[RunView], error) {
	if err := maySearch(caller, slices.Concat(search.Schedules, []string{search.SchedulePart, search.WorkflowPart})...); err != nil {
		return schedule.Hits[RunView]{}, err
	}
	hits, err := s.Store.SearchRuns(ctx, caller.Tenant, search)
	return viewHits(hits, func(run *schedule.Run) RunView {
		return RunView{ExecutionView: viewExecution(&run.Execution), Start: run.Start(), Schedule: draftOf(run.Definition)}
	}), err
}

func viewHits[Row, View any](hits schedule.Hits[Row], view func(Row) View) schedule.Hits[View] {
	return schedule.Hits[View]{Total: hits.Total, Items: pageOf(hits.Items, len(hits.Items), nil, view).Items}
}
