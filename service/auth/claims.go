package auth

import (
	"encoding/json"
	"fmt"
	"net/mail"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/schedule"
)

const maxIDBytes = 255

// caller reads the claims of a token that has been verified.
func (c Config) caller(claims jwt.MapClaims) (schedule.Caller, error) {
	user, err := idClaim(claims, c.UserClaim)
	if err != nil {
		return schedule.Caller{}, err
	}
	tenant, err := idClaim(claims, c.TenantClaim)
	if err != nil {
		return schedule.Caller{}, err
	}
	role, err := c.role(lookup(claims, c.RolesClaim))
	if err != nil {
		return schedule.Caller{}, err
	}
	caller := schedule.Caller{Tenant: schedule.TenantID(tenant), User: schedule.User{ID: schedule.UserID(user)}, Role: role}
	if email, _ := lookup(claims, c.EmailClaim).(string); isBareAddress(email) {
		caller.User.Email = email
	}
	for _, name := range c.KeptClaims {
		// A kept claim becomes part of an engine's user name, so it is held to the rules for ids.
		if value, err := idClaim(claims, name); err == nil {
			if caller.User.Claims == nil {
				caller.User.Claims = make(map[string]string, len(c.KeptClaims))
			}
			caller.User.Claims[name] = value
		}
	}
	return caller, nil
}

// lookup returns the claim with exactly this name, or else the one at this dotted path, or else nil.
func lookup(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	for i, char := range name {
		if char != '.' {
			continue
		}
		if inner, ok := claims[name[:i]].(map[string]any); ok {
			return lookup(inner, name[i+1:])
		}
	}
	return nil
}

func idClaim(claims jwt.MapClaims, name string) (string, error) {
	var id string
	switch value := lookup(claims, name).(type) {
	case string:
		id = value
	case json.Number:
		id = value.String()
	case nil:
		return "", refuse("the token has no %q claim; have its issuer add one", name)
	default:
		return "", refuse("the token's %q claim must be a string or a number", name)
	}
	if fault := idFault(id); fault != "" {
		return "", refuse("the token's %q claim %s", name, fault)
	}
	return id, nil
}

// idFault says what makes an id unfit, or returns "".
func idFault(id string) string {
	switch {
	case strings.TrimSpace(id) == "":
		return "must not be empty"
	case len(id) > maxIDBytes:
		return fmt.Sprintf("must be at most %d bytes long", maxIDBytes)
	case strings.ContainsFunc(id, unicode.IsControl):
		return "must not contain control characters"
	case strings.ContainsRune(id, utf8.RuneError):
		// JSON decoding turns every bad byte into this one character, which would make different ids equal.
		return "must be valid UTF-8"
	}
	return ""
}

func isBareAddress(text string) bool {
	if idFault(text) != "" {
		return false
	}
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text
}
