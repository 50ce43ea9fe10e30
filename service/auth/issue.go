package auth

import (
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/schedule"
)

// Issue signs an HS256 token for a caller. With NoRole it lists no roles, and so gets the default role.
func Issue(config Config, caller schedule.Caller, lifetime time.Duration) (string, error) {
	if len(config.Secret) == 0 {
		return "", errors.New("HS256 tokens are off; set QSCHED_JWT_SECRET, or get a token from the identity provider")
	}
	if err := config.validate(); err != nil {
		return "", err
	}
	if fault := idFault(string(caller.Tenant)); fault != "" {
		return "", errors.New("the tenant " + fault)
	}
	if fault := idFault(string(caller.User.ID)); fault != "" {
		return "", errors.New("the user " + fault)
	}

	claims := jwt.MapClaims{}
	for name, value := range caller.User.Claims {
		claims[name] = value
	}
	if email := caller.User.Email; email != "" {
		if !isBareAddress(email) {
			return "", fmt.Errorf("%q is not a mail address; write it as name@example.com", email)
		}
		claims[config.EmailClaim] = email
	}
	delete(claims, config.RolesClaim)
	if caller.Role != schedule.NoRole {
		claims[config.RolesClaim] = []string{caller.Role.String()}
	}
	now := time.Now()
	claims[config.UserClaim], claims[config.TenantClaim] = caller.User.ID, caller.Tenant
	claims["iat"], claims["exp"] = now.Unix(), now.Add(lifetime).Unix()
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(config.Secret)
}
