package console

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"qsched/service/schedule"
)

// InvitationLifetime is how long a link from Invite can be used.
const InvitationLifetime = 15 * time.Minute

// invitation is a code that can be exchanged for a token, once.
type invitation struct {
	mu          sync.Mutex
	code, token string
	expires     time.Time
}

// Invite returns a link that signs one browser on this machine in with the token.
func (c *Console) Invite(token string) string {
	i := &c.invitation
	i.mu.Lock()
	defer i.mu.Unlock()
	i.code, i.token, i.expires = rand.Text(), token, time.Now().Add(InvitationLifetime)
	return c.PublicURL.JoinPath(linkPath).String() + "?code=" + i.code
}

func (i *invitation) redeem(code string) (token string, ok bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Now().After(i.expires) || subtle.ConstantTimeCompare([]byte(code), []byte(i.code)) != 1 {
		return "", false
	}
	i.expires = time.Time{}
	return i.token, true
}

func (c *Console) signInByLink(r *request) (reply, error) {
	if !isDirectAndLocal(r.http.Request) {
		return c.signInPage("/", schedule.Errorf(schedule.Forbidden, "that link works only in a browser on the machine that runs qsched, and not through a proxy")), nil
	}
	if token, ok := c.invitation.redeem(r.param("code")); ok {
		return redirect("/"), c.startSession(r, token)
	}
	if c.identify(r) == nil {
		return redirect("/"), nil
	}
	return c.signInPage("/", schedule.Errorf(schedule.Gone, "that link has been used or has expired; restart qsched for another, or paste a token")), nil
}

var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// isDirectAndLocal checks the Host too, as another site's name can be made to resolve to this machine.
func isDirectAndLocal(r *http.Request) bool {
	proxied := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	return !proxied && IsLoopback(r.RemoteAddr) && IsLoopback(r.Host)
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
