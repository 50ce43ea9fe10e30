package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/input"
	"qsched/service/input/pasted"
)

const defaultURL = "http://127.0.0.1:8080"

// LocalSigner signs a short-lived token with the key of an embedded node on this machine. An empty tenant is that node's own.
type LocalSigner func(tenant string) (string, error)

// Client calls the server that the environment names.
type Client struct {
	// URL has no slash at its end.
	URL string
	// HTTP adds the token and the tenant to each request, and follows no redirect.
	HTTP *http.Client

	signsLocally bool
}

// Connect reads QSCHED_URL, QSCHED_TOKEN and QSCHED_TENANT. It sends nothing.
func Connect(signLocally LocalSigner) (*Client, error) {
	if err := checkSpelling(); err != nil {
		return nil, err
	}
	address, err := serverURL(cmp.Or(variable("QSCHED_URL"), defaultURL))
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	signer := &signer{
		token: strings.TrimPrefix(variable("QSCHED_TOKEN"), "Bearer "), tenant: variable("QSCHED_TENANT"), signLocally: signLocally,
		next: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true, TLSHandshakeTimeout: dialer.Timeout,
			MaxIdleConnsPerHost: callsAtOnce,
		},
	}
	if signer.token == "" {
		if !isLoopback(address.Hostname()) {
			return nil, fmt.Errorf("set QSCHED_TOKEN to a token for %s; `qsched token` or your identity provider gives one", address)
		}
		signer.next.Proxy, dialer.Control = nil, stayOnLoopback
	}
	if _, _, err := signer.identity(); err != nil {
		return nil, err
	}
	stayPut := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{URL: address.String(), HTTP: &http.Client{Transport: signer, CheckRedirect: stayPut}, signsLocally: signer.token == ""}, nil
}

// variable drops the quotes that some readers of env files leave round a value.
func variable(name string) string { return pasted.Unquote(os.Getenv(name)) }

// checkSpelling keeps a slip in a variable's name from sending a command to the default server or tenant.
func checkSpelling() error {
	const prefix = "QSCHED_"
	unset := slices.DeleteFunc([]string{"URL", "TOKEN", "TENANT"}, func(name string) bool { return variable(prefix+name) != "" })
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		ending, isOurs := strings.CutPrefix(strings.ToUpper(name), prefix)
		if meant := input.Nearest(ending, unset); isOurs && meant != "" && name != prefix+meant && value != "" {
			return fmt.Errorf("%s is set, but is not a setting; did you mean %s?", name, prefix+meant)
		}
	}
	return nil
}

// serverURL never quotes the text, which may hold a password.
func serverURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil || address.RawQuery+address.Fragment != "" {
		return nil, errors.New("QSCHED_URL must be the server's address, such as " + defaultURL + " or https://qsched.example.com, with no user or query")
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/v1")
	return address, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// stayOnLoopback holds even where localhost has been made to mean another machine.
func stayOnLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return errors.New("it is not this machine, so set QSCHED_TOKEN")
	}
	return nil
}

// signer says who is calling.
type signer struct {
	token, tenant string
	signLocally   LocalSigner
	next          *http.Transport
}

// identity signs a local token anew each time, so that it can be short-lived and a wait can be long.
func (s *signer) identity() (token, tenant string, err error) {
	if token = s.token; token == "" {
		if token, err = s.signLocally(s.tenant); err != nil {
			return "", "", err
		}
	}
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claims); err != nil {
		return "", "", errors.New("QSCHED_TOKEN is not a JWT; check that all of it was copied")
	}
	claimed, _ := claims["tenant_id"].(string)
	if tenant = cmp.Or(s.tenant, claimed); tenant == "" {
		return "", "", errors.New("the token has no tenant_id claim; set QSCHED_TENANT to its tenant")
	}
	return token, tenant, nil
}

// RoundTrip implements [http.RoundTripper].
func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, tenant, err := s.identity()
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("X-Tenant-ID", tenant)
	return s.next.RoundTrip(request)
}
