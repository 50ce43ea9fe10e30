package scheduling

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"qsched/service/schedule"
)

// A transaction holds a connection while it waits for locks. These leave the dispatcher enough to renew its leases.
const (
	maxChanges          = 8
	maxChangesPerTenant = 4
)

// turns makes work of one kind wait, so that this node does only a little of it at once.
type turns struct {
	all       *semaphore.Weighted
	perTenant int64

	mu      sync.Mutex
	tenants map[schedule.TenantID]*tenantTurns
}

type tenantTurns struct {
	*semaphore.Weighted
	// requests counts those that have a turn or want one.
	requests int
}

func newTurns(all, perTenant int64) *turns {
	return &turns{all: semaphore.NewWeighted(all), perTenant: perTenant, tenants: map[schedule.TenantID]*tenantTurns{}}
}

// take runs work in its turn. The tenant's comes first, so that one tenant's backlog does not queue ahead of others.
func (t *turns) take(ctx context.Context, tenant schedule.TenantID, work func() error) error {
	own := t.count(tenant, 1)
	defer t.count(tenant, -1)
	return holding(ctx, own, func() error { return holding(ctx, t.all, work) })
}

func holding(ctx context.Context, room *semaphore.Weighted, work func() error) error {
	if err := room.Acquire(ctx, 1); err != nil {
		return err
	}
	defer room.Release(1)
	return work()
}

func (t *turns) count(tenant schedule.TenantID, requests int) *semaphore.Weighted {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.tenants[tenant]
	if own == nil {
		own = &tenantTurns{Weighted: semaphore.NewWeighted(t.perTenant)}
		t.tenants[tenant] = own
	}
	if own.requests += requests; own.requests == 0 {
		delete(t.tenants, tenant)
	}
	return own.Weighted
}
