package schedule

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
)

// newRun records an execution of the schedule's present revision.
func (c *Changes) newRun(s *Schedule, trigger Trigger, scheduledAt time.Time) *Run {
	c.touch(s)
	if trigger != ByBackfill {
		c.commit(s)
	}
	run := s.runAt(NewID(), trigger, scheduledAt)
	run.Trace = c.trace
	s.HistoryLength++
	c.runs[run.ID] = run
	c.Added = append(c.Added, run)
	return run
}

func (s *Schedule) runAt(id uuid.UUID, trigger Trigger, scheduledAt time.Time) *Run {
	return &Run{Definition: s.Definition, Execution: Execution{
		ID: id, Schedule: s.ID, Tenant: s.Tenant, Revision: s.Revision, RunAs: s.Owner.ID,
		Trigger: trigger, ScheduledAt: scheduledAt, LastSuccess: s.LastSuccess, Status: Queued,
	}}
}

// join counts a new run in a lane.
func (s *Schedule) join(run *Run, lane Lane) {
	run.Line, run.Lane = s.line(), lane
	s.Unfinished[lane]++
}

// enqueue puts a new run at the back of a lane.
func (c *Changes) enqueue(s *Schedule, run *Run, lane Lane) {
	c.UsageOf(s.Tenant).UnfinishedRuns++
	if s.join(run, lane); lane == ParallelLane || s.Unfinished[lane] == 1 {
		c.makeReady(run)
	}
}

func (c *Changes) makeReady(run *Run) {
	run.Stage, run.Token, run.ReadyAt = Ready, uuid.Nil, time.Time{}
	c.Signals[RunsReady] = true
}

// end gives a run its outcome and takes it out of its lane.
func (c *Changes) end(s *Schedule, run *Run, status ExecutionStatus, reason string, at time.Time) {
	c.touch(s)
	c.update(run)
	c.commitIf(s, run)
	run.Status, run.Reason, run.FinishedAt = status, reason, at
	c.Signals[RunsEnded] = true
	c.UsageOf(s.Tenant).UnfinishedRuns--

	lane := LaneKey{s.ID, run.Lane}
	s.Unfinished[run.Lane]--
	if s.Unfinished[run.Lane] == 0 {
		delete(c.vacated, lane)
	} else if run.Stage != Held && run.Lane != ParallelLane {
		c.vacated[lane] = s
	}
	if run.Trigger == ByBackfill {
		c.countInBackfill(s, run)
	}
}

// advanceLanes lets the first held run of each vacated lane go.
func (c *Changes) advanceLanes(ctx context.Context, tx Store) error {
	if len(c.vacated) == 0 {
		return nil
	}
	next, err := tx.FirstHeldRuns(ctx, slices.Collect(maps.Keys(c.vacated)))
	if err != nil {
		return err
	}
	for _, run := range next {
		c.makeReady(run)
		// A run that loads "since the last success" must see the success that it waited behind.
		if s := c.vacated[LaneKey{run.Schedule, run.Lane}]; run.followsOn(s) {
			run.LastSuccess = s.LastSuccess
		}
	}
	return tx.Write(ctx, &Writes{Updated: next})
}

// followsOn tells a run that carries the schedule forward from one that repeats or fills in the past.
func (r *Run) followsOn(s *Schedule) bool {
	return r.Trigger != ByBackfill && r.RetryOf == uuid.Nil && r.ScheduledAt.After(s.LastSuccess)
}
