//go:build cgo && (linux || darwin)

package child

import (
	"encoding/json"
	"strings"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// Codes that the process acts on. Those ending in _ERROR are DuckDB's names for its errors.
const (
	codeNotAllowed   = "NOT_SUPPORTED"
	codeTransaction  = "TRANSACTIONCONTEXT_ERROR"
	codeConstraint   = "CONSTRAINT_ERROR"
	codeInvalidInput = "INVALID_INPUT_ERROR"
	codePermission   = "PERMISSION_ERROR"
)

// exception is an error as DuckDB spells it under errors_as_json.
type exception struct {
	Type     string `json:"exception_type"`
	Message  string `json:"exception_message"`
	Position *int   `json:"position,string"`
}

// parseException also reads what DuckDB leaves as "Type Error: message", and JSON behind such a prefix.
func parseException(text string) exception {
	var e exception
	if start := strings.IndexByte(text, '{'); start >= 0 && json.Unmarshal([]byte(text[start:]), &e) == nil && e.Type != "" {
		return e
	}
	if name, message, ok := strings.Cut(text, " Error: "); ok {
		return exception{Type: name, Message: message}
	}
	return exception{Type: "Invalid", Message: text}
}

func errStopped() *wire.Error {
	return wire.Errorf(schedule.Interrupted, schedule.CodeInterrupted, "the tenant's DuckDB process is shutting down")
}

func (db *database) classify(text string) *wire.Error {
	e := parseException(text)
	failure := &wire.Error{
		Kind:    schedule.Permanent,
		Code:    strings.ToUpper(strings.ReplaceAll(e.Type, " ", "_")) + "_ERROR",
		Message: shorten(db.paths.Replace(e.Message)),
		Offset:  e.Position,
	}
	says := func(words string) bool { return strings.Contains(e.Message, words) }
	switch {
	case e.Type == "INTERRUPT":
		return errStopped()
	case e.Type == "Out of Memory", e.Message == "std::bad_alloc":
		failure.Code = schedule.CodeOutOfMemory
	case failure.Code == codeTransaction && says("read-only mode"):
		failure.Code, failure.Message = schedule.CodeReadOnly, "this statement changes data, so it needs WRITE access"
	case failure.Code == codePermission && says("file system operations are disabled"):
		failure.Message += "; SQL can reach only the tenant's own files, by relative paths such as 'orders.csv'"
	case e.Type == "FATAL" && says("has been invalidated because of a previous"):
		failure = wire.Errorf(schedule.Interrupted, schedule.CodeInterrupted, "DuckDB had to restart after another statement's error")
		failure.Fatal = true
	case e.Type == "FATAL", e.Type == "INTERNAL":
		// What follows is a stack trace, with the binary's path.
		failure.Message, _, _ = strings.Cut(failure.Message, "\n")
		failure.Kind, failure.Fatal = schedule.Transient, e.Type == "FATAL"
	case failure.Code == codeTransaction, // a conflict with another write
		e.Type == "IO" && (wire.SaysDiskIsFull.MatchString(e.Message) || says("Too many open files") || says("Input/output error")):
		failure.Kind = schedule.Transient
	}
	if failure.Kind == schedule.Transient && wire.SaysDiskIsFull.MatchString(e.Message) {
		failure.Message = "DuckDB could not write, as " + wire.DiskIsFull
	}
	return failure
}

// shorten bounds a message, which may quote a value of any size.
func shorten(message string) string {
	const limit = 4096
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit], "") + "…"
}
