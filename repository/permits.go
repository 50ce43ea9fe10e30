package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

type permit struct {
	source schedule.SourceKey
	count  int
}

var permitColumns = slices.Concat(
	within(func(p *permit) *schedule.SourceKey { return &p.source }, sourceKeys),
	columns[permit]{integer("count", func(p *permit) *int { return &p.count })},
)

// LockPermits implements [schedule.QueueStore].
func (s *Store) LockPermits(ctx context.Context, node uuid.UUID) (map[schedule.SourceKey]int, error) {
	if err := s.lockPermits(ctx, s); err != nil {
		return nil, err
	}
	permits, err := permitColumns.read(ctx, s, `SELECT tenant_id, source, count FROM permits WHERE node <> ?`, node)
	others := map[schedule.SourceKey]int{}
	for _, p := range permits {
		others[p.source] += p.count
	}
	return others, err
}

// SavePermits implements [schedule.QueueStore].
func (s *Store) SavePermits(ctx context.Context, node uuid.UUID, permits map[schedule.SourceKey]int, length time.Duration) error {
	if _, err := s.exec(ctx, `DELETE FROM permits WHERE node = ?`, node); err != nil || len(permits) == 0 {
		return err
	}
	var rows []*permit
	for source, count := range permits {
		rows = append(rows, &permit{source, count})
	}
	relation, args := permitColumns.relation(s, rows)
	_, err := s.exec(ctx, `INSERT INTO permits (node, lease_until, tenant_id, source, count) SELECT ?, `+s.now()+` + ?, u.* FROM `+relation,
		append([]any{node, length.Microseconds()}, args...)...)
	return err
}
