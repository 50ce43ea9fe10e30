package workflow

import (
	"fmt"
	"time"
)

// Limits are the settable ones. Steps and Nesting hold on saving, and Passes on running.
type Limits struct {
	Steps, Nesting, Passes int
}

// The fixed limits.
const (
	// maxValueBytes bounds a step's output, and anything that is built from expressions.
	maxValueBytes = 1 << 20
	maxValueDepth = 100
	maxReplyBytes = 4 << 20
	// maxArgumentBytes bounds the values in one statement, counting each use.
	maxArgumentBytes = 4 << 20
	maxHeaderBytes   = 64 << 10
	// maxRunBytes and maxRecords bound all of an execution's steps, which a node may have to hold together.
	maxRunBytes = 16 << 20
	maxRecords  = 10_000

	// maxAtOnce bounds the steps of one execution that are at work together. Waits do not count.
	maxAtOnce = 16

	// maxCheckTime is short, as a definition is checked in the transaction that saves it.
	maxCheckTime = 4 * time.Second

	// maxExpressions bounds the work between two steps, as each may search a megabyte.
	maxExpressions = 2000

	maxNameBytes   = 128
	maxInputs      = 1000
	maxScriptBytes = 64 << 10
	maxDuration    = 366 * 24 * time.Hour
)

var errTooLarge = fmt.Errorf("it comes to more than %d MB, which is the limit", maxValueBytes>>20)

// checkSize refuses JSON that is too long or too deep to record.
func checkSize(json string) error {
	if len(json) > maxValueBytes {
		return errTooLarge
	}
	return checkDepth(json)
}

func checkDepth(json string) error {
	depth, inString := 0, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == ']' || c == '}':
			depth--
		case c == '[' || c == '{':
			if depth++; depth > maxValueDepth {
				return fmt.Errorf("it is nested more than %d deep, which is the limit", maxValueDepth)
			}
		}
	}
	return nil
}
