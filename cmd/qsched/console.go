package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"qsched/service/auth"
	"qsched/service/console"
	"qsched/service/schedule"
)

// localCaller is whoever uses an embedded node on its own machine. Nobody knows their mail address.
var localCaller = schedule.Caller{
	Tenant: "550e8400-e29b-41d4-a716-446655440000",
	User:   schedule.User{ID: "6ba7b810-9dad-11d1-80b4-00c04fd430c8"},
	Role:   schedule.Operator,
}

type consoleSettings struct {
	clientID, clientSecret, scopes string
	// mounted is the console that these settings made.
	mounted *console.Console
	// invited is whom the one-time link signs in.
	invited schedule.Caller
}

func (s *consoleSettings) register(f *pflag.FlagSet) {
	f.StringVar(&s.clientID, "oidc-client-id", "", "the console's client at the provider that QSCHED_JWT_ISSUER names (default: sign-in by token only)")
	f.StringVar(&s.clientSecret, "oidc-client-secret", "", "that client's secret, unless it is a public client")
	f.StringVar(&s.scopes, "oidc-scopes", "email profile", "the scopes that the console asks for, besides openid")
}

func (n *node) mountConsole(context.Context) error {
	s := &n.console
	s.invited = localCaller
	switch {
	case s.clientID != "" && n.auth.Issuer == "":
		return errors.New("QSCHED_OIDC_CLIENT_ID needs an identity provider: set QSCHED_JWKS_URL, QSCHED_JWT_ISSUER and QSCHED_JWT_AUDIENCE")
	case s.clientID == "" && s.clientSecret != "":
		return errors.New("QSCHED_OIDC_CLIENT_SECRET needs QSCHED_OIDC_CLIENT_ID")
	}
	public, err := url.Parse(n.publicURL)
	if err != nil {
		return err
	}
	scopes := strings.Fields("openid " + strings.ReplaceAll(s.scopes, ",", " "))
	s.mounted, err = console.Mount(n.api, console.Config{
		Service: n.service, Verify: n.verifier.Verify, Box: n.box, SignOuts: n.store, PublicURL: public, MaxRequestBytes: n.maxRequestBytes, Logger: n.logger,
		OIDC: console.OIDC{
			Issuer: n.auth.Issuer, Audience: n.auth.Audience,
			ClientID: s.clientID, ClientSecret: s.clientSecret, Scopes: slices.Compact(slices.Sorted(slices.Values(scopes))),
		},
	})
	return blame("QSCHED_PUBLIC_URL", err)
}

// isPersonal reports whether whoever reads the node's output is its only user, and could sign a token with its key anyway.
// A cluster, an identity provider or a public address means that there are others, and that the output may be a shared log.
func (n *node) isPersonal() bool {
	return !n.isCluster() && n.auth.JWKSURL == "" &&
		console.IsLoopback(n.listener.Addr().String()) && console.IsLoopback(n.console.mounted.PublicURL.Host)
}

// invite prints a link that signs in as the user that the client commands are on this machine.
func (n *node) invite(out io.Writer) {
	if !n.isPersonal() {
		return
	}
	if token, err := auth.Issue(n.auth, n.console.invited, 24*time.Hour); err == nil {
		fmt.Fprintf(out, "Open the console with this link, which works once, within %.0f minutes:\n\n  %s\n\n",
			console.InvitationLifetime.Minutes(), n.console.mounted.Invite(token))
	}
}
