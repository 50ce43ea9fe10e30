package repository

import (
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Lists need indexes, and a run's success must touch none. So they index these copies, which a success leaves as they are.
// They are only ever written.
var (
	standingColumns = columns[scheduleRow]{
		identifier("id", func(s *scheduleRow) *uuid.UUID { return &s.ID }),
		text("status", func(s *scheduleRow) *schedule.Status { return new(s.Standing().Status) }),
		boolean("failing", func(s *scheduleRow) *bool { return new(s.Standing().Failing) }),
	}
	setbackColumn   = optionalText("setback", setbackOf)
	displacedColumn = boolean("displaced", isDisplaced)
)

// isSetback tells the statuses that a run which succeeds at its first attempt never has.
func isSetback(status schedule.ExecutionStatus) bool {
	return status != schedule.Queued && status != schedule.Running && status != schedule.Success
}

var noSetback schedule.ExecutionStatus

func setbackOf(e *executionRow) *schedule.ExecutionStatus {
	if isSetback(e.Status) {
		return &e.Status
	}
	return &noSetback
}

// An execution's id holds the time of its making, which is within this of its slot unless it is displaced, as a backfill's are.
const displacedBeyond = time.Minute

func isDisplaced(e *executionRow) *bool {
	return new(time.Unix(e.ID.Time().UnixTime()).Sub(e.ScheduledAt).Abs() > displacedBeyond)
}
