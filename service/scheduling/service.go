// Package scheduling holds the use cases and their permission checks. Every way in calls these,
// passing bodies as JSON and getting back views that are ready to encode.
package scheduling

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"qsched/service/schedule"
	"qsched/service/secret"
)

// Config is what the use cases work with.
type Config struct {
	schedule.Ledger
	Signals  schedule.Signals
	Executor schedule.Executor
	Results  schedule.ResultStore
	Box      *secret.Box
	// PublicURL starts the links in messages.
	PublicURL string
	// Workers is this node's count, until an operator sets one.
	Workers int
}

// Service carries out requests.
type Service struct {
	Config
	knownUsers *lru.Cache[userKey, string]
	trials     *trials
	turns      *turns
	documents  documentTurns
	creations  *creations
	// inTransaction is set if Store is a transaction, which already has its turn.
	inTransaction bool
}

type userKey struct {
	tenant schedule.TenantID
	user   schedule.UserID
}

// New returns a service.
func New(config Config) *Service {
	knownUsers, _ := lru.New[userKey, string](10_000) // only a size below 1 is an error
	return &Service{
		Config: config, knownUsers: knownUsers, trials: &trials{running: map[*runningTrial]bool{}}, turns: newTurns(maxChanges, maxChangesPerTenant), documents: newDocumentTurns(),
		creations: &creations{aloneUntil: map[schedule.TenantID]time.Time{}},
	}
}

// Recognize notes a caller's mail address and claims, so that a schedule can later be handed to them.
func (s *Service) Recognize(ctx context.Context, caller schedule.Caller) error {
	key, profile := userKey{caller.Tenant, caller.User.ID}, fmt.Sprint(caller.User)
	if known, _ := s.knownUsers.Get(key); known == profile {
		return nil
	}
	if err := s.Store.SaveUser(ctx, caller.Tenant, caller.User); err != nil {
		return err
	}
	s.knownUsers.Add(key, profile)
	return nil
}

// change is one transaction on behalf of a caller.
type change struct {
	*schedule.Changes
	ctx    context.Context
	tx     schedule.Store
	caller schedule.Caller
	tenant schedule.Tenant
	// adds is what the request asks for more of, and so what is held to the tenant's quotas.
	adds schedule.Amounts
}

// change runs a request that changes something in the caller's tenant.
func (s *Service) change(ctx context.Context, caller schedule.Caller, role schedule.Role, decide func(*change) error) error {
	return s.atomically(ctx, caller.Tenant, func(tx schedule.Store) (err error) {
		c := &change{ctx: ctx, tx: tx, caller: caller}
		if c.tenant, err = admit(ctx, tx, caller, role); err != nil {
			return err
		}
		err = s.within(tx).Apply(ctx, func(_ schedule.Store, changes *schedule.Changes) error {
			c.Changes = changes
			return decide(c)
		})
		if err != nil || c.adds == (schedule.Amounts{}) {
			return err
		}
		// Having written its usage, this transaction holds the tenant's row, so the check cannot be raced.
		if c.tenant, err = tenantOf(ctx, tx, caller.Tenant); err != nil {
			return err
		}
		return c.checkQuotas(schedule.Amounts{})
	})
}

// atomically runs work in a transaction, once the tenant has a turn.
func (s *Service) atomically(ctx context.Context, tenant schedule.TenantID, work func(schedule.Store) error) error {
	if s.inTransaction {
		return work(s.Store)
	}
	return s.turns.take(ctx, tenant, func() error { return s.Store.Atomically(ctx, work) })
}

// within returns the service as part of a transaction.
func (s *Service) within(tx schedule.Store) *Service {
	bound := *s
	bound.Store, bound.inTransaction = tx, true
	return &bound
}

// admit refuses a caller who lacks the role, or whose tenant may do nothing but read.
func admit(ctx context.Context, store schedule.Store, caller schedule.Caller, role schedule.Role) (schedule.Tenant, error) {
	if err := caller.Require(role); err != nil {
		return schedule.Tenant{}, err
	}
	tenant, err := tenantOf(ctx, store, caller.Tenant)
	if err == nil && tenant.Suspended {
		err = schedule.Errorf(schedule.Forbidden, "the tenant is suspended, so it can only read; ask the operator")
	}
	return tenant, err
}

func tenantOf(ctx context.Context, store schedule.Store, id schedule.TenantID) (schedule.Tenant, error) {
	tenants, err := store.Tenants(ctx, id)
	return tenants[id], err
}

// checkQuotas refuses a request if what it adds is over quota, given amounts that are not yet counted as used.
func (c *change) checkQuotas(uncounted schedule.Amounts) error {
	limits, room := c.tenant.Limits(c.Limits.Tenant), c.tenant.Room(c.Limits.Tenant)
	switch {
	case c.adds.Schedules > 0 && room.Schedules < uncounted.Schedules:
		return schedule.Errorf(schedule.OverQuota, "the tenant may have %d schedules (maxSchedules); delete some, or ask the operator for more", limits.Schedules)
	case c.adds.UnfinishedRuns > 0 && room.UnfinishedRuns < uncounted.UnfinishedRuns:
		return schedule.Errorf(schedule.OverQuota, "the tenant may have %d executions waiting (maxWaitingExecutions); let some end, or ask the operator for more", limits.UnfinishedRuns)
	default:
		return nil
	}
}

// lock returns a schedule that the caller may change.
func (c *change) lock(id uuid.UUID) (*schedule.Schedule, error) {
	// Reading first keeps a caller from locking what is not theirs.
	if _, err := c.tx.Schedule(c.ctx, c.caller.Tenant, id); err != nil {
		return nil, err
	}
	locked, err := c.lockAll([]uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	if len(locked) == 0 {
		return nil, schedule.Errorf(schedule.NotFound, "there is no schedule %s", id)
	}
	return locked[0], mayChange(c.caller, locked[0].Owner.ID, "schedule")
}

// lockAll locks schedules that are known to be the tenant's, and leaves out any that have since been deleted.
func (c *change) lockAll(ids []uuid.UUID) ([]*schedule.Schedule, error) {
	locked, err := c.tx.LockSchedules(c.ctx, ids)
	c.Now = schedule.Now() // the wait may have been long
	return slices.DeleteFunc(locked, func(s *schedule.Schedule) bool { return s.Deleted }), err
}

func mayChange(caller schedule.Caller, owner schedule.UserID, kind string) error {
	if owner != caller.User.ID && caller.Role < schedule.Admin {
		return schedule.Errorf(schedule.Forbidden, "the %s belongs to %s; only its owner or an admin can do this", kind, owner)
	}
	return nil
}

// stampAfter is the time of an edit. The newer of two states is told by it, so it must rise even if clocks disagree.
func (c *change) stampAfter(last time.Time) time.Time {
	return schedule.Later(c.Now, last.Add(time.Microsecond))
}

// by names the caller in a reason.
func (c *change) by(action string) string { return fmt.Sprintf("%s by %s", action, c.caller.User.ID) }
