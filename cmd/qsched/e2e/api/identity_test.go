package api

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"qsched/cmd/qsched/e2e"
)

// token returns the owner's token, with some claims changed. A nil claim is left out.
func (a *tenant) token(method jwt.SigningMethod, changes object) *jwt.Token {
	claims := jwt.MapClaims{"sub": "owner", "tenant_id": a.id, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return jwt.NewWithClaims(method, claims)
}

func (a *tenant) bearing(t *testing.T, token *jwt.Token, key any) *e2e.Client {
	t.Helper()
	signed, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return a.With("Authorization", "Bearer "+signed)
}

func (a *tenant) withClaims(t *testing.T, changes object) *e2e.Client {
	return a.bearing(t, a.token(jwt.SigningMethodHS256, changes), []byte(e2e.Secret))
}

func tokensAndHeaders(t *testing.T, a *tenant) {
	for name, c := range map[string]struct {
		client *e2e.Client
		status int
	}{
		"no token":                {a.With("Authorization", ""), 401},
		"another scheme":          {a.With("Authorization", "Basic b3duZXI6"), 401},
		"not a JWT":               {a.With("Authorization", "Bearer hello"), 401},
		"expired":                 {a.withClaims(t, object{"exp": time.Now().Add(-time.Hour).Unix()}), 401},
		"no expiry":               {a.withClaims(t, object{"exp": nil}), 401},
		"no user":                 {a.withClaims(t, object{"sub": nil}), 401},
		"no tenant":               {a.withClaims(t, object{"tenant_id": nil}), 401},
		"another key":             {a.bearing(t, a.token(jwt.SigningMethodHS256, nil), []byte(e2e.Secret+"!")), 401},
		"unsigned":                {a.bearing(t, a.token(jwt.SigningMethodNone, nil), jwt.UnsafeAllowNoneSignatureType), 401},
		"no tenant header":        {a.With("X-Tenant-ID", ""), 400},
		"another tenant's header": {a.With("X-Tenant-ID", "globex"), 403},
		"another user's header":   {a.With("X-User-ID", "colleague"), 403},
		"the user's own header":   {a.With("X-User-ID", "owner"), 201},
		"the default role":        {a.withClaims(t, nil), 201},
		"the role none":           {a.withClaims(t, object{"roles": []string{"none"}}), 403},
		"an unknown role":         {a.withClaims(t, object{"roles": []string{"read-only"}}), 403},
		"the highest of several":  {a.withClaims(t, object{"roles": []string{"viewer", "EDITOR"}}), 201},
		"a lower-case scheme":     {a.With("Authorization", "b"+a.Header.Get("Authorization")[1:]), 201},
	} {
		if got := c.client.Post("/v1/schedules", a.draft(nil)); got.Status != c.status {
			t.Errorf("%s: got %d, want %d: %s", name, got.Status, c.status, got.Body)
		}
	}
}

func TestIdentityProvider(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(nil)
	_, otherKey, _ := ed25519.GenerateKey(nil)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","alg":"EdDSA","kid":"one","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	t.Cleanup(provider.Close)
	a := newTenant(t, e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{
		"JWT_SECRET": "", "JWKS_URL": provider.URL, "JWT_ISSUER": provider.URL, "JWT_AUDIENCE": "qsched",
		"DEFAULT_ROLE": "none", "GROUP_ROLES": "data-eng=editor",
	})), "")
	create := func(key ed25519.PrivateKey, changes object) e2e.Reply {
		claims := object{"iss": provider.URL, "aud": "qsched", "roles": []string{"data-eng"}}
		maps.Copy(claims, changes)
		token := a.token(jwt.SigningMethodEdDSA, claims)
		token.Header["kid"] = "one"
		return a.bearing(t, token, key).Post("/v1/schedules", a.draft(nil))
	}
	expect(t, create(private, nil).Want(201), "owner", "owner", "tenantId", a.id)
	create(private, object{"roles": nil}).Want(403)
	create(private, object{"aud": "another service"}).Want(401)
	create(private, object{"iss": "another issuer"}).Want(401)
	create(otherKey, nil).Want(401)
	a.save(nil).Want(401) // HS256 is off
}
