package sqldb

import (
	"context"
	"errors"
	"net"
	"strings"

	"qsched/service/netguard"
	"qsched/service/schedule"
)

// codeInvalid marks a query that was refused before it reached the server.
const codeInvalid = "INVALID_QUERY"

func invalid(format string, args ...any) *schedule.Failure {
	return schedule.Failuref(schedule.Permanent, codeInvalid, format, args...)
}

func stopped() *schedule.Failure {
	return schedule.Failuref(schedule.Transient, schedule.CodeStopped, "the statement was stopped")
}

func connectionLost(err error) *schedule.Failure {
	return schedule.Failuref(schedule.Transient, schedule.CodeConnectionLost, "the connection to the source was lost: %v", err)
}

func rowTooLarge() *schedule.Failure {
	return schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge, "a row is larger than the limit of %d MB", maxRowBytes>>20)
}

// unreachable explains a failure to connect that is not the server's verdict on the user.
func unreachable(ctx context.Context, err error) *schedule.Failure {
	if ctx.Err() != nil {
		return stopped()
	}
	kind, code := schedule.Unreachable, schedule.CodeUnreachable
	if errors.Is(err, netguard.ErrRefused) {
		kind, code = schedule.Permanent, schedule.CodeAddressRefused
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		err = cause // drivers repeat it for each way that they tried
	}
	return schedule.Failuref(kind, code, "could not connect to the source: %s", strings.Join(strings.Fields(err.Error()), " "))
}

// uncertainIf returns a copy, as the failure may be the observer's own.
func uncertainIf(uncertain bool, failure *schedule.Failure) *schedule.Failure {
	marked := *failure
	marked.Uncertain = uncertain
	return &marked
}
