package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

// provider serves a key set, as an identity provider does.
type provider struct {
	url     string
	keys    atomic.Pointer[jwkset.JWKSMarshal]
	away    atomic.Bool
	fetches atomic.Int32
	// stall holds back replies while it is locked.
	stall sync.RWMutex
}

func newProvider(t testing.TB, signers ...signer) *provider {
	p := &provider{}
	p.publish(t, signers...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		p.fetches.Add(1)
		p.stall.RLock()
		defer p.stall.RUnlock()
		if p.away.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(p.keys.Load())
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) publish(t testing.TB, signers ...signer) {
	var set jwkset.JWKSMarshal
	for _, s := range signers {
		key, err := jwkset.NewJWKFromKey(s.key.(crypto.Signer).Public(), jwkset.JWKOptions{
			Metadata: jwkset.JWKMetadataOptions{KID: s.kid, ALG: jwkset.ALG(s.method.Alg())},
		})
		if err != nil {
			t.Fatal(err)
		}
		set.Keys = append(set.Keys, key.Marshal())
	}
	p.keys.Store(&set)
}

func (p *provider) config() Config {
	config := testConfig()
	config.Secret, config.JWKSURL, config.Issuer, config.Audience = nil, p.url, testIssuer, testAudience
	return config
}

// verifier returns a verifier whose first fetch is over, and which has one more for unknown keys.
func (p *provider) verifier(t *testing.T) *Verifier {
	verifier := mustVerifier(t, p.config())
	verifier.keys.limiter.SetLimit(rate.Every(time.Hour))
	<-verifier.keys.refreshIf(func() bool { return false })
	return verifier
}

func rsaSigner(t testing.TB, kid string) signer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return signer{jwt.SigningMethodRS256, key, kid}
}

func ecSigner(t testing.TB, kid string) signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return signer{jwt.SigningMethodES256, key, kid}
}

func TestProviderTokens(t *testing.T) {
	rsaKey, ecKey := rsaSigner(t, "rsa"), ecSigner(t, "ec")
	edKey := signer{jwt.SigningMethodEdDSA, ed25519.NewKeyFromSeed(testSecret[:ed25519.SeedSize]), "ed"}
	encryptionKey := ecSigner(t, "encryption")
	provider := newProvider(t, encryptionKey, rsaKey, ecKey, edKey)
	provider.keys.Load().Keys[0].USE = jwkset.UseEnc
	verifier := provider.verifier(t)

	for _, key := range []signer{rsaKey, ecKey, edKey, {rsaKey.method, rsaKey.key, ""}} {
		token := key.token(t, jwt.MapClaims{"aud": []string{"other", testAudience}})
		if caller := mustVerify(t, verifier, token); caller.Tenant != "acme" || caller.User.ID != "u1" {
			t.Errorf("key %q: got %+v", key.kid, caller)
		}
	}
	for _, test := range []struct{ name, token, want string }{
		{"another issuer", rsaKey.token(t, jwt.MapClaims{"iss": "https://other.example.com"}), "another issuer"},
		{"no issuer", rsaKey.token(t, jwt.MapClaims{"iss": nil}), "iss and aud"},
		{"another audience", rsaKey.token(t, jwt.MapClaims{"aud": "wiki"}), "another service"},
		{"no audience", rsaKey.token(t, jwt.MapClaims{"aud": nil}), "iss and aud"},
		{"no expiry", rsaKey.token(t, jwt.MapClaims{"exp": nil}), "exp claim"},
		{"another key under a known kid", ecSigner(t, "ec").token(t, nil), "signature is not valid"},
		{"another algorithm than the key's", signer{jwt.SigningMethodPS256, rsaKey.key, "rsa"}.token(t, nil), "match none"},
		{"a key that is not for signing", encryptionKey.token(t, nil), "match none"},
		{"HS256 is off", ownSigner.token(t, nil), "algorithm is not accepted"},
		{"HS256 with no secret", signer{jwt.SigningMethodHS256, []byte{}, ""}.token(t, nil), "algorithm is not accepted"},
		{"unsigned", signer{jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "rsa"}.token(t, nil), "algorithm is not accepted"},
	} {
		t.Run(test.name, func(t *testing.T) { wantRefusal(t, verifier, test.token, test.want) })
	}
}

func TestSecretBesideProvider(t *testing.T) {
	key := ecSigner(t, "ec")
	config := newProvider(t, key).config()
	config.Secret = testSecret
	verifier := mustVerifier(t, config)
	mustVerify(t, verifier, key.token(t, nil))
	mustVerify(t, verifier, ownSigner.token(t, jwt.MapClaims{"iss": nil, "aud": nil}))

	public, err := x509.MarshalPKIXPublicKey(key.key.(crypto.Signer).Public())
	if err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, verifier, signer{jwt.SigningMethodHS256, public, "ec"}.token(t, nil), "signature is not valid")
}

func TestKeyRotation(t *testing.T) {
	old, fresh := ecSigner(t, "old"), ecSigner(t, "fresh")
	provider := newProvider(t, old)
	verifier := provider.verifier(t)
	provider.publish(t, fresh)

	token := fresh.token(t, nil)
	var requests sync.WaitGroup
	for range 20 {
		requests.Go(func() {
			if _, err := verifier.Verify(t.Context(), token); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	for range 20 {
		wantRefusal(t, verifier, old.token(t, nil), "match none")
	}
	if got := provider.fetches.Load(); got != 2 {
		t.Errorf("got %d fetches, want one at the start and one for all the unknown keys", got)
	}
}

func TestProviderAwayAtStart(t *testing.T) {
	key := ecSigner(t, "ec")
	provider := newProvider(t, key)
	provider.away.Store(true)
	verifier := provider.verifier(t)
	verifier.keys.limiter.SetLimit(rate.Inf)
	wantRefusal(t, verifier, key.token(t, nil), "could not be fetched")

	provider.away.Store(false)
	mustVerify(t, verifier, key.token(t, nil))
}

func TestKeysOutlastAnOutage(t *testing.T) {
	key := ecSigner(t, "ec")
	provider := newProvider(t, key)
	verifier := provider.verifier(t)
	provider.away.Store(true)
	wantRefusal(t, verifier, ecSigner(t, "unknown").token(t, nil), "match none")
	mustVerify(t, verifier, key.token(t, nil))
}

func TestStalledProviderHoldsNobodyUp(t *testing.T) {
	old, fresh := ecSigner(t, "old"), ecSigner(t, "fresh")
	provider := newProvider(t, old)
	verifier := provider.verifier(t)
	provider.publish(t, old, fresh)

	provider.stall.Lock()
	resume := sync.OnceFunc(provider.stall.Unlock)
	defer resume()
	mustVerifier(t, provider.config())
	wantRefusal(t, verifier, fresh.token(t, nil), "match none")
	mustVerify(t, verifier, old.token(t, nil))

	// The fetch has outlived the request that caused it, and no other is allowed.
	resume()
	mustVerify(t, verifier, fresh.token(t, nil))
}
