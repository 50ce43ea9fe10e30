package repository

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// fewSchedules is how many schedules' histories are quicker to look through one by one, than to pick out of their tenant's.
const fewSchedules = 1000

var executionList = executionColumns.list("e.")

// Executions implements [schedule.HistoryStore]. No one index serves every filter,
// so it splits the filter into parts that each have one, and takes the newest of their newest.
func (s *Store) Executions(ctx context.Context, tenant schedule.TenantID, filter schedule.ExecutionFilter, limit int) ([]*schedule.Execution, error) {
	h := historySearch{store: s, tenant: tenant, ExecutionFilter: filter, limit: limit}
	if filter.Text == "" || filter.Schedule != uuid.Nil {
		// The search for prepared runs looks so costly that, behind a pooler, PostgreSQL would compile it.
		if slices.Contains(filter.Statuses, schedule.Queued) {
			return h.readByIndex(ctx)
		}
		return h.read(ctx)
	}
	matching, err := byName(ctx, s, tenant, schedule.Filter{Text: filter.Text}, fewSchedules+1, func(picked statement) ([]uuid.UUID, error) {
		return selectValues[uuid.UUID](ctx, s, `SELECT id FROM (`+picked.text+`) AS s`, picked.args...)
	})
	if err != nil || len(matching) == 0 {
		return nil, err
	}
	if len(matching) <= fewSchedules {
		h.few = matching
	}
	return h.readByIndex(ctx)
}

type historySearch struct {
	store *Store
	schedule.ExecutionFilter
	tenant schedule.TenantID
	// few lists the schedules that hold Text, unless they are many.
	few   []uuid.UUID
	limit int
}

func (h historySearch) read(ctx context.Context) ([]*schedule.Execution, error) {
	parts := h.parts()
	whole := parts[0]
	if len(parts) > 1 {
		texts := slice.Map(parts, func(part statement) string { return `SELECT * FROM (` + part.text + `) AS part` })
		whole.text = strings.Join(texts, ` UNION ALL `) + ` ORDER BY id DESC` + limitOf(h.limit)
		whole.args = slices.Concat(slice.Map(parts, func(part statement) []any { return part.args })...)
	}
	if h.hasSpan() {
		whole.args = h.store.plannedAfresh(whole.args)
	}
	return executionColumns.read(ctx, h.store, whole.text, whole.args...)
}

func (h historySearch) readByIndex(ctx context.Context) (found []*schedule.Execution, err error) {
	err = h.store.byIndex(ctx, func(s *Store) (err error) {
		h.store = s
		found, err = h.read(ctx)
		return err
	})
	return found, err
}

func (h historySearch) hasSpan() bool { return !h.From.IsZero() || !h.To.IsZero() }

// indexPair starts the names of two indexes, which end in by_tenant and by_schedule.
type indexPair string

const (
	anyExecution  indexPair = "executions_"
	setbacks      indexPair = "executions_setbacks_"
	displacedOnes indexPair = "executions_displaced_"
)

func (s *Store) executionsBy(pair indexPair, key string) string {
	return `executions e` + s.hint(`INDEXED BY `+string(pair)+`by_`+key)
}

// parts have no execution in common.
func (h historySearch) parts() (parts []statement) {
	if len(h.Statuses) == 0 {
		parts = append(parts, h.newest(anyExecution, h.inPlace()))
	}
	for _, status := range h.Statuses {
		where := h.inPlace()
		switch {
		case isSetback(status):
			where.add(oneOf("e.setback", []schedule.ExecutionStatus{status}))
			parts = append(parts, h.newest(setbacks, where))
		case status.Ended():
			where.add(oneOf("e.status", []schedule.ExecutionStatus{status}))
			parts = append(parts, h.newest(anyExecution, where))
		default:
			parts = append(parts, h.unfinished(where, status))
		}
		if status == schedule.Queued {
			where = h.inPlace()
			where.clauses = slices.Insert(where.clauses, 0, isPrepared) // first, for SQLite to seek by
			parts = append(parts, h.newest(anyExecution, where))
		}
	}
	if h.hasSpan() {
		parts = append(parts, h.newest(displacedOnes, h.displaced()))
	}
	return parts
}

// common is what every part asks of an execution.
func (h historySearch) common() *conditions {
	var where conditions
	where.add(isVisible, time.Now().UnixMicro())
	if h.Before != uuid.Nil {
		where.add(`e.id < ?`, h.Before)
	}
	if !h.From.IsZero() {
		where.add(`e.scheduled_at >= ?`, h.From.UnixMicro())
	}
	if !h.To.IsZero() {
		where.add(`e.scheduled_at <= ?`, h.To.UnixMicro())
	}
	return &where
}

// inPlace finds a span of slots by the ids that were made about then.
func (h historySearch) inPlace() *conditions {
	where := h.common()
	if h.hasSpan() {
		first, last := firstIDAt(h.From.Add(-displacedBeyond)), h.Before
		if last == uuid.Nil {
			last = uuid.Max
		}
		if !h.To.IsZero() {
			last = sortedIDs([]uuid.UUID{last, firstIDAt(h.To.Add(displacedBeyond + time.Millisecond))})[0]
		}
		// SQLite seeks by the first bound that it is given.
		where.clauses = slices.Insert(where.clauses, 0, `e.id > ? AND e.id < ? AND NOT e.displaced`)
		where.args = slices.Insert(where.args, 0, any(first), any(last))
	}
	return where
}

