package duckdb

import (
	"context"

	"qsched/executor/duckdb/internal/turnstile"
)

// DataPatterns match, within [Config.Dir], the files and folders that hold tenants' data.
var DataPatterns = []string{"*/tenant_db.duckdb*", "*/files"}

// HoldWrites waits for the writes that any process is making in the folder, and holds back others until
// it is told to let go. The files can then be copied. Reads go on, in the processes that are running.
func HoldWrites(ctx context.Context, dir string) (letGo func(), err error) {
	return turnstile.Clear(ctx, dir)
}
