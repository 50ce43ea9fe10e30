package dispatcher

import (
	"context"
	"slices"
	"time"

	"qsched/service/schedule"
)

// borrowPatience is how long a step keeps its workflow's worker while it waits for a permit.
const borrowPatience = 2 * claimEvery

// borrower is a workflow's step that wants one of a source's permits. It needs no worker, as its run has one.
type borrower struct {
	source *sourceShare
	served chan struct{}
}

// borrow waits a while for a permit. Steps come before runs that have not started, so that what has begun can end.
func (p *pool) borrow(ctx context.Context, source *schedule.Source) (giveBack func(), ok bool) {
	b := &borrower{served: make(chan struct{})}
	p.with(func() {
		b.source = p.source(source)
		b.source.limit = source.MaxConcurrency
		b.source.borrowers++
		p.borrowers = append(p.borrowers, b)
	})
	select {
	case <-b.served:
	default:
		p.hungry.ring()
		select {
		case <-b.served:
		case <-ctx.Done():
		case <-time.After(borrowPatience):
		}
	}
	p.with(func() {
		i := slices.Index(p.borrowers, b)
		if ok = i < 0; !ok {
			p.borrowers = slices.Delete(p.borrowers, i, i+1)
			b.source.borrowers--
		}
	})
	return func() {
		p.with(func() {
			if b.source.running--; p.backlog {
				p.hungry.ring()
			}
		})
	}, ok
}

// lend gives free permits to the steps that have waited longest.
func (s *shares) lend() {
	s.borrowers = slices.DeleteFunc(s.borrowers, func(b *borrower) bool {
		if b.source.running >= b.source.permits {
			return false
		}
		b.source.running++
		b.source.borrowers--
		close(b.served)
		return true
	})
}
