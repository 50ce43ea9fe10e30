package repository

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

type revisionKey struct {
	schedule uuid.UUID
	number   int
}

// storedRevision keeps the definition as text, so that one that is spoiled cannot fail a whole query.
type storedRevision struct {
	schedule.Revision
	text string
}

var (
	revisionKeys = columns[revisionKey]{
		identifier("schedule_id", func(k *revisionKey) *uuid.UUID { return &k.schedule }),
		integer("revision", func(k *revisionKey) *int { return &k.number }),
	}
	revisionColumns = columns[storedRevision]{
		identifier("schedule_id", func(r *storedRevision) *uuid.UUID { return &r.Schedule }),
		integer("revision", func(r *storedRevision) *int { return &r.Number }),
		text("definition", func(r *storedRevision) *string { return &r.text }),
		text("changed_by", func(r *storedRevision) *schedule.UserID { return &r.ChangedBy }),
		instant("changed_at", func(r *storedRevision) *time.Time { return &r.ChangedAt }),
	}
)

func (r *storedRevision) decode() *schedule.Definition {
	var definition schedule.Definition
	if err := json.Unmarshal([]byte(r.text), &definition); err != nil {
		definition.Defect = "its definition is damaged: " + err.Error()
	}
	share(&definition.Owner.ID)
	share(&definition.Statement.SQL, &definition.Statement.DataSource, &definition.Timing.Zone, &definition.Timing.Cron)
	share(&definition.Statement.Engine)
	share(&definition.Statement.Access)
	share(&definition.Timing.Type)
	share(&definition.Policy.CatchUp)
	share(&definition.Policy.Overlap)
	share(&definition.Results.Visibility)
	return &definition
}

func share[V ~string](texts ...*V) {
	for _, text := range texts {
		*text = shared(*text)
	}
}

// Revisions implements [schedule.CatalogStore].
func (s *Store) Revisions(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, before, limit int) ([]schedule.Revision, error) {
	stored, err := revisionColumns.read(ctx, s, `SELECT `+revisionColumns.list("r.")+`
		FROM schedules s JOIN schedule_revisions r ON r.schedule_id = s.id
		WHERE s.tenant_id = ? AND s.id = ? AND r.revision < ? ORDER BY r.revision DESC LIMIT ?`, tenant, id, before, limit)
	return slice.Map(stored, func(r *storedRevision) schedule.Revision {
		r.Definition = r.decode()
		return r.Revision
	}), err
}

// attachDefinitions gives each row the definition that it names, from memory where it can.
func attachDefinitions[T any](ctx context.Context, s *Store, rows []*T, slot func(*T) (revisionKey, **schedule.Definition)) error {
	wanting := map[revisionKey][]**schedule.Definition{}
	var missing []revisionKey
	for _, row := range rows {
		key, definition := slot(row)
		if *definition = s.definitions.get(key); *definition == nil {
			*definition = &lostDefinition
			if wanting[key] = append(wanting[key], definition); len(wanting[key]) == 1 {
				missing = append(missing, key)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	wanted := revisionColumns[:3]
	among, args := revisionKeys.among(s, "schedule_id, revision", missing)
	stored, err := wanted.read(ctx, s, `SELECT `+wanted.list("")+` FROM schedule_revisions WHERE `+among, args...)
	if err != nil {
		return err
	}
	for _, revision := range stored {
		key, definition := revisionKey{revision.Schedule, revision.Number}, revision.decode()
		for _, target := range wanting[key] {
			*target = definition
		}
		if s.tx == nil || !s.tx.revised {
			s.definitions.put(key, definition, len(revision.text))
		}
	}
	return nil
}

var lostDefinition = schedule.Definition{Defect: "its definition is missing"}

// definitionCache keeps recently used definitions, which never change. When the newer half
// is full the older is dropped, so the cost is bounded by size and a hit keeps no books.
type definitionCache struct {
	mu           sync.Mutex
	newer, older map[revisionKey]*schedule.Definition
	newerBytes   int
}

const (
	definitionCacheHalf = 64 << 20
	definitionOverhead  = 400 // what a decoded definition weighs beyond its text
)

func newDefinitionCache() *definitionCache {
	return &definitionCache{newer: map[revisionKey]*schedule.Definition{}}
}

func (c *definitionCache) get(key revisionKey) *schedule.Definition {
	c.mu.Lock()
	defer c.mu.Unlock()
	if definition, ok := c.newer[key]; ok {
		return definition
	}
	return c.older[key]
}

func (c *definitionCache) put(key revisionKey, definition *schedule.Definition, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newerBytes > definitionCacheHalf {
		c.older, c.newer, c.newerBytes = c.newer, map[revisionKey]*schedule.Definition{}, 0
	}
	c.newer[key] = definition
	c.newerBytes += size + definitionOverhead
}

func (c *definitionCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.older, c.newer, c.newerBytes = nil, map[revisionKey]*schedule.Definition{}, 0
}
