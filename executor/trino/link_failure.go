package trino

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"qsched/service/netguard"
	"qsched/service/schedule"
)

// connectError means that no connection was had, so nothing was sent.
type connectError struct{ error }

func (e *connectError) Unwrap() error { return e.error }

// statusError is a reply that is not a success.
type statusError struct {
	status int
	text   string
	// retryAfter is how long the server asked to be left alone.
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", e.status, http.StatusText(e.status), e.text), ": ")
}

func (e *statusError) fromGateway() bool {
	return e.status >= http.StatusBadGateway && e.status <= http.StatusGatewayTimeout
}

func (e *statusError) busy() bool {
	return e.status == http.StatusTooManyRequests || e.status == http.StatusRequestTimeout
}

func (e *statusError) unknownQuery() bool {
	return e.status == http.StatusNotFound || e.status == http.StatusGone
}

// neverAccepted reports whether a request certainly started nothing. A gateway's error does not say so.
func neverAccepted(err error) bool {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.status < http.StatusInternalServerError
	}
	_, unsent := errors.AsType[*connectError](err)
	return unsent
}

// mayPass reports whether a page is worth asking for again.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.fromGateway() || refusal.busy()
	}
	return !errors.Is(err, errPageTooLarge) && !errors.Is(err, errMalformedPage) && !errors.Is(err, netguard.ErrRefused)
}

func retryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.retryAfter
	}
	return 0
}

// stage is how far a query had come when a request failed.
type stage int

const (
	opening    stage = iota // the source has not answered yet
	submitting              // the author's statement is being sent
	fetching                // Trino has accepted it
)

// failure explains a request's error.
func (l *link) failure(ctx context.Context, err error, at stage) *schedule.Failure {
	refusal, refused := errors.AsType[*statusError](err)
	text := l.redact(err.Error())
	switch {
	case ctx.Err() != nil:
		return stopped()
	case errors.Is(err, netguard.ErrRefused):
		return schedule.Failuref(schedule.Permanent, schedule.CodeAddressRefused, "%s", text)
	case errors.Is(err, errPageTooLarge):
		return schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge, "%s", text)
	case errors.Is(err, errMalformedPage):
		return badReply(err)
	case refused && at == fetching && refusal.unknownQuery():
		return schedule.Failuref(schedule.Transient, schedule.CodeConnectionLost, "Trino no longer knows the query, as after a restart")
	case refused && !refusal.fromGateway():
		return refusal.failure()
	case at == opening, at == submitting && (refused || neverAccepted(err)):
		return schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "Trino cannot be reached: %.500s", text)
	}
	return schedule.Failuref(schedule.Transient, schedule.CodeConnectionLost, "the connection to Trino was lost: %.500s", text)
}

func (e *statusError) failure() *schedule.Failure {
	switch {
	case e.status < http.StatusBadRequest:
		return schedule.Failuref(schedule.Permanent, codeHTTP, "the source redirects (HTTP %d), which is not followed; put Trino's own address in its URL", e.status)
	case e.status == http.StatusUnauthorized:
		return schedule.Failuref(schedule.Permanent, codeSignIn, "Trino did not accept the source's credentials (%v)", e)
	case e.status == http.StatusForbidden:
		return schedule.Failuref(schedule.Permanent, codeDenied, "Trino refused the request (%v)", e)
	case e.status < http.StatusInternalServerError && !e.busy():
		return schedule.Failuref(schedule.Permanent, codeHTTP, "Trino refused the request (%v)", e)
	}
	return schedule.Failuref(schedule.Transient, codeHTTP, "Trino could not serve the request (%v)", e)
}
