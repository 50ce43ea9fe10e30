package schedule

import "time"

// LongestRun is the time that a run's attempts and the delays between them can fill.
func (p Policy) LongestRun() time.Duration {
	longest := time.Duration(p.MaxRetries+1) * time.Duration(p.TimeoutSeconds) * time.Second
	for failed := range p.MaxRetries {
		longest += p.retryDelay(failed + 1)
	}
	return longest
}
