package scheduling

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	shownPerSection = 6
	outcomesShown   = 12
)

// surveyLimits keep an overview's cost the same for a tenant of any size.
var surveyLimits = schedule.SurveyLimits{Failing: 100, Soonest: 250, Sample: 1000, Runs: 250}

// Overview is how a tenant's schedules stand.
type Overview struct {
	At        Time                      `json:"at"`
	Schedules int64                     `json:"schedules"`
	ByStatus  map[schedule.Status]int64 `json:"byStatus"`
	// Failing has the latest failures first (of the first hundred by name), Late and Running the oldest, and Next the soonest.
	Failing Section[FailingSchedule] `json:"failing"`
	Late    Section[LateRun]         `json:"late"`
	Running Section[NamedExecution]  `json:"running"`
	Next    []UpcomingRun            `json:"next"`
	Load    LoadView                 `json:"load"`
}

// Section is a count, and the first few of what it counts.
type Section[T any] struct {
	Count int64 `json:"count"`
	// AtLeast is set if the counting stopped short.
	AtLeast bool `json:"atLeast"`
	Items   []T  `json:"items"`
}

// ScheduleRef names a schedule.
type ScheduleRef struct {
	ScheduleID   uuid.UUID `json:"scheduleId"`
	ScheduleName string    `json:"scheduleName"`
}

// FailingSchedule is an active schedule whose last run failed, or one that the service has disabled.
type FailingSchedule struct {
	ScheduleRef
	Status              schedule.Status `json:"status"`
	StatusReason        string          `json:"statusReason"`
	ConsecutiveFailures int             `json:"consecutiveFailures"`
	// LastFailure is nil if there is none in the history.
	LastFailure *ExecutionView `json:"lastFailure"`
}

// Lateness is the way in which a run is late.
type Lateness string

// The ways to be late.
const (
	// Overdue slots have had no execution for over a minute, as when no node is running.
	Overdue Lateness = "OVERDUE"
	// Waiting executions have had no worker for over a minute.
	Waiting Lateness = "WAITING"
	// PastDeadline executions are unfinished, after their schedule's deadlineSeconds.
	PastDeadline Lateness = "PAST_DEADLINE"
)

// LateRun is a slot that is late. An overdue one has no execution.
type LateRun struct {
	ScheduleRef
	Why         Lateness  `json:"why"`
	ScheduledAt Time      `json:"scheduledAt"`
	ExecutionID uuid.UUID `json:"executionId,omitzero"`
}

// NamedExecution is an execution, with its schedule's name.
type NamedExecution struct {
	ExecutionView
	ScheduleName string `json:"scheduleName"`
}

// UpcomingRun is a schedule's next slot.
type UpcomingRun struct {
	ScheduleRef
	ScheduledAt Time `json:"scheduledAt"`
}

// LoadView counts the slots of the next 24 hours, in quarter hours. The first holds only what is still to come.
type LoadView struct {
	Buckets []LoadBucket `json:"buckets"`
	Total   int64        `json:"total"`
	// SampledFrom is how many schedules the figures were estimated from, or 0 if they are exact.
	SampledFrom int `json:"sampledFrom"`
}

// LoadBucket is a quarter of an hour.
type LoadBucket struct {
	Start Time  `json:"start"`
	Runs  int64 `json:"runs"`
}

// Overview says what is failing, late, running and next in the caller's tenant, and how busy the next day will be.
func (s *Service) Overview(ctx context.Context, caller schedule.Caller) (Overview, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return Overview{}, err
	}
	now := schedule.Now()
	survey, err := s.Store.Survey(ctx, caller.Tenant, now, surveyLimits)
	if err != nil {
		return Overview{}, err
	}
	failing, err := s.failing(ctx, survey)
	return Overview{
		At: Time(now), Schedules: survey.Total(), ByStatus: survey.Statuses,
		Failing: failing, Late: lateRuns(survey, now), Running: runningRuns(survey), Next: upcomingRuns(survey, now), Load: viewLoad(survey, now),
	}, err
}

func refOf(s *schedule.Schedule) ScheduleRef { return ScheduleRef{s.ID, s.Name} }

func sectionOf[T any](all []T, atLeast bool, when func(T) Time) Section[T] {
	slices.SortStableFunc(all, func(a, b T) int { return time.Time(when(a)).Compare(time.Time(when(b))) })
	return Section[T]{Count: int64(len(all)), AtLeast: atLeast, Items: all[:min(len(all), shownPerSection)]}
}

func (s *Service) failing(ctx context.Context, survey *schedule.Survey) (Section[FailingSchedule], error) {
	section := Section[FailingSchedule]{Count: survey.FailingCount}
	slices.SortStableFunc(survey.Failing, func(a, b *schedule.Schedule) int { return b.LastExecutedAt.Compare(a.LastExecutedAt) })
	for _, found := range survey.Failing[:min(len(survey.Failing), shownPerSection)] {
		item := FailingSchedule{ScheduleRef: refOf(found), Status: found.Status, StatusReason: found.StatusReason, ConsecutiveFailures: found.ConsecutiveFailures}
		if found.LastExecutionStatus.IsFailure() {
			last, err := s.Store.Execution(ctx, found.Tenant, found.LastExecutionID)
			if err == nil {
				item.LastFailure = new(viewExecution(last))
			} else if schedule.CodeOf(err) != schedule.NotFound {
				return section, err
			}
		}
		section.Items = append(section.Items, item)
	}
	return section, nil
}

