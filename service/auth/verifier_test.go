package auth

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"

	"qsched/service/schedule"
)

func TestRefusedTokens(t *testing.T) {
	with := func(name string, value any) string { return ownSigner.token(t, jwt.MapClaims{name: value}) }
	good, other := strings.Split(with("sub", "u1"), "."), strings.Split(with("tenant_id", "globex"), ".")
	tests := []struct{ name, token, want string }{
		{"missing", "", "Authorization: Bearer"},
		{"not a JWT", "hunter2", "not a JWT"},
		{"too large", strings.Repeat("x", 70_000), "64 KiB"},
		{"changed", good[0] + "." + other[1] + "." + good[2], "signature is not valid"},
		{"another secret", signer{method: jwt.SigningMethodHS256, key: []byte("other")}.token(t, nil), "--data-dir"},
		{"unsigned", signer{method: jwt.SigningMethodNone, key: jwt.UnsafeAllowNoneSignatureType}.token(t, nil), "takes HS256"},
		{"HS512", signer{method: jwt.SigningMethodHS512, key: testSecret}.token(t, nil), "takes HS256"},
		{"just expired", with("exp", fromNow(-time.Second)), "has expired"},
		{"expired in 1970", with("exp", 0), "has expired"},
		{"no expiry", with("exp", nil), "needs an exp claim"},
		{"expiry in words", with("exp", "never"), "needs an exp claim"},
		{"too early", with("nbf", fromNow(10*time.Minute)), "not valid yet"},
		{"no user", with("sub", nil), `no "sub" claim`},
		{"no tenant", with("tenant_id", nil), `no "tenant_id" claim`},
		{"blank tenant", with("tenant_id", " "), "must not be empty"},
		{"several tenants", with("tenant_id", []string{"acme", "globex"}), "a string or a number"},
		{"long id", with("sub", strings.Repeat("é", 128)), "at most 255 bytes"},
		{"line end in an id", with("sub", "u1\n"), "control characters"},
		{"broken text in an id", with("tenant_id", json.RawMessage(`"acme\ud800"`)), "valid UTF-8"},
		{"roles as an object", with("roles", map[string]bool{"admin": true}), "an array of strings"},
		{"roles as numbers", with("roles", []int{3}), "an array of strings"},
	}
	verifier := mustVerifier(t, testConfig())
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) { wantRefusal(t, verifier, test.token, test.want) })
	}
}

func TestIssuerWhoseClockIsAhead(t *testing.T) {
	token := ownSigner.token(t, jwt.MapClaims{"nbf": fromNow(30 * time.Second), "iat": fromNow(30 * time.Second)})
	mustVerify(t, mustVerifier(t, testConfig()), token)
}

