package trino

import (
	"fmt"
	"strings"

	client "github.com/trinodb/trino-go-client/trino"

	"qsched/service/schedule"
)

// Codes for failures that Trino has no name for.
const (
	codeBadUser      = "INVALID_USER"
	codeBadSession   = "INVALID_SESSION"
	codeBadParameter = "INVALID_PARAMETER"
	codeBadReply     = "INVALID_REPLY"
	codeSignIn       = "AUTHENTICATION_FAILED"
	codeHTTP         = "HTTP_ERROR"
)

// Trino's own names.
const (
	codeSyntax       = "SYNTAX_ERROR"
	codeDenied       = "PERMISSION_DENIED"
	codeTextTooLarge = "QUERY_TEXT_TOO_LARGE"
	userError        = "USER_ERROR"
	connectorError   = "EXTERNAL"
)

// maxMessageLength bounds what a source can put in the history and in mail.
const maxMessageLength = 4000

// kindByName holds the errors whose kind does not follow from their type,
// by which a user's error is permanent and any other may pass.
var kindByName = map[string]schedule.FailureKind{
	"SERVER_STARTING_UP": schedule.Unreachable,

	"ABANDONED_QUERY":             schedule.Transient,
	"ADMINISTRATIVELY_PREEMPTED":  schedule.Transient,
	"TRANSACTION_ALREADY_ABORTED": schedule.Transient,
	"TRANSACTION_CONFLICT":        schedule.Transient,
	"UNKNOWN_TRANSACTION":         schedule.Transient,
	"USER_CANCELED":               schedule.Transient,

	// The same query would meet the same limit again, at the same cost.
	"EXCEEDED_CPU_LIMIT":             schedule.Permanent,
	"EXCEEDED_FUNCTION_MEMORY_LIMIT": schedule.Permanent,
	"EXCEEDED_GLOBAL_MEMORY_LIMIT":   schedule.Permanent,
	"EXCEEDED_SCAN_LIMIT":            schedule.Permanent,
}

func queryFailure(cause *client.ErrTrino) *schedule.Failure {
	kind, special := kindByName[cause.ErrorName]
	if !special && cause.ErrorType == userError {
		kind = schedule.Permanent
	}
	failure := schedule.Failuref(kind, storable(cause.ErrorName, 100), "%s", storable(cause.Message, maxMessageLength))
	if failure.Code == schedule.CodeReadOnly {
		failure.Message += "; set access to WRITE if the statement is meant to change something"
	}
	return failure
}

// storable fits a source's text for a database: at most limit characters, in UTF-8, with no NUL.
func storable(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.*s", limit, text), "\x00", "\uFFFD"), "\uFFFD")
}

func endedFromOutside(cause *client.ErrTrino) bool {
	switch cause.ErrorName {
	case "USER_CANCELED", "ABANDONED_QUERY", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "EXCEEDED_TIME_LIMIT", "SERVER_SHUTTING_DOWN":
		return true
	}
	return false
}

func stopped() *schedule.Failure {
	return schedule.Failuref(schedule.Transient, schedule.CodeStopped, "the query was stopped")
}

func badReply(err error) *schedule.Failure {
	return schedule.Failuref(schedule.Transient, codeBadReply, "the source's reply is not what Trino sends: %.300s", err)
}