func lateRuns(survey *schedule.Survey, now time.Time) Section[LateRun] {
	var late []LateRun
	first, _ := firstInLine(survey)
	for _, s := range first {
		if !s.NextSlot.IsZero() && now.Sub(schedule.Later(s.DueAt, s.NextSlot)) > schedule.LateAfter {
			late = append(late, LateRun{ScheduleRef: refOf(s), Why: Overdue, ScheduledAt: Time(s.NextSlot)})
		}
	}
	atLeast := len(late) >= surveyLimits.Soonest || len(survey.Waiting) == surveyLimits.Runs
	for _, run := range slices.Concat(survey.Running, survey.Delayed, survey.Waiting) {
		item := LateRun{ScheduleRef: ScheduleRef{run.Schedule, run.Definition.Name}, Why: Waiting, ScheduledAt: Time(run.ScheduledAt), ExecutionID: run.ID}
		if run.PastDeadline(now) {
			item.Why = PastDeadline
			atLeast = atLeast || max(len(survey.Running), len(survey.Delayed)) == surveyLimits.Runs
		} else if run.Stage != schedule.Ready || run.Status == schedule.Running {
			continue
		}
		late = append(late, item)
	}
	return sectionOf(late, atLeast, func(run LateRun) Time { return run.ScheduledAt })
}

func runningRuns(survey *schedule.Survey) Section[NamedExecution] {
	var running []NamedExecution
	for _, run := range slices.Concat(survey.Running, survey.Delayed, survey.ReadyWorkflows) {
		if run.Status == schedule.Running {
			running = append(running, NamedExecution{viewExecution(&run.Execution), run.Definition.Name})
		}
	}
	atLeast := len(running) > 0 && max(len(survey.Running), len(survey.Delayed), len(survey.ReadyWorkflows)) == surveyLimits.Runs
	return sectionOf(running, atLeast, func(e NamedExecution) Time { return e.StartedAt })
}

// firstInLine lists the schedules that are soonest to run, each once.
func firstInLine(survey *schedule.Survey) (first []*schedule.Schedule, has map[uuid.UUID]bool) {
	has = map[uuid.UUID]bool{}
	for _, s := range slices.Concat(survey.Prepared, survey.Soonest) {
		if !has[s.ID] {
			first, has[s.ID] = append(first, s), true
		}
	}
	return first, has
}

func upcomingRuns(survey *schedule.Survey, now time.Time) []UpcomingRun {
	var next []UpcomingRun
	first, _ := firstInLine(survey)
	for _, s := range first {
		if slot := s.NextRun(now); slot.After(now) {
			next = append(next, UpcomingRun{refOf(s), Time(slot)})
		}
	}
	return sectionOf(next, false, func(run UpcomingRun) Time { return run.ScheduledAt }).Items
}

// viewLoad counts the first in line exactly, as the most frequent schedules are among them. The sample stands for the rest.
func viewLoad(survey *schedule.Survey, now time.Time) (view LoadView) {
	load := schedule.NewLoad(now)
	first, counted := firstInLine(survey)
	for _, s := range first {
		load.Add(s, 1)
	}
	rest := slices.DeleteFunc(slices.Clone(survey.Sample), func(s *schedule.Schedule) bool { return counted[s.ID] })
	weight, soonest := 1.0, survey.Soonest
	moreAreDue := len(soonest) == surveyLimits.Soonest && soonest[len(soonest)-1].DueAt.Before(load.End()) || len(survey.Prepared) == surveyLimits.Soonest
	if others := survey.Total() - int64(len(first)); moreAreDue && others > int64(len(rest)) && len(survey.Sample) == surveyLimits.Sample {
		weight, view.SampledFrom = float64(others)/float64(len(rest)), len(first)+len(rest)
	}
	for _, s := range rest {
		load.Add(s, weight)
	}
	for bucket, slots := range load.Slots {
		runs := int64(math.Round(slots))
		view.Buckets, view.Total = append(view.Buckets, LoadBucket{Time(load.Start(bucket)), runs}), view.Total+runs
	}
	return view
}

// RecentOutcome is the little of an execution that a strip of them shows.
type RecentOutcome struct {
	ID          uuid.UUID                `json:"id"`
	Status      schedule.ExecutionStatus `json:"status"`
	ScheduledAt Time                     `json:"scheduledAt"`
	StartedAt   Time                     `json:"startedAt"`
	FinishedAt  Time                     `json:"finishedAt"`
}

// RecentOutcomes returns each schedule's last dozen executions, oldest first. A schedule that has none, or is not the tenant's, has no entry.
func (s *Service) RecentOutcomes(ctx context.Context, caller schedule.Caller, schedules []uuid.UUID) (map[uuid.UUID][]RecentOutcome, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return nil, err
	}
	recent, err := s.Store.RecentExecutions(ctx, caller.Tenant, schedules, outcomesShown)
	outcomes := make(map[uuid.UUID][]RecentOutcome, len(recent))
	for id, executions := range recent {
		for _, e := range executions {
			outcomes[id] = append(outcomes[id], RecentOutcome{e.ID, e.Status, Time(e.ScheduledAt), Time(e.StartedAt), Time(e.FinishedAt)})
		}
	}
	return outcomes, err
}
