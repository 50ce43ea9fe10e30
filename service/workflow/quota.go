package workflow

import "qsched/service/schedule"

// unkeptBytes is what a run whose outputs are not stored may hold whatever its tenant's quota, so that a probe goes on working.
const unkeptBytes = 64 << 10

// checkQuota refuses so many more bytes of output, if the tenant has no room for them.
func (e *execution) checkQuota(more int) *schedule.Failure {
	held := e.held().Bytes + more
	if int64(held) <= e.quota || !e.run.Definition.Results.Store && held <= unkeptBytes {
		return nil
	}
	return schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge,
		"the run's outputs would take the tenant past its quota of stored results (maxResultBytes); shorten resultRetentionDays, or ask the operator for more")
}
