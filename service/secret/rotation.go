package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// ErrUnknownKey means that the database uses a key that the box was not given.
var ErrUnknownKey = errors.New("the database uses another key")

// Standing is what the database remembers of its key.
type Standing struct {
	// Fingerprint names the key that every node seals and signs with.
	Fingerprint string
	// Legacy is sealed with that key. It is empty until the key is first changed.
	Legacy string
}

// legacy is what a key takes over from those before it. With their ciphers nothing becomes
// unreadable, even if a run that was under way stores it after all else has been resealed.
type legacy struct {
	DigestKey []byte   `json:"digestKey"`
	Ciphers   [][]byte `json:"ciphers"`
}

const legacyScope = "legacy of earlier keys"

// AcceptPrevious gives a new box the key that its own replaces. Signatures made with that count until the time, or for good if it is zero.
func (b *Box) AcceptPrevious(text string, until time.Time) (err error) {
	b.previous, err = deriveKey(text)
	b.previousUntil = until
	return err
}

func (b *Box) acceptsPrevious() bool {
	return b.previous != nil && (b.previousUntil.IsZero() || time.Now().Before(b.previousUntil) || b.ring.Load().active == b.previous)
}

// Follow has the box seal and sign with whichever of its keys the database names.
// So nodes that have a new key make nothing that the others cannot read.
func (b *Box) Follow(standing Standing) error {
	var next ring
	for _, held := range []*key{b.previous, b.own} {
		if held == nil {
			continue
		}
		if next.ciphers = slices.Insert(next.ciphers, 0, held.cipher); held.fingerprint() == standing.Fingerprint {
			next.active, next.digestKey = held, held.signing
		}
	}
	if next.active == nil {
		return ErrUnknownKey
	}
	if standing.Legacy != "" {
		if err := next.inherit(standing.Legacy); err != nil {
			return err
		}
	}
	b.ring.Store(&next)
	return nil
}

func (r *ring) inherit(sealed string) error {
	text, ok := r.active.cipher.open(legacyScope, sealed)
	var left legacy
	if !ok || json.Unmarshal([]byte(text), &left) != nil {
		return errors.New("the database's record of its earlier keys is damaged")
	}
	r.digestKey = left.DigestKey
	for _, material := range left.Ciphers {
		cipher, err := newCipherKey(material)
		if err != nil {
			return err
		}
		r.ciphers = append(r.ciphers, cipher)
	}
	return nil
}

// Founding is the standing of a database that starts with the box's own key.
func (b *Box) Founding() Standing { return Standing{Fingerprint: b.own.fingerprint()} }

// Succession is the standing in which the box's own key has taken over from all that it now follows.
func (b *Box) Succession() Standing {
	now := b.ring.Load()
	left := legacy{DigestKey: now.digestKey}
	for _, cipher := range now.ciphers {
		left.Ciphers = append(left.Ciphers, cipher.material)
	}
	slices.SortFunc(left.Ciphers, bytes.Compare)
	left.Ciphers = slices.CompactFunc(left.Ciphers, bytes.Equal)
	text, _ := json.Marshal(left) // bytes alone cannot fail
	return Standing{Fingerprint: b.own.fingerprint(), Legacy: b.own.cipher.seal(randomNonce(), legacyScope, string(text))}
}

// Sealed is what Seal returned, with the scope that it was given.
type Sealed struct{ Scope, Text string }

// Reseal returns sealed text as the active key seals it, which is the same text if that key made it.
// Copies stay equal, as that is how two versions of a workflow are known to have the same secret.
func (b *Box) Reseal(old Sealed) (string, error) {
	active := b.ring.Load().active
	if _, ok := active.cipher.open(old.Scope, old.Text); ok {
		return old.Text, nil
	}
	text, err := b.Open(old.Scope, old.Text)
	if err != nil {
		return "", err
	}
	return active.cipher.seal([nonceBytes]byte(mac(active.signing, "nonce", old.Text)), old.Scope, text), nil
}
