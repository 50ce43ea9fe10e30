package auth

import (
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// endOfYear9999 bounds an exp that was meant as "never", so that it can be stored.
const endOfYear9999 = 253_402_300_799

// Expiry returns when a token that has been verified ends.
func Expiry(token string) time.Time {
	claims := jwt.MapClaims{}
	_, _, _ = jwt.NewParser().ParseUnverified(token, claims)
	if expiry, _ := claims.GetExpirationTime(); expiry != nil {
		return time.Unix(min(expiry.Unix(), endOfYear9999), 0)
	}
	return time.Time{}
}
