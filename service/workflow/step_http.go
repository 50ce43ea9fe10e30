package workflow

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"qsched/service/netguard"
	"qsched/service/schedule"
)

const (
	defaultHTTPTimeout = 30 * time.Second
	maxRedirects       = 5
	statusCodePrefix   = "HTTP_"
)

// turnedAway lists the statuses by which a server says that it did nothing, and may be asked again.
var turnedAway = []int{http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests, http.StatusServiceUnavailable}

// wasTakenIn reports whether a failure's code is that of any other status.
func wasTakenIn(code string) bool {
	status, err := strconv.Atoi(strings.TrimPrefix(code, statusCodePrefix))
	return err == nil && strings.HasPrefix(code, statusCodePrefix) && !slices.Contains(turnedAway, status)
}

func newTransport(dial netguard.DialFunc) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		TLSHandshakeTimeout:    defaultHTTPTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// net/http sends a request again only if a reused connection fails. Nor do tenants share one this way.
		DisableKeepAlives: true,
	}
}

func (t *task) http(ctx context.Context) (string, *schedule.Failure) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, failure := t.request(ctx)
	if failure != nil {
		return "", failure
	}
	if failure := t.starting(); failure != nil {
		return "", failure
	}
	reply, err := (&http.Client{Transport: t.transport, CheckRedirect: t.checkRedirect}).Do(request)
	if err != nil {
		return "", connectionFailure(ctx, request.URL.Host, err, connected.Load())
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	switch failure := t.statusFailure(reply.StatusCode, request.URL.Host); {
	case err == nil && len(body) <= maxReplyBytes:
		return replyOutput(reply, body), failure
	case failure != nil:
		return "", failure
	case err != nil:
		return "", connectionFailure(ctx, request.URL.Host, err, true)
	default:
		return "", t.outputFailure(fmt.Errorf("the reply is over %d MB, which is the limit", maxReplyBytes>>20))
	}
}

// checkRedirect follows only what keeps the method and its encryption. Another host gets none of the step's headers.
func (t *task) checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.Method != first.Method || len(via) > maxRedirects || via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	left := func(r *http.Request) bool { return r.URL.Scheme != first.URL.Scheme || r.URL.Host != first.URL.Host }
	if left(next) || slices.ContainsFunc(via, left) {
		for name := range next.Header {
			if t.SecretHeaders[name] != "" || !slices.Contains([]string{"Accept", "Content-Type", "User-Agent"}, name) {
				delete(next.Header, name)
			}
		}
	}
	return nil
}

func replyOutput(reply *http.Response, body []byte) string {
	body = bytes.ToValidUTF8(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("\uFFFD"))
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		compact.Write(schedule.JSON(string(body)))
	}
	var output object
	output.add("status", strconv.Itoa(reply.StatusCode))
	output.add("reason", string(schedule.JSON(http.StatusText(reply.StatusCode))))
	output.add("headers", string(schedule.JSON(reply.Header)))
	output.add("body", compact.String())
	return output.String()
}

// statusFailure uses none of the server's own words.
func (t *task) statusFailure(status int, host string) *schedule.Failure {
	if status/100 == 2 || slices.Contains(t.AllowStatus, status) {
		return nil
	}
	failure := schedule.Failuref(schedule.Permanent, fmt.Sprint(statusCodePrefix, status), "%s answered %d %s", host, status, http.StatusText(status))
	switch {
	case slices.Contains(turnedAway, status), status >= http.StatusInternalServerError && t.repeatable():
		failure.Kind = schedule.Transient
	case status > http.StatusNotImplemented:
		failure.Uncertain = true // a gateway cannot say what the server behind it did
	}
	return failure
}

// connectionFailure names no more than the host, since net/http's errors quote the URL and the reply.
func connectionFailure(ctx context.Context, host string, err error, connected bool) *schedule.Failure {
	failure := schedule.Failuref(schedule.Transient, CodeHTTP, "%s gave no valid answer", host)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch network, onNetwork := errors.AsType[*net.OpError](err); {
	case ctx.Err() != nil:
		failure = stopped()
	case errors.Is(err, netguard.ErrRefused):
		failure = schedule.Failuref(schedule.Permanent, schedule.CodeAddressRefused,
			"%s, or where it redirects to, is not a public address; an operator can add its network to QSCHED_ALLOW_NETWORKS", host)
	case untrusted:
		failure.Message = "the TLS certificate of " + host + " could not be verified"
	case onNetwork && network.Op == "dial":
		failure.Message = host + " could not be reached"
	}
	failure.Uncertain = connected
	return failure
}
