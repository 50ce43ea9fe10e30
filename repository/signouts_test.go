package repository_test

import (
	"testing"
	"time"
)

func TestSignOutsAreKeptUntilTheirTime(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		f.check(f.SignOut(ctx, "lapsed", time.Now().Add(-time.Second)))
		for range 2 {
			f.check(f.SignOut(ctx, "ended", time.Now().Add(time.Hour)))
		}
		for session, want := range map[string]bool{"lapsed": false, "ended": true, "another": false} {
			equal(f, session, must(f.IsSignedOut(ctx, session)), want)
		}
	})
}
