package schedule

import (
	"context"

	"github.com/google/uuid"
)

// Set is a name under which imports are made, so that a later one can remove what it no longer lists.
// Letter case does not count.
type Set struct {
	Tenant TenantID
	Name   string
}

// PausedByImport is the reason of the only pause that an import may lift.
const PausedByImport = "paused by an import"

// Member identifies one thing that an import made. A thing that takes its name later is a different member.
type Member string

// SetStore serves imports, and remembers what each named one made. A thing is in one set at most.
type SetStore interface {
	// SchedulesNamed and SchedulesAmong cost one lookup for each name or id, even just after a large import.
	// They leave out those that are unknown, and keep no order.
	SchedulesNamed(ctx context.Context, tenant TenantID, names []string) ([]*Schedule, error)
	SchedulesAmong(ctx context.Context, tenant TenantID, ids []uuid.UUID) ([]*Schedule, error)

	// SetMembers may include things that have since been deleted.
	SetMembers(ctx context.Context, set Set) ([]Member, error)
	AddSetMembers(ctx context.Context, set Set, members []Member) error
	// SetMembersAmong returns those of some things that are in any set.
	SetMembersAmong(ctx context.Context, tenant TenantID, members []Member) ([]Member, error)
	// ReleaseSetMembers takes things out of whichever sets they are in, and counts those that were in one.
	ReleaseSetMembers(ctx context.Context, tenant TenantID, members []Member) (int, error)
}

// Shed keeps, of changes that have been written, only what is told of after the commit. A transaction may have many batches.
func (c *Changes) Shed() {
	*c = Changes{Timers: c.Timers, Signals: c.Signals, Writes: Writes{Added: c.Added, Updated: c.Updated}}
}
