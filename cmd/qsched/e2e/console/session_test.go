package console

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// sign makes a token for analyst of acme.
func sign(t *testing.T, lifetime time.Duration, roles ...string) string {
	claims := jwt.MapClaims{"sub": "analyst", "tenant_id": "acme", "roles": roles, "exp": time.Now().Add(lifetime).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(e2e.Secret))
	must(t, err)
	return token
}

// closedAddress is one of this test's own, on which nothing listens.
func closedAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", testenv.FreePort(t)) }

func cookieOf(t *testing.T, a answer) *http.Cookie {
	cookie, err := http.ParseSetCookie(a.header.Get("Set-Cookie"))
	must(t, err)
	return cookie
}

func TestSessions(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	token := sign(t, time.Hour, "operator")

	t.Run("the cookie is for the console alone", func(t *testing.T) {
		v := anonymous(t, node)
		cookie := cookieOf(t, v.signIn(token, ""))
		e2e.Equal(t, "HttpOnly and Lax", cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode, true)
		e2e.Equal(t, "lasts as long as the token", cookie.MaxAge > 3000 && cookie.MaxAge <= 3600, true)
		for _, path := range []string{"/v1/schedules", "/api/scheduler/schedules", "/metrics"} {
			v.get(path, "X-Tenant-ID: acme").want(http.StatusUnauthorized)
			v.get(path, "X-Tenant-ID: acme", "Authorization: Bearer "+cookie.Value).want(http.StatusUnauthorized)
		}
		v.do(http.MethodPost, "/mcp", "{}", "X-Tenant-ID: acme").want(http.StatusUnauthorized)
		anonymous(t, node).get("/schedules", "Cookie: "+cookie.Name+"="+token).want(http.StatusSeeOther)

		v.do(http.MethodPost, "/sign-out", "", "Sec-Fetch-Site: cross-site").want(http.StatusForbidden)
		e2e.Equal(t, "signed in", v.isSignedIn(), true)
		v.do(http.MethodPost, "/sign-out", "").want(http.StatusSeeOther)
		e2e.Equal(t, "signed in after signing out", v.isSignedIn(), false)
	})

	t.Run("it ends with the token, even if the browser keeps it", func(t *testing.T) {
		var cookie *http.Cookie
		testenv.Eventually(t, "a sign-in before the token ends", patience, func() bool {
			cookie, _ = http.ParseSetCookie(anonymous(t, node).signIn(sign(t, 2*time.Second), "").header.Get("Set-Cookie"))
			return cookie != nil
		})
		testenv.Eventually(t, "the session to end", patience, func() bool {
			return anonymous(t, node).get("/", "Cookie: "+cookie.Name+"="+cookie.Value).status == http.StatusSeeOther
		})
	})

	t.Run("tokens as people paste them", func(t *testing.T) {
		groups := func(count int) (names []string) {
			for range count {
				names = append(names, rand.Text())
			}
			return append(names, "viewer")
		}
		v := anonymous(t, node)
		for _, pasted := range []string{sign(t, time.Hour, groups(200)...), "Bearer " + token, "“Authorization: Bearer\u00a0" + token + "”", ` "` + token + "\"\r\n", token[:40] + "\n" + token[40:]} {
			v.signIn(pasted, "").want(http.StatusSeeOther)
			e2e.Equal(t, "signed in", v.isSignedIn(), true)
		}
		for pasted, cause := range map[string]string{
			"": "required", "nonsense": "not a JWT", sign(t, -time.Hour): "expired", sign(t, time.Hour, groups(600)...): "too many for a browser",
		} {
			anonymous(t, node).signIn(pasted, "").want(http.StatusUnauthorized, cause)
		}
		anonymous(t, node).signIn(strings.Repeat("x", 200_000), "").want(http.StatusRequestEntityTooLarge, "the limit of a sign-in")
		anonymous(t, node).do(http.MethodPost, "/sign-in", "token="+token, "Sec-Fetch-Site: cross-site").want(http.StatusForbidden)
	})

	t.Run("a sign-in leads on within the console only", func(t *testing.T) {
		e2e.Equal(t, "next", anonymous(t, node).signIn(token, "/schedules?q=a+b").location(), "/schedules?q=a+b")
		for _, next := range []string{
			"//elsewhere.example", `/\elsewhere.example`, "https://elsewhere.example", "/\t/elsewhere.example", "/sign-in",
			`/a/../\elsewhere.example`, `/#/../\elsewhere.example`, "/#/../\t/elsewhere.example",
		} {
			e2e.Equal(t, next, anonymous(t, node).signIn(token, next).location(), "/")
		}
	})
}

var printedLink = regexp.MustCompile(`http://\S+/sign-in/link\?code=\w+`)

// linkOf returns the link that a node printed, if any. That comes before it logs that it is serving.
func linkOf(t *testing.T, node *e2e.Node) string {
	testenv.Eventually(t, "the log", patience, func() bool { return strings.Contains(node.Log(), "serving") })
	return printedLink.FindString(node.Log())
}

