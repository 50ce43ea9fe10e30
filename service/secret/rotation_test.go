package secret

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// changing returns a box that is replacing one key with another, and follows a standing.
func changing(t *testing.T, from, to string, until time.Time, standing Standing) *Box {
	t.Helper()
	box := boxOf(t, to)
	if err := errors.Join(box.AcceptPrevious(strings.Repeat(from, MinKeyBytes), until), box.Follow(standing)); err != nil {
		t.Fatal(err)
	}
	return box
}

func TestNewKeyIsNotUsedUntilTheDatabaseNamesIt(t *testing.T) {
	old := boxOf(t, "a")
	box := changing(t, "a", "b", time.Time{}, old.Founding())
	if _, err := old.Open("acme", box.Seal("acme", "password")); err != nil || !old.Verify(box.Sign("link"), "link") {
		t.Error("a node with only the old key cannot use what this one makes")
	}
	if err := box.Follow(box.Succession()); err != nil {
		t.Fatal(err)
	}
	if _, err := old.Open("acme", box.Seal("acme", "password")); err == nil || old.Verify(box.Sign("link"), "link") {
		t.Error("the old key is still in use")
	}
	if err := old.Follow(box.Succession()); !errors.Is(err, ErrUnknownKey) {
		t.Errorf("a node with only the old key: got %v", err)
	}
}

func TestLaterKeysOpenAllButTrustOnlyTheirOwn(t *testing.T) {
	first := boxOf(t, "a")
	sealed := Sealed{"acme", first.Seal("acme", "password")}
	standing := changing(t, "b", "c", time.Time{}, changing(t, "a", "b", time.Time{}, first.Founding()).Succession()).Succession()
	third := boxOf(t, "c")
	if err := third.Follow(standing); err != nil {
		t.Fatal(err)
	}
	if third.Digest("request") != first.Digest("request") || third.Verify(first.Sign("link"), "link") || third.Verify(third.Digest("link"), "link") {
		t.Error("digests must last, and old signatures must not")
	}
	resealed, err := third.Reseal(sealed)
	if got, _ := boxOf(t, "c").Open("acme", resealed); got != "password" || err != nil {
		t.Errorf("with the newest key alone: got %q, %v", got, err)
	}
	copied, _ := third.Reseal(sealed)
	again, _ := third.Reseal(Sealed{"acme", resealed})
	other, _ := third.Reseal(Sealed{"acme", first.Seal("acme", "password")})
	if copied != resealed || again != resealed || other == resealed {
		t.Error("copies must stay equal, and only copies")
	}
}

func TestPreviousSignaturesLastUntilTheirTime(t *testing.T) {
	old := boxOf(t, "a")
	standing := changing(t, "a", "b", time.Time{}, old.Founding()).Succession()
	for until, want := range map[time.Time]bool{{}: true, time.Now().Add(time.Hour): true, time.Now().Add(-time.Hour): false} {
		if got := changing(t, "a", "b", until, standing).Verify(old.Sign("link"), "link"); got != want {
			t.Errorf("until %s: got %t", until, got)
		}
	}
}
