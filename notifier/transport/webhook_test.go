package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"qsched/service/netguard"
)

const secretPath = "/sesame?token=sesame"

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// reaching returns webhooks whose guard lets through only the given servers.
func reaching(servers ...*httptest.Server) *Webhooks {
	return NewWebhooks(func(ctx context.Context, network, address string) (net.Conn, error) {
		for _, server := range servers {
			if address == server.Listener.Addr().String() {
				return new(net.Dialer).DialContext(ctx, network, address)
			}
		}
		return nil, netguard.ErrRefused
	})
}

// wantPost posts to the server. An empty want is success.
func wantPost(t *testing.T, w *Webhooks, server *httptest.Server, want string, permanent bool) (retryAfter time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	err := w.Send(ctx, Post{URL: server.URL + secretPath, Secret: "whsec_c2lnbmluZw==", Body: []byte("{}")})
	if err == nil && want == "" {
		return 0
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok || want == "" || !strings.Contains(failure.Public, want) || failure.Permanent != permanent || strings.Contains(err.Error(), "sesame") {
		t.Fatalf("got %v (%#v), want %q with permanent=%v", err, failure, want, permanent)
	}
	return failure.RetryAfter
}

func TestStatusDecidesWhetherToRetry(t *testing.T) {
	for status, permanent := range map[int]bool{400: true, 401: true, 404: true, 410: true, 408: false, 425: false, 429: false, 500: false, 503: false} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
			http.Error(w, "sesame", status)
		})
		wait := wantPost(t, reaching(server), server, fmt.Sprint("answered ", status), permanent)
		if wait.Round(10*time.Minute) != time.Hour {
			t.Errorf("asked to wait %v", wait)
		}
	}
}

func TestRedirects(t *testing.T) {
	var arrived atomic.Int32
	target := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		if body, _ := io.ReadAll(r.Body); r.Method != http.MethodPost || string(body) != "{}" || r.Referer() != "" || r.Header.Get("Webhook-Signature") == "" {
			t.Errorf("got a %s of %q with %v", r.Method, body, r.Header)
		}
	})
	redirect := func(status int, to string) *httptest.Server {
		return serve(t, http.RedirectHandler(to, status).ServeHTTP)
	}
	for status, want := range map[int]string{307: "", 308: "", 301: "not followed", 302: "not followed", 303: "not followed"} {
		server := redirect(status, target.URL)
		wantPost(t, reaching(server, target), server, want, false)
	}
	guarded := redirect(307, target.URL)
	wantPost(t, reaching(guarded), guarded, "not public", true)
	endless := redirect(307, secretPath)
	wantPost(t, reaching(endless), endless, "not followed", false)

	secure := httptest.NewTLSServer(http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	defer secure.Close()
	wantPost(t, reaching(secure, target), secure, "certificate could not be verified", false)
	trusting := reaching(secure, target)
	trusting.client.Transport.(*http.Transport).TLSClientConfig = secure.Client().Transport.(*http.Transport).TLSClientConfig
	wantPost(t, trusting, secure, "not followed", false)
	if arrived.Load() != 2 {
		t.Fatalf("%d posts reached the target, want 2", arrived.Load())
	}
}

func TestOddRepliesAreNeitherQuotedNorReadToTheirEnd(t *testing.T) {
	for reply, want := range map[string]string{
		"sesame sesame\r\n\r\n":                                        "no valid answer",
		"HTTP/1.1 500 sesame\r\n\r\n":                                  "500 Internal Server Error",
		"HTTP/1.1 307 Moved\r\nLocation: %zz/sesame\r\n\r\n":           "no valid answer",
		"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", maxHeaderBytes): "no valid answer",
		"HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n":     "",
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				defer conn.Close()
				fmt.Fprint(conn, reply)
				_, _ = io.Copy(io.Discard, conn)
			}
		})
		wantPost(t, reaching(server), server, want, false)
	}
}

func TestServerThatIsDown(t *testing.T) {
	server := serve(t, http.NotFound)
	server.Close()
	wantPost(t, reaching(server), server, "could not be reached", false)
}
