package repository

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// atRandom is the end of an id, spelled as its index is.
const atRandom = `substr(CAST(s.id AS text), 29)`

// Survey implements [schedule.OverviewStore].
func (s *Store) Survey(ctx context.Context, tenant schedule.TenantID, now time.Time, limits schedule.SurveyLimits) (*schedule.Survey, error) {
	var found schedule.Survey
	return &found, s.byIndex(ctx, func(s *Store) error {
		v := surveyor{Store: s, tenant: tenant, now: now, limits: limits, found: &found}
		for _, step := range []func(context.Context) error{v.countStatuses, v.findFailing, v.findUpcoming, v.findRuns} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// byIndex holds PostgreSQL's planner to index lookups, as a transaction does. SQLite needs no telling, and has one writer to spare.
func (s *Store) byIndex(ctx context.Context, read func(*Store) error) error {
	if _, ok := s.dialect.(sqliteDialect); ok {
		return read(s)
	}
	return s.transact(ctx, read)
}

type surveyor struct {
	*Store
	tenant schedule.TenantID
	now    time.Time
	limits schedule.SurveyLimits
	found  *schedule.Survey
}

type statusCount struct {
	status schedule.Status
	count  int64
}

var statusCounts = columns[statusCount]{
	text("status", func(c *statusCount) *schedule.Status { return &c.status }),
	integer("count", func(c *statusCount) *int64 { return &c.count }),
}

// countStatuses works out the active schedules, which have no index, from the tenant's total.
func (v surveyor) countStatuses(ctx context.Context) error {
	counts, err := statusCounts.read(ctx, v.Store, `SELECT 'ACTIVE', schedules FROM tenants WHERE id = ?
		UNION ALL SELECT s.status, count(*) FROM schedules s`+v.hint(`INDEXED BY schedules_inactive`)+`
		WHERE s.tenant_id = ? AND `+isInactive+` GROUP BY s.status`, v.tenant, v.tenant)
	v.found.Statuses = map[schedule.Status]int64{}
	for _, c := range counts {
		if v.found.Statuses[c.status] += c.count; c.status != schedule.Active {
			v.found.Statuses[schedule.Active] -= c.count
		}
	}
	return err
}

func (v surveyor) findFailing(ctx context.Context) error {
	count, err := selectValues[int64](ctx, v.Store, `SELECT count(*) FROM schedules`+v.hint(`INDEXED BY schedules_failing`)+` WHERE tenant_id = ? AND failing`, v.tenant)
	if err != nil || count[0] == 0 {
		return err
	}
	v.found.FailingCount = count[0]
	v.found.Failing, err = v.Schedules(ctx, v.tenant, schedule.Filter{Failing: true}, v.limits.Failing)
	return err
}

func (v surveyor) findUpcoming(ctx context.Context) (err error) {
	v.found.Soonest, err = v.readSchedules(ctx, selectStates+` WHERE st.tenant_id = ? AND st.due_at IS NOT NULL
		ORDER BY st.tenant_id, st.due_at LIMIT ?`, v.tenant, v.limits.Soonest)
	if err != nil {
		return err
	}
	// No index may cover what marks a schedule as prepared, but its execution is among the newest.
	v.found.Prepared, err = v.readSchedules(ctx, selectStates+` WHERE `+v.in("st.id", `SELECT e.schedule_id FROM executions e
		WHERE e.tenant_id = ? AND `+isPrepared+` ORDER BY e.id LIMIT ?`), v.tenant, v.limits.Soonest)
	if err != nil {
		return err
	}
	v.found.Sample, err = v.readSchedules(ctx, selectStates+` WHERE `+v.in("st.id", `SELECT s.id FROM schedules s`+v.hint(`INDEXED BY schedules_at_random`)+`
		WHERE s.tenant_id = ? ORDER BY `+atRandom+` LIMIT ?`), v.tenant, v.limits.Sample)
	return err
}

func (v surveyor) findRuns(ctx context.Context) (err error) {
	read := func(condition string, args ...any) (runs []*schedule.Run) {
		if err == nil {
			first := v.in("q.execution_id", `SELECT execution_id FROM queue q WHERE `+inLinesOf+` AND `+condition+` LIMIT ?`)
			runs, err = v.runsWhere(ctx, first+` AND (SELECT s.tenant_id FROM schedules s WHERE s.id = q.schedule_id) = ?`,
				slices.Concat(linesOf(v.tenant), args, []any{v.limits.Runs, v.tenant})...)
		}
		return runs
	}
	lateFrom := v.now.Add(-schedule.LateAfter)
	v.found.Running = read(`stage = 3 AND (SELECT status FROM executions WHERE id = q.execution_id) = 'RUNNING' ORDER BY scheduled_at`)
	v.found.Delayed = read(`stage = 1 ORDER BY ready_at`)
	v.found.ReadyWorkflows = read(`stage = 2 AND `+inWorkflowLines+` ORDER BY line, priority, scheduled_at`, workflowLines(v.tenant)...)
	// Backfills are meant to wait. So is a run that was only just made for a slot long past.
	v.found.Waiting = read(`stage = 2 AND priority <= ? AND scheduled_at < ? AND execution_id < ? ORDER BY line, priority, scheduled_at`,
		schedule.LastPriority, lateFrom.UnixMicro(), firstIDAt(lateFrom))
	return err
}

// outcomeColumns are few, as a page of schedules has over a thousand recent executions.
var outcomeColumns = executionColumns.only("id", "schedule_id", "status", "scheduled_at", "started_at", "finished_at")

func (cs columns[T]) only(names ...string) columns[T] {
	return slices.DeleteFunc(slices.Clone(cs), func(c column[T]) bool { return !slices.Contains(names, c.name) })
}

// RecentExecutions implements [schedule.OverviewStore].
func (s *Store) RecentExecutions(ctx context.Context, tenant schedule.TenantID, schedules []uuid.UUID, each int) (map[uuid.UUID][]*schedule.Execution, error) {
	visible := s.executionsBy(anyExecution, "schedule") + ` WHERE ` + isVisible
	recent, now := make(map[uuid.UUID][]*schedule.Execution, len(schedules)), time.Now().UnixMicro()
	return recent, s.byIndex(ctx, func(s *Store) error {
		relation, args := idColumn.relation(s, pointers(sortedIDs(schedules)))
		found, err := outcomeColumns.read(ctx, s, `SELECT `+outcomeColumns.list("e.")+` FROM `+relation+` CROSS JOIN `+visible+`
			AND `+amongNewest(visible, each)+` AND (SELECT s.tenant_id FROM schedules s WHERE s.id = u.id) = ? ORDER BY e.id`, append(args, now, now, tenant)...)
		for _, e := range found {
			recent[e.Schedule] = append(recent[e.Schedule], e)
		}
		return err
	})
}
