package scheduling

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// MayChange tells an interface whether to offer changes to what a user owns.
func MayChange(caller schedule.Caller, owner schedule.UserID) bool {
	return caller.Role >= schedule.Editor && mayChange(caller, owner, "") == nil
}

// InWords says when a timing's slots fall, even if none is left.
func (s *Service) InWords(ctx context.Context, timing TimingDraft) string {
	timing.Calendar = "" // the words leave it out, so it need not be read
	_, table := s.newBuilder(ctx, schedule.Tenant{}, schedule.Now()).timing(&timing)
	if table.Pattern == nil {
		return ""
	}
	words := table.Describe()
	if timing.StartTime == "" { // an interval then starts from its saving, which a draft does not know
		words, _, _ = strings.Cut(words, ", starting")
	}
	return words
}

// DefaultEngines lists the engines that need no data source, starting with the one for a draft that names none.
func (s *Service) DefaultEngines(caller schedule.Caller) []schedule.EngineType {
	return slices.DeleteFunc([]schedule.EngineType{schedule.Trino, schedule.DuckDB}, func(engine schedule.EngineType) bool {
		_, ok := s.Executor.Default(caller.Tenant, schedule.DefaultSource(engine))
		return !ok
	})
}

// ScheduleNames has no entry for a schedule that has been deleted.
func (s *Service) ScheduleNames(ctx context.Context, caller schedule.Caller, ids []uuid.UUID) (map[uuid.UUID]string, error) {
	if err := caller.Require(schedule.Viewer); err != nil || len(ids) == 0 {
		return nil, err
	}
	found, err := s.Store.Schedules(ctx, caller.Tenant, schedule.Filter{IDs: ids}, len(ids))
	names := make(map[uuid.UUID]string, len(found))
	for _, one := range found {
		names[one.ID] = one.Name
	}
	return names, err
}

// Revision returns a schedule as it was, with the SQL that it ran.
func (s *Service) Revision(ctx context.Context, caller schedule.Caller, id uuid.UUID, number int) (Draft, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return Draft{}, err
	}
	found, err := s.Store.Revisions(ctx, caller.Tenant, id, number+1, 1)
	if err != nil {
		return Draft{}, err
	}
	if len(found) == 0 || found[0].Number != number {
		return Draft{}, schedule.Errorf(schedule.NotFound, "schedule %s has no revision %d", id, number)
	}
	draft := draftOf(found[0].Definition)
	draft.QueryText = found[0].Statement.SQL
	return draft, nil
}

// ScheduleToEdit returns a schedule that the caller may change, without the fields that follow from others.
func (s *Service) ScheduleToEdit(ctx context.Context, caller schedule.Caller, id uuid.UUID) (ScheduleView, error) {
	found, err := s.readSchedule(ctx, caller, id)
	if err == nil {
		err = caller.Require(schedule.Editor)
	}
	if err == nil {
		err = mayChange(caller, found.Owner.ID, "schedule")
	}
	if err != nil {
		return ScheduleView{}, err
	}
	view := viewSchedule(found)
	given := maps.Collect(input.Members(encode(view.Draft)))
	for _, field := range found.Derived {
		delete(given, field)
	}
	view.Draft = Draft{}
	err = json.Unmarshal(encode(given), &view.Draft)
	return view, err
}

// ToEdit leaves out what follows from each step's SQL and data source, so that it follows an edit of them too.
func (d WorkflowDraft) ToEdit() (WorkflowDraft, error) {
	var definition workflow.Definition
	err := json.Unmarshal(d.Steps, &definition.Steps)
	for step := range definition.All() {
		redacted := maps.Clone(step.SecretHeaders)
		makePortable(step)
		step.SecretHeaders = redacted
	}
	d.Steps = encode(definition.Steps)
	return d, err
}