func (h historySearch) displaced() *conditions {
	where := h.common()
	if where.add(`e.displaced`); len(h.Statuses) > 0 {
		where.add(oneOf("e.status", h.Statuses))
	}
	return where
}

// addOwner also hides the executions of deleted schedules, until they are removed.
func (h historySearch) addOwner(where *conditions, scheduleID string, args ...any) {
	owner := h.store.picking(h.tenant, schedule.Filter{Text: h.Text})
	where.add(`(SELECT `+allOf(owner)+` FROM schedules s WHERE s.id = `+scheduleID+`)`, slices.Concat(owner.args, args)...)
}

// newest walks an index of the tenant's executions, or of a schedule's, from its newest entry.
func (h historySearch) newest(pair indexPair, where *conditions) statement {
	if h.few != nil {
		return h.newestOfFew(h.store.executionsBy(pair, "schedule"), where)
	}
	key := "tenant"
	if h.Schedule != uuid.Nil {
		key = "schedule"
		where.add(isOnly(key, "?"), h.Schedule, h.Schedule)
		h.addOwner(where, "?", h.Schedule)
	} else {
		where.add(isOnly(key, "?"), h.tenant, h.tenant)
		h.addOwner(where, "e.schedule_id")
	}
	return statement{`SELECT ` + executionList + ` FROM ` + h.store.executionsBy(pair, key) + where.String() + newestFirst(key) + limitOf(h.limit), where.args}
}

// isOnly is an equality that PostgreSQL does not see through. With newestFirst, that holds it to the key's own index.
// Otherwise, where one key has most of the rows, it looks for any other's by walking the whole table in id order.
func isOnly(key, value string) string { return `e.` + key + `_id IN (` + value + `, ` + value + `)` }

func newestFirst(key string) string { return ` ORDER BY e.` + key + `_id DESC, e.id DESC` }

// nthNewest is the id of one of schedule u's executions, from 0, or NULL if it has fewer.
func nthNewest(fromWhere string, n int) string {
	return `(SELECT e.id FROM ` + fromWhere + ` AND ` + isOnly("schedule", "u.id") + newestFirst("schedule") + nth(n) + `)`
}

// amongNewest is a condition that an execution is one of the newest count of schedule u's. It takes the arguments of fromWhere.
func amongNewest(fromWhere string, count int) string {
	return `e.schedule_id = u.id AND e.id >= coalesce(` + nthNewest(fromWhere, count-1) + `, '` + uuid.Nil.String() + `')`
}

// newestOfFew reads a page from each of the schedules that ran last, as no other can be on it.
func (h historySearch) newestOfFew(table string, where *conditions) statement {
	fromWhere := table + where.String()
	relation, ids := idColumn.relation(h.store, pointers(h.few))
	latest := `(SELECT u.id FROM ` + relation + ` ORDER BY ` + nthNewest(fromWhere, 0) + ` DESC NULLS LAST` + limitOf(h.limit) + `) AS u`
	return statement{
		`SELECT ` + executionList + ` FROM ` + latest + ` CROSS JOIN ` + fromWhere + ` AND ` + amongNewest(fromWhere, h.limit) + ` ORDER BY e.id DESC` + limitOf(h.limit),
		slices.Concat(ids, where.args, where.args, where.args),
	}
}

// unfinished goes down the queue from its newest run. The queue's statistics are always stale, so the coalesce
// hides how little the conditions seem to pick, or PostgreSQL would join and sort the whole of a long backfill.
func (h historySearch) unfinished(where *conditions, status schedule.ExecutionStatus) statement {
	where.add(oneOf("e.status", []schedule.ExecutionStatus{status}))
	var queued conditions
	if queued.add(inLinesOf, linesOf(h.tenant)...); h.Schedule != uuid.Nil {
		queued.add(`q.schedule_id = ?`, h.Schedule)
	}
	if status == schedule.Running {
		// A workflow stays RUNNING while it waits in the queue.
		queued.add(`(q.stage = 3 OR `+inWorkflowLines+`)`, workflowLines(h.tenant)...)
	}
	var all conditions
	all.add(h.store.at("e.id", "q.execution_id"))
	for _, hidden := range []*conditions{&queued, where} {
		all.add(`coalesce(`+allOf(hidden)+`, FALSE)`, hidden.args...)
	}
	if h.Before != uuid.Nil {
		all.add(`q.execution_id < ?`, h.Before)
	}
	h.addOwner(&all, "e.schedule_id")
	return statement{`SELECT ` + executionList + ` FROM queue q CROSS JOIN executions e` + all.String() + ` ORDER BY q.execution_id DESC` + limitOf(h.limit), all.args}
}

func allOf(c *conditions) string { return strings.Join(c.clauses, " AND ") }

// inLinesOf takes linesOf. A tenant's lines all begin with its id and the separator, which a space sorts straight after.
const inLinesOf = `q.line > ? AND q.line < ?`

func linesOf(tenant schedule.TenantID) []any {
	return []any{string(tenant) + lineSeparator, string(tenant) + " "}
}

// inWorkflowLines takes workflowLines.
const inWorkflowLines = `q.line IN (?, ?)`

func workflowLines(tenant schedule.TenantID) []any {
	line := encodeLine(schedule.Line{Tenant: tenant, Source: schedule.DefaultSource(schedule.Workflows)})
	return []any{line, line + apartMark}
}
