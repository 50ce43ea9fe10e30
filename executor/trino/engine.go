// Package trino runs statements on Trino.
//
// trino-go-client drives the protocol: sessions, transactions and paging. Its decoded values
// are neither exact nor cheap, so each page's rows are taken, as Trino wrote them, from
// underneath it: see exchange.
package trino

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"qsched/service/schedule"
)

// Config describes a Trino source.
type Config struct {
	// URL is http(s)://user[:password]@host:port?catalog=&schema=.
	URL string
	// UserTemplate names the Trino user of a query. When it is empty, that is the URL's user.
	UserTemplate string
	// Dial makes every connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Trusted means that the operator gave the URL, so it may name files of the node.
	Trusted bool
}

// Engine is a Trino source. Queries share its connections and nothing else.
type Engine struct {
	source   source
	template userTemplate
	link     *link
	patience patience
}

var _ schedule.Engine = (*Engine)(nil)

// patience is how long an engine waits for a source that misbehaves.
type patience struct {
	// outage is how long one page may keep failing before its query is given up.
	outage time.Duration
	// stop is how long Trino has to confirm that a query, or a transaction, has ended.
	stop time.Duration
}

// Open checks the configuration, and does not contact the source. Its errors are fit to show.
func Open(config Config) (*Engine, error) {
	source, err := parseSource(config.URL, config.Trusted)
	if err != nil {
		return nil, err
	}
	template, err := parseUserTemplate(config.UserTemplate)
	if err != nil {
		return nil, err
	}
	return &Engine{
		source:   source,
		template: template,
		link:     newLink(source, config.Dial),
		patience: patience{outage: 30 * time.Second, stop: 5 * time.Second},
	}, nil
}

// Run implements schedule.Engine.
func (e *Engine) Run(ctx context.Context, query schedule.Query, observer schedule.Observer) (int64, error) {
	rows, failure := e.run(ctx, query, observer)
	return rows, asError(failure)
}

func (e *Engine) run(ctx context.Context, query schedule.Query, observer schedule.Observer) (int64, *schedule.Failure) {
	statement, failure := bind(query)
	if failure != nil {
		return 0, failure
	}
	user, failure := e.userOf(query)
	if failure != nil {
		return 0, failure
	}
	session, failure := e.connect(ctx, user, query)
	if failure != nil {
		return 0, failure
	}

	// Either opening step also shows that Trino is there, so a source that is
	// down never leaves a write in doubt.
	writes := query.Access == schedule.Write
	if writes {
		failure = e.link.checkServing(ctx)
	} else {
		defer session.rollBack(ctx)
		failure = session.beginReadOnly(ctx)
	}
	if ctx.Err() != nil {
		return 0, stopped()
	}
	if failure != nil {
		return 0, failure
	}
	if failure := observer.Sending(); failure != nil {
		return 0, failure
	}
	return session.run(ctx, statement, writes, observer)
}

// Cancel implements schedule.Engine. It acts as the query's own user, who needs no right to kill queries.
func (e *Engine) Cancel(ctx context.Context, query schedule.Query, engineQueryID string) error {
	user, failure := e.userOf(query)
	if failure != nil {
		return failure
	}
	address := &url.URL{Opaque: "/v1/query/" + url.PathEscape(engineQueryID)}
	_, err := e.link.send(ctx, newRequest(http.MethodDelete, address), user, nil)
	if refusal, ok := errors.AsType[*statusError](err); err == nil || ok && refusal.unknownQuery() {
		return nil
	}
	return e.link.failure(ctx, err, opening)
}

// Ping implements schedule.Engine. It runs as the URL's user.
func (e *Engine) Ping(ctx context.Context) error {
	session, failure := e.connect(ctx, e.source.user, schedule.Query{})
	if failure != nil {
		return failure
	}
	failure = session.ping(ctx)
	if failure != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "Trino did not answer in time")
	}
	return asError(failure)
}

// Close implements schedule.Engine.
func (e *Engine) Close() error {
	e.link.transport.CloseIdleConnections()
	return nil
}

func (e *Engine) userOf(query schedule.Query) (string, *schedule.Failure) {
	if e.template.empty() {
		return e.source.user, nil
	}
	user, failure := e.template.render(query.Tenant, query.RunAs)
	if failure == nil && user == e.source.user && len(e.template.claims) > 0 {
		return "", schedule.Failuref(schedule.Permanent, codeBadUser,
			"the owner's Trino user would be the one that qsched itself signs in as; give the schedule another owner")
	}
	return user, failure
}

// asError keeps a nil *Failure from becoming an error that is not nil.
func asError(failure *schedule.Failure) error {
	if failure == nil {
		return nil
	}
	return failure
}
