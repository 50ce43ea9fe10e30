package trino

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"qsched/service/schedule"
)

const (
	// capabilities keep picoseconds. They leave out what would change a session or encode a value in binary.
	capabilities = "PARAMETRIC_DATETIME,NUMBER"
	// housekeepingTag marks the statements that are qsched's own, for resource groups to select on.
	housekeepingTag = "qsched-housekeeping"

	firstRetryDelay = 50 * time.Millisecond
	maxRetryDelay   = 2 * time.Second
)

// exchange carries one statement's requests for the client. It takes the rows out of
// each page, and hands the client the rest.
type exchange struct {
	session *session
	// result is nil for a statement of qsched's own.
	result *result
	// once forbids sending the statement a second time.
	once bool
	// When ctx ends the statement is stopped, and Trino has until grace ends to confirm it.
	ctx, grace context.Context

	sent       bool // Trino may have the statement
	stopping   bool // Trino has been asked to stop it
	committing bool // it was seen to reach the point where a write takes effect
	last       envelope
	broken     *schedule.Failure // why Trino's own verdict could not be had
}

func (x *exchange) roundTrip(request *http.Request) (*http.Response, error) {
	get := x.fetch
	if request.Method == http.MethodPost {
		get = x.submit
	}
	page, failure := get(request.Clone(x.grace))
	if failure != nil {
		x.broken = failure
		return nil, failure
	}
	response := &http.Response{
		StatusCode: http.StatusOK,
		Header:     page.header,
		Body:       io.NopCloser(bytes.NewReader(page.rest)),
	}
	x.last = page.envelope
	x.committing = x.committing || page.committing()
	if x.result == nil || x.stopping && !x.once {
		page.release()
	} else {
		x.result.take(page)
	}
	return response, nil
}

// submit sends the statement. For the author's, it waits for the reply even after a stop,
// as that names the query to be stopped.
func (x *exchange) submit(request *http.Request) (*page, *schedule.Failure) {
	if x.ctx.Err() != nil {
		return nil, stopped()
	}
	request.Header.Set("X-Trino-Client-Capabilities", capabilities)
	request.Header.Del("X-Trino-Query-Data-Encoding") // which would allow spooling
	ctx, stage := x.grace, submitting
	if x.result == nil {
		request.Header.Set("X-Trino-Client-Tags", housekeepingTag)
		ctx, stage = x.ctx, opening
	}
	if !x.once {
		// This unsent header lets net/http try again when a pooled connection turns out to be dead.
		request.Header["Idempotency-Key"] = nil
	}

	link := x.session.engine.link
	page, err := link.page(ctx, request, x.session.user)
	x.sent = !neverAccepted(err)
	if err != nil {
		return nil, link.failure(x.ctx, err, stage)
	}
	if x.result != nil {
		x.result.observer.Identified(page.ID)
	}
	return page, nil
}

// fetch gets the next page, through brief outages. Trino repeats a page until the next is
// asked for, and only a whole page is passed on, so no row is lost or doubled.
func (x *exchange) fetch(request *http.Request) (*page, *schedule.Failure) {
	engine := x.session.engine
	var giveUp time.Time
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		ctx := x.ctx
		if ctx.Err() != nil {
			ctx = x.grace
			x.stop(ctx, request)
		}
		page, err := engine.link.page(ctx, request, x.session.user)
		if err == nil {
			return page, nil
		}
		if ctx == x.ctx && ctx.Err() != nil {
			continue
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(engine.patience.outage)
		}
		if !mayPass(err) || x.grace.Err() != nil || time.Now().After(giveUp) {
			x.abandon(request)
			return nil, engine.link.failure(x.ctx, err, fetching)
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(delay, min(retryAfter(err), time.Until(giveUp)))):
		}
	}
}

// stop asks Trino to cancel the query of a page. Unlike a cancel by id, this also
// reaches a query that Trino has accepted and not yet registered.
func (x *exchange) stop(ctx context.Context, pageRequest *http.Request) {
	if !x.stopping {
		_, err := x.session.engine.link.send(ctx, newRequest(http.MethodDelete, pageRequest.URL), x.session.user, nil)
		x.stopping = err == nil
	}
}

// abandon tries not to leave behind a query whose pages cannot be read.
func (x *exchange) abandon(pageRequest *http.Request) {
	ctx, cancel := context.WithTimeout(x.grace, x.session.engine.patience.stop)
	defer cancel()
	x.stop(ctx, pageRequest)
}

// outcome explains how the statement ended, given what the client made of it.
func (x *exchange) outcome(clientErr error) *schedule.Failure {
	switch {
	case x.broken != nil:
		return x.broken
	case x.stopping && (x.last.Error != nil || !x.once):
		// Only a write that finished in spite of the stop is worth reporting as a success.
		return stopped()
	case x.last.Error != nil:
		return queryFailure(x.last.Error)
	case clientErr != nil:
		return badReply(clientErr)
	case x.last.NextURI != "":
		return badReply(errors.New("its pages ended early"))
	}
	return nil
}

// mayHaveTakenEffect is asked of a write that did not succeed.
func (x *exchange) mayHaveTakenEffect(statement statement) bool {
	cause := x.last.Error
	switch {
	case cause == nil:
		return x.sent
	case cause.ErrorType == userError && !endedFromOutside(cause):
		return false
	case x.committing:
		return true // Trino marks a query as failed without undoing a commit that is under way
	}
	return x.last.Stats.RootStage == nil && (endedFromOutside(cause) || cause.ErrorType == connectorError) && !statement.staged()
}
