package auth

import (
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

func TestExpiryCanBeStoredInMicroseconds(t *testing.T) {
	for exp, want := range map[int64]int64{2_000_000_000: 2_000_000_000, 9_999_999_999_999: endOfYear9999} {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"exp": exp}).SignedString([]byte("key"))
		if got := Expiry(token).UnixMicro(); err != nil || got != want*1e6 {
			t.Errorf("exp %d: got %d, %v", exp, got, err)
		}
	}
}
