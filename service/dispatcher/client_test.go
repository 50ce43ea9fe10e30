package dispatcher_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

const (
	acme   schedule.TenantID = "acme"
	globex schedule.TenantID = "globex"

	// Every statement tells the engine which definition and slot it belongs to.
	slotValues = "{{name}}, {{version}}, {{tick}}, {{scheduled_time}}, {{scheduled_date}}, {{last_success_time}}"
	readSQL    = "SELECT " + slotValues
	writeSQL   = "INSERT INTO log VALUES (" + slotValues + ")"
)

// fields is the body of a request.
type fields map[string]any

func (f fields) json() []byte { return must(json.Marshal(f)) }

func every(interval time.Duration) fields { return fields{"intervalMs": interval.Milliseconds()} }

// byHand makes a schedule that runs only when it is told to.
var byHand = fields{"cronExpression": "* * * * *", "paused": true}

func operator(tenant schedule.TenantID) schedule.Caller {
	return schedule.Caller{Tenant: tenant, Role: schedule.Operator, User: schedule.User{ID: "owner", Email: "owner@example.com"}}
}

// api is the use cases on the newest serving node. They meet no fault, so each takes effect at the instant of its call.
func (c *cluster) api() *scheduling.Service {
	n := c.nodes[len(c.nodes)-1]
	if serving := c.serving(); len(serving) > 0 {
		n = serving[len(serving)-1]
	}
	ledger := n.Ledger()
	ledger.Store = c.store
	return scheduling.New(scheduling.Config{Ledger: ledger, Signals: n.Signals, Executor: n.Executor, Results: n.Results, Box: c.box, Workers: n.Workers})
}

// job is a schedule, and what its owner can do with it.
type job struct {
	*cluster
	id     uuid.UUID
	name   string
	tenant schedule.TenantID
}

func (c *cluster) create(name string, play script, settings ...fields) job {
	c.t.Helper()
	return c.createFor(acme, name, play, settings...)
}

func (c *cluster) createFor(tenant schedule.TenantID, name string, play script, settings ...fields) job {
	c.t.Helper()
	body := fields{"name": name, "queryText": readSQL, "parameters": fields{"name": name, "version": 1}}
	for _, more := range settings {
		maps.Copy(body, more)
	}
	c.engine.play(name, play)
	created, err := c.api().CreateSchedule(c.t.Context(), operator(tenant), body.json())
	c.check(err)
	return job{c, created.ID, name, tenant}
}

const ownSource schedule.SourceName = "warehouse"

func (c *cluster) addSource(tenant schedule.TenantID, concurrency int) {
	c.check(c.store.AddSource(c.t.Context(), &schedule.Source{
		SourceKey: schedule.SourceKey{Tenant: tenant, Name: ownSource}, Engine: schedule.Postgres, MaxConcurrency: concurrency,
		CreatedAt: schedule.Now(), UpdatedAt: schedule.Now(),
	}))
}

func (c *cluster) usage(tenant schedule.TenantID) scheduling.AmountsView {
	return must(c.api().Tenant(c.t.Context(), operator(tenant), tenant)).Usage
}

func (j job) patch(body fields) {
	j.t.Helper()
	_, err := j.api().EditSchedule(j.t.Context(), operator(j.tenant), j.id, scheduling.Edit{Body: body.json(), Patch: true})
	j.check(err)
}

func (j job) try(action scheduling.Action) error {
	_, err := j.api().SetStatus(j.t.Context(), operator(j.tenant), j.id, action, scheduling.Precondition{}, nil)
	return err
}

func (j job) delete() {
	j.t.Helper()
	j.check(j.api().DeleteSchedule(j.t.Context(), operator(j.tenant), j.id, scheduling.Precondition{}))
}

func (j job) trigger() uuid.UUID {
	j.t.Helper()
	execution, err := j.api().Trigger(j.t.Context(), operator(j.tenant), j.id, nil)
	j.check(err)
	return execution.ID
}

func (j job) cancel(execution uuid.UUID) error {
	_, err := j.api().CancelExecution(j.t.Context(), operator(j.tenant), execution, nil)
	return err
}

func (j job) backfill(from, to time.Duration) scheduling.BackfillView {
	j.t.Helper()
	backfill, err := j.api().StartBackfill(j.t.Context(), operator(j.tenant), j.id, fields{"from": j.timeAt(from), "to": j.timeAt(to)}.json(), false)
	j.check(err)
	return backfill
}

func (j job) view() scheduling.ScheduleView {
	return must(j.api().Schedule(j.t.Context(), operator(j.tenant), j.id))
}

func (j job) statistics() scheduling.History {
	return must(j.api().History(j.t.Context(), operator(j.tenant), j.id, scheduling.ExecutionSearch{}, scheduling.Paging{Limit: "1"}))
}

// execution is one as the API shows it. Its slots run from slot to through, which differ only for a skipped span.
type execution struct {
	scheduling.ExecutionView
	slot, through time.Time
}

// history lists the executions by slot.
func (j job) history() (all []execution) {
	for paging := (scheduling.Paging{Limit: "1000"}); ; {
		page := must(j.api().Executions(j.t.Context(), operator(j.tenant), scheduling.ExecutionSearch{Schedule: j.id.String()}, paging))
		for _, e := range page.Items {
			slot := time.Time(e.ScheduledAt)
			all = append(all, execution{e, slot, schedule.Later(slot, time.Time(e.SkippedThrough))})
		}
		if page.NextCursor == nil {
			break
		}
		paging.Cursor = *page.NextCursor
	}
	slices.SortFunc(all, func(a, b execution) int {
		return cmp.Or(a.slot.Compare(b.slot), strings.Compare(a.ID.String(), b.ID.String()))
	})
	return all
}

// spell writes an execution as "4s SUCCESS" or "6s..10s SKIPPED".
func (c *cluster) spell(e execution) string {
	if e.through.After(e.slot) {
		return fmt.Sprintf("%s..%s %s", e.slot.Sub(c.epoch), e.through.Sub(c.epoch), e.Status)
	}
	return fmt.Sprintf("%s %s", e.slot.Sub(c.epoch), e.Status)
}
