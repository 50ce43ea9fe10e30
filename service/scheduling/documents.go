package scheduling

import (
	"context"

	"qsched/service/schedule"
)

// largeDocumentBytes is low because YAML's aliases may make a document a hundred times as large.
const largeDocumentBytes = 256 << 10

// documentTurns keeps small documents from waiting behind a large one.
type documentTurns struct{ small, large *turns }

func newDocumentTurns() documentTurns {
	return documentTurns{small: newTurns(4, 2), large: newTurns(1, 1)}
}

// WithDocument runs work that reads an import or a workflow, which needs many times its size in memory, once there is
// room for it. A caller who may not save one is refused first. A size that is not known yet is negative.
func (s *Service) WithDocument(ctx context.Context, caller schedule.Caller, size int64, work func() error) error {
	if _, err := admit(ctx, s.Store, caller, schedule.Editor); err != nil {
		return err
	}
	if size < 0 || size > largeDocumentBytes {
		return s.documents.large.take(ctx, caller.Tenant, work)
	}
	return s.documents.small.take(ctx, caller.Tenant, work)
}
