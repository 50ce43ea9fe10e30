package workflow

import "time"

// Limits bound a workflow's shape.
type Limits struct {
	Steps, Nesting, Passes int
}

// DefaultLimits hold unless settings say otherwise.
var DefaultLimits = Limits{Steps: 200, Nesting: 10, Passes: 1000}

// The fixed limits.
const (
	// maxValueBytes bounds a step's output, an HTTP reply, and anything that is built from expressions.
	maxValueBytes = 1 << 20
	// maxRunBytes and maxRecords bound all of an execution's steps, which are read again after each wait.
	maxRunBytes = 16 << 20
	maxRecords  = 10_000

	maxInputs      = 1000
	maxScriptBytes = 64 << 10
	maxDuration    = 366 * 24 * time.Hour
)
