//go:build cgo && (linux || darwin)

package duckdb

import (
	"context"
	"regexp"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// reasonsNotToOpen match what DuckDB prints when it cannot open a database. That names paths, so it goes only to the log.
var reasonsNotToOpen = []struct {
	words *regexp.Regexp
	kind  schedule.FailureKind
	why   string
}{
	{wire.SaysDiskIsFull, schedule.Unreachable, wire.DiskIsFull},
	{regexp.MustCompile(`(?i)newer version|with version number|storage version`), schedule.Permanent, "its file is in a format that needs a newer qsched"},
	{
		regexp.MustCompile(`(?i)corrupt|not a valid DuckDB|could not read enough`), schedule.Permanent,
		"its file is damaged, and has been left as it is; the operator can restore a backup",
	},
}

// unreachable says why a tenant's process never became ready, from the last words of one that exited.
func (e *Engine) unreachable(ctx context.Context, tenant schedule.TenantID, cause error, lastWords []byte) *schedule.Failure {
	if ctx.Err() != nil {
		return stopped()
	}
	e.config.Logger.Error("could not open a DuckDB database", "tenant", tenant, "error", cause)
	for _, reason := range reasonsNotToOpen {
		if reason.words.Match(lastWords) {
			return schedule.Failuref(reason.kind, schedule.CodeUnreachable, "the DuckDB database could not be opened, as %s", reason.why)
		}
	}
	return schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "the DuckDB database could not be opened; the server's log says why")
}
