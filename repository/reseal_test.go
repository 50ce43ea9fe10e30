package repository_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"qsched/repository"
	"qsched/service/schedule"
	"qsched/service/secret"
)

func TestResealReachesEveryPageAndPassesOverWhatIsUnreadable(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		const each = 230
		ctx, oldKey, newKey := f.t.Context(), strings.Repeat("o", secret.MinKeyBytes), strings.Repeat("n", secret.MinKeyBytes)
		old, box := must(secret.NewBox(oldKey)), must(secret.NewBox(newKey))
		f.check(f.Atomically(ctx, func(tx schedule.Store) error {
			for i := range 2 * each {
				key := schedule.SourceKey{Tenant: []schedule.TenantID{acme, globex}[i%2], Name: schedule.SourceName(fmt.Sprint("source ", i/2))}
				f.check(tx.AddSource(ctx, &schedule.Source{SourceKey: key, SealedURL: old.Seal(string(key.Tenant), string(key.Name)), CreatedAt: origin, UpdatedAt: origin}))
			}
			return tx.AddSource(ctx, &schedule.Source{SourceKey: schedule.SourceKey{Tenant: "a", Name: "lost"}, SealedURL: "spoiled", CreatedAt: origin, UpdatedAt: origin})
		}))
		f.check(box.AcceptPrevious(oldKey, time.Time{}))
		f.check(box.Follow(old.Founding()))
		f.check(box.Follow(box.Succession()))

		equal(f, "the first pass", must(f.Reseal(ctx, box, nil)), repository.Resealing{Changed: 2 * each, Unreadable: 1})
		equal(f, "the second", must(f.Reseal(ctx, box, nil)), repository.Resealing{Unreadable: 1})
		alone := must(secret.NewBox(newKey))
		for _, source := range must(f.Sources(ctx, globex, "", many)) {
			equal(f, "with the new key alone", must(alone.Open(string(globex), source.SealedURL)), string(source.Name))
		}
	})
}
