package schedule

// PausedByRestore is the reason of a schedule that [Changes.Restore] paused.
const PausedByRestore = "it was restored from a backup, and may have written since that was taken; check what it wrote, then resume it"

const mayHaveRun = "it may have run after the backup that was restored, so it was not sent again"

// Restore keeps a schedule from repeating the writes that it may have made after its backup was taken.
// It reports whether it paused the schedule, whose owner alone can tell where it had got to.
func (c *Changes) Restore(s *Schedule) (paused bool) {
	if s.Statement.outlastsRestore() {
		c.unprepareEarly(s)
		c.commit(s)
		paused = s.Status == Active || s.AwaitedSource != ""
	}
	if paused {
		c.touch(s)
		if table, err := s.Timetable(); err == nil {
			if f := (firing{Changes: c, s: s, table: table, through: c.Now}); f.slotIsDue() {
				f.recordSkip(c.Now, mayHaveRun)
			}
		}
		s.setStatus(Paused, PausedByRestore, c.Now)
	}
	c.withdraw(s, true, func(run *Run) {
		if run.Definition.Statement.outlastsRestore() {
			c.loseTrackOf(s, run)
		}
	})
	return paused
}

// outlastsRestore reports whether a run may leave something that must not be done twice, and that a restore does not undo.
// DuckDB's tables and files are restored with the history, to the same moment.
func (s Statement) outlastsRestore() bool { return !s.Repeatable() && s.Engine != DuckDB }

// loseTrackOf ends a run UNKNOWN. It is not held against the schedule, and whoever restores is told instead of its owner.
func (c *Changes) loseTrackOf(s *Schedule, run *Run) {
	c.revoke(run)
	attempt, _ := run.OpenAttempt()
	attempt.FinishedAt, attempt.Error = c.Now, Failuref(Interrupted, CodeInterrupted, "it was unfinished when the backup was taken")
	attempt.Error.Uncertain = true
	run.record(attempt)
	c.conclude(s, run, Unknown, mayHaveRun, attempt)
	s.FailureCount++
}
