package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"qsched/service/auth"
	"qsched/service/httpapi"
	"qsched/service/schedule"
)

// A session is its token, sealed so that it is of no use to the API. Every node can open it, and it is verified on each request.
const sessionScope = "console session"

// Browsers keep 4 KiB in a cookie, and a token that lists many groups is longer.
const (
	cookieBytes    = 3800
	sessionCookies = 4
)

func (c *Console) isSecure() bool { return c.PublicURL.Scheme == "https" }

// cookieName differs by instance, as all the ports of a host share their cookies.
func (c *Console) cookieName(name string) string {
	name = "qsched-" + c.Box.Sign("cookie name")[:6] + "-" + name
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

func (c *Console) startSession(r *request, token string) (err error) {
	if _, err := c.Verify(r.ctx, token); err != nil {
		return err
	}
	sealed := c.Box.Seal(sessionScope, token)
	if len(sealed) > sessionCookies*cookieBytes {
		return schedule.Errorf(schedule.Unauthenticated, "the token has %d bytes, too many for a browser to keep; have its issuer leave out unused claims", len(token))
	}
	c.storeSession(r, sealed, time.Until(auth.Expiry(token)))
	return nil
}

func (c *Console) endSession(r *request) { c.storeSession(r, "", 0) }

func (c *Console) storeSession(r *request, sealed string, lifetime time.Duration) {
	for i := range sessionCookies {
		name, size := strconv.Itoa(i), min(len(sealed), cookieBytes)
		if size > 0 || c.cookie(r, name) != "" {
			c.setCookie(r, name, sealed[:size], lifetime)
		}
		sealed = sealed[size:]
	}
}

// identify sets the request's caller from its session.
func (c *Console) identify(r *request) error {
	var sealed strings.Builder
	for i := range sessionCookies {
		sealed.WriteString(c.cookie(r, strconv.Itoa(i)))
	}
	token, err := c.Box.Open(sessionScope, sealed.String())
	if err == nil {
		r.caller, err = c.Verify(r.ctx, token)
	}
	if err != nil {
		return schedule.Errorf(schedule.Unauthenticated, "your sign-in has ended; what you typed is kept in this browser")
	}
	httpapi.SetCaller(r.http, r.caller)
	return nil
}

// accountOf marks a page with whom it was drawn for, as another tab can change who is signed in.
func accountOf(caller schedule.Caller) string {
	return url.PathEscape(string(caller.Tenant)) + "/" + url.PathEscape(string(caller.User.ID))
}