func TestOneTimeLink(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	link, first, second := linkOf(t, node), anonymous(t, node), anonymous(t, node)
	for _, header := range []string{"Host: rebound.example", "X-Forwarded-For: 203.0.113.7", "Forwarded: for=203.0.113.7"} {
		first.get(link, header).want(http.StatusUnauthorized, "only in a browser on the machine")
	}
	first.get(link+"X").want(http.StatusUnauthorized, "has been used or has expired")
	first.get(link).want(http.StatusSeeOther)
	e2e.Equal(t, "the user has a made-up address", strings.Contains(first.get("/admin").want(http.StatusOK).body, "demo@"), false)
	first.get("/schedules/new").want(http.StatusOK, "failures are mailed to nobody")
	first.get(link).want(http.StatusSeeOther)
	second.get(link).want(http.StatusUnauthorized, "has been used or has expired")
	e2e.Equal(t, "the second is signed in", second.isSignedIn(), false)
}

func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"PUBLIC_URL": "https://qsched.example"}))
	e2e.Equal(t, "the link", linkOf(t, node), "")
	signIn := anonymous(t, node).do(http.MethodPost, "/sign-in", "token="+sign(t, time.Hour), "Origin: https://qsched.example")
	cookie := cookieOf(t, signIn.want(http.StatusSeeOther))
	e2e.Equal(t, "Secure, and for this host alone", cookie.Secure && strings.HasPrefix(cookie.Name, "__Host-"), true)
}

func TestSessionWorksOnEveryNode(t *testing.T) {
	t.Parallel()
	settings := e2e.Cluster(t, testenv.Postgres(t), "")
	first, second := e2e.Start(t, settings), e2e.Start(t, settings)
	e2e.Equal(t, "a cluster's link", linkOf(t, first), "")
	v := signedIn(t, first, "acme", "analyst", operator)
	for _, row := range accessTable {
		if page, ok := strings.CutPrefix(row.route, "GET "); ok && !strings.Contains(page, ":") {
			v.get(second.URL + page).want(http.StatusOK)
		}
	}
}

func TestSignOutEndsEveryCopyOfTheCookie(t *testing.T) {
	t.Parallel()
	settings := e2e.Cluster(t, testenv.Postgres(t), "")
	first, second := e2e.Start(t, settings), e2e.Start(t, settings)
	token, browser := sign(t, time.Hour, "viewer"), anonymous(t, first)
	opens := func(copied *http.Cookie) bool {
		return anonymous(t, second).get("/schedules", "Cookie: "+copied.Name+"="+copied.Value).status == http.StatusOK
	}
	elsewhere := cookieOf(t, anonymous(t, first).signIn(token, ""))
	replaced := cookieOf(t, browser.signIn(token, ""))
	present := cookieOf(t, browser.signIn(token, ""))
	e2e.Equal(t, "a copy of a cookie that a later sign-in replaced", opens(replaced), false)
	e2e.Equal(t, "a copy, before the sign-out", opens(present), true)
	browser.do(http.MethodPost, "/sign-out", "").want(http.StatusSeeOther)
	e2e.Equal(t, "a copy, after it", opens(present), false)
	e2e.Equal(t, "another browser with the same token", opens(elsewhere), true)
	e2e.Equal(t, "signing in again", opens(cookieOf(t, browser.signIn(token, ""))), true)
}

// inAnotherTab sends a form as a second tab of the browser would, and leaves the first to notice.
func (b *browser) inAnotherTab(path, action, token string) {
	b.t.Helper()
	until[bool](b, `(path, action, token) => {
		const page = (window.other ??= open(path, "other")).document;
		const form = page.readyState === "complete" ? page.querySelector("[action='" + action + "']") : null;
		if (form?.token) form.token.value = token;
		form?.requestSubmit();
		return form && true;
	}`, path, action, token)
}

func (b *browser) closeOtherTab() {
	b.t.Helper()
	until[bool](b, `() => (open("", "other").close(), delete window.other)`)
}

func anotherTab(b *browser, api *e2e.Client, node *e2e.Node) {
	b.expectRefusals("401")
	elsewhere := node.As(b.t, "elsewhere", "analyst", operator)
	b.visit("/data-sources/new")
	b.fill("name", "sales")
	b.fill("url", "postgres://report:hunter2@"+closedAddress(b.t)+"/sales")
	b.inAnotherTab("/sign-in", "/sign-in", tokenOf(elsewhere))
	until[bool](b, `() => other.document.body?.dataset.account === "elsewhere/analyst" || null`)
	b.closeOtherTab()
	b.click("#save")
	b.await("[data-problem]", "signed in as someone else")
	for _, tenant := range []*e2e.Client{api, elsewhere} {
		e2e.Equal(b.t, "the data sources", tenant.Get("/v1/data-sources").Text("items.#"), "0")
	}

	b.inAnotherTab("/calendars", "/sign-out", "")
	b.await("h1", "Sign in")
	b.closeOtherTab()
	e2e.Equal(b.t, "a credential outlasts the sign-out", until[bool](b, `() => JSON.stringify(sessionStorage).includes("hunter2")`), false)
}
