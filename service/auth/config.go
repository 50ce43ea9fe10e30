// Package auth turns bearer tokens into callers, and issues tokens of its own.
package auth

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/schedule"
)

const minSecretBytes = 32

// Config says whose tokens to trust and how to read them.
type Config struct {
	// Secret signs and verifies HS256 tokens. Empty turns them off.
	Secret []byte
	// PreviousSecret also verifies them, until PreviousUntil, or for good if that is zero.
	PreviousSecret []byte
	PreviousUntil  time.Time
	// JWKSURL, Issuer and Audience describe an identity provider. Give all three or none.
	JWKSURL, Issuer, Audience string
	// Each of these names a claim, either literally (https://example.com/tenant)
	// or by a dotted path (realm_access.roles).
	UserClaim, TenantClaim, RolesClaim, EmailClaim string
	// DefaultRole is for a token that lists no roles. One that lists only unknown roles gets none.
	DefaultRole schedule.Role
	// GroupRoles maps entries of the roles claim, in any letter case, to roles. It overrides the roles' own names.
	GroupRoles map[string]schedule.Role
	// KeptClaims are copied into User.Claims when present.
	KeptClaims []string
}

// secrets are those that verify HS256 tokens now.
func (c Config) secrets() jwt.VerificationKeySet {
	set := jwt.VerificationKeySet{Keys: []jwt.VerificationKey{c.Secret}}
	if len(c.PreviousSecret) > 0 && (c.PreviousUntil.IsZero() || time.Now().Before(c.PreviousUntil)) {
		set.Keys = append(set.Keys, c.PreviousSecret)
	}
	return set
}

func (c Config) validate() error {
	if len(c.Secret) > 0 && len(c.Secret) < minSecretBytes {
		return fmt.Errorf("QSCHED_JWT_SECRET has %d bytes, and needs at least %d", len(c.Secret), minSecretBytes)
	}
	if len(c.PreviousSecret) > 0 && (len(c.PreviousSecret) < minSecretBytes || len(c.Secret) == 0) {
		return fmt.Errorf("QSCHED_PREVIOUS_JWT_SECRET needs at least %d bytes, and QSCHED_JWT_SECRET beside it", minSecretBytes)
	}
	if c.JWKSURL+c.Issuer+c.Audience == "" {
		if len(c.Secret) == 0 {
			return errors.New("no token could be verified; set QSCHED_JWT_SECRET or QSCHED_JWKS_URL")
		}
		return nil
	}
	if c.JWKSURL == "" || c.Issuer == "" || c.Audience == "" {
		return errors.New("an identity provider needs all of QSCHED_JWKS_URL, QSCHED_JWT_ISSUER and QSCHED_JWT_AUDIENCE")
	}
	if address, err := url.Parse(c.JWKSURL); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("QSCHED_JWKS_URL must be a URL such as https://id.example.com/.well-known/jwks.json")
	}
	return nil
}
