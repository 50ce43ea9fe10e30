package auth

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	// refreshInterval bounds how long a withdrawn key is still trusted.
	refreshInterval = 5 * time.Minute
	// unknownKeyInterval is how often tokens with unknown keys may cause a fetch.
	unknownKeyInterval = 5 * time.Second
	fetchTimeout       = 10 * time.Second
	maxWaitForKeys     = 2 * time.Second
)

// providerKeys holds an identity provider's latest keys, and keeps them while the provider is away.
//
// keyfunc's own refresh is not used. It fetches under one request's context, so a client that hangs up
// wastes the allowed fetch, and other requests with the same new key queue for the rate limit instead of sharing it.
type providerKeys struct {
	fetch   func() (keyfunc.Keyfunc, error)
	current atomic.Pointer[keyfunc.Keyfunc]
	fetches singleflight.Group
	limiter *rate.Limiter
}

func watchKeys(ctx context.Context, url string) *providerKeys {
	k := &providerKeys{
		fetch:   func() (keyfunc.Keyfunc, error) { return fetchKeys(ctx, url) },
		limiter: rate.NewLimiter(rate.Every(unknownKeyInterval), 1),
	}
	always := func() bool { return true }
	k.refreshIf(always)
	go func() {
		for ticks := time.Tick(refreshInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				k.refreshIf(always)
			}
		}
	}()
	return k
}

func fetchKeys(ctx context.Context, url string) (keyfunc.Keyfunc, error) {
	storage, err := jwkset.NewStorageFromHTTP(url, jwkset.HTTPClientStorageOptions{Ctx: ctx, HTTPTimeout: fetchTimeout})
	if err != nil {
		return nil, err
	}
	return keyfunc.New(keyfunc.Options{Storage: storage, UseWhitelist: []jwkset.USE{jwkset.UseSig, ""}})
}

// refreshIf joins the fetch in progress, or else starts one if allowed. The channel tells when that is over.
func (k *providerKeys) refreshIf(allowed func() bool) <-chan singleflight.Result {
	return k.fetches.DoChan("", func() (any, error) {
		if !allowed() {
			return nil, nil
		}
		keys, err := k.fetch()
		if err != nil {
			slog.Warn("cannot fetch the identity provider's keys from QSCHED_JWKS_URL", "error", err)
			return nil, err
		}
		k.current.Store(&keys)
		return nil, nil
	})
}

// find returns the key for a token. Only a token whose key is unknown ever waits, and not for long.
func (k *providerKeys) find(ctx context.Context, token *jwt.Token) (any, error) {
	if key, err := k.known(token); err == nil {
		return key, nil
	}
	select {
	case <-k.refreshIf(k.limiter.Allow):
	case <-time.After(maxWaitForKeys):
	case <-ctx.Done():
	}
	return k.known(token)
}

func (k *providerKeys) known(token *jwt.Token) (any, error) {
	keys := k.current.Load()
	if keys == nil {
		return nil, refuse("the token cannot be checked, as the identity provider's keys could not be fetched; try again shortly")
	}
	key, err := (*keys).Keyfunc(token)
	if err != nil {
		return nil, refuse("the token's kid and alg match none of the identity provider's signing keys; get a new token")
	}
	return key, nil
}
