// Package secret encrypts what is stored and signs what is handed out, with keys derived from one setting.
package secret

import (
	"crypto/hmac"
	"errors"
	"sync/atomic"
	"time"
)

// ErrUnreadable means that sealed text was made with another key or for another scope, or has been changed.
var ErrUnreadable = errors.New("a stored secret cannot be decrypted with this QSCHED_SECRET_KEY; save it again")

// Box holds the keys. A scope, such as a tenant, binds a secret or a signature to where it belongs.
type Box struct {
	// previous is nil unless the key is being changed, or lately was.
	own, previous *key
	previousUntil time.Time
	ring          atomic.Pointer[ring]
}

// ring is how a box uses its keys at present.
type ring struct {
	// active seals and signs.
	active    *key
	digestKey []byte
	// ciphers all open.
	ciphers []*cipherKey
}

// NewBox derives its keys from any text of at least MinKeyBytes.
func NewBox(text string) (*Box, error) {
	own, err := deriveKey(text)
	if err != nil {
		return nil, err
	}
	b := &Box{own: own}
	b.ring.Store(&ring{active: own, digestKey: own.signing, ciphers: []*cipherKey{own.cipher}})
	return b, nil
}

// Seal encrypts text.
func (b *Box) Seal(scope, text string) string {
	return b.ring.Load().active.cipher.seal(randomNonce(), scope, text)
}

// Open undoes Seal.
func (b *Box) Open(scope, sealed string) (string, error) {
	for _, cipher := range b.ring.Load().ciphers {
		if text, ok := cipher.open(scope, sealed); ok {
			return text, nil
		}
	}
	return "", ErrUnreadable
}

// Digest names the parts, and reveals nothing of them. It stays the same when the key is changed, so it proves nothing.
func (b *Box) Digest(parts ...string) string { return sign(b.ring.Load().digestKey, parts...) }

// Sign returns a signature of the parts that only a holder of the key can make.
func (b *Box) Sign(parts ...string) string { return sign(b.ring.Load().active.signing, parts...) }

// Verify reports whether Sign made the signature from the parts, with a key that is still accepted.
func (b *Box) Verify(signature string, parts ...string) bool {
	madeBy := func(k *key) bool { return hmac.Equal([]byte(signature), []byte(sign(k.signing, parts...))) }
	return madeBy(b.own) || b.acceptsPrevious() && madeBy(b.previous)
}
