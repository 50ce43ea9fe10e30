package schedule

import (
	"context"
	"slices"

	"github.com/google/uuid"
)

// withdrawal ends some of a schedule's unfinished runs early. The runs are read only when
// the changes are saved, as there may be very many and most transactions need none.
type withdrawal struct {
	schedule *Schedule
	// withBackfills is set if visit wants the backfill lane too.
	withBackfills bool
	visit         func(run *Run)
}

func (c *Changes) withdraw(s *Schedule, withBackfills bool, visit func(run *Run)) {
	if s.LiveRuns() > 0 || withBackfills && s.Unfinished[BackfillLane] > 0 {
		c.withdrawals = append(c.withdrawals, withdrawal{s, withBackfills, visit})
	}
}

func (c *Changes) withdrawRuns(ctx context.Context, tx Store) error {
	if len(c.withdrawals) == 0 {
		return nil
	}
	runs, err := c.unfinishedRuns(ctx, tx)
	if err != nil {
		return err
	}
	for _, w := range c.withdrawals {
		for _, run := range runs[w.schedule.ID] {
			if !run.Status.Ended() && (w.withBackfills || run.Lane != BackfillLane) {
				w.visit(run)
			}
		}
	}
	return nil
}

// unfinishedRuns returns the runs that the withdrawals concern, by schedule, as this transaction has left them.
func (c *Changes) unfinishedRuns(ctx context.Context, tx Store) (map[uuid.UUID][]*Run, error) {
	var lanes []LaneKey
	asked := map[LaneKey]bool{}
	for _, w := range c.withdrawals {
		for lane := range laneCount {
			if ref := (LaneKey{w.schedule.ID, lane}); !asked[ref] && (lane != BackfillLane || w.withBackfills) {
				asked[ref], lanes = true, append(lanes, ref)
			}
		}
	}
	stored, err := tx.LockRuns(ctx, lanes)
	if err != nil {
		return nil, err
	}
	bySchedule := map[uuid.UUID][]*Run{}
	for _, run := range slices.Concat(stored, c.Committed) {
		if newer, ok := c.runs[run.ID]; ok {
			run = newer
		}
		bySchedule[run.Schedule] = append(bySchedule[run.Schedule], run)
	}
	for _, run := range c.Added {
		bySchedule[run.Schedule] = append(bySchedule[run.Schedule], run)
	}
	return bySchedule, nil
}

func (c *Changes) revoke(run *Run) {
	if run.Token != uuid.Nil {
		c.Signals[ClaimsRevoked] = true
	}
	if run.Stage == Reserved {
		c.RevokedSlots = append(c.RevokedSlots, run.ScheduledAt)
	}
}

// Cancel ends a run at once, which fences out any node that holds it. A write that has been
// sent is the exception: only its node can learn whether it took effect, so it is asked to stop.
func (c *Changes) Cancel(s *Schedule, run *Run, reason string) {
	c.revoke(run)
	if attempt, running := run.OpenAttempt(); running {
		if run.Definition.Statement.Access == Write && run.Token != uuid.Nil {
			c.update(run)
			run.StopReason = reason
			return
		}
		attempt.FinishedAt = c.Now
		run.record(attempt)
	}
	c.end(s, run, Cancelled, reason, c.Now)
}

// skipUnstarted ends a scheduled run that has made no attempt, and gives it back to maxRuns.
func (c *Changes) skipUnstarted(s *Schedule, run *Run, reason string) {
	c.revoke(run)
	c.end(s, run, Skipped, reason, c.Now)
	s.ScheduledRuns--
	if s.Status == Active && s.DueAt.IsZero() { // maxRuns may have left it with no slot planned
		c.activate(s, s.LastSlot)
	}
}
