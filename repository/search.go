package repository

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

const withWorkflows = ` schedules s JOIN workflows w ON w.id = s.workflow`

func workflowSchedules(tenant schedule.TenantID) *conditions {
	var where conditions
	// Naming the tenant twice lets the search start from its workflows, which are few.
	where.add(`w.tenant_id = ? AND s.tenant_id = ? AND s.name_key NOT LIKE ?`, tenant, tenant, schedule.OnDemandPrefix+"%")
	return &where
}

func (s *Store) countHits(ctx context.Context, from string, where *conditions) (int64, error) {
	counts, err := selectValues[int64](ctx, s, `SELECT count(*) FROM`+from+where.String(), where.args...)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

func windowOf(window schedule.Window) string {
	return fmt.Sprintf(` LIMIT %d OFFSET %d`, window.Size, window.Offset)
}

// SearchSchedules implements [schedule.SearchStore].
func (s *Store) SearchSchedules(ctx context.Context, tenant schedule.TenantID, search schedule.WorkflowScheduleSearch) (hits schedule.Hits[*schedule.Schedule], err error) {
	where := workflowSchedules(tenant)
	if search.Name != "" {
		where.add(`s.name_key = ?`, fold(search.Name))
	}
	if search.NamePart != "" {
		where.add(s.holds("s.name_key"), fold(search.NamePart))
	}
	if search.Workflow != "" {
		where.add(`w.name_key = ?`, fold(search.Workflow))
	}
	if search.Halted != nil {
		where.add(`(`+oneOf("s.status", []schedule.Status{schedule.Paused, schedule.Disabled})+`) = ?`, *search.Halted)
	}
	if hits.Total, err = s.countHits(ctx, withWorkflows, where); err != nil {
		return hits, err
	}
	hits.Items, err = s.readSchedules(ctx, `SELECT `+stateList+` FROM`+withWorkflows+` JOIN schedule_states st ON st.id = s.id`+
		where.String()+` ORDER BY s.name_key`+windowOf(search.Window), where.args...)
	return hits, err
}

var runKeys = map[schedule.RunKey]string{
	schedule.ByScheduledAt:  `e.scheduled_at`,
	schedule.ByStartedAt:    `coalesce(e.started_at, e.scheduled_at)`,
	schedule.ByScheduleName: `s.name_key`,
	schedule.ByWorkflowName: `w.name_key`,
	schedule.ByStart: fmt.Sprintf(`CASE WHEN e.started_at IS NOT NULL THEN %d WHEN e.finished_at IS NOT NULL THEN %d ELSE %d END`,
		schedule.Started, schedule.NeverStarted, schedule.NotYetStarted),
}

// SearchRuns implements [schedule.SearchStore].
func (s *Store) SearchRuns(ctx context.Context, tenant schedule.TenantID, search schedule.WorkflowRunSearch) (hits schedule.Hits[*schedule.Run], err error) {
	const from = withWorkflows + ` JOIN executions e ON e.schedule_id = s.id`
	where := s.pickingRuns(tenant, search)
	if hits.Total, err = s.countHits(ctx, from, where); err != nil {
		return hits, err
	}
	var order strings.Builder
	for _, key := range search.Order {
		if order.WriteString(runKeys[key.By]); key.Descending {
			order.WriteString(` DESC`)
		}
		order.WriteString(`, `)
	}
	found, err := executionColumns.read(ctx, s, `SELECT `+executionColumns.list("e.")+` FROM`+from+where.String()+
		` ORDER BY `+order.String()+`e.scheduled_at DESC, e.id DESC`+windowOf(search.Window), where.args...)
	if err != nil {
		return hits, err
	}
	hits.Items = slice.Map(found, func(e *schedule.Execution) *schedule.Run { return &schedule.Run{Execution: *e} })
	return hits, attachDefinitions(ctx, s, hits.Items, func(run *schedule.Run) (revisionKey, **schedule.Definition) {
		return revisionKey{run.Schedule, run.Revision}, &run.Definition
	})
}

func (s *Store) pickingRuns(tenant schedule.TenantID, search schedule.WorkflowRunSearch) *conditions {
	where := workflowSchedules(tenant)
	where.add(`e.status <> 'SKIPPED' AND `+isVisible, time.Now().UnixMicro())
	if search.ID != uuid.Nil {
		where.add(`e.id = ?`, search.ID)
	}
	if search.Schedules != nil {
		among, args := columns[string]{text("name_key", self[string])}.among(s, "s.name_key", slice.Map(search.Schedules, fold))
		where.add(among, args...)
	}
	if search.SchedulePart != "" {
		where.add(s.holds("s.name_key"), fold(search.SchedulePart))
	}
	if search.WorkflowPart != "" {
		where.add(s.holds("w.name_key"), fold(search.WorkflowPart))
	}
	if search.Starts != nil {
		numbers := slice.Map(search.Starts, func(start schedule.Start) string { return fmt.Sprint(start) })
		where.add(runKeys[schedule.ByStart] + ` IN (` + strings.Join(numbers, ", ") + `)`)
	}
	if !search.After.IsZero() {
		where.add(`e.scheduled_at > ?`, search.After.UnixMicro())
	}
	if !search.Before.IsZero() {
		where.add(`e.scheduled_at < ?`, search.Before.UnixMicro())
	}
	return where
}
