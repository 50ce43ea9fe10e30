package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"qsched/service/input"
	"qsched/service/schedule"
)

// OIDC describes the console as a client of the identity provider whose tokens the API takes.
type OIDC struct {
	Issuer, Audience       string
	ClientID, ClientSecret string
	Scopes                 []string
}

// provider is discovered at the first sign-in, so that a node starts while it is away.
type provider struct{ discovered atomic.Pointer[oidc.Provider] }

var providerClient = &http.Client{Timeout: 10 * time.Second}

func (p *provider) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, providerClient), issuer)
	p.discovered.CompareAndSwap(nil, found)
	return found, err
}

func (c *Console) client(ctx context.Context) (*oauth2.Config, *oidc.Provider, error) {
	if c.OIDC.ClientID == "" {
		return nil, nil, schedule.Errorf(schedule.NotFound, "no identity provider is set up (QSCHED_OIDC_CLIENT_ID); paste a token")
	}
	found, err := c.provider.discover(ctx, c.OIDC.Issuer)
	if err != nil {
		return nil, nil, c.providerFailed("the identity provider cannot be reached; try again shortly", err)
	}
	return &oauth2.Config{
		ClientID: c.OIDC.ClientID, ClientSecret: c.OIDC.ClientSecret, Scopes: c.OIDC.Scopes,
		Endpoint: found.Endpoint(), RedirectURL: c.PublicURL.JoinPath(callbackPath).String(),
	}, found, nil
}

func (c *Console) providerFailed(message string, cause error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](cause); ok {
		cause = errors.New(refusal.Response.Status + " " + refusal.ErrorCode) // its body may quote the request
	}
	c.Logger.Warn("a sign-in through the identity provider failed", "error", cause)
	return schedule.Errorf(schedule.Unauthenticated, "%s (qsched's log has the cause)", message)
}

// attempt is a sign-in that is under way. It waits in a sealed cookie that is named by its state, so any node can finish it.
type attempt struct {
	Nonce, Verifier, Next string
	Expires               time.Time
}

const (
	attemptScope    = "console sign-in "
	attemptLifetime = 10 * time.Minute
)

func (c *Console) leaveForProvider(r *request) (reply, error) {
	client, _, err := c.client(r.ctx)
	if err != nil {
		return c.signInPage(r.param("next"), err), nil
	}
	state := rand.Text()
	a := attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: localPath(r.param("next")), Expires: time.Now().Add(attemptLifetime)}
	c.setCookie(r, state, c.Box.Seal(attemptScope+state, string(schedule.JSON(a))), attemptLifetime)
	return redirect(client.AuthCodeURL(state,
		oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier), oauth2.SetAuthURLParam("audience", c.OIDC.Audience))), nil
}

func (c *Console) returnFromProvider(r *request) (reply, error) {
	var a attempt
	state := r.param("state")
	opened, _ := c.Box.Open(attemptScope+state, c.cookie(r, state))
	_ = json.Unmarshal([]byte(opened), &a) // one that cannot be read has no time left
	if time.Now().After(a.Expires) {
		return c.signInPage("/", schedule.Errorf(schedule.Unauthenticated, "the sign-in took too long, or began in another browser; try again")), nil
	}
	c.setCookie(r, state, "", 0)
	if err := c.finish(r, a); err != nil {
		return c.signInPage(a.Next, err), nil
	}
	return redirect(a.Next), nil
}

// finish starts a session only with a token that the API would take, so that both give a user the same rights.
func (c *Console) finish(r *request, a attempt) error {
	if code := r.param("error"); code != "" {
		return schedule.Errorf(schedule.Unauthenticated, "the identity provider refused the sign-in: %s", input.Excerpt(code))
	}
	client, found, err := c.client(r.ctx)
	if err != nil {
		return err
	}
	ctx := oidc.ClientContext(r.ctx, providerClient)
	granted, err := client.Exchange(ctx, r.param("code"), oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return c.providerFailed("the identity provider did not complete the sign-in; try again", err)
	}
	idToken, _ := granted.Extra("id_token").(string)
	identity, err := found.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(ctx, idToken)
	if err == nil && identity.Nonce != a.Nonce {
		err = errors.New("the ID token has the nonce of another sign-in")
	}
	if err != nil {
		return c.providerFailed("the identity provider's ID token is not valid; try again", err)
	}
	if err = c.startSession(r, granted.AccessToken); err != nil && c.OIDC.Audience == client.ClientID {
		err = c.startSession(r, idToken) // some providers' access tokens are opaque
	}
	return err
}
