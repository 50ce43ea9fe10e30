// Package secret encrypts what is stored and signs what is handed out, with keys derived from one setting.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
)

// MinKeyBytes is the shortest key that is accepted.
const MinKeyBytes = 32

// ErrUnreadable means that sealed text was made with another key or for another scope, or has been changed.
var ErrUnreadable = errors.New("a stored secret cannot be decrypted with this QSCHED_SECRET_KEY; save it again")

var encoding = base64.RawURLEncoding

// Box holds the keys. A scope, such as a tenant, binds a secret or a signature to where it belongs.
type Box struct {
	cipher     cipher.AEAD
	signingKey []byte
}

// NewBox derives its keys from any text of at least MinKeyBytes.
func NewBox(key string) (*Box, error) {
	if len(key) < MinKeyBytes {
		return nil, fmt.Errorf("it has %d bytes and needs at least %d; make one with: openssl rand -hex 32", len(key), MinKeyBytes)
	}
	const size = 32
	keys, err := hkdf.Key(sha256.New, []byte(key), nil, "qsched secret box 1", 2*size)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(keys[:size])
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	return &Box{cipher: gcm, signingKey: keys[size:]}, err
}

// Seal encrypts text.
func (b *Box) Seal(scope, text string) string {
	return encoding.EncodeToString(b.cipher.Seal(nil, nil, []byte(text), []byte(scope)))
}

// Open undoes Seal.
func (b *Box) Open(scope, sealed string) (string, error) {
	raw, err := encoding.DecodeString(sealed)
	if err == nil {
		raw, err = b.cipher.Open(nil, nil, raw, []byte(scope))
	}
	if err != nil {
		return "", ErrUnreadable
	}
	return string(raw), nil
}

// Sign returns a digest of the parts that only a holder of the key can make, and that reveals nothing of them.
func (b *Box) Sign(parts ...string) string {
	mac := hmac.New(sha256.New, b.signingKey)
	for _, part := range parts {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return encoding.EncodeToString(mac.Sum(nil))
}

// Verify reports whether Sign made the signature from the parts.
func (b *Box) Verify(signature string, parts ...string) bool {
	return hmac.Equal([]byte(signature), []byte(b.Sign(parts...)))
}
