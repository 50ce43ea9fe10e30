package schedule

import (
	"context"
	"strings"
	"time"
)

// SourceName is a tenant's name for a data source, or the name of an engine's default source.
type SourceName string

// defaultMark starts the name of a default source. A tenant's names cannot hold it.
const defaultMark = "@"

// DefaultSource names the source that the operator has given every tenant for an engine.
func DefaultSource(engine EngineType) SourceName { return SourceName(defaultMark + engine) }

// Label is the name as people know it.
func (n SourceName) Label() string { return strings.TrimPrefix(string(n), defaultMark) }

// SourceKey identifies a source across tenants. Tenant is empty for one that all share.
type SourceKey struct {
	Tenant TenantID
	Name   SourceName
}

// Source is somewhere that statements run.
type Source struct {
	SourceKey
	Engine EngineType
	// MaxConcurrency caps the statements on the source, across the cluster.
	MaxConcurrency int
	// SealedURL is encrypted. ShownURL is the same with its secrets hidden.
	SealedURL, ShownURL string
	// Trusted is set if an operator gave the address, which is then dialled unchecked.
	Trusted              bool
	CreatedAt, UpdatedAt time.Time
}

// Shared reports whether several tenants compete for the source.
func (k SourceKey) Shared() bool { return k.Tenant == "" }

// Executor routes statements to their sources. Its methods are those of [Engine].
type Executor interface {
	// Default returns the default source of the given name, as the tenant sees it, if it is configured.
	Default(tenant TenantID, name SourceName) (*Source, bool)
	Run(ctx context.Context, source *Source, query Query, observer Observer) (rows int64, failure *Failure)
	Cancel(ctx context.Context, source *Source, query Query, engineQueryID string) error
	Ping(ctx context.Context, source *Source) *Failure
	// Check blames url if the source's is unusable, or else what [Engine.CheckSession] does.
	Check(source *Source, session Session) FieldErrors
}

// FindSource returns a tenant's own source or a default one, or else a NotFound error.
func FindSource(ctx context.Context, store SourceStore, executor Executor, tenant TenantID, name SourceName) (*Source, error) {
	if source, ok := executor.Default(tenant, name); ok {
		return source, nil
	}
	return store.Source(ctx, tenant, name)
}
