package auth

import (
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Expiry returns when a token that has been verified ends.
func Expiry(token string) time.Time {
	claims := jwt.MapClaims{}
	_, _, _ = jwt.NewParser().ParseUnverified(token, claims)
	if expiry, _ := claims.GetExpirationTime(); expiry != nil {
		return expiry.Time
	}
	return time.Time{}
}
