package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"qsched/service/netguard"
)

const (
	maxRedirects   = 3
	maxHeaderBytes = 64 << 10
)

// Post is a JSON body for a webhook.
type Post struct {
	ID uuid.UUID
	// URL and Secret never appear in an error.
	URL, Secret string
	Body        []byte
}

// Webhooks posts to URLs that tenants supply. It is safe for concurrent use.
type Webhooks struct{ client http.Client }

// NewWebhooks makes every connection with dial, and uses no proxy.
func NewWebhooks(dial netguard.DialFunc) *Webhooks {
	return &Webhooks{client: http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			// net/http goes on connecting after a request has ended, so both steps need limits of their own.
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, dialTimeout)
				defer cancel()
				return dial(ctx, network, address)
			},
			TLSHandshakeTimeout:    dialTimeout,
			MaxResponseHeaderBytes: maxHeaderBytes,
			// Tenants share no connection, and a reply's body need never be read.
			DisableKeepAlives: true,
		},
	}}
}

// Send signs the post as Standard Webhooks asks, and gives up when ctx ends. Its errors are *Error.
func (w *Webhooks) Send(ctx context.Context, post Post) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, post.URL, bytes.NewReader(post.Body))
	if err != nil {
		return &Error{Public: "the webhook's URL is malformed", Permanent: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "qsched")
	if err := sign(request.Header, post); err != nil {
		return &Error{Public: "the webhook's secret is not whsec_ and base64", Permanent: true}
	}
	reply, err := w.client.Do(request)
	if err != nil {
		return connectionError(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return replyError(reply)
	}
	return nil
}

func sign(header http.Header, post Post) error {
	signer, err := standardwebhooks.NewWebhook(post.Secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(post.ID.String(), now, post.Body)
	header.Set(standardwebhooks.HeaderWebhookID, post.ID.String())
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// checkRedirect follows only what keeps the POST, and its encryption.
func checkRedirect(next *http.Request, via []*http.Request) error {
	exposed := via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https"
	if next.Method != http.MethodPost || exposed || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	// It would hand the secret URL to the next host.
	next.Header.Del("Referer")
	return nil
}

// replyError uses none of the server's own words, not even those of its status line.
func replyError(reply *http.Response) *Error {
	code := reply.StatusCode
	failure := &Error{
		Public:     strings.TrimSpace(fmt.Sprintf("the webhook answered %d %s", code, http.StatusText(code))),
		RetryAfter: retryAfter(reply.Header.Get("Retry-After")),
	}
	switch code / 100 {
	case 3:
		failure.Public += ", a redirect that is not followed: give the webhook its final URL"
	case 4:
		failure.Permanent = code != http.StatusRequestTimeout && code != http.StatusTooEarly && code != http.StatusTooManyRequests
	}
	return failure
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	// Text that is no number gives 0, and too large a number gives the largest.
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return time.Duration(seconds) * time.Second
}

// connectionError keeps only causes that name no more than a host, since net/http's quote the URL and the reply.
func connectionError(err error) *Error {
	failure := &Error{Public: "the webhook's server gave no valid answer"}
	network, onNetwork := errors.AsType[*net.OpError](err)
	if onNetwork {
		failure.Cause = network
	}
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, netguard.ErrRefused):
		failure.Public = "the webhook's address is not public: an operator can add its network to QSCHED_ALLOW_NETWORKS"
		failure.Permanent = true
	case os.IsTimeout(err):
		failure.Public = "the webhook did not answer in time"
	case untrusted:
		failure.Public, failure.Cause = "the webhook's TLS certificate could not be verified", certificate
	case onNetwork && network.Op == "dial":
		failure.Public = "the webhook's server could not be reached"
	}
	return failure
}
