//go:build !cgo || !(linux || darwin)

package duckdb

import (
	"errors"

	"qsched/service/schedule"
)

// Available reports whether this build holds DuckDB.
const Available = false

// Engine cannot be opened in this build.
type Engine struct{ schedule.Engine }

// Open always fails in this build.
func Open(config Config) (*Engine, error) {
	if _, err := config.resolved(); err != nil {
		return nil, err
	}
	return nil, errors.New("this build has no DuckDB: build with CGO_ENABLED=1 on Linux or macOS, or configure another source")
}

// ServeIfChild does nothing in this build.
func ServeIfChild() {}
