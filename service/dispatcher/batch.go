package dispatcher

import (
	"context"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

func executionsOf(runs []*schedule.Run) []uuid.UUID {
	return slice.Map(runs, func(run *schedule.Run) uuid.UUID { return run.ID })
}

func claimsOf(runs []*schedule.Run) []schedule.Claim {
	return slice.Map(runs, (*schedule.Run).Claim)
}

func runOf(j *job) *schedule.Run { return j.run }

// jobsOf wraps runs that the node holds but will not start.
func jobsOf(runs []*schedule.Run) []*job {
	return slice.Map(runs, func(run *schedule.Run) *job { return &job{run: run, renewedAt: time.Now()} })
}

func lockSchedulesOf(ctx context.Context, tx schedule.Store, runs []*schedule.Run) (map[uuid.UUID]*schedule.Schedule, error) {
	locked, err := tx.LockSchedules(ctx, slice.Map(runs, func(run *schedule.Run) uuid.UUID { return run.Schedule }))
	schedules := make(map[uuid.UUID]*schedule.Schedule, len(locked))
	for _, s := range locked {
		schedules[s.ID] = s
	}
	return schedules, err
}
