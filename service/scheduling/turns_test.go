package scheduling

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"qsched/service/schedule"
)

func TestChangesWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, finish := newTurns(maxChanges, maxChangesPerTenant), make(chan struct{})
		var begun atomic.Int64
		send := func(tenant schedule.TenantID, wantBegun int64) {
			for range 10 {
				go func() {
					_ = turns.take(t.Context(), tenant, func() error { begun.Add(1); <-finish; return nil })
				}()
			}
			if synctest.Wait(); begun.Load() != wantBegun {
				t.Errorf("after those of %s, %d changes have begun, want %d", tenant, begun.Load(), wantBegun)
			}
		}
		send("acme", 4)
		send("globex", 8)
		send("initech", 8)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := turns.take(ctx, "hooli", func() error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a request that gave up: got %v", err)
		}
		close(finish)
		if synctest.Wait(); begun.Load() != 30 || len(turns.tenants) != 0 {
			t.Errorf("%d of 30 changes ran, and %d tenants are still held", begun.Load(), len(turns.tenants))
		}
	})
}
