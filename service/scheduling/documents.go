package scheduling

import (
	"context"
	"io"
	"math"
	"os"

	"qsched/service/durable"
	"qsched/service/schedule"
)

// largeDocumentBytes is low because YAML's aliases may make a document a hundred times as large.
const largeDocumentBytes = 256 << 10

// documentTurns keeps small documents from waiting behind a large one. Uploads go at their senders' pace,
// so a tenant's wait only for its own.
type documentTurns struct{ small, large, smallUploads, largeUploads *turns }

func newDocumentTurns() documentTurns {
	return documentTurns{small: newTurns(4, 2), large: newTurns(1, 1), smallUploads: newTurns(math.MaxInt64, 8), largeUploads: newTurns(math.MaxInt64, 1)}
}

func (d documentTurns) of(size int64) *turns {
	if size > largeDocumentBytes {
		return d.large
	}
	return d.small
}

// WithDocument runs work that reads an import or a workflow, which needs many times its size in memory, once there is
// room for it. A caller who may not save one is refused first.
func (s *Service) WithDocument(ctx context.Context, caller schedule.Caller, size int64, work func() error) error {
	if _, err := admit(ctx, s.Store, caller, schedule.Editor); err != nil {
		return err
	}
	return s.documents.of(size).take(ctx, caller.Tenant, work)
}

// WithUpload is [Service.WithDocument] for a document that has yet to arrive. It receives all of it before it asks for room,
// so that a slow sender holds up no other tenant. A size that is not known yet is negative.
func (s *Service) WithUpload(ctx context.Context, caller schedule.Caller, size int64, open func() io.Reader, work func(document []byte) error) error {
	if _, err := admit(ctx, s.Store, caller, schedule.Editor); err != nil {
		return err
	}
	if size < 0 || size > largeDocumentBytes {
		return s.documents.largeUploads.take(ctx, caller.Tenant, func() error { return s.documents.spool(ctx, caller.Tenant, open(), work) })
	}
	return s.documents.smallUploads.take(ctx, caller.Tenant, func() error {
		document, err := io.ReadAll(open())
		if err != nil {
			return err
		}
		return s.documents.small.take(ctx, caller.Tenant, func() error { return work(document) })
	})
}

// spool keeps a document out of memory until its turn. The file has no name, as it may hold passwords.
func (d documentTurns) spool(ctx context.Context, tenant schedule.TenantID, from io.Reader, work func([]byte) error) error {
	file, err := os.CreateTemp("", "qsched-upload-")
	if err != nil {
		return explainSpoolFault(err)
	}
	defer file.Close()
	size, err := int64(0), os.Remove(file.Name())
	if err == nil {
		size, err = io.Copy(file, from)
	}
	if err != nil {
		return explainSpoolFault(err)
	}
	return d.of(size).take(ctx, tenant, func() error {
		document := make([]byte, size)
		if _, err := file.ReadAt(document, 0); err != nil {
			return err
		}
		return work(document)
	})
}

func explainSpoolFault(err error) error {
	if durable.IsFull(err) {
		return schedule.Errorf(schedule.Unavailable, "the node's temporary folder has no room for the body; the operator must free some space")
	}
	return err
}