func TestConfiguredClaims(t *testing.T) {
	config := testConfig()
	config.TenantClaim, config.RolesClaim, config.EmailClaim = "https://example.com/tenant", "realm_access.roles", "https://example.com/profile.mail"
	config.KeptClaims = []string{"login", "absent", "unfit"}
	got := mustVerify(t, mustVerifier(t, config), ownSigner.token(t, jwt.MapClaims{
		"sub":                         json.Number("123456789012345678901234567890"),
		"https://example.com/tenant":  "globex",
		"https://example.com/profile": map[string]string{"mail": "data@example.com"},
		"realm_access":                map[string][]string{"roles": {"viewer"}},
		"login":                       "data", "unfit": "a\r\nb", "unlisted": "x",
	}))
	want := schedule.Caller{Tenant: "globex", Role: schedule.Viewer, User: schedule.User{
		ID: "123456789012345678901234567890", Email: "data@example.com", Claims: map[string]string{"login": "data"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnfitEmailIsDropped(t *testing.T) {
	verifier := mustVerifier(t, testConfig())
	for _, email := range []any{"nobody", "Data <data@example.com>", "a@example.com, b@example.com", "a@example.com\r\nBcc: b@example.com", 7} {
		if got := mustVerify(t, verifier, ownSigner.token(t, jwt.MapClaims{"email": email})).User.Email; got != "" {
			t.Errorf("%q was kept as %q", email, got)
		}
	}
}

func TestRoles(t *testing.T) {
	config := testConfig()
	config.GroupRoles = map[string]schedule.Role{
		"Data Platform": schedule.Admin, "CN=Audit,DC=example": schedule.Viewer, "Billing Admin": schedule.Viewer, "operator": schedule.Viewer,
	}
	verifier := mustVerifier(t, config)
	tests := []struct {
		claim any
		want  schedule.Role
	}{
		{nil, schedule.Editor},
		{" , ", schedule.Editor},
		{[]string{}, schedule.Editor},
		{[]string{"viewer"}, schedule.Viewer},
		{[]string{"offline_access", "ADMIN", "viewer"}, schedule.Admin},
		{"viewer Admin", schedule.Admin},
		{"viewer, admin,editor", schedule.Admin},
		{"none", schedule.NoRole},
		{[]string{"read-only"}, schedule.NoRole},
		{[]string{"Wiki Admin"}, schedule.NoRole},
		{[]string{"data platform"}, schedule.Admin},
		{"viewer, Data Platform", schedule.Admin},
		{"Billing Admin", schedule.Viewer},
		{"cn=audit,dc=example", schedule.Viewer},
		{"operator", schedule.Viewer},
	}
	for _, test := range tests {
		if got := mustVerify(t, verifier, ownSigner.token(t, jwt.MapClaims{"roles": test.claim})).Role; got != test.want {
			t.Errorf("roles %q: got %s, want %s", test.claim, got, test.want)
		}
	}
}

func TestParseRole(t *testing.T) {
	for name, want := range map[string]schedule.Role{"none": schedule.NoRole, "OPERATOR": schedule.Operator} {
		if got, err := ParseRole(name); got != want || err != nil {
			t.Errorf("%q: got %s, %v", name, got, err)
		}
	}
	if _, err := ParseRole("root"); err == nil || !strings.Contains(err.Error(), "viewer, editor") {
		t.Errorf("got %v, want the list of roles", err)
	}
}

func TestIssuedTokensVerify(t *testing.T) {
	config := testConfig()
	config.RolesClaim, config.KeptClaims, config.DefaultRole = "realm_access.roles", []string{"login"}, schedule.Viewer
	for given, want := range map[schedule.Role]schedule.Role{schedule.Admin: schedule.Admin, schedule.NoRole: schedule.Viewer} {
		caller := schedule.Caller{Tenant: "acme", Role: given, User: schedule.User{
			ID: "u1", Email: "data@example.com", Claims: map[string]string{"login": "data"},
		}}
		token, err := Issue(config, caller, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		caller.Role = want
		if diff := cmp.Diff(caller, mustVerify(t, mustVerifier(t, config), token)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestIssueRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*Config, *schedule.Caller){
		"HS256 tokens are off":         func(config *Config, _ *schedule.Caller) { config.Secret = nil },
		"at least 32":                  func(config *Config, _ *schedule.Caller) { config.Secret = []byte("short") },
		"the tenant must not be empty": func(_ *Config, caller *schedule.Caller) { caller.Tenant = "" },
		"the user must not contain":    func(_ *Config, caller *schedule.Caller) { caller.User.ID = "u\t1" },
		"not a mail address":           func(_ *Config, caller *schedule.Caller) { caller.User.Email = "nobody" },
	} {
		config, caller := testConfig(), schedule.Caller{Tenant: "acme", User: schedule.User{ID: "u1"}}
		spoil(&config, &caller)
		if _, err := Issue(config, caller, time.Hour); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRefusedConfigs(t *testing.T) {
	for want, config := range map[string]Config{
		"no token could be verified": {},
		"at least 32":                {Secret: []byte("short")},
		"needs all of":               {Secret: testSecret, Issuer: testIssuer},
		"must be a URL":              {JWKSURL: "keys.json", Issuer: testIssuer, Audience: testAudience},
	} {
		if _, err := NewVerifier(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	key := rsaSigner(b, "rsa")
	config := newProvider(b, key).config()
	config.Secret = testSecret
	verifier := mustVerifier(b, config)
	for _, signer := range []signer{ownSigner, key} {
		b.Run(signer.method.Alg(), func(b *testing.B) {
			token := signer.token(b, nil)
			for b.Loop() {
				mustVerify(b, verifier, token)
			}
		})
	}
}
