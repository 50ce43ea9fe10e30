package trino

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

const (
	connectTimeout = 10 * time.Second
	// Trino answers a poll within a second or so, whether or not it has rows.
	replyTimeout   = 30 * time.Second
	requestTimeout = 2 * time.Minute
	// Gateways commonly drop a connection that has been idle for a minute.
	idleTimeout        = 30 * time.Second
	maxIdleConnections = 256

	// Trino aims at pages of 1 MB, but never splits a row.
	maxPageBytes   = 64 << 20
	maxHeaderBytes = 4 << 20 // PREPARE is answered with its own text
	maxQuotedBytes = 8 << 10
)

var errPageTooLarge = fmt.Errorf("a page of the result is over the limit of %d MiB; select fewer or smaller values in a row", maxPageBytes>>20)

// link is the only way to a source. Whatever host a reply names, requests go to the
// source's own, and redirects are not followed, so its credentials go nowhere else.
type link struct {
	scheme, host  string
	authorization string
	secrets       []string
	transport     *http.Transport
}

func newLink(s source, dial func(ctx context.Context, network, address string) (net.Conn, error)) *link {
	l := &link{scheme: s.scheme, host: s.host, transport: &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			return dial(ctx, network, address)
		},
		TLSClientConfig:        s.tlsConfig(),
		TLSHandshakeTimeout:    connectTimeout,
		ResponseHeaderTimeout:  replyTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
	}}
	switch {
	case s.token != "":
		l.authorization, l.secrets = "Bearer "+s.token, []string{s.token}
	case s.password != "":
		encoded := base64.StdEncoding.EncodeToString([]byte(s.user + ":" + s.password))
		l.authorization, l.secrets = "Basic "+encoded, []string{encoded, s.password}
	}
	return l
}

func newRequest(method string, address *url.URL) *http.Request {
	return &http.Request{Method: method, URL: new(*address), Header: http.Header{}}
}

// send makes a request as user, and reads the reply into body unless that is nil.
func (l *link) send(ctx context.Context, request *http.Request, user string, body *bytes.Buffer) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	response, err := l.transport.RoundTrip(l.address(request.Clone(ctx), user))
	if err != nil && !connected.Load() {
		return nil, &connectError{err}
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32) // 0 if it is no number
		return nil, &statusError{status: response.StatusCode, text: l.quote(response), retryAfter: time.Duration(seconds) * time.Second}
	}
	if body != nil {
		if _, err = body.ReadFrom(io.LimitReader(response.Body, maxPageBytes+1)); body.Len() > maxPageBytes {
			err = errPageTooLarge
		}
	}
	return response.Header, err
}

func (l *link) address(request *http.Request, user string) *http.Request {
	request.URL.Scheme, request.URL.Host, request.URL.User, request.Host = l.scheme, l.host, nil, ""
	request.Header.Set("Accept-Encoding", "identity")
	for name, value := range map[string]string{"Authorization": l.authorization, "X-Trino-User": user} {
		if request.Header.Del(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	return request
}

// quote returns what a refusal says, if it is plain text as Trino's are.
func (l *link) quote(response *http.Response) string {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		return ""
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxQuotedBytes))
	line, _, _ := strings.Cut(strings.TrimSpace(string(body)), "\n")
	return storable(l.redact(line), 300)
}

// redact guards against a server that echoes a request.
func (l *link) redact(text string) string {
	for _, secret := range l.secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// page makes a request whose reply is a page of a query. The caller must release it.
func (l *link) page(ctx context.Context, request *http.Request, user string) (*page, error) {
	page := newPage()
	var err error
	if page.header, err = l.send(ctx, request, user, &page.body); err == nil {
		err = page.parse()
	}
	if err != nil {
		page.release()
		return nil, err
	}
	return page, nil
}

// checkServing fails unless the source is up, and leaves a fresh connection in the pool.
func (l *link) checkServing(ctx context.Context) *schedule.Failure {
	var info bytes.Buffer
	_, err := l.send(ctx, newRequest(http.MethodGet, &url.URL{Path: "/v1/info"}), "", &info)
	if refusal, ok := errors.AsType[*statusError](err); ok && !refusal.fromGateway() {
		return nil // something is there, and a gateway need not pass this path on
	}
	if err != nil {
		return l.failure(ctx, err, opening)
	}
	if gjson.GetBytes(info.Bytes(), "starting").Bool() {
		return schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "Trino is still starting")
	}
	return nil
}
