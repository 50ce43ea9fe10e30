package schedule

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Store is the only truth. A method that takes a tenant reports another tenant's object as NotFound;
// one that does not works across tenants, and is never given an id that a caller has not been shown to own.
// Any method may return an Unavailable error.
type Store interface {
	// Atomically runs work in a transaction, or as part of the one that this store already is.
	// A transaction locks schedules before anything else.
	Atomically(ctx context.Context, work func(tx Store) error) error
	// AfterCommit defers a call until the transaction has committed.
	AfterCommit(call func())
	// Write returns a Conflict error if a schedule's name is taken, and a Stale one if a touched schedule has
	// been written since it was read. It locks those in id order, before anything else.
	Write(ctx context.Context, writes *Writes) error

	CatalogStore
	HistoryStore
	QueueStore
	SourceStore
	LibraryStore
	WorkflowStore
	SetStore
	OverviewStore
	MonitorStore
	TenantStore
	RequestStore
	UpkeepStore
	Outbox
}

// CatalogStore reads schedules.
type CatalogStore interface {
	Schedule(ctx context.Context, tenant TenantID, id uuid.UUID) (*Schedule, error)
	// Schedules lists by name.
	Schedules(ctx context.Context, tenant TenantID, filter Filter, limit int) ([]*Schedule, error)
	// Revisions lists those numbered below before, newest first.
	Revisions(ctx context.Context, tenant TenantID, id uuid.UUID, before, limit int) ([]Revision, error)
	// LockSchedules locks in id order. It includes deleted schedules, and leaves out ids that are unknown.
	LockSchedules(ctx context.Context, ids []uuid.UUID) ([]*Schedule, error)
	// LockOverdueSchedules passes over any that another transaction holds.
	LockOverdueSchedules(ctx context.Context, dueBy time.Time, limit int) ([]*Schedule, error)
}

// HistoryStore reads executions and what they leave.
type HistoryStore interface {
	Execution(ctx context.Context, tenant TenantID, id uuid.UUID) (*Execution, error)
	// Executions lists newest first. Like Execution, it leaves out a prepared run until its time.
	Executions(ctx context.Context, tenant TenantID, filter ExecutionFilter, limit int) ([]*Execution, error)
	// SlotsWithStatus returns a schedule's scheduled times, in a span, that have an execution with one of the statuses.
	SlotsWithStatus(ctx context.Context, tenant TenantID, id uuid.UUID, from, to time.Time, statuses []ExecutionStatus) (map[time.Time]bool, error)
	Result(ctx context.Context, tenant TenantID, execution uuid.UUID) (*Result, error)
	// LatestResult returns the schedule's execution that has a stored result and the latest scheduled time.
	LatestResult(ctx context.Context, tenant TenantID, id uuid.UUID) (uuid.UUID, error)
	Backfill(ctx context.Context, tenant TenantID, id uuid.UUID) (*Backfill, error)
	Deliveries(ctx context.Context, execution *Execution, after uuid.UUID, limit int) ([]*Delivery, error)
	BackfillDeliveries(ctx context.Context, backfill *Backfill, after uuid.UUID, limit int) ([]*Delivery, error)
	Delivery(ctx context.Context, tenant TenantID, id uuid.UUID) (*Delivery, error)
	// DueDeadlines lists, across tenants, the deadlines that have passed.
	DueDeadlines(ctx context.Context, now time.Time, limit int) ([]Deadline, error)
	// TakeDeadlines, in a transaction, removes deadlines, and returns those that were still there, by schedule and earliest first.
	TakeDeadlines(ctx context.Context, deadlines []Deadline) (map[uuid.UUID][]Deadline, error)
}

// Backlog is a line that has ready runs.
type Backlog struct {
	Line
	// Priority is that of the line's first run.
	Priority int
}

// Lease is a hold on runs, which lasts Length from each renewal, on the database's clock.
type Lease struct {
	Token  uuid.UUID
	Length time.Duration
}

