// Package enginetest is the conformance suite that every schedule.Engine must pass.
package enginetest

import (
	"testing"

	"qsched/service/schedule"
)

// Subject is an engine, with the SQL that differs between dialects. The rest of the suite's SQL is standard.
type Subject struct {
	// Engine can create tables in its default schema. If it pools connections it should
	// have just one, so that whatever a statement leaves behind meets the next.
	Engine schedule.Engine
	// Types shows how the engine's own types come out, in the zone Asia/Kathmandu.
	Types []Type
	// Series returns the integers from 1 to {{n}}, one a row and in order.
	Series string
	// Slow is a read that takes minutes to give its first row.
	Slow string
	// Running reports whether the server is at work on Slow. It is nil for an engine that
	// lives and dies with its node, which no other node has to cancel.
	Running func(t *testing.T) bool
	// Leaks are attempts to leave something behind for the next statement.
	Leaks []Leak
}

// Type is an expression, with its column's type and its value in a row.
type Type struct {
	Expression, Name, JSON string
}

// Leak passes if Probe has the same outcome, be it rows or an error, before and after Set.
// Set is tried as a read and as a write, and may fail.
type Leak struct {
	Set, Probe string
}

// Run runs the suite, one case at a time.
func Run(t *testing.T, subject Subject) {
	t.Run("ping", subject.ping)
	t.Run("exact values", subject.exactValues)
	t.Run("types", subject.types)
	t.Run("duplicate column names", subject.duplicateNames)
	t.Run("empty result", subject.emptyResult)
	t.Run("many rows", subject.manyRows)
	t.Run("parameters", subject.parameters)
	t.Run("null parameters", subject.nullParameters)
	t.Run("hostile strings", subject.hostileStrings)
	t.Run("zones", subject.zones)
	t.Run("errors", subject.errors)
	t.Run("writes", subject.writes)
	t.Run("read-only", subject.readOnly)
	t.Run("sending refused", subject.sendingRefused)
	t.Run("observer fails", subject.observerFails)
	t.Run("context ends", subject.contextEnds)
	t.Run("cancel by id", subject.cancelByID)
	t.Run("nothing left behind", subject.leaks)
	t.Run("concurrent runs", subject.concurrentRuns)
}
