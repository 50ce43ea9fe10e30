package console

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"qsched/service/input/pasted"
	"qsched/service/schedule"
)

const (
	signInPath   = "/sign-in"
	linkPath     = "/sign-in/link"
	providerPath = "/sign-in/provider"
	callbackPath = "/sign-in/callback"
)

// signInRoutes are the only pages that need no session.
func (c *Console) signInRoutes() []route {
	return []route{
		get(signInPath, c.showSignIn), post(signInPath, c.signInByToken),
		get(linkPath, c.signInByLink),
		get(providerPath, c.leaveForProvider), get(callbackPath, c.returnFromProvider),
		post("/sign-out", c.signOut),
	}
}

type signInPage struct {
	Next, Problem string
	// ProviderURL starts a sign-in at the identity provider, if there is one.
	ProviderURL string
	Form        form
}

func (c *Console) signInPage(next string, refusal error) page {
	data := signInPage{Next: localPath(next)}
	if c.OIDC.ClientID != "" {
		// The provider leads back to the public address, so that is where the attempt's cookie must be.
		data.ProviderURL = c.PublicURL.JoinPath(providerPath).String() + "?" + url.Values{"next": {data.Next}}.Encode()
	}
	p := page{template: "sign-in", Title: "Sign in"}
	if coded, ok := errors.AsType[*schedule.Error](refusal); ok {
		p.status, data.Problem = http.StatusUnauthorized, sentence(coded.Message)
	}
	p.Data = data
	return p
}

func (c *Console) showSignIn(r *request) (reply, error) {
	return c.signInPage(r.param("next"), nil), nil
}

// maxSignInBytes is low because anyone may send this form.
const maxSignInBytes = 128 << 10

func (c *Console) signInByToken(r *request) (reply, error) {
	r.maxBytes = maxSignInBytes
	if err := r.read(); schedule.CodeOf(err) == schedule.TooLarge {
		return nil, schedule.Errorf(schedule.TooLarge, "what was sent is over %d bytes, the limit of a sign-in; paste only the token", maxSignInBytes)
	} else if err != nil {
		return nil, err
	}
	token := pastedToken(r.form.get("token"))
	if token == "" {
		return nil, schedule.FieldErrorf(schedule.Unauthenticated, "token", "it is required")
	}
	err := c.startSession(r, token)
	if schedule.CodeOf(err) == schedule.Unauthenticated {
		return nil, schedule.FieldErrorf(schedule.Unauthenticated, "token", "%v", err)
	}
	return outcome{Location: localPath(r.form.get("next"))}, err
}

// pastedToken drops what is often copied with a token: quotes, the rest of its header, and a terminal's line breaks.
func pastedToken(text string) string {
	return strings.Join(strings.Fields(tokenLabel.ReplaceAllString(pasted.Value(text), "")), "")
}

var tokenLabel = regexp.MustCompile(`(?i)^(Authorization:\s*)?Bearer\s`)

func (c *Console) signOut(r *request) (reply, error) {
	notice := "Signed out"
	if err := c.revokeSession(r); err != nil {
		c.Logger.Warn("a sign-out could not be recorded", "error", err)
		notice = "Signed out of this browser only: the state database could not record it, so a copy of its cookie would still work"
	}
	c.storeSession(r, "", 0)
	return outcome{Location: signInPath, Notice: notice}, nil
}

// localPath keeps a sign-in from leading to another site. Browsers read a backslash as a slash, and skip tabs.
// A fragment is dropped, as it may hold either, and http.Redirect tidies it as if it were part of the path.
func localPath(next string) string {
	next, _, _ = strings.Cut(next, "#")
	parsed, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(parsed.Path, `\`) || strings.HasPrefix(parsed.Path, signInPath) {
		return "/"
	}
	return next
}
