package repository

import (
	"context"
	"maps"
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

// SavePermits implements [schedule.QueueStore]. A busy node saves ten times a second, so rows that stay are changed in place.
func (s *Store) SavePermits(ctx context.Context, node uuid.UUID, permits map[schedule.SourceKey]int, length time.Duration) error {
	if len(permits) == 0 {
		_, err := s.exec(ctx, `DELETE FROM permits WHERE node = ?`, node)
		return err
	}
	kept, args := sourceKeys.among(s, "tenant_id, source", slices.Collect(maps.Keys(permits)))
	if _, err := s.exec(ctx, `DELETE FROM permits WHERE node = ? AND NOT `+kept, append([]any{node}, args...)...); err != nil {
		return err
	}
	var rows []*permit
	for source, count := range permits {
		rows = append(rows, &permit{source, count})
	}
	relation, args := permitColumns.relation(s, rows)
	_, err := s.exec(ctx, `INSERT INTO permits (node, lease_until, tenant_id, source, count) SELECT ?, `+s.now()+` + ?, u.* FROM `+relation+`
		WHERE TRUE ON CONFLICT (node, tenant_id, source) DO UPDATE SET lease_until = excluded.lease_until, count = excluded.count`,
		append([]any{node, length.Microseconds()}, args...)...)
	return err
}