// QueueStore holds unfinished runs. Runs, LockRuns and RenewClaims leave out a prepared one, which its schedule holds.
type QueueStore interface {
	// Runs leaves out the executions that have ended.
	Runs(ctx context.Context, executions []uuid.UUID) ([]*Run, error)
	// LockRun returns nil if the execution has ended.
	LockRun(ctx context.Context, execution uuid.UUID) (*Run, error)
	LockRuns(ctx context.Context, lanes []LaneKey) ([]*Run, error)
	FirstHeldRuns(ctx context.Context, lanes []LaneKey) ([]*Run, error)
	// ReadyDelayedRuns makes ready the delayed runs whose time has come, and reports whether there were any.
	ReadyDelayedRuns(ctx context.Context, now time.Time) (bool, error)
	// AtRest reports, in one trip, that no run is unfinished, no permit is held and no schedule is due by the given time.
	AtRest(ctx context.Context, dueBy time.Time) (bool, error)
	// TimersBetween lists the due times of schedules and retries, after from and up to to.
	TimersBetween(ctx context.Context, from, to time.Time) ([]Timer, error)

	// Backlog lists lines in a fixed order, from the first or from the one after the given line.
	Backlog(ctx context.Context, after *Line, limit int) ([]Backlog, error)
	// ClaimRuns claims up to the wanted number from each line, by priority and then scheduled time.
	ClaimRuns(ctx context.Context, wanted map[Line]int, lease Lease) (map[Line][]*Run, error)
	// ChangedClaims returns, as they now are, those of the claims that have another token or none, or are asked to stop.
	ChangedClaims(ctx context.Context, claims []Claim) (map[uuid.UUID]Claim, error)
	// RenewClaims returns the executions that it renewed: those whose tokens still match, unless they were busy.
	// A reserved run thereby becomes a claimed one.
	RenewClaims(ctx context.Context, claims []Claim, length time.Duration) ([]uuid.UUID, error)
	// TakeOverRuns claims runs whose leases have run out. Permits that have run out count until it is called.
	TakeOverRuns(ctx context.Context, lease Lease, limit int) ([]*Run, error)
	// RenewReservation keeps the runs that are reserved under the lease's token from lapsing.
	// It also notes the latest slot that the node may start, unless that is zero.
	RenewReservation(ctx context.Context, lease Lease, startsThrough time.Time) error
	// AnyRevoked reports whether a reserved run with a slot in the span, inclusive, has been taken from its node.
	// It may also say so of a slot just outside the span, and may have forgotten those older than RevocationsKeptFor.
	AnyRevoked(ctx context.Context, from, to time.Time) (bool, error)
	// LapsedReservation lists runs that are reserved under one token, other than the given one, that was not renewed,
	// and returns the latest slot that its node may have started. Runs up to that slot are listed only if startedToo is set.
	LapsedReservation(ctx context.Context, own uuid.UUID, startedToo bool, limit int) (runs []*Run, startedThrough time.Time, err error)
	// ForgetReservedRuns drops what finds the runs that were reserved for slots before a time, once they need no finding.
	ForgetReservedRuns(ctx context.Context, before time.Time) error
	// ExpireLeases ends every lease, for a node that knows itself to be the only one.
	ExpireLeases(ctx context.Context) error

	// LockPermits returns how much of each source's concurrency other nodes hold. One transaction at a time may have it.
	LockPermits(ctx context.Context, node uuid.UUID) (map[SourceKey]int, error)
	// SavePermits replaces a node's permits. LockPermits must come first.
	SavePermits(ctx context.Context, node uuid.UUID, permits map[SourceKey]int, length time.Duration) error
}

// SourceStore holds tenants' data sources.
type SourceStore interface {
	Source(ctx context.Context, tenant TenantID, name SourceName) (*Source, error)
	// Sources lists by name.
	Sources(ctx context.Context, tenant TenantID, after SourceName, limit int) ([]*Source, error)
	// SourcesByKey leaves out those that are unknown.
	SourcesByKey(ctx context.Context, keys []SourceKey) ([]*Source, error)
	// AddSource returns a Conflict error if the name is taken.
	AddSource(ctx context.Context, source *Source) error
	// HoldSource makes other edits of the source wait until the transaction ends.
	HoldSource(ctx context.Context, tenant TenantID, name SourceName) error
	UpdateSource(ctx context.Context, source *Source) error
	// DeleteSource returns a Conflict error if a schedule uses the source.
	DeleteSource(ctx context.Context, tenant TenantID, name SourceName) error
	// Outages lists the sources that someone was told are down, or that a disabled schedule waits for.
	// Each is given with its tenant, even if it is a shared one.
	Outages(ctx context.Context) ([]SourceKey, error)
	SchedulesAwaiting(ctx context.Context, outage SourceKey, limit int) ([]uuid.UUID, error)
	// EndOutage lets the source's next outage be told of.
	EndOutage(ctx context.Context, outage SourceKey) error
}

