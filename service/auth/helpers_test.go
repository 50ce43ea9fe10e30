package auth

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/service/schedule"
)

const (
	testIssuer   = "https://id.example.com"
	testAudience = "qsched"
)

var testSecret = []byte("a secret of at least thirty-two bytes")

func testConfig() Config {
	return Config{
		Secret:    testSecret,
		UserClaim: "sub", TenantClaim: "tenant_id", RolesClaim: "roles", EmailClaim: "email",
		DefaultRole: schedule.Editor,
	}
}

func mustVerifier(t testing.TB, config Config) *Verifier {
	t.Helper()
	verifier, err := NewVerifier(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return verifier
}

// claimsWith returns valid claims with some changed. A nil value removes its claim.
func claimsWith(changes jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"sub": "u1", "tenant_id": "acme", "iss": testIssuer, "aud": testAudience, "exp": fromNow(time.Hour)}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

func fromNow(d time.Duration) int64 { return time.Now().Add(d).Unix() }

// signer makes tokens with one key.
type signer struct {
	method jwt.SigningMethod
	key    any
	kid    string
}

var ownSigner = signer{method: jwt.SigningMethodHS256, key: testSecret}

func (s signer) token(t testing.TB, changes jwt.MapClaims) string {
	t.Helper()
	token := jwt.NewWithClaims(s.method, claimsWith(changes))
	if s.kid != "" {
		token.Header["kid"] = s.kid
	}
	signed, err := token.SignedString(s.key)
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func mustVerify(t testing.TB, verifier *Verifier, token string) schedule.Caller {
	t.Helper()
	caller, err := verifier.Verify(t.Context(), token)
	if err != nil {
		t.Fatal(err)
	}
	return caller
}

func wantRefusal(t *testing.T, verifier *Verifier, token, want string) {
	t.Helper()
	_, err := verifier.Verify(t.Context(), token)
	if schedule.CodeOf(err) != schedule.Unauthenticated || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want it unauthenticated with %q", err, want)
	}
	for part := range strings.SplitSeq(token, ".") {
		if part != "" && strings.Contains(err.Error(), part) {
			t.Errorf("%q quotes the token", err)
		}
	}
}
