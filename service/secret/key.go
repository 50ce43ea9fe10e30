package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
)

// MinKeyBytes is the shortest key that is accepted.
const MinKeyBytes = 32

const nonceBytes = 12

var encoding = base64.RawURLEncoding

// key is what one value of the setting gives.
type key struct {
	cipher  *cipherKey
	signing []byte
}

func deriveKey(text string) (*key, error) {
	if len(text) < MinKeyBytes {
		return nil, fmt.Errorf("it has %d bytes and needs at least %d; make one with: openssl rand -hex 32", len(text), MinKeyBytes)
	}
	const size = 32
	derived, err := hkdf.Key(sha256.New, []byte(text), nil, "qsched secret box 1", 2*size)
	if err != nil {
		return nil, err
	}
	cipher, err := newCipherKey(derived[:size])
	return &key{cipher: cipher, signing: derived[size:]}, err
}

func (k *key) fingerprint() string { return sign(k.signing, "fingerprint") }

type cipherKey struct {
	material []byte
	gcm      cipher.AEAD
}

func newCipherKey(material []byte) (*cipherKey, error) {
	block, err := aes.NewCipher(material)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	return &cipherKey{material, gcm}, err
}

func (c *cipherKey) seal(nonce [nonceBytes]byte, scope, text string) string {
	return encoding.EncodeToString(c.gcm.Seal(nonce[:], nonce[:], []byte(text), []byte(scope)))
}

func (c *cipherKey) open(scope, sealed string) (string, bool) {
	raw, err := encoding.DecodeString(sealed)
	if err != nil || len(raw) < nonceBytes {
		return "", false
	}
	text, err := c.gcm.Open(nil, raw[:nonceBytes], raw[nonceBytes:], []byte(scope))
	return string(text), err == nil
}

func randomNonce() (nonce [nonceBytes]byte) {
	_, _ = rand.Read(nonce[:]) // it never fails
	return nonce
}

func sign(key []byte, parts ...string) string { return encoding.EncodeToString(mac(key, parts...)) }

func mac(key []byte, parts ...string) []byte {
	hash := hmac.New(sha256.New, key)
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hash.Sum(nil)
}
