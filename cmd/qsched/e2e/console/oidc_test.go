package console

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"qsched/cmd/qsched/e2e"
)

const clientID, clientSecret = "console", "the client's secret"

// provider is an identity provider at which analyst is always signed in. It holds its client to PKCE and to single use of a code.
type provider struct {
	*httptest.Server
	key    ed25519.PrivateKey
	grants sync.Map
}

func startProvider(t *testing.T) *provider {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	p, routes := &provider{key: private}, http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, e2e.Object{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"id_token_signing_alg_values_supported": []string{"EdDSA"},
		})
	})
	routes.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, e2e.Object{"keys": []e2e.Object{{"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "kid": "1", "x": base64.RawURLEncoding.EncodeToString(public)}}})
	})
	routes.HandleFunc("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		code, asked := rand.Text(), r.URL.Query()
		p.grants.Store(code, asked)
		http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusFound)
	})
	routes.HandleFunc("POST /token", p.exchange)
	p.Server = httptest.NewServer(routes)
	t.Cleanup(p.Close)
	return p
}

func reply(w http.ResponseWriter, body e2e.Object) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}

func (p *provider) exchange(w http.ResponseWriter, r *http.Request) {
	grant, _ := p.grants.LoadAndDelete(r.FormValue("code"))
	asked, _ := grant.(url.Values)
	id, secret, _ := r.BasicAuth()
	if id != clientID || secret != url.QueryEscape(clientSecret) || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	// As at many providers, only the access token has the roles, and it is opaque unless it is for another service.
	access := "opaque"
	if audience := asked.Get("audience"); audience != clientID {
		access = p.sign(jwt.MapClaims{"aud": audience, "roles": "viewer"})
	}
	reply(w, e2e.Object{"token_type": "Bearer", "access_token": access, "id_token": p.sign(jwt.MapClaims{"aud": clientID, "nonce": asked.Get("nonce")})})
}

func (p *provider) sign(claims jwt.MapClaims) string {
	maps.Copy(claims, jwt.MapClaims{"iss": p.URL, "sub": "analyst", "tenant_id": "acme", "exp": time.Now().Add(time.Hour).Unix()})
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims)
	token.Header["kid"] = "1"
	signed, _ := token.SignedString(p.key)
	return signed
}

func (p *provider) startNode(t *testing.T, audience string) *e2e.Node {
	return e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{
		"JWKS_URL": p.URL + "/keys", "JWT_ISSUER": p.URL, "JWT_AUDIENCE": audience, "OIDC_CLIENT_ID": clientID, "OIDC_CLIENT_SECRET": clientSecret,
	}))
}

// callback begins a sign-in, and returns where the provider sends the visitor, after its request has been changed as given.
func (v *visitor) callback(changes url.Values) string {
	v.t.Helper()
	authorize, err := url.Parse(v.get("/sign-in/provider?next=/calendars").want(http.StatusSeeOther).location())
	must(v.t, err)
	asked := authorize.Query()
	e2e.Equal(v.t, "the request", asked.Get("response_type")+" "+asked.Get("code_challenge_method")+" "+asked.Get("scope"), "code S256 email openid profile")
	maps.Copy(asked, changes)
	authorize.RawQuery = asked.Encode()
	return v.get(authorize.String()).want(http.StatusFound).location()
}

func TestSignInThroughAProvider(t *testing.T) {
	t.Parallel()
	node := startProvider(t).startNode(t, "qsched")
	e2e.Equal(t, "the link", linkOf(t, node), "")

	v := anonymous(t, node)
	back := v.callback(nil)
	v.callback(nil) // in another tab
	anonymous(t, node).get(back).want(http.StatusUnauthorized, "another browser")
	e2e.Equal(t, "where it leads", v.get(back).want(http.StatusSeeOther).location(), "/calendars")
	v.get("/").want(http.StatusOK, "Viewer in acme")
	v.get(back).want(http.StatusUnauthorized)

	v = anonymous(t, node)
	for parameter, cause := range map[string]string{
		"state": "another browser", "nonce": "ID token is not valid", "code_challenge": "did not complete", "audience": "another service",
	} {
		v.get(v.callback(url.Values{parameter: {"changed"}})).want(http.StatusUnauthorized, cause)
	}
	v.get(v.callback(nil)+"&error=access_denied").want(http.StatusUnauthorized, "access_denied")
	e2e.Equal(t, "signed in", v.isSignedIn(), false)
	e2e.Equal(t, "the log holds a credential", strings.Contains(node.Log(), "eyJ") || strings.Contains(node.Log(), "client's secret"), false)
}

func TestProviderWithOpaqueAccessTokens(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	node := p.startNode(t, clientID)
	b := openBrowser(t, node)
	b.visit("/calendars")
	b.click("#provider")
	b.await("h1", "Calendars")

	p.Close()
	node.Stop()
	node.Start()
	anonymous(t, node).get("/sign-in/provider").want(http.StatusUnauthorized, "cannot be reached")
}
