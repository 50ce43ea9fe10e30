package scheduling

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

const (
	maxGroup       = 256
	maxGroupedBody = 16 << 10
	// maxSavers lets the node build one group while the database writes another.
	maxSavers = 2
	// groupPatience is how long a group may take, as one tenant's locks must not hold up another's requests.
	groupPatience = 100 * time.Millisecond
	// aloneFor is how long the tenants of a group that failed go singly, so that none can keep spoiling groups.
	aloneFor = 2 * time.Second
)

// creations lets requests for new schedules that arrive together share a transaction, which costs far more than a row.
// A group is whatever is waiting, so a lone request waits for nothing.
type creations struct {
	mu         sync.Mutex
	waiting    []*creation
	savers     int
	aloneUntil map[schedule.TenantID]time.Time
}

type creation struct {
	ctx    context.Context
	caller schedule.Caller
	draft  *Draft
	// done gives nil once the schedule is saved, errAlone if it surely was not, or why that is not known.
	done    chan error
	builder *builder
	created *schedule.Schedule
}

// errAlone sends a request the ordinary way, which says what is wrong with it, if anything.
var errAlone = errors.New("it cannot share a transaction")

// createInGroup saves a schedule that needs no lock.
func (s *Service) createInGroup(ctx context.Context, caller schedule.Caller, body []byte) (ScheduleView, error) {
	if s.inTransaction || len(body) > maxGroupedBody || caller.Require(schedule.Editor) != nil || s.creations.goesAlone(caller.Tenant) {
		return ScheduleView{}, errAlone
	}
	var bad schedule.FieldErrors
	draft, err := decodeEdit[ScheduleFacts, Draft](body, nil, &bad)
	if err != nil || len(bad) > 0 || draft.SavedQueryID != "" || draft.WorkflowName != "" {
		return ScheduleView{}, errAlone
	}
	c := &creation{ctx: ctx, caller: caller, draft: draft, done: make(chan error, 1)}
	if s.creations.join(c) {
		go s.saveGroups()
	}
	if err := <-c.done; err != nil {
		return ScheduleView{}, err
	}
	return c.builder.viewSaved(c.created), nil
}

func (cs *creations) goesAlone(tenant schedule.TenantID) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return time.Now().Before(cs.aloneUntil[tenant])
}

func (cs *creations) breakUp(group []*creation) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(cs.aloneUntil, func(_ schedule.TenantID, until time.Time) bool { return until.Before(now) })
	for _, c := range group {
		cs.aloneUntil[c.caller.Tenant] = now.Add(aloneFor)
	}
}

// join reports whether the caller should start another saver.
func (cs *creations) join(c *creation) (start bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.waiting = append(cs.waiting, c)
	if start = cs.savers < maxSavers; start {
		cs.savers++
	}
	return start
}

// next returns no group to a saver that should stop.
func (cs *creations) next() (group []*creation) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	size := min(len(cs.waiting), maxGroup)
	if group, cs.waiting = cs.waiting[:size], slices.Clone(cs.waiting[size:]); size == 0 {
		cs.savers--
	}
	return group
}

func (s *Service) saveGroups() {
	for group := s.creations.next(); len(group) > 0; group = s.creations.next() {
		err := s.saveGroup(group)
		if err != nil {
			s.creations.breakUp(group)
		}
		for _, c := range group {
			// Only a lost commit leaves the outcome in doubt.
			if c.created == nil || err != nil && schedule.CodeOf(err) != schedule.Unavailable {
				c.done <- errAlone
			} else {
				c.done <- err
			}
		}
	}
}

func (s *Service) saveGroup(group []*creation) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer func() {
		if recover() != nil { // its own request will meet it again, and report it
			err = errAlone
		}
	}()
	ids := make([]schedule.TenantID, len(group))
	for i, c := range group {
		ids[i] = c.caller.Tenant
	}
	return s.Store.Atomically(ctx, func(tx schedule.Store) error {
		defer time.AfterFunc(groupPatience, cancel).Stop() // only from now, as on SQLite it has waited for the other saver
		tenants, err := tx.Tenants(ctx, ids...)
		if err != nil {
			return err
		}
		within, err := s.withSourcesOf(ctx, tx, group)
		if err != nil {
			return err
		}
		err = within.Apply(ctx, func(_ schedule.Store, changes *schedule.Changes) error {
			for _, c := range group {
				c.builder = within.newBuilder(ctx, tenants[c.caller.Tenant], changes.Now)
				c.create(changes)
			}
			return nil
		})
		if err != nil {
			return err
		}
		// Having written their usage, this transaction holds the tenants' rows, so the check cannot be raced.
		tenants, err = tx.Tenants(ctx, ids...)
		for _, tenant := range tenants {
			if tenant.Room(s.Limits.Tenant).Schedules < 0 {
				return errAlone
			}
		}
		return err
	})
}

func (c *creation) create(changes *schedule.Changes) {
	b := c.builder
	owner, err := b.owner(c.caller, c.draft.Owner)
	if err != nil || c.ctx.Err() != nil || b.tenant.Suspended || b.tenant.Room(b.Limits.Tenant).Schedules <= 0 {
		return
	}
	if definition, err := b.definition(c.draft, owner); err == nil {
		c.created = changes.Create(c.caller.Tenant, definition, c.caller.User.ID, input.Or(c.draft.Paused, false))
	}
}

// withSourcesOf returns the service as part of a transaction, in which the group's data sources have been read at once.
func (s *Service) withSourcesOf(ctx context.Context, tx schedule.Store, group []*creation) (*Service, error) {
	var keys []schedule.SourceKey
	for _, c := range group {
		if c.draft.DataSource != "" {
			keys = append(keys, schedule.SourceKey{Tenant: c.caller.Tenant, Name: schedule.SourceName(c.draft.DataSource)})
		}
	}
	sources, err := tx.SourcesByKey(ctx, keys)
	return s.within(sourcesAtHand{tx, sources}), err
}

type sourcesAtHand struct {
	schedule.Store
	sources []*schedule.Source
}

func (s sourcesAtHand) Source(ctx context.Context, tenant schedule.TenantID, name schedule.SourceName) (*schedule.Source, error) {
	for _, source := range s.sources {
		if source.Tenant == tenant && source.Name == name {
			return source, nil
		}
	}
	return s.Store.Source(ctx, tenant, name)
}