// LibraryStore holds what schedules share. A Save returns a Conflict error if the name is taken,
// and a Delete does if a schedule uses the thing.
type LibraryStore interface {
	// SavedQuery, in a transaction, holds the saved query as it is until the end.
	SavedQuery(ctx context.Context, tenant TenantID, id uuid.UUID) (*SavedQuery, error)
	// LockSavedQuery also waits for, and keeps out, those who read it in a transaction.
	LockSavedQuery(ctx context.Context, tenant TenantID, id uuid.UUID) (*SavedQuery, error)
	// SavedQueries lists by name.
	SavedQueries(ctx context.Context, tenant TenantID, text, afterName string, limit int) ([]*SavedQuery, error)
	// SavedQueryRevisions lists those numbered below before, newest first.
	SavedQueryRevisions(ctx context.Context, tenant TenantID, id uuid.UUID, before, limit int) ([]*SavedQuery, error)
	// SaveSavedQuery adds a revision.
	SaveSavedQuery(ctx context.Context, query *SavedQuery) error
	DeleteSavedQuery(ctx context.Context, tenant TenantID, id uuid.UUID) error

	Calendar(ctx context.Context, tenant TenantID, name string) (*Calendar, error)
	// Calendars lists by name.
	Calendars(ctx context.Context, tenant TenantID, afterName string, limit int) ([]*Calendar, error)
	AddCalendar(ctx context.Context, calendar *Calendar) error
	// HoldCalendar makes other edits of the calendar wait until the transaction ends.
	HoldCalendar(ctx context.Context, tenant TenantID, name string) error
	UpdateCalendar(ctx context.Context, calendar *Calendar) error
	DeleteCalendar(ctx context.Context, tenant TenantID, name string) error
	// OthersOnCalendar lists some of the schedules that use a calendar and do not belong to the user.
	OthersOnCalendar(ctx context.Context, calendar *Calendar, user UserID, limit int) ([]*Schedule, error)
}

// TenantStore holds tenants, their people, and settings of the whole instance.
type TenantStore interface {
	// Tenants returns an entry for every id.
	Tenants(ctx context.Context, ids ...TenantID) (map[TenantID]Tenant, error)
	// HoldTenant makes other writes of the tenant wait until the transaction ends.
	HoldTenant(ctx context.Context, id TenantID) error
	// SaveTenant saves all but Used.
	SaveTenant(ctx context.Context, tenant Tenant) error
	// User returns someone as their token last described them, or else with only their id.
	User(ctx context.Context, tenant TenantID, id UserID) (User, error)
	SaveUser(ctx context.Context, tenant TenantID, user User) error
	// Setting returns the empty string for one that is not set.
	Setting(ctx context.Context, name string) (string, error)
	SaveSetting(ctx context.Context, name, value string) error
}

// Request is a change that must not be made twice, with the reply that it got.
type Request struct {
	// Key covers the tenant, the user, the path and the caller's own key. Digest covers what was asked.
	Key, Digest string
	Reply       []byte
	ExpiresAt   time.Time
}

// RequestStore remembers requests that carried an idempotency key.
type RequestStore interface {
	// ReserveRequest returns the live request with the same key, after waiting for it to commit.
	// If there is none, it stores this one and returns nil.
	ReserveRequest(ctx context.Context, request Request, now time.Time) (*Request, error)
	SaveReply(ctx context.Context, key string, reply []byte) error
}

// UpkeepStore removes what is no longer wanted. Each call does one small batch.
type UpkeepStore interface {
	// UnwantedResults lists, without their Inline bytes, results that have expired or whose schedules were deleted.
	UnwantedResults(ctx context.Context, now time.Time, limit int) ([]Result, error)
	// DeleteResults also gives their bytes back to their tenants.
	DeleteResults(ctx context.Context, executions []uuid.UUID) error
	// OrphanedFiles returns those that no result names, and whose executions have ended.
	OrphanedFiles(ctx context.Context, files []ResultFile) ([]ResultFile, error)
	// DeleteOldHistory removes ended executions with no result that were made before a time.
	// It looks at limit executions after the cursor, and returns the next cursor, or uuid.Nil at the end.
	DeleteOldHistory(ctx context.Context, before time.Time, cursor uuid.UUID, limit int) (uuid.UUID, error)
	// TrimLongHistory removes some of the oldest executions of a schedule that has more than keep,
	// marking their results as expired. It reports whether it removed any.
	TrimLongHistory(ctx context.Context, keep int64, limit int) (bool, error)
	// PurgeDeleted removes some of what deleted schedules have left, once their results are gone. It reports whether it removed any.
	PurgeDeleted(ctx context.Context, limit int) (bool, error)
	// DeleteExpiredRecords removes expired requests and reservations, and settled deliveries from before a time.
	// It reports whether there may be more.
	DeleteExpiredRecords(ctx context.Context, now, deliveredBefore time.Time, limit int) (bool, error)
}
