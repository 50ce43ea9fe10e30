package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"qsched/service/auth"
	"qsched/service/httpapi"
	"qsched/service/schedule"
)

// SignOuts remembers, for every node, the sessions that were ended early.
type SignOuts interface {
	SignOut(ctx context.Context, session string, until time.Time) error
	IsSignedOut(ctx context.Context, session string) (bool, error)
}

// session is sealed in its cookie, so that it is of no use to the API. Every node can open it, and it is verified on each request.
type session struct{ id, token string }

const sessionScope = "console session with id"

// Browsers keep 4 KiB in a cookie, and a token that lists many groups is longer.
const (
	cookieBytes    = 3800
	sessionCookies = 4
)

func (c *Console) isSecure() bool { return c.PublicURL.Scheme == "https" }

// cookieName differs by instance, as all the ports of a host share their cookies.
func (c *Console) cookieName(name string) string {
	name = "qsched-" + c.Box.Digest("cookie name")[:6] + "-" + name
	if c.isSecure() {
		return "__Host-" + name
	}
	return name
}

// setCookie is Lax so that a link in a mail opens its page. An empty value removes the cookie.
func (c *Console) setCookie(r *request, name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: c.cookieName(name), Value: value, Path: "/", MaxAge: max(1, int(lifetime.Seconds())),
		HttpOnly: true, Secure: c.isSecure(), SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(r.http.Writer, cookie)
}

func (c *Console) cookie(r *request, name string) string {
	value, _ := r.http.Cookie(c.cookieName(name))
	return value
}

func (c *Console) startSession(r *request, token string) error {
	if _, err := c.Verify(r.ctx, token); err != nil {
		return err
	}
	sealed := c.Box.Seal(sessionScope, rand.Text()+" "+token)
	if len(sealed) > sessionCookies*cookieBytes {
		return schedule.Errorf(schedule.Unauthenticated, "the token has %d bytes, too many for a browser to keep; have its issuer leave out unused claims", len(token))
	}
	// Nobody could sign out of the session that this one replaces.
	if err := c.revokeSession(r); err != nil {
		return err
	}
	c.storeSession(r, sealed, time.Until(auth.Expiry(token)))
	return nil
}

// revokeSession ends every copy of the request's session, if it has one. That outlasts the token by an hour, as nodes' clocks differ.
func (c *Console) revokeSession(r *request) error {
	s, ok := c.openSession(r)
	if !ok {
		return nil
	}
	return c.SignOuts.SignOut(r.ctx, s.id, auth.Expiry(s.token).Add(time.Hour))
}

func (c *Console) storeSession(r *request, sealed string, lifetime time.Duration) {
	for i := range sessionCookies {
		name, size := strconv.Itoa(i), min(len(sealed), cookieBytes)
		if size > 0 || c.cookie(r, name) != "" {
			c.setCookie(r, name, sealed[:size], lifetime)
		}
		sealed = sealed[size:]
	}
}

func (c *Console) openSession(r *request) (session, bool) {
	var sealed strings.Builder
	for i := range sessionCookies {
		sealed.WriteString(c.cookie(r, strconv.Itoa(i)))
	}
	opened, err := c.Box.Open(sessionScope, sealed.String())
	id, token, _ := strings.Cut(opened, " ")
	return session{id, token}, err == nil
}

var errSignedOut = schedule.Errorf(schedule.Unauthenticated, "your sign-in has ended; what you typed is kept in this browser")

// identify sets the request's caller from its session.
func (c *Console) identify(r *request) error {
	s, _ := c.openSession(r) // one that cannot be opened has no token
	caller, err := c.Verify(r.ctx, s.token)
	if err != nil {
		return errSignedOut
	}
	if ended, err := c.SignOuts.IsSignedOut(r.ctx, s.id); err != nil || ended {
		return cmp.Or(err, errSignedOut)
	}
	r.caller = caller
	httpapi.SetCaller(r.http, r.caller)
	return nil
}

// accountOf marks a page with whom it was drawn for, as another tab can change who is signed in.
func accountOf(caller schedule.Caller) string {
	return url.PathEscape(string(caller.Tenant)) + "/" + url.PathEscape(string(caller.User.ID))
}
