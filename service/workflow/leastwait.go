package workflow

import "time"

// LeastWait is how long every run that succeeds must wait. It counts only waits that are written out, and that no condition guards.
func (d *Definition) LeastWait() time.Duration { return leastWait(d.Steps) }

func leastWait(steps []Step) (total time.Duration) {
	for _, step := range steps {
		if step.If != "" {
			continue
		}
		var longestBranch time.Duration
		for _, branch := range step.Parallel {
			longestBranch = max(longestBranch, leastWait(branch))
		}
		// The cap, which is beyond any run, keeps the sum from overflowing.
		total = min(total+durationOr(step.Wait, 0)+leastWait(step.Repeat)+longestBranch, 100*maxDuration)
	}
	return total
}
