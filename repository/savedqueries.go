package repository

import (
	"context"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type savedQueryRow = schedule.SavedQuery

var (
	savedQueryCatalog = columns[savedQueryRow]{
		identifier("id", func(q *savedQueryRow) *uuid.UUID { return &q.ID }),
		integer("revision", func(q *savedQueryRow) *int { return &q.Revision }),
		text("tenant_id", func(q *savedQueryRow) *schedule.TenantID { return &q.Tenant }),
		text("name_key", func(q *savedQueryRow) *string { return new(fold(q.Name)) }),
	}
	savedQueryDocument = columns[savedQueryRow]{document("document", self[savedQueryRow])}
	savedQueryRevision = append(savedQueryCatalog[:2:2], savedQueryDocument...)
)

const selectSavedQueries = `SELECT r.document FROM saved_queries q JOIN saved_query_revisions r ON r.id = q.id`

// SavedQuery implements [schedule.LibraryStore].
func (s *Store) SavedQuery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.SavedQuery, error) {
	return s.savedQuery(ctx, tenant, id, "FOR SHARE")
}

// LockSavedQuery implements [schedule.LibraryStore].
func (s *Store) LockSavedQuery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (*schedule.SavedQuery, error) {
	return s.savedQuery(ctx, tenant, id, "FOR UPDATE")
}

// savedQuery locks first and reads afterwards, so that it sees the revision of an edit that it waited for.
func (s *Store) savedQuery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, lock string) (*schedule.SavedQuery, error) {
	if s.tx != nil {
		if _, err := s.exec(ctx, `SELECT 1 FROM saved_queries WHERE id = ? AND tenant_id = ?`+s.locking(lock), id, tenant); err != nil {
			return nil, err
		}
	}
	found, err := savedQueryDocument.read(ctx, s, selectSavedQueries+` AND r.revision = q.revision WHERE q.id = ? AND q.tenant_id = ?`, id, tenant)
	return one(found, err, "there is no saved query %s", id)
}

// SavedQueries implements [schedule.LibraryStore].
func (s *Store) SavedQueries(ctx context.Context, tenant schedule.TenantID, text, afterName string, limit int) ([]*schedule.SavedQuery, error) {
	return savedQueryDocument.read(ctx, s, selectSavedQueries+` AND r.revision = q.revision
		WHERE q.tenant_id = ? AND q.name_key > ? AND `+s.holds("q.name_key")+` ORDER BY q.name_key LIMIT ?`, tenant, fold(afterName), fold(text), limit)
}

// SavedQueryRevisions implements [schedule.LibraryStore].
func (s *Store) SavedQueryRevisions(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, before, limit int) ([]*schedule.SavedQuery, error) {
	return savedQueryDocument.read(ctx, s, selectSavedQueries+` WHERE q.id = ? AND q.tenant_id = ? AND r.revision < ?
		ORDER BY r.revision DESC LIMIT ?`, id, tenant, before, limit)
}

// SaveSavedQuery implements [schedule.LibraryStore].
func (s *Store) SaveSavedQuery(ctx context.Context, query *schedule.SavedQuery) error {
	rows := []*savedQueryRow{query}
	return s.transact(ctx, func(tx *Store) error {
		if err := savedQueryCatalog.upsert(ctx, tx, "saved_queries", 1, rows); err != nil {
			return tx.ifNameTaken(err, "saved query")
		}
		return savedQueryRevision.insert(ctx, tx, "saved_query_revisions", rows, "")
	})
}

// DeleteSavedQuery implements [schedule.LibraryStore].
func (s *Store) DeleteSavedQuery(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) error {
	return s.deleteUnused(ctx, "saved query", `DELETE FROM saved_queries WHERE id = ? AND tenant_id = ?`, id, tenant)
}
