package secret

import (
	"errors"
	"strings"
	"testing"
)

func boxOf(t *testing.T, letter string) *Box {
	t.Helper()
	box, err := NewBox(strings.Repeat(letter, MinKeyBytes))
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestShortKeyIsRefusedAndNotQuoted(t *testing.T) {
	key := strings.Repeat("k", MinKeyBytes-1)
	if _, err := NewBox(key); err == nil || strings.Contains(err.Error(), key) {
		t.Errorf("got %v", err)
	}
}

func TestSealedTextOpensOnlyWithItsKeyAndScope(t *testing.T) {
	box := boxOf(t, "a")
	sealed := box.Seal("acme", "password")
	if sealed == box.Seal("acme", "password") {
		t.Error("equal secrets can be told from their sealed forms")
	}
	if got, err := boxOf(t, "a").Open("acme", sealed); got != "password" || err != nil {
		t.Errorf("another node with the same key: got %q, %v", got, err)
	}
	changed, _ := encoding.DecodeString(sealed)
	changed[len(changed)/2] ^= 1
	for name, c := range map[string]struct {
		box           *Box
		scope, sealed string
	}{
		"another key":   {boxOf(t, "b"), "acme", sealed},
		"another scope": {box, "globex", sealed},
		"changed":       {box, "acme", encoding.EncodeToString(changed)},
		"empty":         {box, "acme", ""},
		"not base64":    {box, "acme", "!"},
	} {
		if got, err := c.box.Open(c.scope, c.sealed); got != "" || !errors.Is(err, ErrUnreadable) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestSignatureCoversEachPart(t *testing.T) {
	box := boxOf(t, "a")
	signature := box.Sign("ab", "c")
	if !boxOf(t, "a").Verify(signature, "ab", "c") || boxOf(t, "b").Verify(signature, "ab", "c") || box.Verify("", "ab", "c") {
		t.Error("a signature must verify with its own key, and with that alone")
	}
	for _, parts := range [][]string{{"a", "bc"}, {"abc"}, {"ab", "c", ""}, {"c", "ab"}, {"ab1:c"}} {
		if box.Verify(signature, parts...) {
			t.Errorf("it also verifies for %q", parts)
		}
	}
}
