package auth

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/schedule"
)

const (
	maxTokenBytes = 64 << 10
	// clockSkew lets a token from an issuer whose clock is ahead be used at once. It never extends a token's life.
	clockSkew = time.Minute
)

// providerAlgorithms are all asymmetric, so a published key can never serve as a shared secret.
var providerAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Verifier checks bearer tokens. It is safe for concurrent use.
type Verifier struct {
	config Config
	// parser checks the form and the signature; the validators check the claims.
	parser                          *jwt.Parser
	ownValidator, providerValidator *jwt.Validator
	// keys is nil without an identity provider.
	keys *providerKeys
}

// NewVerifier returns at once. An identity provider's keys are fetched, and kept fresh, until ctx ends.
func NewVerifier(ctx context.Context, config Config) (*Verifier, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	always := []jwt.ParserOption{jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew)}
	v := &Verifier{
		config:            config,
		parser:            jwt.NewParser(jwt.WithJSONNumber(), jwt.WithoutClaimsValidation()),
		ownValidator:      jwt.NewValidator(always...),
		providerValidator: jwt.NewValidator(append(always, jwt.WithIssuer(config.Issuer), jwt.WithAudience(config.Audience))...),
	}
	if config.JWKSURL != "" {
		v.keys = watchKeys(ctx, config.JWKSURL)
	}
	return v, nil
}

// Verify returns the caller that a token stands for. Every error is schedule.Unauthenticated, and none quotes the token.
func (v *Verifier) Verify(ctx context.Context, token string) (schedule.Caller, error) {
	if token == "" {
		return schedule.Caller{}, refuse("there is no token; send one as Authorization: Bearer TOKEN")
	}
	if len(token) > maxTokenBytes {
		return schedule.Caller{}, refuse("the token is over the limit of 64 KiB; have its issuer leave out unused claims")
	}
	claims := jwt.MapClaims{}
	parsed, err := v.parser.ParseWithClaims(token, claims, func(t *jwt.Token) (any, error) { return v.keyFor(ctx, t) })
	if err != nil {
		return schedule.Caller{}, explainSignature(err)
	}
	validator := v.providerValidator
	if parsed.Method == jwt.SigningMethodHS256 {
		validator = v.ownValidator
	}
	if expiry, _ := claims.GetExpirationTime(); expiry != nil && !time.Now().Before(expiry.Time) {
		return schedule.Caller{}, refuse("the token has expired; get a new one")
	}
	if err := validator.Validate(claims); err != nil {
		return schedule.Caller{}, explainClaims(err)
	}
	return v.config.caller(claims)
}

// keyFor ties each algorithm to one source of keys, and refuses the rest, "none" included.
func (v *Verifier) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	switch {
	case token.Method == jwt.SigningMethodHS256 && len(v.config.Secret) > 0:
		return v.config.secrets(), nil
	case v.keys == nil:
		return nil, refuse("the token's signing algorithm is not accepted; this server takes HS256 tokens, as made by qsched token")
	case slices.Contains(providerAlgorithms, token.Method.Alg()):
		return v.keys.find(ctx, token)
	}
	return nil, refuse("the token's signing algorithm is not accepted; use a token signed with one of the identity provider's published keys")
}

// explainSignature and explainClaims drop the library's error, which can quote parts of the token.
func explainSignature(err error) error {
	if refusal, ok := errors.AsType[*schedule.Error](err); ok {
		return refusal
	}
	if errors.Is(err, jwt.ErrTokenMalformed) {
		return refuse("the token is not a JWT; send all three of its dot-separated parts, without quotes")
	}
	return refuse("the token's signature is not valid; it was changed, or signed with a key that this server does not trust " +
		"(give qsched token the server's --data-dir, or its QSCHED_JWT_SECRET)")
}

func explainClaims(err error) error {
	switch {
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return refuse("the token is not valid yet; check its nbf claim and its issuer's clock")
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return refuse("the token is from another issuer; its iss claim must equal QSCHED_JWT_ISSUER")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return refuse("the token is meant for another service; its aud claim must include QSCHED_JWT_AUDIENCE")
	}
	return refuse("the token needs an exp claim in seconds since 1970 and, if it is from an identity provider, iss and aud claims")
}

func refuse(format string, args ...any) error {
	return schedule.Errorf(schedule.Unauthenticated, format, args...)
}
