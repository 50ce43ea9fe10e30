package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// OverviewStore sums up a tenant's schedules and runs.
type OverviewStore interface {
	// Survey reads no more than the limits allow, however large the tenant is.
	Survey(ctx context.Context, tenant TenantID, now time.Time, limits SurveyLimits) (*Survey, error)
	// RecentExecutions returns each schedule's last few executions, oldest first and without their attempts.
	RecentExecutions(ctx context.Context, tenant TenantID, schedules []uuid.UUID, each int) (map[uuid.UUID][]*Execution, error)
}

// SurveyLimits bounds the lists of a Survey.
type SurveyLimits struct{ Failing, Soonest, Sample, Runs int }

// Survey is how a tenant stands.
type Survey struct {
	// Statuses counts the schedules in each.
	Statuses map[Status]int64
	// Failing schedules are active ones whose last run failed, and those that the service disabled.
	Failing      []*Schedule
	FailingCount int64
	// Soonest lists schedules by DueAt. Prepared ones have a run to come before that.
	Soonest, Prepared []*Schedule
	// Sample is drawn at random from all of the schedules.
	Sample []*Schedule
	// Running runs are on a worker. Delayed ones wait for a retry or, in a workflow, for a time.
	// Waiting ones want a worker, and were made over LateAfter ago. None is a prepared run.
	Running, Delayed, Waiting []*Run
	// ReadyWorkflows want a worker too, but those that have come back from a wait are still RUNNING.
	ReadyWorkflows []*Run
}

// Total counts the tenant's schedules.
func (s *Survey) Total() (total int64) {
	for _, count := range s.Statuses {
		total += count
	}
	return total
}

// PastDeadline reports whether the run's slot should have had a success by now.
func (r *Run) PastDeadline(now time.Time) bool {
	allowed := time.Duration(r.Definition.Notify.DeadlineSeconds) * time.Second
	return r.Trigger == BySchedule && allowed > 0 && now.Sub(r.ScheduledAt) > allowed
}
